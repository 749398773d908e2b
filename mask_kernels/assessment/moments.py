"""Running sums, from which every statistic here is computed. Two of a kind can be merged.

Sums are taken about the first trace, not about zero. That removes any offset before a power is
taken, and leaves a constant sample's sums exactly zero.
"""

from collections import deque
from collections.abc import Callable
from math import comb
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._runtime import map_in_threads, vector_path
from ._sums import ROWS_AHEAD, STRIP, add_class_sums, add_power_sums, sort_by_class

Reals = NDArray[np.float64]

# Below this many operations a thread costs more than it saves; above the other, Ctrl-C waits.
_LEAST_WORK, _MOST_WORK = 1 << 22, 1 << 29
# A strip of this many bytes of traces stays in the cache while every class is summed from it.
_STRIP_BYTES = 1 << 20


def in_column_runs(
    work: Callable[[slice], None], n_columns: int, cost: int, n_threads: int
) -> None:
    """Call `work` on runs of whole strips. No sum depends on how the columns were divided."""
    total = n_columns * cost
    n_threads = max(1, min(n_threads, total // _LEAST_WORK))
    n_runs = max(n_threads, -(-total // _MOST_WORK))
    width = -(-n_columns // (n_runs * STRIP)) * STRIP
    runs = (slice(first, first + width) for first in range(0, n_columns, width))
    deque(map_in_threads(work, runs, n_threads), maxlen=0)


def aligned_zeros(*shape: int) -> Reals:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape))
    room = np.zeros(size + 8)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + size].reshape(shape)


def shifted_powers(sums: Reals, count: float, shift: Reals) -> Reals:
    """From the sums of x^k for k = 1, 2, ..., those of (x + shift)^k."""
    shifted = np.empty_like(sums)
    for k in range(1, len(sums) + 1):
        total = count * shift + k * sums[0]
        for j in range(2, k + 1):
            total *= shift
            total += comb(k, j) * sums[j - 1]
        shifted[k - 1] = total
    return shifted


class PowerSums:
    """For each column, the sums of (x − centre)^k for k from 1 to `top`, which is even."""

    def __init__(self, n_columns: int, top: int) -> None:
        self.count = 0
        self.centre = np.zeros(n_columns)
        self.sums = np.zeros((top, n_columns))

    @classmethod
    def of(cls, count: int, centre: Reals, sums: Reals) -> "PowerSums":
        """Sums that were taken elsewhere."""
        made = cls(0, 0)
        made.count, made.centre = int(count), centre.astype(float)
        made.sums = sums.astype(float, order="C")
        return made

    def add(self, block: NDArray[Any], rows: NDArray[np.intp] | None, n_threads: int) -> None:
        """Add those `rows` of `block`, or all."""
        rows = np.arange(len(block)) if rows is None else rows
        if not len(rows):
            return
        if not self.count:
            self.centre = block[rows[0]].astype(float)
        if block.dtype.kind != "f" and len(self.sums) == 2 and not self.suits_integers():
            block = block.astype(float)
        if block.itemsize == 1 and len(self.sums) > 2:
            block, rows = block[rows].astype(np.int16), np.arange(len(rows))
        path = vector_path()

        def work(run: slice) -> None:
            add_power_sums(path, block[:, run], rows, self.centre[run], self.sums[:, run])

        in_column_runs(work, block.shape[1], len(rows) * len(self.sums) // 2, n_threads)
        self.count += len(rows)

    def suits_integers(self) -> bool:
        """Whether the integer loop is exact about this centre; it is unless floats came first."""
        return bool((self.centre == self.centre.clip(-65536, 65536).round()).all())

    def merge(self, other: "PowerSums") -> None:
        if not self.count:
            self.centre = other.centre.copy()
        if other.count:
            self.sums += shifted_powers(other.sums, other.count, other.centre - self.centre)
            self.count += other.count

    @property
    def offset(self) -> Reals:
        """The mean, less the centre."""
        return self.sums[0] / self.count

    def central_moments(self, top: int) -> Reals:
        """Row k − 1 is the mean of (x − mean)^k, for k up to `top`."""
        return shifted_powers(self.sums[:top], self.count, -self.offset) / self.count

    def scatter(self) -> Reals:
        """The sum of (x − mean)²."""
        return np.maximum(self.sums[1] - self.sums[0] * self.offset, 0)


class ClassSums:
    """For each column, the sum of x − centre in each class of each label, and the overall sums."""

    def __init__(self, n_columns: int, n_labels: int, n_classes: int) -> None:
        self.n_columns = n_columns
        self.overall = PowerSums(n_columns, 2)
        self.counts = np.zeros((n_labels, n_classes), np.int64)
        self.sums = aligned_zeros(-(-n_columns // STRIP), n_labels, n_classes, STRIP)

    @staticmethod
    def bytes_a_column(n_labels: int, n_classes: int) -> int:
        return 8 * n_labels * (n_classes + 4) + 128

    def padded(self, values: Reals) -> Reals:
        """A value for each column, with zeros up to a whole number of strips."""
        return np.concatenate([values, np.zeros(len(self.sums) * STRIP - self.n_columns)])

    def add(self, block: NDArray[Any], labels: NDArray[np.int32], n_threads: int) -> None:
        """`labels` has a row for each label; a negative entry leaves a trace out of that label."""
        self.overall.add(block, None, n_threads)
        most = _STRIP_BYTES // (STRIP * (8 if block.dtype.kind == "f" else 2))
        step = -(-len(block) // -(-len(block) // most))
        for start in range(0, len(block), step):
            self._add_rows(block[start : start + step], labels[:, start : start + step], n_threads)

    def _add_rows(self, block: NDArray[Any], labels: NDArray[np.int32], n_threads: int) -> None:
        ends = np.zeros(self.counts.shape, np.int32)
        rows = np.zeros(labels.size + ROWS_AHEAD, np.uint16)
        sort_by_class(labels, ends, rows)
        path, centre = vector_path(), self.padded(self.overall.centre)

        def work(run: slice) -> None:
            strips = self.sums[run.start // STRIP : run.stop // STRIP]
            scratch = aligned_zeros(len(block) * STRIP)
            add_class_sums(path, block[:, run], rows, ends, centre[run], strips, scratch)

        in_column_runs(work, self.n_columns, labels.size + ends.size, n_threads)
        self.counts += np.diff(ends.ravel(), prepend=0).reshape(ends.shape)

    def merge(self, other: "ClassSums") -> None:
        self.overall.merge(other.overall)
        shifts = self.padded(other.overall.centre - self.overall.centre).reshape(-1, STRIP)
        for strip, shift in enumerate(shifts):
            self.sums[strip] += other.sums[strip] + other.counts[:, :, None] * shift
        self.counts += other.counts
