"""Charts that put a capture beside the code that made it."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ..assessment import TTestResult
from ..board import check_is_whole, listing
from ..charts.parts.explorer import Choice, Explorer
from ..charts.parts.marks import either, levels, sample_axis, titled
from ..charts.parts.peaks import drawable, peak_frame
from ..charts.parts.style import ALONG, BLUE, DASHES, GREY, INK, PALETTE, RED
from ..traces import Traces

MAX_INSTRUCTIONS = 80
_MAX_BANDS = 2000
# Functions that take less of the window than this go in one colour.
_LEAST_NAMED_SHARE = 0.05


def annotated_trace(traces: Traces) -> Any:
    """The first trace, over bands that say which function was running."""
    table = _listing_for(traces, traces.n_samples)
    shares = table["function"].value_counts(normalize=True)
    named = shares[shares >= _LEAST_NAMED_SHARE].index[: len(PALETTE) - 2]
    function = table["function"].where(table["function"].isin(named), "other")
    starts = np.flatnonzero(function != function.shift())
    if len(starts) > _MAX_BANDS:
        raise ValueError("This window calls too many functions to draw. Capture a shorter one.")
    stretches = {"start": starts, "end": [*starts[1:], len(table)], "function": function[starts]}
    order = [*(name for name in function.unique() if name != "other"), "other"]
    fill = alt.Fill("function:N").scale(domain=order, range=[*PALETTE[: len(order) - 1], GREY])
    bands = alt.Chart(pd.DataFrame(stretches)).encode(
        alt.X("start:Q", title="Sample"),
        alt.X2("end:Q"),
        fill.legend(orient="top", title=None, columns=4, symbolOpacity=0.35),
        tooltip=["function:N"],
    )
    points = peak_frame(traces.samples[0][: len(table)], "code")
    line = alt.Chart(points.join(table[["instruction", "source"]], on="sample")).encode(
        sample_axis(traces.n_samples),
        alt.Y("code:Q", title="Converter code"),
        tooltip=["sample:Q", "instruction:N", "source:N"],
    )
    line = line.mark_line(color=INK, strokeWidth=0.8, strokeJoin="round")
    provenance = traces.provenance
    title = f"One trace of {provenance['scheme']}, window “{provenance['window']}”"
    subtitle = f"{provenance['evidence'].capitalize()}, on {provenance['source']}"
    description = f"{title}. Coloured bands mark the functions {', '.join(order[:-1])}."
    return titled(bands.mark_rect(opacity=0.25) + line, title, subtitle, description, **ALONG)


def instructions(traces: Traces, result: TTestResult, function: str | None = None) -> Any:
    """The largest |t| of each instruction in turn, for the whole window or for one `function`."""
    table = _listing_for(traces, len(result.t))
    table["t"] = np.abs(drawable(result.t, result.corrected_threshold)[0][: len(table)])
    table["step"] = (table["address"] != table["address"].shift()).cumsum()
    if function is not None:
        if function not in (known := table["function"].unique()):
            raise ValueError(
                f"No function {function!r} ran in this window, only {', '.join(known)}."
            )
        table = table[table["function"] == function]
    steps = table.loc[table.groupby("step")["t"].idxmax()]
    if len(steps) > MAX_INSTRUCTIONS:
        raise ValueError(
            f"{len(steps):,} instructions are too many to draw; the limit is {MAX_INSTRUCTIONS}. "
            "Give function=, capture a shorter window, or sort mask_kernels.board.listing."
        )
    threshold = result.corrected_threshold
    # An instruction can run twice, so its label carries a number that the axis hides.
    steps = steps.assign(label=[f"{n}|{text}" for n, text in enumerate(steps["instruction"])])
    labels = alt.Axis(
        title=None,
        labelExpr="slice(datum.value, indexof(datum.value, '|') + 1)",
        labelFont="monospace",
        labelFontSize=12,
        labelAlign="left",
        labelPadding=7.3 * steps["instruction"].str.len().max() + 8,
        labelLimit=400,
        ticks=False,
    )
    top = max(steps["t"].max(), 2 * threshold)
    bars = alt.Chart(steps[["label", "t", "file", "line", "source"]]).encode(
        alt.X("t:Q", title="|t|").scale(domain=[0, top], nice=True),
        alt.Y("label:N", sort=steps["label"].tolist(), axis=labels),
        fill=either(f"t > {threshold}", RED, BLUE),
        tooltip=["file:N", "line:Q", "source:N", alt.Tooltip("t:Q", format=".1f")],
    )
    rule = alt.Chart(pd.DataFrame({"t": [threshold]})).mark_rule(color=GREY, strokeDash=DASHES[1])
    leaking = steps["instruction"][steps["t"] > threshold]
    finding = f"{len(leaking) or 'None'} of {len(steps)} instructions beyond the threshold"
    note = f"{result.n_traces:,} {traces.provenance['evidence']} traces; dashed: {threshold:.2f}"
    description = f"The largest |t| of each instruction. {finding}. {'; '.join(leaking)}"
    chart = bars.mark_bar() + rule.encode(x="t:Q")
    return titled(chart, finding, note, description, width=400, height=alt.Step(17))


def ttest_explorer(
    results: Mapping[tuple[str, str], TTestResult], labels: tuple[str, str]
) -> Explorer:
    """Two menus over t-tests, on one scale. `results` has one for each pair of their entries."""
    threshold = max(result.corrected_threshold for result in results.values())
    curves = {pair: np.abs(drawable(result.t, threshold)[0]) for pair, result in results.items()}
    top = max(threshold, *(values.max() for values in curves.values()))
    across = sample_axis(max(map(len, curves.values())))
    line = alt.Chart().mark_line(strokeWidth=1.2, strokeJoin="round")
    line = line.encode(across, alt.Y("t:Q", title="|t|").scale(domain=[0, top], nice=True))
    chart = (levels({"Corrected threshold": [threshold]}, [RED]) + line).properties(
        description=f"|t| along the window, for the chosen {' and '.join(labels).lower()}.", **ALONG
    )
    menus = [list(dict.fromkeys(entries)) for entries in zip(*results, strict=True)]
    controls = {
        name: Choice(label, options, options[0])
        for name, label, options in zip(("first", "second"), labels, menus, strict=True)
    }
    return Explorer(controls, lambda first, second: peak_frame(curves[first, second], "t"), chart)


def _listing_for(traces: Traces, n_samples: int) -> pd.DataFrame:
    table = listing(traces)
    check_is_whole(n_samples, traces.provenance)
    return table
