"""Finds samples that a converter has clipped, with no need to know its range.

Noise thins out towards its extremes, and clipping does the opposite.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtrc

_WATCHED_SAMPLES = 1 << 20
_LEAST_WATCHED_TRACES, _MOST_WATCHED_TRACES = 64, 1 << 13
# Odd, so as not to fall in step with alternating groups.
_THINNING = 3
# A noise-free Hamming weight piles up at its ends too, but has fewer levels than any converter.
_LEAST_LEVELS = 40
_COLUMNS_TESTED = 50
_PILE_BY_CHANCE = 1e-6
# The ends of converters of 8 to 16 bits: signed, unsigned, in the top bits of 16, and as fractions.
_HIGH_RAILS = {0.5} | {
    rail
    for n_codes in (1 << bits for bits in range(8, 17, 2))
    for step in (1, 65536 // n_codes)
    for rail in ((n_codes // 2 - 1) * step, (n_codes - 1) * step, 0.5 - 1 / n_codes)
}
_LOW_RAILS = {-rail for rail in _HIGH_RAILS} | {-(1 << bits - 1) for bits in range(8, 17, 2)}


class Extreme(NamedTuple):
    """The lowest or the highest `level` in some columns, and those that are `clipped` at it."""

    level: float
    clipped: list[int]


class ClippingWatch:
    """Keeps traces from all through a set, however long that turns out to be."""

    def __init__(self, n_samples: int, n_traces: int = 0) -> None:
        wanted = max(_LEAST_WATCHED_TRACES, _WATCHED_SAMPLES // n_samples)
        self._wanted = min(wanted, _MOST_WATCHED_TRACES)
        self._every = n_traces // (2 * self._wanted) | 1
        self._n_seen = self._n_held = 0
        self._blocks: list[NDArray[Any]] = []
        self._numbers: list[NDArray[np.int8]] = []

    @staticmethod
    def bytes_a_column(itemsize: int) -> int:
        return _THINNING * _LEAST_WATCHED_TRACES * (2 * itemsize + 1)

    def see(self, numbers: NDArray[np.int8], *sides: NDArray[Any]) -> None:
        """Note a batch, whose columns may come in several blocks, and the input of each trace."""
        while self._n_held + len(numbers) // self._every > _THINNING * self._wanted:
            self._thin()
        watched = slice(-self._n_seen % self._every, None, self._every)
        self._n_seen += len(numbers)
        if n_watched := len(numbers[watched]):
            self._blocks.append(np.hstack([block[watched] for block in sides]))
            self._numbers.append(numbers[watched].copy())
            self._n_held += n_watched

    def merge(self, other: "ClippingWatch") -> None:
        while self._every < other._every:
            self._thin()
        if other._n_held:
            spread = slice(None, None, self._every // other._every)
            self._blocks.append(np.concatenate(other._blocks)[spread])
            self._numbers.append(np.concatenate(other._numbers)[spread])
            self._n_held += len(self._numbers[-1])
        self._n_seen += other._n_seen
        while self._n_held > _THINNING * self._wanted:
            self._thin()

    def _thin(self) -> None:
        self._every *= _THINNING
        if self._n_held:
            self._blocks = [np.concatenate(self._blocks)[::_THINNING].copy()]
            self._numbers = [np.concatenate(self._numbers)[::_THINNING].copy()]
            self._n_held = len(self._numbers[0])

    def extremes(self, columns: Any) -> list[Extreme]:
        """Both ends. `columns` has the number of each column in the whole trace."""
        if not self._n_held:
            return []
        table, numbers = np.concatenate(self._blocks), np.concatenate(self._numbers)
        lows, highs = table.min(axis=0), table.max(axis=0)
        filled = np.flatnonzero((lows != 0) | (highs != 0))
        if not len(filled):
            return []
        # Zeros before and after the rest are padding, and were never measured.
        kept = slice(filled[0], filled[-1] + 1)
        table, lows, highs, columns = table[:, kept], lows[kept], highs[kept], columns[kept]
        low, high = lows.min(), highs.max()
        n_levels = len(np.unique(table.ravel()[:: table.size // 20_000 | 1]))
        stays_between = ((lows == highs) & (low < lows) & (highs < high)).any()
        is_noisy = n_levels >= _LEAST_LEVELS and not stays_between
        found = []
        for level, reached, rails in ((low, lows, _LOW_RAILS), (high, highs, _HIGH_RAILS)):
            touching = np.flatnonzero(reached == level)
            counts = np.count_nonzero(table[:, touching] == level, axis=0)
            touching, counts = touching[counts >= 5], counts[counts >= 5]
            is_rail = float(level) in rails and n_levels > 2
            is_clipped = is_rail and (counts >= max(8, len(table) / 10)).any()
            if is_noisy and not is_clipped:
                fullest = touching[np.argsort(-counts)[:_COLUMNS_TESTED]]
                is_clipped = (counts == len(table)).any() or any(
                    _piles_up(table[:, column], numbers, level) for column in fullest
                )
            clipped = [int(columns[column]) for column in touching] if is_clipped else []
            found.append(Extreme(float(level), clipped))
        return found


def clipping(extremes: Iterable[Extreme]) -> list[str]:
    """What the extremes of all the tiles of a trace show, in words."""
    extremes = list(extremes)
    levels = [each.level for each in extremes]
    ends = [each for each in extremes if each.clipped and each.level in (min(levels), max(levels))]
    if not ends:
        return []
    clipped = {column for each in ends for column in each.clipped}
    named = " and ".join(f"{level:g}" for level in sorted({each.level for each in ends}))
    return [
        f"Clipping: values pile up at {named} in {len(clipped):,} of the samples, from sample "
        f"{min(clipped):,} on. That can hide leakage, or move it to a lower order. Lower the "
        "gain and capture again, or leave those samples out."
    ]


def _piles_up(values: NDArray[Any], numbers: NDArray[np.int8], level: Any) -> bool:
    """Whether `level` is beyond doubt commoner than the three values next to it, on average."""
    for number in np.unique(numbers):
        # Without noise, a fixed input gives one value, which may well be the extreme.
        if (values[numbers == number] == level).all():
            values, numbers = values[numbers != number], numbers[numbers != number]
    found, counts = np.unique(values, return_counts=True)
    if len(found) < 4 or level not in (found[0], found[-1]):
        return False
    nearest = counts[:4] if level == found[0] else counts[:-5:-1]
    return bool(bdtrc(nearest[0] - 1, nearest.sum(), 1 / 4) < _PILE_BY_CHANCE)
