"""Section 3: what packing several secrets in one polynomial should save, and what it does."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..._checks import whole_number
from ...charts.costs import cost_curves
from ...circuits import Circuit
from ...gadgets import packed, polynomial
from .._claims import Figure, Row, Section, published_claims
from ._evidence import always_above, degree
from ._race import (
    PACKED,
    SINGLE,
    best_packing,
    by_order,
    cycles_figure,
    first_order_that_packing_wins,
)

_CLAIMS = published_claims("masking-vs-mpc", "packing")
_STEPS = np.arange(1, 17)
_CURVES = ["RocP*", SINGLE, *PACKED]


def _costs(order: Any, n_secrets: Any) -> pd.DataFrame:
    """The square of the number of shares, for each polynomial that it takes."""
    single, together = n_secrets * (order + 1) ** 2, (order + n_secrets) ** 2
    return pd.DataFrame(
        {"order": order, "n_secrets": n_secrets, "single": single, "packed": together}
    )


def figure_3(order: int = 4) -> Figure:
    """The simplified cost of multiplying t secrets at one order: t(d + 1)² against (d + t)²."""
    costs = _costs(whole_number(order, "order", 1, 100), _STEPS)
    title = f"Figure 3: the cost at order {order}"
    return Figure("figure-3", costs, cost_curves(costs, "n_secrets", title))


def figure_4(n_secrets: int = 4) -> Figure:
    """The same costs as in `figure_3`, against the order."""
    costs = _costs(_STEPS, whole_number(n_secrets, "n_secrets", 1, 100))
    title = f"Figure 4: the cost with t = {n_secrets}"
    return Figure("figure-4", costs, cost_curves(costs, "order", title))


def figure_5(*, full: bool = False) -> Figure:
    """Cycles of 16 inversions on polynomial shares, compact. `full` is as for `figure_1`."""
    counts = by_order("inversion_cycles", full=full)
    return cycles_figure(5, "16 inversions, compact", counts[_CURVES])


def figure_6(*, full: bool = False) -> Figure:
    """The same as `figure_5` for a whole block, which packs and unpacks in every round."""
    return cycles_figure(6, "a block of AES, compact", by_order("cycles", full=full)[_CURVES])


def _model_rows() -> list[Row]:
    three, four = figure_3().data, figure_4().data
    cheaper = three.n_secrets[three.packed < three.single].to_numpy()
    gain = four.single / four.packed
    return [
        _CLAIMS["degrees_in_secrets"].exact([degree(three.single), degree(three.packed)]),
        _CLAIMS["interval_at_order_4"].exact(
            bool(len(cheaper) and (np.diff(cheaper) == 1).all()),
            f"From {cheaper.min()} to {cheaper.max()} secrets. In this model it ends below d², so "
            "at order 1 there is none.",
        ),
        _CLAIMS["degrees_in_order"].exact([degree(four.single), degree(four.packed)]),
        _CLAIMS["gain_grows"].exact(
            gain.is_monotonic_increasing,
            f"It is cheaper from order {four.order[gain > 1].min()} on.",
        ),
    ]


def _degree_of_products(multiply: Callable[..., Any]) -> int:
    sharings = map(polynomial.stable_sharing, range(1, 6))
    counts = [Circuit.record(multiply, encoding=sharing).count() for sharing in sharings]
    return degree([count.multiplications + count.scalings for count in counts])


def _exponent(cycles: "pd.Series[float]") -> float:
    """The slope against the number of shares, on logarithmic axes, from order 7 to order 10."""
    return float(np.log(cycles[10] / cycles[7]) / np.log((10 + 1) / (7 + 1)))


def _cycle_rows(full: bool) -> list[Row]:
    inversions, aes = (by_order(column, full=full) for column in ("inversion_cycles", "cycles"))
    behind = (best_packing(inversions) / inversions[SINGLE]).loc[[1, 2]]
    overheads = (aes / (inversions * 200 / 16))[list(PACKED)].to_numpy()
    paying = first_order_that_packing_wins(aes)
    return [
        _CLAIMS["degrees_of_products"].exact(
            [*map(_degree_of_products, (polynomial.multiply_star, packed.multiply))]
        ),
        _CLAIMS["degrees_of_cycles"].emulated(
            [_exponent(inversions[scheme]) for scheme in ("RocP*", SINGLE)]
        ),
        always_above(
            _CLAIMS["opening_wins_inversions"], inversions["RocP*"] / inversions[SINGLE], 1
        ),
        always_above(_CLAIMS["packing_starts_behind"], behind, 1),
        _CLAIMS["quasi_linear"].emulated(_exponent(best_packing(inversions))),
        always_above(_CLAIMS["opening_wins_aes"], aes["RocP*"] / aes[SINGLE], 1),
        _CLAIMS["switching_is_cheap"].emulated(
            overheads.max() < 2,
            f"From {overheads.min():.2f} to {overheads.max():.2f} times, with each inversion "
            "priced as in Figure 5.",
        ),
        _CLAIMS["packing_pays"].emulated(
            paying,
            f"For the inversions alone, from order {first_order_that_packing_wins(inversions)}.",
        ),
    ]


SECTION = Section([figure_3, figure_4, figure_5, figure_6], [_model_rows, _cycle_rows])
