"""The charts of the results in `mask_kernels.shuffling`."""

import math
from typing import TYPE_CHECKING

import altair as alt
import pandas as pd

from ..charts.parts.style import BLUE, GREEN, GREY, INK, ORANGE, RED, SKY, WIDTH

if TYPE_CHECKING:
    from ..shuffling._parameters import Parameters

MAX_CELLS = 8192
DUMMY_GREY = "#e8e8e8"
# Masking alone, and then the three ways to choose the parameters of shuffling.
METHOD_COLOURS = [INK, ORANGE, BLUE, GREEN]
_MOST_LABELLED_SLOTS = 20
_ROW_HEIGHT = 20


def slots_chart(frame: pd.DataFrame, title: str) -> alt.TopLevelMixin:
    """A row of slots for each wire. The frame may also say which slot `is_probed`."""
    if len(frame) > MAX_CELLS:
        raise ValueError(
            f"{len(frame):,} slots are past the limit of {MAX_CELLS:,} in a drawing. Draw a "
            "smaller circuit, or use to_frame()."
        )
    wires, width = list(dict.fromkeys(frame["wire"])), int(frame["slot"].max()) + 1
    frame = frame.assign(holds=frame["is_signal"].map({True: "the signal", False: "a dummy"}))
    ticks = list(range(0, width, math.ceil(width / _MOST_LABELLED_SLOTS)))
    base = alt.Chart(frame).encode(
        x=alt.X("slot:O", title="Slot", axis=alt.Axis(labelAngle=0, values=ticks)),
        y=alt.Y("wire:N", title=None, sort=wires, axis=alt.Axis(ticks=False, domain=False)),
    )
    colours = alt.Scale(domain=["the signal", "a dummy"], range=[BLUE, DUMMY_GREY])
    layers = [
        base.mark_rect(stroke="white").encode(
            color=alt.Color("holds:N", title="Holds", scale=colours), tooltip=["slot", "value"]
        )
    ]
    if width <= _MOST_LABELLED_SLOTS:
        ink = alt.condition("datum.is_signal", alt.value("white"), alt.value(GREY))
        layers.append(base.mark_text(fontSize=11).encode(text="value:N", color=ink))
    if "is_probed" in frame:
        outline = alt.Stroke("probe:N", title=None, scale=alt.Scale(range=[RED]))
        layers.append(
            base.transform_filter("datum.is_probed")
            .transform_calculate(probe="'probed'")
            .mark_rect(fillOpacity=0, strokeWidth=3)
            .encode(stroke=outline)
        )
    return alt.layer(*layers).properties(
        title=title,
        width=min(WIDTH - 60, 36 * width),
        height=max(30, _ROW_HEIGHT * len(wires)),
        description="A row of slots for each wire, in which one slot holds the signal.",
    )


def scores_chart(
    frame: pd.DataFrame | None, title: str = "Probing games", bound: str = "the bound"
) -> alt.TopLevelMixin:
    """A bar for each game, with its interval and its bound. An explorer gives no frame."""
    base = alt.Chart() if frame is None else alt.Chart(frame)
    base = base.encode(y=alt.Y("game:N", title=None, sort=None, axis=alt.Axis(labelLimit=200)))
    colours = alt.Scale(domain=["won", "99.9% interval", bound], range=[SKY, INK, RED])

    def named(name: str) -> alt.Chart:
        return base.transform_calculate(mark=repr(name)).encode(
            color=alt.Color("mark:N", title=None, scale=colours, legend=alt.Legend(orient="top"))
        )

    axis = alt.Axis(format="%", tickCount=5)
    won = alt.X("won:Q", title="Games that the adversary won", axis=axis).scale(domain=[0, 1])
    return alt.layer(
        named("won").mark_bar(height=16).encode(x=won),
        named("99.9% interval").mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q"),
        named(bound).mark_tick(thickness=2.5, size=24, opacity=1).encode(x="bound:Q"),
        base.transform_calculate(end="max(datum.high, datum.bound)")
        .mark_text(align="left", dx=6, color=INK)
        .encode(x="end:Q", text=alt.Text("won:Q", format=".1%")),
    ).properties(
        title=alt.Title(title, subtitle="Simulated"),
        width=WIDTH - 90,
        height=alt.Step(30),
        description="For each game, the fraction that the adversary won, beside its bound.",
    )


def costs_frame(found: "Parameters") -> pd.DataFrame:
    """What `costs_chart` draws."""
    frame = found.to_frame().reset_index()
    labels = [f"k = {k:,}, ℓ = {width:,}" for k, width in frame[["order", "width"]].to_numpy()]
    labels[0] = f"{found.n_probes + 1:,} shares"
    costs = frame["operations"].astype(float)
    return pd.DataFrame(
        {
            "method": frame["method"],
            "millions": costs / 1e6,
            "label": [
                f"{cost / 1e6:,.1f}, with {label}"
                for label, cost in zip(labels, costs, strict=True)
            ],
        }
    )


def costs_chart() -> alt.TopLevelMixin:
    """A bar for each way to withstand the probes. It has no data yet."""
    base = alt.Chart().encode(
        y=alt.Y("method:N", title=None, sort=None),
    )
    cost = alt.X("millions:Q", title="Million operations in one AND gadget").axis(tickCount=5)
    colour = alt.Color("method:N", sort=None, legend=None).scale(range=METHOD_COLOURS)
    return alt.layer(
        base.mark_bar(height=14).encode(x=cost, color=colour),
        base.mark_text(align="left", dy=-16, color=INK).encode(x=alt.value(4), text="label:N"),
    ).properties(
        title=alt.Title("The parameters, and what they cost", subtitle="Exact"),
        height=alt.Step(48),
        description="The order, the width and the operations of masking alone and of shuffling.",
    )
