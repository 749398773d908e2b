"""The cost of masking schemes against their order."""

from collections.abc import Sequence

import altair as alt
import pandas as pd

from ..charts.parts.style import (
    BLUE,
    DASHES,
    GREEN,
    GREY,
    HEIGHT,
    INK,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    WIDTH,
)

EMULATED = "Emulated: avr-gcc -O2 on an ATmega644P"
# A scheme keeps its colour from one figure to the next.
_COLOURS = {
    "GPQ": GREEN,
    "KHL": ORANGE,
    "RivP": BLUE,
    "RocP*": RED,
    "RocP": GREY,
    "Algorithm 2, 1 secret": INK,
    "Packed, 2 secrets": SKY,
    "Packed, 4 secrets": GREEN,
    "Packed, 8 secrets": PURPLE,
    "Packed, 16 secrets": ORANGE,
    "Best packing": PURPLE,
}
_COST_LABELS = {"single": "One secret each: t(d + 1)²", "packed": "Packed: (d + t)²"}


def whole_axis(column: str) -> alt.X:
    """The axis of `order` or of `n_secrets`."""
    x = alt.X(f"{column}:Q", title={"order": "Order d", "n_secrets": "Secrets t"}[column])
    return x.scale(zero=False, nice=False, padding=10).axis(tickMinStep=1, format="d")


def dotted_lines(base: alt.Chart, names: Sequence[str], colours: Sequence[str]) -> alt.LayerChart:
    """A line with dots for each `scheme`. `base` has the axes and the tooltip."""
    legend = alt.Legend(title=None, symbolSize=700, symbolType="stroke")
    colour = alt.Color("scheme:N").scale(domain=list(names), range=list(colours))
    lines = base.mark_line().encode(
        color=colour.legend(legend),
        strokeDash=alt.StrokeDash("scheme:N", legend=legend).scale(
            domain=list(names), range=DASHES
        ),
    )
    dots = base.mark_circle(size=28, opacity=1).encode(color=colour.legend(None))
    layers = alt.LayerChart(layer=[lines, dots], width=WIDTH, height=HEIGHT + 30)
    return layers.resolve_legend(color="independent", strokeDash="independent")


def curves_frame(counts: pd.DataFrame) -> pd.DataFrame:
    """From a column for each scheme to the columns `order`, `scheme` and `cycles`."""
    return counts.reset_index().melt("order", var_name="scheme", value_name="cycles")


def cycle_curves(frame: pd.DataFrame, title: str) -> alt.LayerChart:
    """A `curves_frame`, with its last scheme at the top of the legend."""
    names = list(frame.scheme.unique())[::-1]
    misfits = frame[frame.cycles.isna()].groupby("scheme").order.min()
    notes = [
        f"{scheme} does not fit the chip at order {order}" for scheme, order in misfits.items()
    ]
    ticks = [first * 10**zeros for zeros in range(4, 13) for first in (1, 2, 5)]
    base = alt.Chart().encode(
        x=whole_axis("order"),
        y=alt.Y("cycles:Q", title="Cycles (logarithmic)")
        .scale(type="log", nice=False, padding=10)
        .axis(format="~s", values=ticks),
        tooltip=["scheme:N", "order:Q", alt.Tooltip("cycles:Q", format=",")],
    )
    return dotted_lines(base, names, [_COLOURS[name] for name in names]).properties(
        data=frame.dropna(),
        title=alt.Title(title, subtitle=[EMULATED, *notes]),
        description=f"{title}: cycles against the order, for {'; '.join(names)}.",
    )


def cost_curves(costs: pd.DataFrame, across: str, title: str) -> alt.LayerChart:
    """The columns `single` and `packed`, against `order` or `n_secrets`."""
    frame = costs.rename(columns=_COST_LABELS).melt(
        across, list(_COST_LABELS.values()), var_name="scheme", value_name="cost"
    )
    base = alt.Chart().encode(
        x=whole_axis(across),
        y=alt.Y("cost:Q", title="Field operations"),
        tooltip=[f"{across}:Q", "cost:Q"],
    )
    return dotted_lines(base, list(_COST_LABELS.values()), [INK, PURPLE]).properties(
        data=frame,
        title=alt.Title(title, subtitle="Exact, in a model: n shares cost n² operations"),
        description=f"{title}, of single sharings and of a packed one.",
    )
