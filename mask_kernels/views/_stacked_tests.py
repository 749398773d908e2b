"""Several t-tests, one above the other, as papers print them."""

from collections.abc import Mapping
from typing import Any

import altair as alt
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..charts.parts.peaks import WIDE, peak_positions
from ..charts.parts.style import GREY, RED

_THRESHOLD = 4.5


def stacked_tests(curves: Mapping[str, NDArray[Any]], title: str, subtitle: str) -> Any:
    """Each has its own scale, which its heading states."""
    levels = alt.Chart(pd.DataFrame({"t": [-_THRESHOLD, _THRESHOLD]})).mark_rule(color=RED)
    panels, headings = [], []
    for name, t in curves.items():
        kept, along = peak_positions(t), alt.Scale(domain=[0, len(t)], nice=False)
        line = (
            alt.Chart(pd.DataFrame({"cycle": kept, "t": t[kept].astype(float).round(1)}))
            .mark_line(color=GREY, strokeWidth=1, strokeJoin="round")
            .encode(
                alt.X("cycle:Q", title="Cycle", scale=along, axis=alt.Axis(tickCount=10)),
                alt.Y("t:Q", axis=alt.Axis(minExtent=40)),
                tooltip=["cycle:Q", "t:Q"],
            )
        )
        headings.append(f"{name}: |t| up to {np.abs(t).max():,.0f}")
        heading = alt.Title(headings[-1], fontSize=12, frame="group", offset=4)
        panels.append((line + levels.encode(y="t:Q")).properties(title=heading))
    return alt.vconcat(*(panel.properties(width=WIDE, height=150) for panel in panels)).properties(
        title=alt.Title(title, subtitle=subtitle),
        description=f"{title}. t against the cycles. {'. '.join(headings)}.",
    )
