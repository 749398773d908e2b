"""NumPy's files: one `.npy`, a folder of them, or an archive. Only their headers are read here."""

import io
import re
import reprlib
from collections import Counter
from collections.abc import Iterable
from math import prod
from pathlib import PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from numpy.lib import format as npy

from .._files import File, Folder, library_errors
from .._names import ROLE_IN_NAME, in_natural_order, role_name, role_of
from .._samples import Samples
from .._stored import InFile, InMemory, Joined, Stored, Transposed
from . import Contents, Part

_MAX_HEADER_BYTES = 10_100
_MOST_UNLIKE_ARRAYS = 8
_SEPARATORS = "_-. "


class _Header(NamedTuple):
    """Where an array begins, where its values do and where it ends, and what it is."""

    start: int
    offset: int
    stop: int
    shape: tuple[int, ...]
    is_fortran: bool
    dtype: Any


def _header_at(file: File, start: int) -> _Header:
    head = np.empty(min(_MAX_HEADER_BYTES, file.size - start), np.uint8)
    if start:
        file.fill([(start, head)])
    stream = io.BytesIO(head.tobytes() if start else file.head(len(head)))
    with library_errors(file.label):
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header: Any
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, is_fortran, dtype = read_header(stream)
        if min(shape, default=0) < 0:
            raise ValueError(f"its header gives the shape {shape}")
    offset = start + stream.tell()
    return _Header(start, offset, offset + prod(shape) * dtype.itemsize, shape, is_fortran, dtype)


def add_npy(part: Part, name: str, file: File) -> None:
    """Put the array in `file` among the arrays of `part`, or say there why it cannot be used."""
    file.check_is_data()
    first = _header_at(file, 0)
    if first.dtype.hasobject or file.size - first.stop < len(npy.MAGIC_PREFIX):
        _add_array(part, name, file, first)
        return
    try:
        _add_appended(part, name, file, first)
    except ValueError as problem:
        part.unusable[name] = str(problem)


def _add_array(part: Part, name: str, file: File, header: _Header) -> None:
    _, offset, _, shape, is_fortran, dtype = header
    if dtype.hasobject:
        part.unusable[name] = (
            f"{file.label} holds pickled Python objects, which are never loaded because they can "
            "run code. Save it again as a plain array of numbers, with rows of equal length."
        )
    elif is_fortran and len(shape) > 2:
        part.unusable[name] = f"{file.label} is in Fortran order. Save it again in C order."
    elif is_fortran and len(shape) == 2:
        part.arrays[name] = Transposed(InFile(file, shape[::-1], dtype, offset))
    elif dtype.names and len(shape) == 1:
        for field in dtype.names:
            kind, start = dtype.fields[field][:2]
            layout = ((*shape, *kind.shape), kind.base, offset + start, dtype.itemsize)
            part.arrays[field] = InFile(file, *layout)
    else:
        part.arrays[name] = InFile(file, shape or (1,), dtype, offset)


def _add_appended(part: Part, name: str, file: File, first: _Header) -> None:
    """Arrays that `numpy.save` wrote one after another, of which `numpy.load` gives the first."""
    count, stride = -(-file.size // first.stop), first.stop
    if len(first.shape) < 2 or first.shape[0] == 1:
        headers = InFile(file, (count, first.offset), np.uint8, 0, stride)
        expected = np.frombuffer(file.head(first.offset), np.uint8)
        blocks = Samples.of(headers).select(slice(headers.n_present)).blocks(1 << 14)
        if headers.n_present > 1 and all((block == expected).all() for _, block in blocks):
            row = first.shape[len(first.shape) > 1 :]
            part.arrays[name] = InFile(file, (count, *row), first.dtype, first.offset, stride)
            return
    pieces, header = [], first
    while True:
        pieces.append(Part())
        _add_array(pieces[-1], name, file, header)
        if name not in pieces[-1].arrays:
            raise ValueError(pieces[-1].unusable.get(name, f"{file.label} holds several tables."))
        if header.stop >= file.size:
            break
        try:
            header = _header_at(file, header.stop)
        except ValueError:
            raise ValueError(
                f"{file.label} goes on for {file.size - header.stop:,} bytes after an array of "
                f"shape {header.shape}, and they are no whole array. It is truncated, or its "
                "writer did not bring its header up to date. Copy it or save it again."
            ) from None
    arrays = [piece.arrays[name] for piece in pieces]
    if len({array.shape[1:] for array in arrays}) == 1 and len(first.shape) > 1:
        part.arrays[name] = Joined(arrays, [array.shape[0] for array in arrays])
        part.arrays[name].n_present = sum(array.n_present for array in arrays)
    elif len(arrays) <= _MOST_UNLIKE_ARRAYS:
        part.arrays |= {f"arr_{number}": array for number, array in enumerate(arrays)}
    else:
        shapes = reprlib.repr(list(dict.fromkeys((a.shape, a.dtype.name) for a in arrays)))
        raise ValueError(
            f"{file.label} holds {len(arrays):,} arrays that differ in shape or type: {shapes}. "
            "Save each kind in a file of its own, with traces of one length."
        )


def npy_names(names: Iterable[str]) -> list[str]:
    """Those of `names` that are NumPy files, and not hidden ones."""
    paths = map(PurePosixPath, names)
    kept = (str(path) for path in paths if path.suffix.lower() == ".npy" and path.name[0] != ".")
    return sorted(kept, key=in_natural_order)


def _split(name: str) -> tuple[str, str, str]:
    """A file's name as what comes before its role, the role as spelt, and what comes after."""
    stem = name[: -len(".npy")]
    matches = list(ROLE_IN_NAME.finditer(stem, stem.rfind("/") + 1))
    if not matches:
        return stem, "", ""
    return stem[: matches[-1].start()], matches[-1].group(), stem[matches[-1].end() :]


def _holds_samples(name: str) -> bool:
    return role_name(_split(name)[1]) == "samples"


def read_npy(folder: Folder, name: str) -> Contents:
    """One file. If it is named like `run_traces.npy`, then `run_textin.npy` and the like too."""
    part = Part()
    before, spelt, after = _split(name)
    if not _holds_samples(name):
        add_npy(part, "samples", folder.file(name))
        return Contents([part])
    add_npy(part, spelt, folder.file(name))
    for other in npy_names(folder.names()):
        field = _field_of(other, before, after)
        if field and not _holds_samples(other) and (before or after or role_of(field)):
            add_npy(part, field, folder.file(other))
    return Contents([part])


def _field_of(name: str, before: str, after: str) -> str:
    stem = name[: -len(".npy")]
    fits = stem.startswith(before) and stem.endswith(after)
    return stem[len(before) : len(stem) - len(after)] if fits else ""


def read_npy_files(folder: Folder, names: list[str]) -> Contents:
    """Many files. Those named alike but for the role, as `a_traces` and `a_keys`, form a part."""
    frames = {
        (before, after): Part() for before, _, after in map(_split, filter(_holds_samples, names))
    }
    common = Part()
    # With no file named as traces, those whose names recur with other numbers are theirs.
    stems = Counter(re.sub("[0-9]+", "", name) for name in names if not _split(name)[1])
    if not frames and max(stems.values(), default=0) > 1:
        parts = []
        for name in names:
            if stems[re.sub("[0-9]+", "", name)] > 1:
                parts.append(Part(name[: -len(".npy")]))
                add_npy(parts[-1], "samples", folder.file(name))
            else:
                add_npy(common, PurePosixPath(name).stem, folder.file(name))
        return Contents(_stacked(parts, common), is_series=True)

    for name in names:
        before, spelt, after = _split(name)
        frame = (before, after) if spelt and (before, after) in frames else None
        if frame is None:
            fitting = (frame for frame in frames if _field_of(name, *frame))
            frame = max(fitting, key=lambda frame: len("".join(frame)), default=None)
        if frame is None:
            stem = PurePosixPath(name).stem
            if spelt and re.search("[0-9]", before + after) and len(frames) > 1:
                raise FileNotFoundError(f"{name} has no companion file of traces named like it.")
            is_sole = spelt and spelt not in common.arrays
            add_npy(common, spelt if is_sole else stem, folder.file(name))
        else:
            add_npy(frames[frame], _field_of(name, *frame), folder.file(name))
    for (before, after), part in frames.items():
        part.name = f"{before.strip(_SEPARATORS)} {after.strip(_SEPARATORS)}".strip(" /")
    return Contents(_stacked(list(frames.values()), common) if frames else [common])


def _stacked(parts: list[Part], common: Part) -> list[Part]:
    """Treat a flat file as one trace, and share out the arrays that cover all the parts."""
    counts = []
    for part in parts:
        tables = [array for name, array in part.arrays.items() if _holds_samples(f"{name}.npy")]
        if len(parts) > 1 and tables and len(tables[0].shape) == 1:
            part.arrays = {name: _OneRow(array) for name, array in part.arrays.items()}
            counts.append(1)
        else:
            counts.append(tables[0].shape[0] if tables else 0)
    for name, array in common.arrays.items():
        is_shared_out = len(parts) > 1 and array.n_present == sum(counts)
        is_key = role_of(name) is not None and len(array.shape) == 1 and "key" in name.lower()
        whole, start = array.load() if is_shared_out and not is_key else None, 0
        for part, count in zip(parts, counts, strict=True):
            share = array if whole is None else InMemory(array.label, whole[start : start + count])
            part.arrays.setdefault(name, share)
            start += count
    for part in parts:
        part.unusable = common.unusable | part.unusable
    return parts


class _OneRow(Transposed):
    """A flat array as the only row of a table."""

    def __init__(self, flat: Stored) -> None:
        super().__init__(flat)
        if flat.width != 1:
            raise ValueError(f"{flat.label} has shape {flat.shape}, but belongs to a single trace.")
