"""Could shuffling the traces between the groups give such a difference?

Welch's t follows Student's law if the tested quantity is normal, or both groups are large. A square
is skewed, and a converter's codes repeat: a small group then often misses the rare values, looks
too narrow, and gets a t far beyond any threshold.

Whatever the noise, one can always name two levels on which both groups would have the means and
the variances that they have. No other law makes those moments likelier to come from one source. So
the test of a 2×2 table, group against level, errs on the safe side for all of them, and for large
groups it comes to the same as Welch's.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import kl_div

from .moments import PowerSums, Reals, shifted_powers

# A variance this small beside its mean's square is rounding error.
ROUNDING = 1e-10
# As sure as can be, and within the range of a float16.
_CERTAIN = 1e4


def confirmation(means: Sequence[Any], squares: Sequence[Any], sizes: Sequence[int]) -> Reals:
    """The evidence that a quantity's mean differs between two groups, as a normal score.

    The quantity must be the same function of a trace in both. The score is the root of the
    likelihood-ratio statistic G, with Yates's half count taken off.

    >>> round(float(confirmation([0.0, 0.02], [1.0, 1.0004], [500_000, 500_000])), 1)
    10.0
    >>> round(float(confirmation([0.0, 1.0], [0.0, 1.0], [3, 3])), 1)
    1.7
    """
    scale = np.sqrt(np.maximum(squares[0] + squares[1], np.finfo(float).tiny))
    gap = np.abs(means[0] - means[1]) / scale
    first, second = (
        np.maximum(square / scale / scale - (mean / scale) ** 2, 0)
        for mean, square in zip(means, squares, strict=True)
    )
    differs = gap > ROUNDING
    gap = np.where(differs, gap, 1)
    # Both means, from midway between the levels, with the first group's as the higher.
    above = (gap**2 + second - first) / (2 * gap)
    half_step = np.sqrt(first + above**2)
    shares = (1 + above / half_step) / 2, (1 + (above - gap) / half_step) / 2
    pooled = np.clip((sizes[0] * shares[0] + sizes[1] * shares[1]) / sum(sizes), 0, 1)
    excess = np.maximum(sizes[0] * (shares[0] - pooled) - 0.5, 0)
    statistic: Any = 0.0
    for size, sign in zip(sizes, (1, -1), strict=True):
        for expected, moved in ((size * pooled, sign), (size * (1 - pooled), -sign)):
            statistic += 2 * kl_div(np.maximum(expected + moved * excess, 0), expected)
    return np.where(differs, np.sqrt(np.clip(statistic, 0, _CERTAIN**2)), 0.0)


def confirmation_of_sums(
    fixed: PowerSums, random: PowerSums, order: int, at: NDArray[np.intp]
) -> Reals:
    """The best evidence from any power up to `order`, at some samples.

    Powers are taken about the mean of both groups together. About each group's own, as Welch's are,
    they would differ by chance in a way that no shuffle undoes.
    """
    sizes = (fixed.count, random.count)
    apart = fixed.centre[at] - random.centre[at]
    mean = (fixed.sums[0, at] + fixed.count * apart + random.sums[0, at]) / sum(sizes)
    moments = [
        shifted_powers(group.sums[: 2 * order, at], group.count, shift) / group.count
        for group, shift in ((fixed, apart - mean), (random, -mean))
    ]
    each_power = [
        confirmation([m[power - 1] for m in moments], [m[2 * power - 1] for m in moments], sizes)
        for power in range(1, order + 1)
    ]
    return np.max(each_power, axis=0)
