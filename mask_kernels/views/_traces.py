"""Traces, drawn against their samples."""

from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np
import pandas as pd

from .._checks import whole_number
from ..charts.parts.peaks import WIDE, peak_positions

if TYPE_CHECKING:
    from ..traces import Traces

MAX_DRAWN = 8
# Altair refuses a table of more than 5,000 rows.
MAX_POINTS = 4800


def sample_axis(n_samples: int) -> Any:
    scale = alt.Scale(domain=[0, max(1, n_samples - 1)], nice=False)
    return alt.X(
        "sample:Q", title="Sample", scale=scale, axis=alt.Axis(tickMinStep=1, tickCount=10)
    )


def traces_chart(traces: "Traces", n_traces: int) -> Any:
    n_traces = min(whole_number(n_traces, "n_traces", 1, MAX_DRAWN), len(traces))
    if not n_traces or not traces.n_samples:
        raise ValueError(f"There is nothing to draw in {traces}.")
    frames = []
    for number in range(n_traces):
        values = np.asarray(traces.samples[number], float)
        kept = peak_positions(np.nan_to_num(values), min(WIDE, MAX_POINTS // 2 // n_traces))
        frames.append(pd.DataFrame({"trace": number, "sample": kept, "value": values[kept]}))
    title = f"The first {n_traces} of {len(traces):,} traces"
    return (
        alt.Chart(pd.concat(frames), title=title, description=f"{title}, one over the other.")
        .mark_line(strokeWidth=1, opacity=0.8, strokeJoin="round")
        .encode(
            sample_axis(traces.n_samples),
            alt.Y("value:Q", title="Value", scale=alt.Scale(zero=False)),
            alt.Color(
                "trace:N", title="Trace", legend=alt.Legend(orient="top", titleOrient="left")
            ),
        )
        .properties(width=WIDE, height=200)
    )
