"""What `random_probing` returns, and what follows from its counts."""

import math
from dataclasses import dataclass
from fractions import Fraction
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..circuits import Circuit

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

_LEAST_LOG2_PROBABILITY = -128.0


class Tolerance(NamedTuple):
    """Two bounds on the leakage probability p up to which a gadget fails less often than p."""

    #: As if every set of more than `max_wires` wires failed.
    guaranteed: float
    #: As if none of them did.
    optimistic: float


@dataclass(frozen=True, repr=False)
class Failures:
    """The numbers of failing sets of wires, by size, in the conventions of VRAPS and IronMask."""

    circuit: Circuit
    notion: str
    t: int | None
    n_wires: int
    #: One list for each way of choosing output shares and each event, such as "rpe1 both".
    lists: dict[str, list[int]]
    #: If false, some sets that do not fail may be counted, but no failing set is missed.
    is_exact: bool

    @property
    def counts(self) -> list[int]:
        """`counts[i]` sets of i wires fail: the largest entry among `lists`."""
        return [max(column) for column in zip(*self.lists.values(), strict=True)]

    @property
    def amplification_order(self) -> Fraction | None:
        """The power of p at which failure sets in, or None if `max_wires` is too small to tell."""
        order = min((order for order, _ in self._leading_terms()), default=None)
        return order if order is not None and order <= self._least_hidden_order() else None

    @property
    def leading_coefficient(self) -> float | None:
        """The factor of that power, or None if `max_wires` is too small to tell."""
        order = self.amplification_order
        if order is None or order == self._least_hidden_order():
            return None
        return max(factor for power, factor in self._leading_terms() if power == order)

    def _leading_terms(self) -> list[tuple[Fraction, float]]:
        firsts = (
            (_root(name), next(((i, c) for i, c in enumerate(counts) if c), None))
            for name, counts in self.lists.items()
        )
        return [(Fraction(t[0], root), t[1] ** (1 / root)) for root, t in firsts if t is not None]

    def _least_hidden_order(self) -> Fraction | float:
        """The lowest order that a list with no failure so far could yet turn out to have."""
        hidden = (Fraction(len(c), _root(name)) for name, c in self.lists.items() if not any(c))
        return min(hidden, default=math.inf) if len(self.counts) <= self.n_wires else math.inf

    def failure_bound(self, p: ArrayLike, *, optimistic: bool = False) -> NDArray[np.float64]:
        """The largest of the functions f(p) = Σ counts[i]·pⁱ, with a square root on "both".

        Beyond `max_wires` every set is taken to fail, or with `optimistic`, none.
        """
        from scipy.stats import binom

        p = probabilities(p)
        with np.errstate(over="ignore"):
            # The sum of C(s, i)·pⁱ over the larger sets, with no subtraction to lose digits in.
            tail = (
                binom.sf(len(self.counts) - 1, self.n_wires, p / (1 + p)) * (1 + p) ** self.n_wires
            )
        bounds = [
            (np.polyval(np.array(counts[::-1], float), p) + (0 if optimistic else tail))
            ** (1 / _root(name))
            for name, counts in self.lists.items()
        ]
        return np.max(bounds, axis=0)

    def failure_probability(self, p: ArrayLike, *, optimistic: bool = False) -> NDArray[np.float64]:
        """Σ counts[i]·pⁱ·(1-p)^(s-i) over the s wires: for "rp", the chance of failure itself.

        Beyond `max_wires` every set is taken to fail, or with `optimistic`, none. The truth lies
        between the two.
        """
        from scipy.stats import binom

        p, s = probabilities(p), self.n_wires
        terms = (float(c) * p**i * (1 - p) ** (s - i) for i, c in enumerate(self.counts[: s + 1]))
        return np.asarray(sum(terms) + (0 if optimistic else binom.sf(len(self.counts) - 1, s, p)))

    @property
    def tolerated(self) -> Tolerance:
        """The leakage probability below which `failure_bound(p)` is less than p."""
        return Tolerance(self._crossing(optimistic=False), self._crossing(optimistic=True))

    def _crossing(self, optimistic: bool) -> float:
        from scipy.optimize import bisect

        def excess(log2_p: float) -> float:
            return min(float(self.failure_bound(2**log2_p, optimistic=optimistic)), 2) - 2**log2_p

        is_linear = any(order <= 1 for order, _ in self._leading_terms())
        if is_linear or excess(_LEAST_LOG2_PROBABILITY) >= 0:
            return 0.0
        return 1.0 if excess(0) <= 0 else 2 ** bisect(excess, _LEAST_LOG2_PROBABILITY, 0)

    def to_frame(self) -> "pd.DataFrame":
        """A row for each number of wires: all the sets of that size, and the failing ones."""
        import pandas as pd

        sizes = range(len(self.counts))
        sets = [math.comb(self.n_wires, size) for size in sizes]
        return pd.DataFrame({"wires": sizes, "sets": sets} | self.lists)

    def chart(self) -> "alt.TopLevelMixin":
        """Both bounds on the failure probability, against the leakage probability."""
        from ..charts.probing import failure_chart

        p = np.logspace(-4, -0.5, 120)
        kinds = {"guaranteed": False, "optimistic": True}
        bounds = {name: self.failure_bound(p, optimistic=kind) for name, kind in kinds.items()}
        return failure_chart(p, bounds, f"{self.notion.upper()} of {self.circuit.name}")

    def __repr__(self) -> str:
        notion = self.notion.upper() + ("" if self.t is None else f" with t = {self.t}")
        quality = "exact counts" if self.is_exact else "upper bounds on the counts"
        order = self.amplification_order
        low, high = (f"2^{math.log2(p):.3f}" if 0 < p < 1 else f"{p:g}" for p in self.tolerated)
        return "\n".join(
            [
                f"{notion} of {self.circuit.name} over {self.circuit.field}: "
                f"{self.n_wires:,} wires, {quality}",
                *(f"  {name}: {counts}" for name, counts in self.lists.items()),
                f"amplification order: {'raise max_wires to see it' if order is None else order}",
                f"tolerated leakage probability: {low} guaranteed, {high} at best",
            ]
        )


def probabilities(p: ArrayLike) -> NDArray[np.float64]:
    """`p` as an array, if each entry is a probability."""
    p = np.asarray(p, dtype=np.float64)
    if not ((p >= 0) & (p <= 1)).all():
        raise ValueError("p is a probability, from 0 to 1.")
    return p


def _root(name: str) -> int:
    """Both inputs may fail together with probability f², so that list counts by its square root."""
    return 2 if name.endswith("both") else 1
