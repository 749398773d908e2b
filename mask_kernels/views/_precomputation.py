"""The cost of a precomputation and its online phase, and the t-tests of the latter."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import altair as alt
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..charts.parts.peaks import peak_positions
from ..charts.parts.style import BLUE, DASHES, GREY, INK, ORANGE, RED, powers_of_ten
from ..circuits._phases import Phases

_THRESHOLD = 4.5
_GRID_WIDTH, _AXIS_WIDTH, _PANEL_HEIGHT = 700, 62, 130


class Panel(NamedTuple):
    """One t-test, with the largest |t| at each number of traces on the way."""

    name: str
    t: NDArray[Any]
    growth: Sequence[tuple[int, float]]


def _levels(*levels: float) -> alt.Chart:
    return alt.Chart(pd.DataFrame({"t": levels})).mark_rule(color=RED).encode(y="t:Q")


def _scores(panel: Panel, width: int) -> Any:
    kept, along = peak_positions(panel.t, width), alt.Scale(domain=[0, len(panel.t)], nice=False)
    line = (
        alt.Chart(pd.DataFrame({"cycle": kept, "t": panel.t[kept].astype(float).round(1)}))
        .mark_line(color=GREY, strokeWidth=0.8, strokeJoin="round")
        .encode(
            alt.X("cycle:Q", title="Cycle", scale=along, axis=alt.Axis(tickCount=3)),
            alt.Y("t:Q", axis=alt.Axis(minExtent=32)),
            tooltip=["cycle:Q", "t:Q"],
        )
    )
    return line + _levels(-_THRESHOLD, _THRESHOLD)


def _growth(panel: Panel) -> Any:
    frame = pd.DataFrame(panel.growth, columns=["traces", "t"]).round(2)
    top = alt.Scale(domain=[0, max(6, float(np.ceil(frame["t"].max())))])
    line = (
        alt.Chart(frame)
        .mark_line(point=True)
        .encode(
            alt.X("traces:Q", axis=powers_of_ten("Traces")).scale(type="log", nice=False),
            alt.Y("t:Q", title="Largest |t|", scale=top),
            tooltip=["traces:Q", "t:Q"],
        )
    )
    return line + _levels(_THRESHOLD)


def ttest_grid(grid: Sequence[Sequence[Panel]], title: str, subtitle: list[str]) -> Any:
    """A row for each list of tests, which ends with the growth of its first."""
    rows, findings = [], []
    for panels in grid:
        width = _GRID_WIDTH // (len(panels) + 1) - _AXIS_WIDTH
        drawn = [(_scores(p, width), p.name, f"|t| up to {p.growth[-1][1]:,.1f}") for p in panels]
        findings += [f"{name}: {largest}" for _, name, largest in drawn]
        drawn.append((_growth(panels[0]), panels[0].name, "The growth of |t|"))
        charts = (
            chart.properties(
                width=width,
                height=_PANEL_HEIGHT,
                title=alt.Title(name, subtitle=below, fontSize=12, frame="group", offset=4),
            )
            for chart, name, below in drawn
        )
        rows.append(alt.hconcat(*charts, spacing=12))
    return alt.vconcat(*rows).properties(
        title=alt.Title(title, subtitle=[*subtitle, f"The red lines are at ±{_THRESHOLD}"]),
        description=f"{title}. {'. '.join(findings)}.",
    )


def phases_chart(compiled: Sequence[Phases]) -> Any:
    """The gates of each phase against the shares, for several results of `precomputable`."""
    names = ["precomputation", "online"]
    rows = [(p.n_shares, name, getattr(p, name).count().gates) for p in compiled for name in names]
    shares = alt.X("shares:Q", title="Shares, besides the public one")
    base = alt.Chart(pd.DataFrame(rows, columns=["shares", "phase", "gates"])).encode(
        shares.scale(type="log", nice=False, padding=30).axis(values=[row[0] for row in rows[::2]]),
        alt.Y("gates:Q", axis=powers_of_ten("Gates")).scale(type="log"),
    )
    lines = base.mark_line(point=True).encode(
        alt.Color("phase:N", title=None).scale(domain=names, range=[ORANGE, BLUE]),
        alt.StrokeDash("phase:N", title=None).scale(domain=names, range=DASHES),
    )
    labels = base.mark_text(dx=-8, dy=-12, color=INK).encode(alt.Text("gates:Q", format=","))
    return (lines + labels).properties(
        title="The gates of each phase",
        description="Gates against shares. The precomputation climbs far faster than the online "
        "phase.",
    )


def cost_chart(table: pd.DataFrame) -> Any:
    """For each work and number of shares, a line from the online cycles to the total."""
    frame = table.assign(
        online=1000 * table["online kcycles"],
        total=1000 * table["total kcycles"],
        panel=table["shares"].map("{} shares".format),
    )[["work", "panel", "online", "total"]]
    kinds = ["online", "total"]
    base = alt.Chart().encode(y=alt.Y("work:N", title=None, sort=None))
    scale = alt.Scale(type="log", domain=[1e4, 1e10])
    span = base.mark_rule(color=GREY).encode(
        x=alt.X("online:Q", scale=scale, axis=powers_of_ten("Cycles for one block")), x2="total:Q"
    )
    marks = (
        base.transform_fold(["total", "online"], ["phase", "cycles"])
        .mark_point(filled=True, opacity=1)
        .encode(
            x="cycles:Q",
            color=alt.Color("phase:N", title=None).scale(domain=kinds, range=[BLUE, ORANGE]),
            shape=alt.Shape("phase:N", title=None).scale(domain=kinds, range=["circle", "square"]),
            size=alt.condition("datum.phase == 'total'", alt.value(150), alt.value(70)),
            tooltip=["work:N", "phase:N", alt.Tooltip("cycles:Q", format=",")],
        )
    )
    return (
        alt.layer(span, marks, data=frame)
        .properties(width=460, height=alt.Step(19))
        .facet(row=alt.Row("panel:N", title=None, sort=frame["panel"].unique().tolist()))
        .resolve_scale(y="independent")
        .properties(
            title=alt.Title(
                "Online cycles, and cycles in all",
                subtitle="Ours are emulated. The others are as the paper's Table 3 gives them",
            ),
            description="The online and the total cycles of six masked AES implementations. With "
            "precomputation, the random-probing AES is among the quickest online, and the slowest "
            "in all.",
        )
    )
