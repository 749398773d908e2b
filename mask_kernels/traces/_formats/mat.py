"""MATLAB's `.mat` files. Version 7.3 is HDF5, and SciPy reads the earlier ones."""

import json
import subprocess
import sys
from math import prod
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..._runtime import progress
from .._files import TemporaryFile, library_errors
from .._metadata import BYTE_FIELDS, KEY_LENGTHS
from .._names import role_name
from .._stored import InFile, InLibrary, InMemory, Stored, Transposed
from . import Contents, Part


def read_mats(paths: list[Path]) -> list[Contents]:
    """Many files at once, since a process takes longer to start than a file to read."""
    older = [path for path in paths if not h5py.is_hdf5(path)]
    found = dict(zip(older, _older_variables(older), strict=True))
    return [_named(found[path] if path in found else _variables(path), path) for path in paths]


def _older_variables(paths: list[Path]) -> list[dict[str, Stored | None]]:
    if not paths:
        return []
    scratch = TemporaryFile("a MATLAB file")
    command = [sys.executable, "-P", str(Path(__file__).with_name("_loadmat.py"))]
    names: bytes | None = json.dumps([str(path) for path in paths]).encode()
    pipe = subprocess.PIPE
    with (
        subprocess.Popen(command, stdin=pipe, stdout=scratch.stream, stderr=pipe) as child,
        progress(None, f"Reading {paths[0].name}", "seconds") as bar,
    ):
        try:
            while True:
                try:
                    errors = child.communicate(names, timeout=0.5)[1]
                    break
                except subprocess.TimeoutExpired:
                    names = None
                    bar.update(0.5)
        finally:
            child.kill()
    scratch.size = scratch.stream.seek(0, 2)
    scratch.stream.seek(0)
    files: list[dict[str, Stored | None]] = [{}]
    while (line := scratch.stream.readline()).endswith(b"\n"):
        if (entry := json.loads(line)) is None:
            files.append({})
            continue
        name, layout = entry
        files[-1][name] = None
        if layout:
            array = files[-1][name] = InFile(scratch, layout[0], layout[1], scratch.stream.tell())
            scratch.stream.seek(prod(array.shape) * array.dtype.itemsize, 1)
    if len(files) <= len(paths):
        cause = (errors.decode(errors="replace").splitlines() or ["its reader crashed"])[-1]
        raise ValueError(
            f"{paths[len(files) - 1].name} is truncated or damaged, is not MATLAB's, or is too "
            f"large for the memory ({cause}). Copy it again, or save it from MATLAB with -v7.3."
        )
    return files[:-1]


def _variables(path: Path) -> dict[str, Stored | None]:
    """Version 7.3 stores an array with its axes reversed, and text as 16-bit codes."""
    variables: dict[str, Stored | None] = {}

    def add(name: str, item: Any) -> None:
        if name.startswith("#") or not hasattr(item, "shape") or item.attrs.get("MATLAB_empty"):
            return
        if item.ndim != 2 or item.dtype.kind not in "iuf" or "MATLAB_object_decode" in item.attrs:
            variables[name] = None
        elif item.attrs.get("MATLAB_class") == b"char":
            text = np.ascontiguousarray(item[()].T, np.uint32).view(f"U{len(item)}")
            variables[name] = InMemory(name, text[:, 0])
        else:
            stored = InLibrary(f"{name} in {path.name}", item, item.shape, item.dtype)
            variables[name] = Transposed(stored)

    with library_errors(path.name):
        h5py.File(path, "r").visititems(add)
    return variables


def _named(variables: dict[str, Stored | None], path: Path) -> Contents:
    """MATLAB has only matrices: one of a single value is a setting, and one of a line is flat."""
    part, settings = Part(), {}
    fields = [name.rpartition("/")[2] for name in variables]
    for (name, array), field in zip(variables.items(), fields, strict=True):
        name, label = field if fields.count(field) == 1 else name, f"{name} in {path.name}"
        role = role_name(name)
        if array is None or array.dtype.kind == "c":
            part.unusable[name] = f"{label} is not a plain matrix of real numbers. Save it as one."
            continue
        array.label, size = label, prod(array.shape)
        is_one_block = role in BYTE_FIELDS and size in KEY_LENGTHS
        if size == 1 and not role:
            settings[name] = array.load().item()
        elif size and len(array.shape) == 2 and size in array.shape:
            shape = (1, size) if is_one_block else (size,)
            part.arrays[name] = _Line(array, shape)
        elif size:
            part.arrays[name] = array
    return Contents([part], {"variables": settings} if settings else {})


class _Line(Stored):
    """A matrix of one row or one column, as a flat array or as a row."""

    def __init__(self, matrix: Stored, shape: tuple[int, ...]) -> None:
        super().__init__(matrix.label, shape, matrix.dtype)
        self._line = matrix if matrix.shape[0] == shape[0] else Transposed(matrix)

    def read(self, rows: slice, columns: slice) -> Any:
        return self._line.read(rows, columns)
