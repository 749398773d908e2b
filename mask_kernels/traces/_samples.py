"""The samples of a trace set: a table that acts like an array and reads only what is asked for."""

import reprlib
from collections.abc import Iterator
from numbers import Integral
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from .._runtime import progress
from ._metadata import refuse_masked
from ._stored import (
    BLOCK_BYTES,
    MAX_SAMPLES,
    MAX_TRACES,
    InLibrary,
    InMemory,
    Stored,
    check_fits_in_memory,
)

Positions = range | NDArray[np.intp]


def positions(key: Any, length: int, unit: str) -> Positions:
    """What a number, slice, list or Boolean mask picks out of `length` traces or samples."""
    if isinstance(key, slice):
        return range(length)[key]
    if isinstance(key, range) and (
        not key or 0 <= min(key[0], key[-1]) <= max(key[0], key[-1]) < length
    ):
        return key
    picked = np.atleast_1d(key)
    if picked.dtype == bool and picked.shape == (length,):
        return np.flatnonzero(picked)
    if picked.ndim != 1 or (picked.size and picked.dtype.kind not in "iu"):
        raise TypeError(
            f"Choose {unit}s by a number, a slice, a list of numbers or a mask of {length:,} "
            f"Booleans; got {reprlib.repr(key)}."
        )
    outside = picked[(picked < -length) | (picked >= length)]
    if outside.size:
        raise IndexError(f"There is no {unit} {outside[0]:,}: there are {length:,}, from 0 on.")
    return picked.astype(np.intp) % max(length, 1)


def as_index(picked: Positions) -> slice | NDArray[np.intp]:
    """`picked` as NumPy indexes fastest."""
    if not isinstance(picked, range):
        return picked
    if not picked:
        return slice(0, 0)
    return slice(picked.start, picked.stop if picked.stop >= 0 else None, picked.step)


def _within(outer: Positions, inner: Positions) -> Positions:
    if isinstance(outer, range) and not isinstance(inner, range):
        return outer.start + outer.step * inner
    index: Any = as_index(inner)
    return outer[index]


def _is_run(picked: Positions) -> bool:
    return isinstance(picked, range) and (picked.step == 1 or len(picked) == 1)


class Samples(NDArrayOperatorsMixin):
    """A table of traces by samples. Indexing reads that part; `numpy.asarray` reads it all."""

    ndim = 2

    def __init__(self, stored: Stored, rows: Positions, columns: Positions) -> None:
        self._stored, self._rows, self._columns = stored, rows, columns
        self.shape = (len(rows), len(columns))
        self.dtype = stored.dtype
        self.size = len(rows) * len(columns)
        self.nbytes = self.size * self.dtype.itemsize

    @classmethod
    def of(cls, table: Any) -> "Samples":
        """Wrap an array, a list of traces, or a dataset of h5py or Zarr, without copying it."""
        if isinstance(table, Samples):
            return table
        if not isinstance(table, Stored):
            table = _stored_from(table)
        if len(table.shape) != 2:
            raise ValueError(
                f"Expected a table of shape (traces, samples); {table.label} has shape "
                f"{table.shape}. For one sample a trace, use reshape(-1, 1)."
            )
        if table.dtype.kind not in "iufb":
            raise TypeError(
                f"Samples must be integers or floats; {table.label} holds {table.dtype}."
            )
        if table.shape[0] > MAX_TRACES or table.shape[1] > MAX_SAMPLES:
            raise ValueError(
                f"{table.label} claims {table.shape[0]:,} traces of {table.shape[1]:,} samples. "
                f"The limits are {MAX_TRACES:,} and {MAX_SAMPLES:,}; its header may be damaged."
            )
        return cls(table, range(table.shape[0]), range(table.shape[1]))

    @property
    def in_memory(self) -> bool:
        """Whether a block of these samples is a view of an array, and so costs nothing."""
        is_array = isinstance(self._stored, InMemory)
        return is_array and _is_run(self._rows) and _is_run(self._columns)

    def select(self, rows: Any = slice(None), columns: Any = slice(None)) -> "Samples":
        """Some traces and samples, still unread."""
        return Samples(
            self._stored,
            _within(self._rows, positions(rows, self.shape[0], "trace")),
            _within(self._columns, positions(columns, self.shape[1], "sample")),
        )

    def blocks(self, n_rows: int | None = None) -> Iterator[tuple[int, NDArray[Any]]]:
        """Each run of `n_rows` traces in turn, after the number of its first trace."""
        n_rows = n_rows or max(1, BLOCK_BYTES // max(1, self.shape[1] * self.dtype.itemsize))
        for start in range(0, len(self), n_rows):
            yield start, self.select(slice(start, start + n_rows)).read()

    def read(self) -> NDArray[Any]:
        """All of these samples, as an array."""
        rows, columns, stored = self._rows, self._columns, self._stored
        if not self.size:
            return np.empty(self.shape, self.dtype)
        is_block = _is_run(rows) and _is_run(columns)
        if self.in_memory or (is_block and self.nbytes <= 4 * BLOCK_BYTES):
            return stored.read(slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1))
        check_fits_in_memory(
            self.nbytes,
            f"Reading {self.shape[0]:,} traces of {self.shape[1]:,} samples at once",
            "Take a part, as in traces.samples[:1000], or give an analysis the trace set itself.",
        )
        if isinstance(stored, InMemory) and self.nbytes <= 2 * BLOCK_BYTES:
            if isinstance(rows, range) or isinstance(columns, range):
                return stored.array[as_index(rows), as_index(columns)].astype(self.dtype)
            return stored.array[np.ix_(rows, columns)].astype(self.dtype, copy=False)
        return self._gather()

    def _gather(self) -> NDArray[Any]:
        """Visit the rows in the file's order, a bounded stretch at a time."""
        rows, columns = _as_array(self._rows), _as_array(self._columns)
        span = slice(int(columns.min()), int(columns.max()) + 1)
        kept = slice(None) if _is_run(self._columns) else columns - span.start
        most = max(1, BLOCK_BYTES // ((span.stop - span.start) * self.dtype.itemsize))
        order = np.argsort(rows, kind="stable")
        rows = rows[order]
        gaps = np.append(np.flatnonzero(np.diff(rows) > self._stored.reach) + 1, len(rows))
        gathered, done = np.empty(self.shape, self.dtype), 0
        with progress(len(rows), "Reading", "traces") as bar:
            while done < len(rows):
                next_gap = gaps[np.searchsorted(gaps, done, side="right")]
                stop = int(min(next_gap, np.searchsorted(rows, rows[done] + most)))
                block = self._stored.read(slice(int(rows[done]), int(rows[stop - 1]) + 1), span)
                if _is_run(self._rows):
                    gathered[done:stop] = block[:, kept]
                else:
                    gathered[order[done:stop]] = block[:, kept][rows[done:stop] - rows[done]]
                bar.update(stop - done)
                done = stop
        return gathered

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[NDArray[Any]]:
        for _, block in self.blocks():
            yield from block

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key,)
        keys = (*(slice(None) if axis is Ellipsis else axis for axis in keys), slice(None))[:2]
        is_plain = all(axis is not None and np.ndim(axis) < 2 for axis in keys)
        if not is_plain or (isinstance(key, tuple) and len(key) > 2):
            return self.read()[key]
        block = self.select(*keys).read()
        if all(np.ndim(axis) == 1 for axis in keys):
            # Two lists name points, as in NumPy.
            return block[np.arange(block.shape[0]), np.arange(block.shape[1])]
        return block[tuple(0 if isinstance(axis, Integral) else slice(None) for axis in keys)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        return self.read().astype(dtype or self.dtype, copy=bool(copy))

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(target, Samples) for target in options.get("out", ())):
            raise TypeError("Samples in a file cannot be changed. Copy them with numpy.array().")
        arrays = [item.read() if isinstance(item, Samples) else item for item in inputs]
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        """An array's other attributes, such as `mean` and `T`, read everything."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"Samples have no attribute {name!r}.")
        return getattr(self.read(), name)

    def __repr__(self) -> str:
        return f"<{self.shape[0]:,} × {self.shape[1]:,} samples of {self.dtype}, read on demand>"


def _as_array(picked: Positions) -> NDArray[np.intp]:
    return (
        np.arange(picked.start, picked.stop, picked.step) if isinstance(picked, range) else picked
    )


def _stored_from(table: Any) -> Stored:
    label = "the array of samples"
    refuse_masked(table, "samples")
    if hasattr(table, "chunks") and isinstance(getattr(table, "dtype", None), np.dtype):
        return InLibrary(label, table, table.shape, table.dtype)
    try:
        array = np.asarray(table)
    except ValueError as ragged:
        raise ValueError("The traces differ in length. Cut or pad them to one length.") from ragged
    if array.ndim == 0:
        raise TypeError(
            f"Expected traces, or an array of shape (traces, samples); got {reprlib.repr(table)}. "
            "To read a file, call open_traces(path) first."
        )
    return InMemory(label, array)
