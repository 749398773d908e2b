"""What the explorers of a probed circuit share: rings on its wires, under a verdict."""

from typing import Any

import altair as alt

from ..charts.parts.style import GREEN, INK, RED
from ._circuits import Canvas


def having(column: str) -> alt.Chart:
    """A layer for those rows of an explorer's frame that fill this column."""
    return alt.Chart().transform_filter(f"isValid(datum.{column})")


def ringed(drawing: Any, canvas: Canvas) -> Any:
    """The circuit, with a ring for each row that has a place on the canvas."""
    rings = canvas.layer().transform_filter("isValid(datum.x)")
    rings = rings.mark_point(size=800, stroke=RED, strokeWidth=3, fill=RED, fillOpacity=0.2)
    return alt.layer(drawing, rings).properties(width=canvas.width, height=canvas.height)


def verdict(is_bad: str) -> Any:
    """The column `text` as a headline, red where the column `is_bad` holds, over `caption`."""
    line: dict[str, Any] = {"align": "left", "x": 0, "limit": 620}
    colour = alt.condition(f"datum.{is_bad}", alt.value(RED), alt.value(GREEN))
    headline = having("text").mark_text(fontSize=14, fontWeight="bold", y=6, **line)
    caption = having("caption").mark_text(fontSize=12, color=INK, y=26, **line)
    return alt.layer(
        headline.encode(text="text:N", color=colour), caption.encode(text="caption:N")
    ).properties(height=30, width=420)
