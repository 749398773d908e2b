"""The calculator: from probes and a failure probability to k, ℓ and the cost (section 6)."""

import math
import reprlib
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.special import betainc, gammainc, gammaincinv

from .._checks import whole_number

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

MAX_PROBES = 10**9
_LEAST_FAILURE = 2.0**-512


class Choice(NamedTuple):
    """One way to withstand the probes, and what one AND gadget then costs."""

    order: int
    width: int
    operations: int
    #: The exact chance of too many hits, for the probes' best placing.
    failure: float


@dataclass(frozen=True)
class Parameters:
    """Four ways to withstand `n_probes` probes. All but masking alone fail now and then."""

    n_probes: int
    #: Masking alone, with t + 1 shares.
    masking: Choice
    #: The paper's: k/4 hits expected, and Chernoff's bound exp(-k/12) on more than k/2.
    chernoff: Choice
    #: The same with the exact tail in place of the bound.
    exact: Choice
    #: The exact tail, with the expected hits chosen freely: the fewest operations.
    best: Choice

    def to_frame(self) -> "pd.DataFrame":
        """A row for each of the four."""
        import pandas as pd

        choices = (self.masking, self.chernoff, self.exact, self.best)
        return pd.DataFrame(choices, index=pd.Index(METHODS, name="method"))

    def chart(self) -> "alt.TopLevelMixin":
        """The four costs as bars."""
        from ..charts.shuffling import costs_chart, costs_frame

        return costs_chart().properties(data=costs_frame(self))

    def _repr_html_(self) -> str:
        whole = "{:,}".format
        formats: Any = {"order": whole, "width": whole, "operations": whole}
        formats["failure"] = lambda chance: f"2^{math.log2(chance):.1f}" if chance else "0"
        return self.to_frame().to_html(formatters=formats, border=0, index_names=False)


METHODS = ("masking alone", "Chernoff's bound", "exact tail", "exact tail, best k")


def parameters(n_probes: int, failure: float = 2.0**-80) -> Parameters:
    """The order k and the width ℓ against `n_probes` probes, but for a chance of `failure`.

    As in Lemma 6, the masking is taken to fail when more than k/2 gates are hit.

    >>> found = parameters(10_020)
    >>> found.chernoff[:2], found.exact[:2]
    ((668, 60), (536, 75))
    """
    t = whole_number(n_probes, "n_probes", 1, MAX_PROBES)
    is_number = isinstance(failure, Real) and not isinstance(failure, bool)
    if not is_number or not _LEAST_FAILURE <= failure <= 0.5:
        raise ValueError(
            "failure must be a probability from 2**-512 to 0.5, such as 2**-80 for 80 bits; "
            f"got {reprlib.repr(failure)}."
        )
    by_chernoff, by_tail, orders, hits = orders_for(float(failure))
    widths = np.ceil(t / hits)
    cheapest = int(shuffled_operations(orders + 1.0, widths).argmin())
    return Parameters(
        t,
        Choice(t, 1, masked_operations(t + 1), 0.0),
        _choice(t, by_chernoff, -(-4 * t // by_chernoff)),
        _choice(t, by_tail, -(-4 * t // by_tail)),
        _choice(t, int(orders[cheapest]), int(widths[cheapest])),
    )


def masked_operations(n: Any) -> Any:
    """The randoms and the Boolean operations of Algorithm 2 on n shares."""
    return n * (n - 1) // 2 + n * (3 * n - 2)


def shuffled_operations(n: Any, width: Any) -> Any:
    """The same shuffled: ℓ + 1 for each random gate, and 5ℓ + 3 for each other."""
    return n * (n - 1) // 2 * (width + 1) + n * (3 * n - 2) * (5 * width + 3)


def failure_chance(n_probes: int, order: int, width: int) -> float:
    """More than k/2 hits, with each probe on a gate of its own: a binomial tail."""
    most = order // 2
    return float(betainc(most + 1, n_probes - most, 1 / width)) if n_probes > most else 0.0


def _choice(t: int, order: int, width: int) -> Choice:
    operations = shuffled_operations(order + 1, width)
    return Choice(order, width, operations, failure_chance(t, order, width))


@lru_cache(maxsize=256)
def orders_for(failure: float) -> tuple[int, int, Any, Any]:
    """k by the bound and by the tail; then each even k, with the most hits that it may expect.

    The tail is Poisson's, the limit of many probes on many slots, which is above every binomial
    tail of the same mean. So these k hold for any t.
    """
    by_chernoff = 4 * math.ceil(-3 * math.log(failure))
    quarters = np.arange(1, by_chernoff // 4 + 1)
    by_tail = 4 * int(quarters[gammainc(2 * quarters + 1, quarters) <= failure][0])
    orders = np.arange(2, by_chernoff + 1, 2)
    # Beyond k/2 expected hits Poisson's tail is no longer the larger.
    return (
        by_chernoff,
        by_tail,
        orders,
        np.minimum(gammaincinv(orders // 2 + 1, failure), orders / 2),
    )
