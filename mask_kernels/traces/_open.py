"""Opening a file of traces: choose its reader, then follow the user's hints."""

import os
import posixpath
import reprlib
import warnings
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from .._checks import one_of, whole_number
from .._runtime import progress
from ._assembly import assemble
from ._blank import blank_rows
from ._files import Archive, File, Folder, TemporaryFile
from ._formats import FORMATS, Contents, Hints, Part
from ._formats.csv import read_csv, read_values
from ._formats.cwp import read_cwp
from ._formats.npy import add_npy, npy_names, read_npy, read_npy_files
from ._formats.zarr import MARKERS, read_zarr
from ._metadata import is_one_key
from ._names import channels_in, folded, series_in
from ._series import COMPANIONS, TEXT, exports_in, joined
from ._set import Traces

_ARCHIVES = (".zip", ".npz")
_READABLE = f".cwp, .zarr, {', '.join(FORMATS)}, .mat, .npy, .npz, .zip, .csv, .txt or .dat"
_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def open_traces(
    path: str | os.PathLike[str],
    *,
    samples: Any = None,
    plaintexts: Any = None,
    ciphertexts: Any = None,
    keys: Any = None,
    groups: Any = None,
    fixed_plaintext: Any = None,
    part: str | None = None,
    n_traces: int | None = None,
    transpose: bool | None = None,
    blank: str | None = None,
    separator: str | None = None,
    decimal: str | None = None,
    header: int | None = None,
) -> Traces:
    """Open a file or folder of traces. The samples stay on disk until they are used.

    It reads ChipWhisperer projects (`.cwp` or Zarr, zipped or not), Riscure's `.trs`, LeCroy's
    `.trc`, MATLAB's `.mat`, HDF5 (ASCAD, `.ets`), `.npy`, `.npz`, tables in text, an oscilloscope's
    CSV, a folder with a file for each trace, and the store that `Traces.save` writes.

    Where the file does not say what is what, `samples`, `plaintexts`, `ciphertexts`, `keys` and
    `groups` do. Each takes the name of an array or column, a slice of each trace's data bytes such
    as `slice(0, 16)`, or a pair of a name and a slice. All but `samples` also take the values
    themselves, or the path of a `.npy` or text file of them.

    `fixed_plaintext` makes groups. `part` picks one of several sets in a file, such as "attack".
    `n_traces` takes only the first traces, which rescues a truncated file. `transpose=True` is for
    a file with a column for each trace. Traces of nothing but zeros are refused as never written,
    unless `blank` is "skip" or "keep".

    For text, `separator` is the character between cells, `decimal` is "." or ",", and `header` is
    the number of the header's line, from 1, or True or False for whether there is one.
    """
    if not isinstance(path, str | os.PathLike):
        raise TypeError(
            f"open_traces takes a path; got {reprlib.repr(path)}. For an array, use Traces(array)."
        )
    path = Path(path).expanduser()
    n_traces = None if n_traces is None else whole_number(n_traces, "n_traces", 1)
    blank = None if blank is None else one_of(blank, "blank", ("skip", "keep"))
    part = None if part is None else str(part)
    hints = {
        "samples": samples,
        "plaintexts": plaintexts,
        "ciphertexts": ciphertexts,
        "keys": keys,
        "groups": groups,
    }
    text_hints = _text_hints(separator, decimal, header, transpose, hints)
    contents = _read(path, text_hints, part)
    if contents.is_text:
        hints["samples"], transpose = (samples[-1] if _is_pair(samples) else samples), False
        hints["samples"] = None if isinstance(samples, str) else hints["samples"]
    elif (separator, decimal, header) != (None, None, None):
        raise ValueError(f"separator=, decimal= and header= are for text, and {path.name} is not.")
    parts = _chosen(contents, part, isinstance(groups, str) and groups == "part", path)

    places, values = {}, {}
    for role, hint in hints.items():
        if hint is None and (role != "groups" or fixed_plaintext is None):
            hint = contents.companions.get(role)
        if isinstance(hint, os.PathLike) or (
            isinstance(hint, str) and hint.lower().endswith(COMPANIONS)
        ):
            hint = _from_file(role, Path(hint), path, parts, n_traces)
        if _is_place(role, hint, parts[0]):
            places[role] = hint
        elif hint is not None:
            values[role] = hint
    if "samples" in values:
        raise TypeError("samples= takes the name of an array, a slice of columns, or both.")
    # The store, whose roles are fixed, never holds a row that was not written.
    is_wary = blank is None and parts[0].roles is None
    traces = assemble(parts, places, set(values), n_traces, bool(transpose), path.name, is_wary)
    traces.provenance = {"source": path.resolve().name} | contents.provenance
    if blank == "skip":
        traces, values = _without_blanks(traces, values, path.name)
    elif is_wary and traces.table.size and path.suffix.lower() not in _ARCHIVES:
        # Most blanks lie at an end. The rest, and those of an archive, are found as they are read.
        traces.table.select([0, -1], 0).read()
    return traces.with_metadata(fixed_plaintext=fixed_plaintext, **values)


def _text_hints(
    separator: Any, decimal: Any, header: Any, transpose: bool | None, hints: dict[str, Any]
) -> Hints:
    if separator is not None:
        separator = _SEPARATOR_NAMES.get(str(separator).lower(), str(separator))
        if len(separator) != 1 or separator.isalnum() or separator in '"\r\n.+-':
            raise ValueError(
                f"separator must be one mark, such as ';', or 'tab' or 'space'; got {separator!r}."
            )
    if decimal is not None:
        decimal = one_of(decimal, "decimal", (".", ","))
    if header is not None and not isinstance(header, bool):
        header = whole_number(header, "header, the number of a line,", 1)
    name = hints["samples"][0] if _is_pair(hints["samples"]) else hints["samples"]
    has_slice = any(isinstance(hint, slice) for hint in hints.values())
    transpose = None if transpose is None else bool(transpose)
    return Hints(
        separator, decimal, header, transpose, name if isinstance(name, str) else None, has_slice
    )


def _without_blanks(
    traces: Traces, values: dict[str, Any], label: str
) -> tuple[Traces, dict[str, Any]]:
    """The written traces, and those of `values` that were given for them alone."""
    written = ~blank_rows(traces.table)
    if not written.any():
        raise ValueError(f"Every trace of {label} is blank: all its samples are zero.")
    later = {
        role: given
        for role, given in values.items()
        if hasattr(given, "__len__") and len(given) == written.sum()
    }
    kept = traces.with_metadata(**{role: values[role] for role in values.keys() - later})
    kept = kept[slice(None) if written.all() else written]
    # Groups are to be found among these, and not in the whole.
    kept._set_metadata(kept._metadata.loaders, kept._metadata.unusable)
    kept.provenance = traces.provenance | {"blank_traces_skipped": int(np.sum(~written))}
    return kept, later


def _is_pair(hint: Any) -> bool:
    return isinstance(hint, tuple) and len(hint) == 2 and isinstance(hint[1], slice)


def _is_place(role: str, hint: Any, part: Part) -> bool:
    """Whether a hint says where values are, and is not the values."""
    if isinstance(hint, str):
        is_hex = len(hint) >= 16 and set(hint.lower()) <= set("0123456789abcdefx :")
        return role == "samples" or hint in part.arrays or not is_hex
    return _is_pair(hint) or isinstance(hint, slice)


def _from_file(role: str, file: Path, opened: Path, parts: list[Part], most: int | None) -> Any:
    """What a hint that is a path stands for: an array's name if it was opened, else its values."""
    if file.stem in parts[0].arrays and file.name == str(file):
        return file.stem
    beside = (opened if opened.is_dir() else opened.parent) / file
    found = next((place for place in (beside, file.expanduser()) if place.is_file()), None)
    if found is None:
        raise FileNotFoundError(f"{role}= names the companion file {file}, which is missing.")
    if role == "samples":
        raise ValueError(f"To take the samples from {file}, open that file itself.")
    if found.suffix.lower() in TEXT:
        return read_values(found, role)[:most]
    holder = Part()
    add_npy(holder, role, File(found))
    if role not in holder.arrays:
        raise ValueError(holder.unusable.get(role, f"{file} must hold one plain array."))
    stored = holder.arrays[role]
    if stored.n_present < stored.shape[0]:
        raise ValueError(f"{file} is truncated. Copy or download it again.")
    return stored.load()[: None if is_one_key(role, stored.shape) else most]


def _chosen(contents: Contents, wanted: str | None, makes_groups: bool, path: Path) -> list[Part]:
    """The parts to join: those that were asked for, or all if they belong together."""
    parts = contents.parts
    if wanted is not None and not (parts and parts[0].file):
        every, name = [*parts, *contents.disabled], folded(wanted)
        exact = [part for part in every if folded(part.name) == name]
        parts = exact or [part for part in parts if name in folded(part.name)]
        if not parts:
            names = [part.name for part in every if part.name]
            held = f"its parts are {reprlib.repr(names)}" if names else "it is all one part"
            raise ValueError(f"{path.name} has no part {wanted!r}; {held}.")
    elif contents.disabled:
        _mention_disabled(contents, path.name)

    names = [part.name for part in parts]
    series = names if parts[0].file else series_in(names)
    kinds = list(dict.fromkeys(series))
    if makes_groups and len(kinds) == 2 < len(parts):
        for part, name in zip(parts, series, strict=True):
            part.name = name
    channels = sorted(set(channels_in(series)))
    if not makes_groups and len(channels) > 1:
        raise ValueError(
            f"{path.name} holds the channels {', '.join(channels)}, which are no one set of "
            f"traces. Choose one, as in part={channels[0]!r}."
        )
    if not makes_groups and contents.is_series and wanted is None and len(kinds) > 1:
        raise ValueError(
            f"{path.name} holds files with different names, like {reprlib.repr(kinds)}. Choose "
            f"by a piece of their names, as in part={kinds[-1]!r}, or pass groups='part' if two "
            "names are the two groups."
        )
    return parts


def _mention_disabled(contents: Contents, label: str) -> None:
    counts = {part.name: part.n_traces for part in contents.disabled}
    listed = ", ".join(
        f"{name} ({'unreadable' if count is None else f'{count:,} traces'})"
        for name, count in counts.items()
    )
    advice = f"Open one with part={next(iter(counts))!r}, or set it to True in the .cwp file."
    if not contents.parts:
        raise ValueError(f"Every segment of {label} is disabled: {listed}. {advice}")
    contents.provenance["disabled_segments"] = counts
    warnings.warn(
        f"These segments of {label} are disabled, and were left out: {listed}. {advice}",
        stacklevel=4,
    )


def _read(path: Path, hints: Hints, part: str | None) -> Contents:
    if path.is_dir():
        folder = Folder(path)
        names = folder.names()
        is_one_set = any(name in MARKERS or name.lower().endswith(".cwp") for name in names)
        if not is_one_set and (files := exports_in(path, part)):
            return joined(files, _read_each(files, hints))
        return _read_collection(folder, names)
    if not path.is_file():
        raise FileNotFoundError(f"There is no file or folder {path}.")
    return _read_each([path], hints)[0]


def _read_each(paths: list[Path], hints: Hints) -> list[Contents]:
    """Files of one kind."""
    for path in paths:
        File(path).check_is_data()
    suffix = paths[0].suffix.lower()
    if suffix == ".mat":
        from ._formats.mat import read_mats

        return read_mats(paths)
    # One for all, since a folder may have more files than a process can keep open.
    scratch = TemporaryFile(paths[0].name) if suffix in TEXT else None
    read = partial(read_csv, hints=hints, scratch=scratch) if scratch else _read_binary
    if len(paths) == 1:
        return [read(paths[0])]
    each = []
    with progress(len(paths), "Opening", "files") as bar:
        for path in paths:
            each.append(read(path))
            bar.update()
    return each


def _read_binary(path: Path) -> Contents:
    suffix = path.suffix.lower()
    if suffix == ".cwp":
        return read_cwp(Folder(path.parent), path.name)
    if suffix == ".npy":
        return read_npy(Folder(path.parent), path.name)
    if suffix in _ARCHIVES:
        archive = Archive(path)
        return _read_collection(archive, list(archive.members))
    if suffix in FORMATS:
        return FORMATS[suffix].function("read")(path)
    raise ValueError(f"The format of {path.name} is unknown. Its name must end in {_READABLE}.")


def _read_collection(folder: Folder, names: list[str]) -> Contents:
    """A folder or an archive, by what is in it."""
    markers = [name for name in names if posixpath.basename(name) in MARKERS]
    if markers:
        archive = folder if isinstance(folder, Archive) else None
        return read_zarr(folder.path, archive, min(map(posixpath.dirname, markers), key=len))
    projects = sorted(name for name in names if name.lower().endswith(".cwp"))
    if len(projects) > 1:
        raise ValueError(
            f"{folder.path.name} holds several projects, {projects}. Open one of them."
        )
    if projects:
        return read_cwp(folder, projects[0])
    if arrays := npy_names(names):
        return read_npy_files(folder, arrays)
    raise ValueError(
        f"{folder.path.name} holds no .npy files, exports, .cwp project or Zarr store. If it is a "
        "store, its zarr.json is missing. If it is an archive of other files, unzip it first."
    )
