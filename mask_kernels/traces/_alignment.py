"""Static alignment: one shift for each trace, found when the trace is first read."""

import reprlib
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from .._checks import whole_number
from .._runtime import progress
from ._metadata import refuse_masked
from ._samples import Samples
from ._stored import Stored

_UNKNOWN = np.iinfo(np.int32).min
_VALUES_A_STEP = 1 << 19


class Aligned(Stored):
    """`samples`, each row slid to its highest Pearson correlation with a pattern."""

    def __init__(self, samples: Samples, window: Any, reference: Any, max_shift: Any) -> None:
        super().__init__("the aligned traces", samples.shape, samples.dtype)
        start, stop = _bounds(window, self.width)
        # A cipher repeats itself, so a search without bounds would match other rounds.
        reach = whole_number(2 * (stop - start) if max_shift is None else max_shift, "max_shift", 0)
        if isinstance(reference, Integral):
            reference = whole_number(reference, "reference", 0, len(samples) - 1)
            pattern = samples[reference, start:stop].astype(float)
        elif np.shape(reference) == (self.width,):
            refuse_masked(reference[start:stop], "reference's samples")
            pattern, reference = np.asarray(reference, float)[start:stop], "a given trace"
        else:
            raise ValueError(
                f"reference must be the number of a trace, or a trace of {self.width:,} samples; "
                f"got shape {np.shape(reference)}."
            )
        if not np.isfinite(pattern).all() or pattern.min() == pattern.max():
            raise ValueError(
                f"The reference is flat or holds NaN from sample {start:,} to {stop:,}, so there "
                "is nothing to match. Choose a window around a clear feature."
            )
        self.settings = {"window": [start, stop], "reference": reference, "max_shift": reach}
        first = max(0, start - reach)
        self.table, self._pattern = samples, pattern - pattern.mean()
        self._searched = samples.select(columns=slice(first, stop + reach))
        self._lead = start - first
        self._shifts = np.full(len(samples), _UNKNOWN, np.int32)

    def all_shifts(self) -> NDArray[np.int32]:
        unknown = np.flatnonzero(self._shifts == _UNKNOWN)
        with progress(len(unknown), "Aligning", "traces") as bar:
            for start, block in self._searched.select(unknown).blocks():
                self._find_shifts(block, unknown[start : start + len(block)])
                bar.update(len(block))
        return self._shifts.copy()

    def _find_shifts(self, searched: NDArray[Any], traces: NDArray[np.intp]) -> None:
        length, width = len(self._pattern), searched.shape[1]
        size = fft.next_fast_len(width, real=True)
        spectrum = np.conj(fft.rfft(self._pattern, size))
        step = max(1, _VALUES_A_STEP // width)
        for start in range(0, len(searched), step):
            block = searched[start : start + step].astype(float)
            if not (finite := np.isfinite(block).all(axis=1)).all():
                raise ValueError(
                    f"Trace {traces[start + finite.argmin()]:,} holds NaN or infinite samples, so "
                    "it cannot be aligned. Leave it out, as in traces[keep]."
                )
            block -= block.mean(axis=1, keepdims=True)
            products = fft.irfft(fft.rfft(block, size) * spectrum, size)[:, : width - length + 1]
            energy = _moving_sum(block**2, length) - _moving_sum(block, length) ** 2 / length
            varies = energy > 1e-9 * energy.max(axis=1, keepdims=True)
            scores = np.where(varies, products / np.sqrt(np.where(varies, energy, 1)), 0)
            # Of equal matches, as in a periodic or flat trace, the nearest wins.
            best = scores.max(axis=1, keepdims=True)
            distance = np.abs(np.arange(scores.shape[1]) - self._lead)
            offsets = np.where(scores >= best - 1e-9 * np.abs(best), distance, width).argmin(axis=1)
            self._shifts[traces[start : start + step]] = offsets - self._lead

    def read(self, rows: slice, columns: slice) -> NDArray[Any]:
        traces = np.arange(rows.start, rows.stop)
        aligned = np.empty((len(traces), columns.stop - columns.start), self.dtype)
        unknown = traces[self._shifts[rows] == _UNKNOWN]
        for start, block in self._searched.select(unknown).blocks():
            self._find_shifts(block, unknown[start : start + len(block)])
        shifts, last = self._shifts[rows], self.width - 1
        low = int(np.clip(columns.start + shifts.min(), 0, last))
        high = int(np.clip(columns.stop - 1 + shifts.max(), 0, last))
        wanted = np.arange(columns.start - low, columns.stop - low)
        for start, block in self.table.select(rows, slice(low, high + 1)).blocks():
            for row, trace in enumerate(block, start):
                trace.take(wanted + shifts[row], mode="clip", out=aligned[row])
        return aligned


def _moving_sum(block: NDArray[np.float64], length: int) -> NDArray[np.float64]:
    running = np.cumsum(block, axis=1)
    sums = running[:, length - 1 :].copy()
    sums[:, 1:] -= running[:, :-length]
    return sums


def _bounds(window: Any, n_samples: int) -> tuple[int, int]:
    if isinstance(window, slice | range) and window.step in (None, 1):
        window = (window.start or 0, n_samples if window.stop is None else window.stop)
    if not isinstance(window, tuple | list) or len(window) != 2:
        raise TypeError(
            f"window must be a run of samples, such as (1300, 1700); got {reprlib.repr(window)}."
        )
    start = whole_number(window[0], "The window's start", 0, n_samples - 2)
    return start, whole_number(window[1], "The window's end", start + 2, n_samples)
