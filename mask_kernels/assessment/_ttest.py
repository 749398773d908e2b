"""Welch's t-test at each sample, of orders 1 to 4."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from .._checks import whole_number
from .._runtime import progress, thread_count
from ._clipping import ClippingWatch, clipping
from ._diagnostics import NOTHING_VARIES, Interleaving, blind_spots_on_record
from ._groups import GroupAccumulator, rows_of_groups
from ._streaming import MEMORY_MB, Budget, as_traces, batches, working_size
from ._ttest_result import TTestResult
from .moments import PowerSums
from .welch import (
    MAX_FIXED_INPUTS,
    RANDOM,
    Scores,
    check_group_sizes,
    confirmed,
    counts_at_steps,
    input_numbers,
    t_of,
)

MAX_ORDER = 4
_STATE_VERSION = 1
# Wider tiles only push the sums out of the cache.
_IN_MEMORY_TILE = 1 << 14


class TTestAccumulator(GroupAccumulator[PowerSums]):
    """A t-test that takes its traces in batches. One of order 3 gives orders 1 and 2 as well.

    >>> test = TTestAccumulator(order=1)
    >>> test.update([[1], [2], [3]], groups=[0, 0, 0]).update([[4], [5], [6]], groups=[1, 1, 1])
    <TTestAccumulator of 6 traces>
    >>> test.result().t.round(3)
    array([-3.674])
    """

    def __init__(self, order: int = 1, *, n_threads: int | None = None) -> None:
        super().__init__(n_threads)
        self.order = whole_number(order, "order", 1, MAX_ORDER)
        self._start(0)

    def result(self, order: int | None = None) -> TTestResult:
        """The test on the traces so far, at this accumulator's order or a lower one."""
        self._check_has_traces()
        order = self.order if order is None else whole_number(order, "order", 1, self.order)
        check_group_sizes(self._counts, order)
        scores = confirmed(t_of(self._groups, order), self._groups, order)
        history = [(self._counts, float(np.abs(scores.t).max()))]
        blind_spots = self._blind_spots() + [NOTHING_VARIES] * (not varies(self._groups))
        warnings = self._interleaving.warnings(self._counts)
        return TTestResult(scores, order, history, warnings, blind_spots)._warn()

    def state(self) -> dict[str, NDArray[Any]]:
        """Everything needed to carry on later, as plain arrays for `numpy.savez`."""
        self._check_usable()
        return {
            "format_version": np.array(_STATE_VERSION),
            "counts": np.array(self._counts),
            "centres": np.array([group.centre for group in self._groups]),
            "sums": np.array([group.sums for group in self._groups]),
            "interleaving": np.array(astuple(self._interleaving)),
            "blind_spots": np.array(self._blind_spots(), str),
        }

    @classmethod
    def from_state(cls, state: Mapping[str, Any], *, n_threads: int | None = None) -> Self:
        """The accumulator that `state()` described."""
        if "format_version" in state and (found := int(state["format_version"])) > _STATE_VERSION:
            raise ValueError(
                f"This state has format version {found}, and this release reads up to "
                f"{_STATE_VERSION}. Upgrade mask-kernels to use it."
            )
        names = ("sums", "centres", "counts", "interleaving")
        sums, centres, counts, interleaving = (np.array(state.get(name, ())) for name in names)
        shapes = (sums.shape, centres.shape, counts.shape, interleaving.shape)
        n_groups, top, n_samples = sums.shape if sums.ndim == 3 else (0, 1, 0)
        fits = shapes[1:] == ((n_groups, n_samples), (n_groups,), (3,))
        if top % 2 or not fits or not 2 <= n_groups <= MAX_FIXED_INPUTS + 1:
            raise ValueError("This is not the state of a TTestAccumulator, or it is damaged.")
        restored = cls(top // 2, n_threads=n_threads)
        restored._start(n_samples)
        restored._groups = [PowerSums.of(*each) for each in zip(counts, centres, sums, strict=True)]
        restored._interleaving = Interleaving(*map(int, interleaving))
        restored._known_blind_spots = [*map(str, np.ravel(state.get("blind_spots", ())))]
        restored.n_traces, restored._n_samples = int(counts.sum()), n_samples
        return restored

    def _settings(self) -> dict[str, Any]:
        return {"order": self.order}

    def _start(self, n_samples: int) -> None:
        self._check_size(n_samples * _bytes_a_sample(self.order, 2), "ttest")
        self._start_groups(range(n_samples))

    def _new_group(self) -> PowerSums:
        return PowerSums(len(self._watched_columns), 2 * self.order)

    def _add(self, block: NDArray[Any], labels: NDArray[Any]) -> None:
        for group, rows in self._sorted(labels, block):
            group.add(block, rows, self._n_threads)


def varies(groups: Sequence[PowerSums]) -> bool:
    """Whether any two traces differ."""
    filled = [group for group in groups if group.count]
    return any(each.sums[1].any() or (each.centre != filled[0].centre).any() for each in filled)


def _bytes_a_sample(order: int, n_groups: int) -> int:
    """The sums of all groups, and room to turn them into moments."""
    return 8 * ((2 * order + 1) * n_groups + 8 * order + 20)


def ttest(
    traces: Any,
    groups: Any = None,
    *,
    order: int = 1,
    steps: int | Sequence[int] = 12,
    memory_mb: int = MEMORY_MB,
    n_threads: int | None = None,
) -> TTestResult:
    """Welch's t-test between two groups of traces, at each sample.

    t = (m₀ − m₁) / √(s₀²/n₀ + s₁²/n₁), where m and s² are a group's mean and variance of x at order
    1, of (x − μ)² at order 2, and of ((x − μ)/σ)^order above that; μ and σ are the group's own.

    `traces` is a trace set, or a table of samples with `groups` beside it. The largest |t| is
    noted at `steps` points, or at the numbers of traces listed there. Long traces are taken in
    tiles that fit in `memory_mb` megabytes.

    >>> rng = np.random.default_rng(0)
    >>> samples, groups = rng.normal(size=(2000, 50)), rng.integers(2, size=2000)
    >>> samples[groups == 0, 7] += 0.5
    >>> ttest(samples, groups).leaking_samples
    array([7])
    """
    order = whole_number(order, "order", 1, MAX_ORDER)
    traces = as_traces(traces, groups=groups)
    samples, n_samples = traces.table, traces.n_samples
    job, narrow = f"A t-test of {n_samples:,} samples", "Take fewer, as in traces[:, start:stop]"
    budget = Budget.after(8 * n_samples, memory_mb, job, narrow)
    numbers = input_numbers(traces, groups is not None)
    counts = counts_at_steps(numbers, steps, order)
    n_groups, n_threads = len(counts[len(traces)]), thread_count(n_threads)

    itemsize = working_size(samples)
    tiles = budget.tiles(
        n_samples,
        _bytes_a_sample(order, n_groups) + ClippingWatch.bytes_a_column(itemsize),
        _IN_MEMORY_TILE if samples.in_memory else None,
    )
    scores, largest = Scores.zeros(n_samples), dict.fromkeys(counts, 0.0)
    extremes, anything_varies = [], False
    with progress(samples.size, "t-test", "samples") as bar:
        for tile in tiles:
            sums = [PowerSums(len(tile), 2 * order) for _ in range(n_groups)]
            watch = ClippingWatch(n_samples, len(traces))
            n_rows = budget.batch_traces(len(tile) * itemsize)
            for rows, block in batches(samples, tile, n_rows, list(counts)):
                for group, members in rows_of_groups(sums, numbers[rows]):
                    group.add(block, members, n_threads)
                watch.see(numbers[rows], block)
                if rows.stop in counts:
                    t = t_of(sums, order)
                    largest[rows.stop] = max(largest[rows.stop], float(np.abs(t).max()))
                bar.update(block.size)
            place = slice(tile.start, tile.stop)
            scores.t[place], scores.confirmation[place] = confirmed(t, sums, order)
            extremes += watch.extremes(tile)
            anything_varies |= varies(sums)
    history = [(counts[stop], largest[stop]) for stop in counts]
    blind_spots = (
        blind_spots_on_record(traces)
        + clipping(extremes)
        + [NOTHING_VARIES] * (not anything_varies)
    )
    warnings = Interleaving.of(numbers == RANDOM).warnings(counts[len(traces)])
    return TTestResult(scores, order, history, warnings, blind_spots)._warn()
