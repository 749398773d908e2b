"""Charts that put a capture beside the code that made it."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ..assessment._ttest_result import TTestResult
from ..board import listing
from ..board._listing import check_is_whole
from ..charts.parts.explorer import Choice, Explorer
from ..charts.parts.peaks import WIDE, drawable, peak_positions
from ..charts.parts.style import BLUE, GREY, INK, PALETTE, RED
from ..traces import Traces
from ._assessment import levels
from ._traces import sample_axis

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
    stretches = {
        "start": starts,
        "end": [*starts[1:], len(table)],
        "function": function.iloc[starts],
    }
    order = [*(name for name in function.unique() if name != "other"), "other"]
    colours = [*PALETTE[: len(order) - 1], GREY]
    legend = alt.Legend(orient="top", title=None, columns=4, symbolOpacity=0.35)
    bands = (
        alt.Chart(pd.DataFrame(stretches))
        .mark_rect(opacity=0.25)
        .encode(
            alt.X("start:Q", title="Sample"),
            alt.X2("end:Q"),
            alt.Fill("function:N", scale=alt.Scale(domain=order, range=colours), legend=legend),
            tooltip=["function:N"],
        )
    )
    values = np.asarray(traces.samples[0], float)[: len(table)]
    kept = peak_positions(values)
    line = (
        alt.Chart(
            table.iloc[kept][["instruction", "source"]].assign(sample=kept, code=values[kept])
        )
        .mark_line(color=INK, strokeWidth=0.8, strokeJoin="round")
        .encode(
            sample_axis(traces.n_samples),
            alt.Y("code:Q", title="Converter code"),
            tooltip=["sample:Q", "instruction:N", "source:N"],
        )
    )
    provenance = traces.provenance
    title = f"One trace of {provenance['scheme']}, window “{provenance['window']}”"
    return (bands + line).properties(
        width=WIDE,
        height=220,
        title=alt.Title(
            title, subtitle=f"{provenance['evidence'].capitalize()}, on {provenance['source']}"
        ),
        description=f"{title}. Coloured bands mark the functions {', '.join(order[:-1])}.",
    )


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
    bars = (
        alt.Chart(steps[["label", "t", "file", "line", "source"]])
        .mark_bar()
        .encode(
            alt.X(
                "t:Q",
                title="|t|",
                scale=alt.Scale(domain=[0, max(steps["t"].max(), 2 * threshold)], nice=True),
            ),
            alt.Y("label:N", sort=steps["label"].tolist(), axis=labels),
            fill=alt.when(alt.datum.t > threshold).then(alt.value(RED)).otherwise(alt.value(BLUE)),
            tooltip=["file:N", "line:Q", "source:N", alt.Tooltip("t:Q", format=".1f")],
        )
    )
    rule = alt.Chart(pd.DataFrame({"t": [threshold]})).mark_rule(color=GREY, strokeDash=[8, 3])
    leaking = steps["instruction"][steps["t"] > threshold]
    finding = f"{len(leaking) or 'None'} of {len(steps)} instructions beyond the threshold"
    note = f"{result.n_traces:,} {traces.provenance['evidence']} traces; dashed: {threshold:.2f}"
    return (bars + rule.encode(x="t:Q")).properties(
        width=400,
        height=alt.Step(17),
        title=alt.Title(finding, subtitle=note),
        description=f"The largest |t| of each instruction. {finding}. {'; '.join(leaking)}",
    )


def ttest_explorer(
    results: Mapping[tuple[str, str], TTestResult], labels: tuple[str, str]
) -> Explorer:
    """Two menus over t-tests, on one scale. `results` has one for each pair of their entries."""
    threshold = max(result.corrected_threshold for result in results.values())
    curves = {pair: np.abs(drawable(result.t, threshold)[0]) for pair, result in results.items()}

    def curve(first: str, second: str) -> pd.DataFrame:
        values = curves[first, second]
        kept = peak_positions(values)
        return pd.DataFrame({"sample": kept, "t": values[kept]})

    top = max(threshold, *(values.max() for values in curves.values()))
    line = (
        alt.Chart()
        .mark_line(strokeWidth=1.2, strokeJoin="round")
        .encode(
            sample_axis(max(map(len, curves.values()))),
            alt.Y("t:Q", title="|t|", scale=alt.Scale(domain=[0, top], nice=True)),
        )
    )
    chart = (levels({"Corrected threshold": [threshold]}, [RED]) + line).properties(
        width=WIDE,
        height=220,
        description=f"|t| along the window, for the chosen {' and '.join(labels).lower()}.",
    )
    menus = [list(dict.fromkeys(entries)) for entries in zip(*results, strict=True)]
    controls = {
        name: Choice(label, options, options[0])
        for name, label, options in zip(("first", "second"), labels, menus, strict=True)
    }
    return Explorer(controls, curve, chart)


def _listing_for(traces: Traces, n_samples: int) -> pd.DataFrame:
    table = listing(traces)
    check_is_whole(n_samples, traces.provenance)
    return table
