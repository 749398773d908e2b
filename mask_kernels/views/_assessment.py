"""Charts of t-tests and of signal-to-noise ratios."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..charts.parts.peaks import WIDE, drawable, peak_cells, peak_positions
from ..charts.parts.style import BLUE, DASHES, GREY, INK, RED
from ._traces import sample_axis

if TYPE_CHECKING:
    from ..assessment._snr import SNRResult
    from ..assessment._streaming import Pairs
    from ..assessment._ttest_result import TTestResult

ON_TOP = alt.Legend(orient="top", title=None, labelLimit=320, symbolSize=400, symbolType="stroke")
_MAX_NAMED_PEAKS = 64


def levels(named: Mapping[str, list[float]], colours: list[str]) -> Any:
    """Dashed horizontal lines, with their names in a legend."""
    rows = [(name, level) for name, values in named.items() for level in values]
    colour = alt.Scale(domain=list(named), range=colours)
    dash = alt.Scale(domain=list(named), range=DASHES[1 : 1 + len(named)])
    return (
        alt.Chart(pd.DataFrame(rows, columns=["name", "level"]))
        .mark_rule(strokeWidth=1.5)
        .encode(
            alt.Y("level:Q"),
            alt.Color("name:N", scale=colour, legend=ON_TOP),
            alt.StrokeDash("name:N", scale=dash, legend=ON_TOP),
        )
    )


def traces_axis(steps: list[int]) -> Any:
    """A logarithmic axis, labelled at 1, 2 and 5 times the powers of ten while there is room."""
    leads = (1, 2, 5) if steps[-1] < 1000 * steps[0] else (1,)
    ticks = [lead * 10**power for power in range(10) for lead in leads]
    axis = alt.Axis(values=[tick for tick in ticks if steps[0] <= tick <= steps[-1]] or steps)
    return alt.X("n_traces:Q", title="Traces", axis=axis).scale(type="log", nice=False)


def along_the_trace(values: NDArray[Any], name: str, title: str) -> Any:
    """A line through `values` that keeps their peaks."""
    kept = peak_positions(values)
    frame = pd.DataFrame({"sample": kept, name: values[kept].astype(float)})
    return (
        alt.Chart(frame)
        .mark_line(strokeWidth=1.2, strokeJoin="round", point=len(values) <= 40)
        .encode(
            sample_axis(len(values)),
            alt.Y(f"{name}:Q", title=title),
            tooltip=["sample:Q", alt.Tooltip(f"{name}:Q", format=".3g")],
        )
        .properties(width=WIDE, height=220)
    )


def pair_map(table: NDArray[Any], pairs: "Pairs", name: str, top: float) -> Any:
    """Magnitudes over pairs of samples; each cell shows the largest of the pairs that it covers."""
    cells = peak_cells(table)
    frame = pd.DataFrame(
        {
            "first": np.asarray(pairs.first)[cells["row"]],
            "second": np.asarray(pairs.second)[cells["column"]],
            "magnitude": drawable(cells["magnitude"].astype(float), top)[0],
        }
    )
    axes: list[dict[str, Any]] = []
    sides = (("First", pairs.first, "top", "bottom"), ("Second", pairs.second, "left", "right"))
    for label, side, *edges in sides:
        is_even = isinstance(side, range)
        start, step = (side.start, side.step) if isinstance(side, range) else (0, 1)
        for edge in edges:
            frame[edge] = start + step * (cells[edge] - 0.5)
        axes.append(
            {
                "title": f"{label} sample"
                if is_even
                else f"Place among the {label.lower()} samples",
                "scale": alt.Scale(nice=False, zero=False),
                "axis": alt.Axis(grid=False, tickMinStep=1),
            }
        )
    shade = alt.Scale(scheme="blues", domain=[0, max(top, frame["magnitude"].max())])
    return (
        alt.Chart(frame)
        # A stroke of the cell's own colour hides the seams between cells.
        .mark_rect(strokeWidth=0.5)
        .encode(
            alt.X("top:Q", **axes[0]),
            alt.X2("bottom:Q"),
            alt.Y("left:Q", **axes[1]),
            alt.Y2("right:Q"),
            alt.Fill("magnitude:Q", title=name, scale=shade),
            alt.Stroke("magnitude:Q", scale=shade, legend=None),
            tooltip=["first:Q", "second:Q", alt.Tooltip("magnitude:Q", title=name, format=".3g")],
        )
        .properties(width=360, height=360)
    )


def _titled(chart: Any, result: "TTestResult", notes: list[str]) -> Any:
    headline, peak, *_ = result.summary.splitlines()
    if n_unconfirmed := result._n_unconfirmed:
        notes = [
            *notes,
            f"With groups of these sizes, {n_unconfirmed:,} of the peaks could be chance",
        ]
    title = alt.Title(headline.removesuffix("."), subtitle=[peak.removesuffix("."), *notes])
    return chart.properties(title=title, description=f"{headline} {peak}")


def ttest_chart(result: "TTestResult") -> Any:
    usual, corrected = result.threshold, result.corrected_threshold
    t, notes = drawable(result.t, corrected)
    thresholds = {
        f"±{usual}": [-usual, usual],
        f"±{corrected:.2f}, corrected for {result._corrected_for}": [-corrected, corrected],
    }
    return _titled(levels(thresholds, [GREY, RED]) + along_the_trace(t, "t", "t"), result, notes)


def bivariate_chart(result: "TTestResult", pairs: "Pairs") -> Any:
    corrected = result.corrected_threshold
    cells = pair_map(result.t, pairs, "|t|", corrected)
    rings = (
        alt.Chart(cells.data)
        .transform_filter(alt.datum.magnitude > corrected)
        .transform_calculate(x="(datum.top + datum.bottom) / 2", y="(datum.left + datum.right) / 2")
        .mark_point(color=RED, size=130, opacity=1, strokeWidth=1.5)
        .encode(x="x:Q", y="y:Q")
    )
    note = f"Rings mark |t| beyond {corrected:.2f}, the corrected threshold"
    return _titled(cells + rings, result, [note])


def evolution_chart(result: "TTestResult") -> Any:
    frame = result.evolution
    frame["max_t"], notes = drawable(frame["max_t"].to_numpy(), frame["corrected_threshold"].max())
    names = {"max_t": "Largest |t|", "corrected_threshold": "Corrected threshold", "usual": "4.5"}
    long = frame.assign(usual=result.threshold).rename(columns=names).melt("n_traces")
    order = list(names.values())
    base = alt.Chart(long).encode(
        traces_axis(frame["n_traces"].tolist()),
        alt.Y("value:Q", title="|t|"),
        alt.Color(
            "variable:N", scale=alt.Scale(domain=order, range=[BLUE, RED, GREY]), legend=ON_TOP
        ),
        tooltip=["n_traces:Q", alt.Tooltip("value:Q", format=".2f")],
    )
    dashes = alt.Scale(domain=order, range=[DASHES[0], DASHES[2], DASHES[1]])
    lines = base.mark_line().encode(alt.StrokeDash("variable:N", scale=dashes, legend=ON_TOP))
    points = base.mark_circle(opacity=1).transform_filter(alt.datum.variable == order[0])
    return _titled((lines + points).properties(width=WIDE, height=220), result, notes)


def snr_chart(result: "SNRResult") -> Any:
    chance = float(result.chance_level.max())
    ratios, notes = drawable(np.atleast_2d(result.snr), chance)
    chart = levels({"What noise alone could give": [chance]}, [RED]) + along_the_trace(
        ratios.max(axis=0), "snr", "Signal-to-noise ratio"
    )
    if len(ratios) > 1:
        notes.append(f"The highest of {len(ratios):,} labels; a number marks each label's own peak")
        peaks = pd.DataFrame({"sample": ratios.argmax(axis=1), "snr": ratios.max(axis=1)})
        clear = peaks[peaks["snr"] > result.chance_level].nlargest(_MAX_NAMED_PEAKS, "snr")
        chart += (
            alt.Chart(clear.reset_index(names="label"))
            .mark_text(dy=-8, color=INK)
            .encode(x="sample:Q", y="snr:Q", text="label:N")
        )
    title = alt.Title(f"Signal-to-noise ratio with {result.n_traces:,} traces", subtitle=notes)
    return chart.properties(title=title, description=result.summary)
