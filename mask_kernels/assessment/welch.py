"""Welch's statistic between each fixed input and the random ones, and the thresholds for it.

`counts` has the number of traces of each fixed input, and last that of the random group.
"""

from collections.abc import Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, stdtrit

from .._results import counted
from ..traces import Traces
from ._confirmation import ROUNDING, confirmation_of_sums
from ._streaming import checkpoints
from .moments import PowerSums, Reals

THRESHOLD = 4.5
# The chance that one sample without leakage passes the threshold: 6.8 in a million.
FALSE_ALARM_RATE = float(2 * ndtr(-THRESHOLD))
MAX_FIXED_INPUTS = 64
# One of several fixed inputs with fewer traces would raise the threshold for all of them.
LEAST_OF_AN_INPUT = 20
RANDOM = -1

Counts = tuple[int, ...]


class Scores(NamedTuple):
    """Welch's `t`, and its `confirmation` wherever it passes `THRESHOLD`.

    The second is only ever compared with a threshold, and so takes two bytes a value.
    """

    t: Reals
    confirmation: NDArray[np.float16]

    @classmethod
    def zeros(cls, *shape: int) -> "Scores":
        return cls(np.zeros(shape), np.zeros(shape, np.float16))


def welch(difference: Reals, variances: Sequence[Reals], sizes: Sequence[int]) -> Reals:
    """t from population variances. With no variance, it is 0 for equal means and else infinite."""
    error = np.sqrt(sum(np.maximum(v, 0) / (n - 1) for v, n in zip(variances, sizes, strict=True)))
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(difference == 0, 0.0, difference / error)


def welch_of_moments(
    means: Sequence[Reals], squares: Sequence[Reals], sizes: Sequence[int]
) -> Reals:
    """t for a derived quantity, from its mean and its mean square in each group."""
    variances = [square - mean**2 for mean, square in zip(means, squares, strict=True)]
    for variance, square in zip(variances, squares, strict=True):
        variance[variance < ROUNDING * square] = 0
    difference = means[0] - means[1]
    difference[np.abs(difference) < ROUNDING * np.abs(means[0])] = 0
    return welch(difference, variances, sizes)


def _welch_of_sums(fixed: PowerSums, random: PowerSums, order: int) -> Reals:
    sizes = (fixed.count, random.count)
    if order == 1:
        difference = (fixed.centre - random.centre) + (fixed.offset - random.offset)
        return welch(difference, [each.scatter() / each.count for each in (fixed, random)], sizes)
    means, squares = [], []
    for group in (fixed, random):
        moments = group.central_moments(2 * order)
        scale: Any = 1.0
        if order > 2:
            scale = np.sqrt(np.maximum(moments[1], 0)) ** order
            scale[scale == 0] = np.inf
        means.append(moments[order - 1] / scale)
        squares.append(moments[2 * order - 1] / scale / scale)
    return welch_of_moments(means, squares, sizes)


def farthest(ts: Sequence[Reals]) -> Reals:
    """At each place, the value that is farthest from zero."""
    return reduce(lambda a, b: np.where(np.abs(b) > np.abs(a), b, a), ts)


def t_of(groups: Sequence[PowerSums], order: int) -> Reals:
    """Of the fixed input that differs most from the last group, at each sample."""
    tested = inputs_tested([group.count for group in groups])
    return farthest([_welch_of_sums(groups[number], groups[-1], order) for number in tested])


def confirmed(t: Reals, groups: Sequence[PowerSums], order: int) -> Scores:
    """`t` beside its confirmation."""
    at, scores = np.flatnonzero(np.abs(t) > THRESHOLD), Scores(t, np.zeros(len(t), np.float16))
    tested = inputs_tested([group.count for group in groups])
    each = [confirmation_of_sums(groups[number], groups[-1], order, at) for number in tested]
    scores.confirmation[at] = np.max(each, axis=0)
    return scores


def inputs_tested(counts: Sequence[int]) -> list[int]:
    """The fixed inputs that have enough traces, or else the one that has the most."""
    enough = [number for number, count in enumerate(counts[:-1]) if count >= LEAST_OF_AN_INPUT]
    return enough or [int(np.argmax(counts[:-1]))]


def degrees_of_freedom(counts: Sequence[int]) -> int:
    """The fewest that Welch's test can have."""
    return min(counts[number] for number in (*inputs_tested(counts), RANDOM)) - 1


def corrected_threshold(n_samples: int, counts: Sequence[int]) -> float:
    """Bonferroni's bound, over the samples and the fixed inputs."""
    n_tests = n_samples * len(inputs_tested(counts))
    return float(-stdtrit(degrees_of_freedom(counts), FALSE_ALARM_RATE / (2 * n_tests)))


def input_numbers(traces: Traces, has_own_groups: bool) -> NDArray[np.int8]:
    """For each trace, the number of its fixed input, or `RANDOM`."""
    is_random = traces.require("groups", "A t-test") == 1
    if has_own_groups or "fixed_number" not in traces.metadata:
        return -is_random.view(np.int8)
    numbers = traces["fixed_number"]
    is_whole = numbers.ndim == 1 and numbers.dtype.kind in "iu"
    if not is_whole or numbers[~is_random].max(initial=0) >= MAX_FIXED_INPUTS:
        raise ValueError(
            "The field fixed_number must say which fixed input each trace of group 0 has, with a "
            f"whole number below {MAX_FIXED_INPUTS}. Give groups= to compare two groups without it."
        )
    return np.where(is_random, RANDOM, np.maximum(numbers, 0)).astype(np.int8)


def _least_group_size(order: int) -> int:
    """With fewer traces, a moment of this order has no variance to estimate."""
    return 2 if order == 1 else 2 * order


def check_group_sizes(counts: Sequence[int], order: int) -> None:
    sizes = (max(counts[:-1]), counts[-1])
    for group, size in enumerate(sizes):
        if size < _least_group_size(order):
            state = f"has only {counted(size, 'trace')}" if size else "is empty"
            raise ValueError(
                f"Group {group} {state}, and group {1 - group} has {sizes[1 - group]:,}. A t-test "
                f"of order {order} needs at least {_least_group_size(order)} traces in each."
            )


def counts_at_steps(numbers: NDArray[np.int8], steps: Any, order: int) -> dict[int, Counts]:
    """The counts at each checkpoint where there are enough traces for a test."""
    labels, found = (*range(max(int(numbers.max()), 0) + 1), RANDOM), {}
    counts, start = np.zeros(len(labels), int), 0
    for stop in checkpoints(steps, len(numbers), 100):
        counts += [np.count_nonzero(numbers[start:stop] == label) for label in labels]
        start = stop
        if min(counts[:-1].max(), counts[-1]) >= _least_group_size(order):
            found[stop] = tuple(counts.tolist())
    check_group_sizes(counts.tolist(), order)
    return found
