"""The pictures of the chapter "Detecting and measuring leakage"."""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np
import pandas as pd

from ..assessment import ttest
from ..charts.parts.explorer import Choice, Explorer, Slider
from ..charts.parts.marks import ON_TOP
from ..charts.parts.style import BLUE, ORANGE, RED, WIDE

if TYPE_CHECKING:
    from ..traces import Traces

_TRACE_COUNTS = [200, 1000, 5000, 20_000, 100_000]


def group_histograms(sets: Mapping[str, "Traces"], sample: int) -> Any:
    """For each named set, how one sample is distributed in the fixed and the random group."""
    frames = []
    for name, traces in sets.items():
        values = np.asarray(traces.samples[:, sample])
        edges = np.histogram_bin_edges(values, 30)
        for group, label in enumerate(("Fixed", "Random")):
            density = np.histogram(values[traces.groups == group], edges, density=True)[0]
            columns = {"value": (edges[:-1] + edges[1:]) / 2, "density": density}
            frames.append(pd.DataFrame(columns).assign(group=label, panel=name))
    header = alt.Header(labelFontSize=14, labelFontWeight="bold", labelAnchor="start")
    chart = alt.Chart(pd.concat(frames), width=290 if len(sets) > 1 else 420, height=170).encode(
        alt.X("value:Q", title=f"Sample {sample}"),
        alt.Y("density:Q", title="Density", stack=None),
        alt.Color("group:N", title=None).legend(orient="top"),
        alt.Column("panel:N", title=None, sort=list(sets), header=header),
    )
    description = f"Histograms of sample {sample} in both groups."
    return chart.mark_area(interpolate="step", opacity=0.55).properties(description=description)


def order_explorer(experiment: Callable[[int, float, bool], "Traces"]) -> Explorer:
    """First- and second-order |t|, on traces from `experiment(n_traces, noise, masks)`."""
    # One experiment serves every number of traces, so that raising that continues it.
    captured = lru_cache(2)(lambda noise, masks: experiment(_TRACE_COUNTS[-1], noise, masks))

    def compute(masks: str, noise: float, n_traces: int) -> pd.DataFrame:
        traces = captured(noise, masks == "on")[:n_traces]
        results = [ttest(traces, order=order, steps=1) for order in (1, 2)]
        return pd.concat(
            result.to_frame().assign(
                t=np.abs(result.t).round(1),
                test=f"Order {result.order}",
                threshold=result.corrected_threshold,
            )
            for result in results
        )

    scale = alt.Scale(type="symlog", constant=3, domain=[0, 500], clamp=True)
    axis = alt.Axis(values=[0, 2, 5, 10, 20, 50, 100, 200, 500])
    lines = alt.Chart(mark="line").encode(
        alt.X("sample:Q", title="Sample").scale(nice=False),
        alt.Y("t:Q", title="|t|; dashed: corrected threshold", scale=scale, axis=axis),
        alt.Color("test:N", scale=alt.Scale(range=[BLUE, ORANGE]), legend=ON_TOP),
    )
    threshold = alt.Chart().mark_rule(color=RED, strokeDash=[8, 3]).encode(y="max(threshold):Q")
    chart = (lines + threshold).properties(
        width=WIDE, height=240, description="|t| of orders 1 and 2 at each sample."
    )
    controls: dict[str, Slider | Choice] = {
        "masks": Choice("Masks", ["on", "off"], start="on"),
        "noise": Slider("Noise σ", 1, 19, 1, start=1, static_step=3),
        "n_traces": Choice("Traces", _TRACE_COUNTS, start=5000),
    }
    return Explorer(controls, compute, chart)
