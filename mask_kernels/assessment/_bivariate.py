"""The bivariate second-order t-test: do two samples vary together more in one group?"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._runtime import progress
from ._clipping import ClippingWatch, clipping
from ._confirmation import confirmation
from ._diagnostics import NOTHING_VARIES, Interleaving, blind_spots_on_record
from ._groups import GroupAccumulator, rows_of_groups
from ._streaming import MEMORY_MB, Pairs, as_traces, tile_size
from ._ttest_result import TTestResult
from .moments import Reals
from .welch import (
    RANDOM,
    THRESHOLD,
    Scores,
    check_group_sizes,
    counts_at_steps,
    farthest,
    input_numbers,
    inputs_tested,
    welch_of_moments,
)

# A matrix product and room to turn sums into t; and the sums of one group.
_BYTES_A_PAIR, _BYTES_A_PAIR_AND_GROUP = 200, 40
_MAX_TILE_PAIRS = 1 << 20
_PRODUCTS_A_CALL = 1 << 31


class _PairSums:
    """The sums of x^i·y^j for i and j up to 2, about the first trace, as one matrix.

    Its rows are 1, then each x, then each x²; its columns are the same for y.
    """

    def __init__(self, n_first: int, n_second: int) -> None:
        self.centres = (np.zeros(n_first), np.zeros(n_second))
        self.sums = np.zeros((1 + 2 * n_first, 1 + 2 * n_second))

    @property
    def count(self) -> int:
        return int(self.sums[0, 0])

    def add(self, first: NDArray[Any], second: NDArray[Any], rows: NDArray[np.intp]) -> None:
        if len(rows) and not self.count:
            self.centres = (first[rows[0]].astype(float), second[rows[0]].astype(float))
        step = max(1, min(_PRODUCTS_A_CALL // self.sums.size, (1 << 21) // max(self.sums.shape)))
        for start in range(0, len(rows), step):
            some = rows[start : start + step]
            left = _powers(first[some], self.centres[0])
            # Given the same array twice, NumPy computes only half of the product.
            right = left if second is first else _powers(second[some], self.centres[1])
            self.sums += left.T @ right

    def _about(self, shifts: Sequence[Reals]) -> Reals:
        """The sums for x + shifts[0] and y + shifts[1]."""
        sums = self.sums.copy()
        for view, shift in zip((sums, sums.T), shifts, strict=True):
            ones, linear, square = view[:1], view[1 : 1 + len(shift)], view[1 + len(shift) :]
            square += shift[:, None] * (2 * linear + shift[:, None] * ones)
            linear += shift[:, None] * ones
        return sums

    def merge(self, other: "_PairSums") -> None:
        if not self.count:
            self.centres = other.centres
        self.sums += other._about([b - a for a, b in zip(self.centres, other.centres, strict=True)])

    @property
    def _sides(self) -> tuple[slice, slice]:
        return slice(1, 1 + len(self.centres[0])), slice(1, 1 + len(self.centres[1]))

    @property
    def offsets(self) -> tuple[Reals, Reals]:
        """The means of both sides, less their centres."""
        x, y = self._sides
        return self.sums[x, 0] / self.count, self.sums[0, y] / self.count

    def moments(self, offsets: Sequence[Reals]) -> list[tuple[Reals, Reals]]:
        """The mean and the mean square of the product, of x and of y, each less `offsets`."""
        (x, y), means = self._sides, self._about([-offset for offset in offsets]) / self.count
        xx, yy, ones = slice(x.stop, None), slice(y.stop, None), slice(1)
        places = (((x, y), (xx, yy)), ((x, ones), (xx, ones)), ((ones, y), (ones, yy)))
        return [(means[linear], means[square]) for linear, square in places]


def _powers(block: NDArray[Any], centre: Reals) -> Reals:
    powers = np.ones((len(block), 1 + 2 * len(centre)))
    linear = np.subtract(block, centre, out=powers[:, 1 : 1 + len(centre)])
    np.square(linear, out=powers[:, 1 + len(centre) :])
    return powers


def _t(groups: Sequence[_PairSums], is_symmetric: bool) -> Reals:
    def against_random(fixed: _PairSums) -> Reals:
        both = (fixed, groups[-1])
        means, squares = zip(*(each.moments(each.offsets)[0] for each in both), strict=True)
        return welch_of_moments(means, squares, [each.count for each in both])

    t = farthest([against_random(fixed) for fixed in _tested(groups)])
    return np.triu(t) + np.triu(t, 1).T if is_symmetric else t


def _tested(groups: Sequence[_PairSums]) -> list[_PairSums]:
    return [groups[number] for number in inputs_tested([group.count for group in groups])]


def _confirmed(t: Reals, groups: Sequence[_PairSums]) -> Scores:
    """As for one sample: by the product or by either factor, about the means of both groups."""
    scores, high, random = (
        Scores(t, np.zeros(t.shape, np.float16)),
        np.abs(t) > THRESHOLD,
        groups[-1],
    )
    for fixed in _tested(groups) if high.any() else ():
        sizes = (fixed.count, random.count)
        apart = [a - b for a, b in zip(fixed.centres, random.centres, strict=True)]
        pooled = [
            np.average([apart[side] + fixed.offsets[side], random.offsets[side]], 0, sizes)
            for side in (0, 1)
        ]
        about = (
            fixed.moments([pooled[0] - apart[0], pooled[1] - apart[1]]),
            random.moments(pooled),
        )
        for quantity in zip(*about, strict=True):
            means, squares = (
                [np.broadcast_to(each[power], t.shape)[high] for each in quantity]
                for power in (0, 1)
            )
            found = confirmation(means, squares, sizes)
            scores.confirmation[high] = np.maximum(scores.confirmation[high], found)
    return scores


def _varies(groups: Sequence[_PairSums]) -> bool:
    filled = [group for group in groups if group.count]
    centres = np.array([np.concatenate(group.centres) for group in filled])
    return bool((centres != centres[0]).any()) or any(g.sums.ravel()[1:].any() for g in filled)


class BivariateAccumulator(GroupAccumulator[_PairSums]):
    """`bivariate_ttest` for traces that come in batches. It holds the sums of all its pairs."""

    def __init__(self, between: Any = None) -> None:
        super().__init__(None)
        self._between = between

    def result(self) -> TTestResult:
        """The test on the traces so far."""
        self._check_has_traces()
        check_group_sizes(self._counts, 2)
        scores = _confirmed(_t(self._groups, self._pairs.is_symmetric), self._groups)
        history = [(self._counts, float(np.abs(scores.t).max()))]
        blind_spots = self._blind_spots() + [NOTHING_VARIES] * (not _varies(self._groups))
        warnings = self._interleaving.warnings(self._counts)
        return TTestResult(scores, 2, history, warnings, blind_spots, self._pairs)._warn()

    def _settings(self) -> dict[str, Any]:
        if not self.n_traces:
            return {}
        return {"between": (list(self._pairs.first), list(self._pairs.second))}

    def _start(self, n_samples: int) -> None:
        self._pairs = pairs = Pairs(self._between, n_samples)
        self._check_size(_BYTES_A_PAIR * pairs.shape[0] * pairs.shape[1], "bivariate_ttest")
        self._start_groups([*pairs.first] if pairs.is_symmetric else [*pairs.first, *pairs.second])

    def _new_group(self) -> _PairSums:
        return _PairSums(*self._pairs.shape)

    def _add(self, block: NDArray[Any], labels: NDArray[Any]) -> None:
        first, second = self._pairs.sides(block)
        for group, rows in self._sorted(labels, *([first] if first is second else [first, second])):
            group.add(first, second, rows)


def bivariate_ttest(
    traces: Any,
    groups: Any = None,
    *,
    between: Any = None,
    steps: int | Sequence[int] = 6,
    memory_mb: int = MEMORY_MB,
) -> TTestResult:
    """Welch's t-test on the centred product (x − μₓ)(y − μᵧ) of pairs of samples.

    It finds two shares that leak at different times. `between` is two selections of samples, and
    `t[i, j]` pairs sample i of the first with sample j of the second. Without it every pair is
    tested, and the diagonal is the univariate second-order test. The rest is as for `ttest`.

    >>> rng = np.random.default_rng(0)
    >>> samples, groups = rng.normal(size=(2000, 20)), rng.integers(2, size=2000)
    >>> samples[:, 9] += np.where(groups, 1, -1) * samples[:, 4]
    >>> bivariate_ttest(samples, groups).leaking_samples
    array([[4, 9]])
    """
    traces = as_traces(traces, groups=groups)
    pairs = Pairs(between, traces.n_samples)
    budget = pairs.budget(8, memory_mb, "A bivariate t-test")
    numbers = input_numbers(traces, groups is not None)
    counts = counts_at_steps(numbers, steps, 2)
    n_groups = len(counts[len(traces)])

    pair_bytes = _BYTES_A_PAIR + n_groups * _BYTES_A_PAIR_AND_GROUP
    tiles = pairs.tiles(min(budget.for_sums // pair_bytes, _MAX_TILE_PAIRS))
    scores, largest = Scores.zeros(*pairs.shape), dict.fromkeys(counts, 0.0)
    extremes, anything_varies = [], False
    with progress(len(traces) * sum(map(tile_size, tiles)), "t-test", "pairs") as bar:
        for tile in tiles:
            columns = (pairs.first[tile[0]], pairs.second[tile[1]])
            sums = [_PairSums(*map(len, columns)) for _ in range(n_groups)]
            watch = ClippingWatch(sum(pairs.shape), len(traces))
            n_rows = budget.batch_traces(24 * sum(map(len, columns)))
            for rows, first, second in pairs.batches(traces.table, tile, n_rows, list(counts)):
                for group, members in rows_of_groups(sums, numbers[rows]):
                    group.add(first, second, members)
                watch.see(numbers[rows], *([first] if first is second else [first, second]))
                if rows.stop in counts:
                    t = _t(sums, first is second)
                    largest[rows.stop] = max(largest[rows.stop], float(np.abs(t).max()))
                bar.update(len(first) * tile_size(tile))
            pairs.fill(scores.t, tile, t)
            pairs.fill(scores.confirmation, tile, _confirmed(t, sums).confirmation)
            extremes += watch.extremes([*columns[0], *columns[1]])
            anything_varies |= _varies(sums)
    history = [(counts[stop], largest[stop]) for stop in counts]
    blind_spots = (
        blind_spots_on_record(traces)
        + clipping(extremes)
        + [NOTHING_VARIES] * (not anything_varies)
    )
    warnings = Interleaving.of(numbers == RANDOM).warnings(counts[len(traces)])
    return TTestResult(scores, 2, history, warnings, blind_spots, pairs)._warn()
