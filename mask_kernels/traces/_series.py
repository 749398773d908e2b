"""A folder with a file for each trace or batch, as an oscilloscope saves them."""

import re
import reprlib
from collections import Counter
from pathlib import Path

from ._formats import FORMATS, Contents
from ._names import ROLE_IN_NAME, folded, in_natural_order, role_name, series_in

TEXT = (".csv", ".tsv", ".txt", ".dat")
COMPANIONS = (*TEXT, ".npy")
_SUFFIXES = (*COMPANIONS, ".mat", *(end for end, kind in FORMATS.items() if kind.comes_in_series))


def _companion_role(path: Path) -> str:
    """The role of a file that is named for the texts, the keys or the groups of all the traces."""
    role = role_name(path.stem)
    return role if role != "samples" and path.suffix.lower() in COMPANIONS else ""


def exports_in(folder: Path, wanted: str | None) -> list[Path]:
    """The files of traces, in order. There are none if the traces are in NumPy's files."""
    files = [path for path in folder.iterdir() if path.suffix.lower() in _SUFFIXES]
    files = [p for p in files if p.is_file() and p.name[0] != "." and not _companion_role(p)]
    arrays = [path.stem for path in files if path.suffix.lower() == ".npy"]
    files = [path for path in files if path.suffix.lower() != ".npy"]
    # One array of something else, such as the times, does not outweigh a series of exports.
    is_outweighed = len(arrays) == 1 < sum(bool(re.search(r"\d", path.stem)) for path in files)
    if not files or (arrays and (not is_outweighed or ROLE_IN_NAME.search(arrays[0]))):
        return []
    series = dict(zip(files, series_in([path.stem for path in files]), strict=True))
    kinds = reprlib.repr(sorted({name + path.suffix for path, name in series.items()}))
    if wanted is not None:
        exact = [path for path in files if folded(series[path]) == folded(wanted)]
        files = exact or [path for path in files if folded(wanted) in folded(path.name)]
        if not files:
            raise ValueError(f"{folder.name} has no part {wanted!r}; its files are like {kinds}.")
    # Notes beside the traces have no number.
    numbered = [path for path in files if re.search(r"\d", path.stem)]
    suffixes = Counter(path.suffix.lower() for path in numbered or files)
    if len(suffixes) > 1:
        raise ValueError(
            f"{folder.name} holds files of several kinds, like {kinds}. Choose one by a piece of "
            f"its names, as in part={suffixes.most_common(1)[0][0]!r}."
        )
    files = [path for path in files if path.suffix.lower() in suffixes]
    return sorted(files, key=lambda path: in_natural_order(path.stem.casefold()))


def joined(files: list[Path], each: list[Contents]) -> Contents:
    """One set from what each file holds, with the companions that lie beside them."""
    whole = Contents([contents.parts[0] for contents in each], is_text=each[0].is_text)
    names = series_in([path.stem for path in files])
    for path, name, part in zip(files, names, whole.parts, strict=True):
        part.name, part.file = name, path.name
    whole.is_series = True
    whole.provenance = {
        name: value
        for name, value in each[0].provenance.items()
        if all(contents.provenance.get(name) == value for contents in each)
    }
    for setting, plural in (("sample_interval", "sampling rates"), ("unit", "units")):
        stated = [contents.provenance.get(setting) for contents in each]
        odd = next((p for p, value in zip(files, stated, strict=True) if value != stated[0]), None)
        if odd is not None:
            raise ValueError(
                f"{files[0].name} and {odd.name} have different {plural}, so their samples do not "
                "match. Move each kind to a folder of its own, or export them alike."
            )
    beside = sorted(files[0].parent.absolute().iterdir())
    whole.companions = {role: path for path in beside if (role := _companion_role(path))}
    return whole
