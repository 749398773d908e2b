"""T-tests, alone and several together as papers print them, and signal-to-noise ratios."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import altair as alt
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .parts.marks import ON_TOP, levels, line_styles, powers_of_ten, t_rules, titled, traces_axis
from .parts.peaks import drawable, peak_frame
from .parts.style import ALONG, BLUE, DASHES, GREY, INK, RED, WIDE
from .traces import along_the_trace, pair_map

if TYPE_CHECKING:
    from ..assessment import Pairs, SNRResult, TTestResult

_MAX_NAMED_PEAKS = 64
_THRESHOLD = 4.5
_GRID_WIDTH, _AXIS_WIDTH, _PANEL_HEIGHT = 700, 62, 130


def _with_verdict(chart: Any, result: "TTestResult", notes: list[str]) -> Any:
    headline, peak, *_ = result.summary.splitlines()
    subtitle = [peak.removesuffix("."), *notes]
    return titled(chart, headline.removesuffix("."), subtitle, f"{headline} {peak}")


def ttest_chart(result: "TTestResult", corrected_for: str, notes: list[str]) -> Any:
    usual, corrected = result.threshold, result.corrected_threshold
    t, clipped = drawable(result.t, corrected)
    thresholds = {
        f"±{usual}": [-usual, usual],
        f"±{corrected:.2f}, corrected for {corrected_for}": [-corrected, corrected],
    }
    chart = levels(thresholds, [GREY, RED]) + along_the_trace(t, "t", "t")
    return _with_verdict(chart, result, clipped + notes)


def bivariate_chart(result: "TTestResult", pairs: "Pairs", notes: list[str]) -> Any:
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
    return _with_verdict(cells + rings, result, [note, *notes])


def evolution_chart(result: "TTestResult", notes: list[str]) -> Any:
    frame = result.evolution
    least_edge = frame["corrected_threshold"].max()
    frame["max_t"], clipped = drawable(frame["max_t"].to_numpy(), least_edge)
    names = {"max_t": "Largest |t|", "corrected_threshold": "Corrected threshold", "usual": "4.5"}
    long = frame.assign(usual=result.threshold).rename(columns=names).melt("n_traces")
    order, dashes = [*names.values()], [DASHES[0], DASHES[2], DASHES[1]]
    colour, dash = line_styles("variable", order, [BLUE, RED, GREY], dashes, legend=ON_TOP)
    base = alt.Chart(long, **ALONG).encode(
        traces_axis(frame["n_traces"].tolist()),
        alt.Y("value:Q", title="|t|"),
        colour,
        tooltip=["n_traces:Q", alt.Tooltip("value:Q", format=".2f")],
    )
    points = base.mark_circle(opacity=1).transform_filter(alt.datum.variable == order[0])
    return _with_verdict(base.mark_line().encode(dash) + points, result, clipped + notes)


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
        numbers = alt.Chart(clear.reset_index(names="label")).mark_text(dy=-8, color=INK)
        chart += numbers.encode(x="sample:Q", y="snr:Q", text="label:N")
    title = f"Signal-to-noise ratio with {result.n_traces:,} traces"
    return titled(chart, title, notes, result.summary)


def _cycles(t: NDArray[Any], width: int, stroke: float, n_ticks: int, margin: int) -> Any:
    frame = peak_frame(t, "t", width).rename(columns={"sample": "cycle"}).round(1)
    across = alt.X("cycle:Q", title="Cycle").scale(domain=[0, len(t)], nice=False)
    up = alt.Y("t:Q").axis(minExtent=margin)
    line = alt.Chart(frame).mark_line(color=GREY, strokeWidth=stroke, strokeJoin="round")
    line = line.encode(across.axis(tickCount=n_ticks), up, tooltip=["cycle:Q", "t:Q"])
    return line + t_rules(-_THRESHOLD, _THRESHOLD, color=RED)


def _panel(chart: Any, width: int, height: int, name: str, **below: Any) -> Any:
    heading = alt.Title(name, fontSize=12, frame="group", offset=4, **below)
    return chart.properties(width=width, height=height, title=heading)


def stacked_tests(curves: Mapping[str, NDArray[Any]], title: str, subtitle: str) -> Any:
    """T-tests one above the other. Each has its own scale, which its heading states."""
    headed = {f"{name}: |t| up to {np.abs(t).max():,.0f}": t for name, t in curves.items()}
    panels = (_panel(_cycles(t, WIDE, 1, 10, 40), WIDE, 150, name) for name, t in headed.items())
    description = f"{title}. t against the cycles. {'. '.join(headed)}."
    return titled(alt.vconcat(*panels), title, subtitle, description)


class Panel(NamedTuple):
    """One t-test, with the largest |t| at each number of traces on the way."""

    name: str
    t: NDArray[Any]
    growth: Sequence[tuple[int, float]]


def _growth(panel: Panel) -> Any:
    frame = pd.DataFrame(panel.growth, columns=["traces", "t"]).round(2)
    top = max(6, float(np.ceil(frame["t"].max())))
    line = alt.Chart(frame).encode(
        alt.X("traces:Q", axis=powers_of_ten("Traces")).scale(type="log", nice=False),
        alt.Y("t:Q", title="Largest |t|").scale(domain=[0, top]),
        tooltip=["traces:Q", "t:Q"],
    )
    return line.mark_line(point=True) + t_rules(_THRESHOLD, color=RED)


def ttest_grid(grid: Sequence[Sequence[Panel]], title: str, subtitle: list[str]) -> Any:
    """A row for each list of tests, which ends with the growth of its first."""
    rows, findings = [], []
    for panels in grid:
        size = _GRID_WIDTH // (len(panels) + 1) - _AXIS_WIDTH, _PANEL_HEIGHT
        row = []
        for name, t, growth in panels:
            largest = f"|t| up to {growth[-1][1]:,.1f}"
            findings.append(f"{name}: {largest}")
            row.append(_panel(_cycles(t, size[0], 0.8, 3, 32), *size, name, subtitle=largest))
        row.append(_panel(_growth(panels[0]), *size, panels[0].name, subtitle="The growth of |t|"))
        rows.append(alt.hconcat(*row, spacing=12))
    subtitle = [*subtitle, f"The red lines are at ±{_THRESHOLD}"]
    return titled(alt.vconcat(*rows), title, subtitle, f"{title}. {'. '.join(findings)}.")
