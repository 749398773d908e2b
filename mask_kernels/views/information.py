"""Mutual information against noise."""

from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ..charts.parts.style import (
    BLUE,
    DASHES,
    GREEN,
    GREY,
    HEIGHT,
    INK,
    ORANGE,
    PURPLE,
    RED,
    SKY,
    WIDTH,
    powers_of_ten,
)
from ..information._mutual_information import MutualInformation

_CURVE_COLOURS = [INK, GREY, ORANGE, GREEN, BLUE, RED, PURPLE, SKY]


def curves(
    results: Mapping[str, MutualInformation], title: str = "Information against noise"
) -> alt.LayerChart:
    """Named results of `mutual_information` on one pair of logarithmic axes."""
    frame = curve_frame(results)
    silent = [name for name, result in results.items() if not result.bits.any()]
    subtitle = ["Simulated: a leakage model with Gaussian noise"]
    if silent:
        subtitle.append(f"No information to draw: {'; '.join(silent)}")
    # A logarithmic axis has no place for zero.
    frame = frame[(frame.bits > 0) & (frame.noise_variance > 0)]
    lines = curve_lines([name for name in results if name not in silent])
    dots = curve_dots(lines).encode(
        # A lone value has no line to show it; on a line, the dots only carry the tooltip.
        opacity=alt.value(1 if len(frame) <= 4 * len(results) else 0),
        tooltip=[
            "curve:N",
            alt.Tooltip("noise_variance:Q", format=".3~g"),
            alt.Tooltip("bits:Q", format=".4~g"),
        ],
    )
    return (
        alt.layer(lines, dots, data=frame)
        .resolve_legend(color="independent", strokeDash="independent")
        .properties(
            title=alt.Title(title, subtitle=subtitle),
            description=f"{title}: bits against noise variance, for {'; '.join(results)}.",
        )
    )


def curve_frame(results: Mapping[str, MutualInformation]) -> pd.DataFrame:
    """The results one below the other, told apart by the column `curve`."""
    if not results:
        raise ValueError('Give at least one curve, as {"name": mutual_information(...)}.')
    stacked = pd.concat({name: result.to_frame() for name, result in results.items()})
    return stacked.droplevel(1).rename_axis("curve").reset_index()


def curve_lines(
    names: Sequence[str],
    colours: Sequence[str] | None = None,
    bits_span: Sequence[float] | None = None,
) -> alt.Chart:
    """Lines for a `curve_frame`, still without data. A fixed span keeps the axis from jumping."""
    if colours is None:
        colours = _CURVE_COLOURS if len(names) > 1 else [BLUE]
    legend = alt.Legend(title=None, symbolSize=700)
    span: dict[str, Any] = {"padding": 8} if bits_span is None else {"domain": list(bits_span)}
    return (
        alt.Chart(width=WIDTH, height=HEIGHT + 40)
        .mark_line(clip=True)
        .encode(
            x=alt.X("noise_variance:Q", axis=powers_of_ten("Noise variance σ²")).scale(type="log"),
            y=alt.Y("bits:Q", axis=powers_of_ten("Mutual information (bits)")).scale(
                type="log", nice=False, **span
            ),
            color=alt.Color("curve:N", legend=legend).scale(
                domain=list(names), range=list(colours)
            ),
            strokeDash=alt.StrokeDash("curve:N", legend=legend).scale(
                domain=list(names), range=DASHES
            ),
        )
    )


def curve_dots(lines: alt.Chart) -> alt.Chart:
    """Dots on the points of `curve_lines`, in their colours and with no legend of their own."""
    channels = lines.encoding
    dots = alt.Chart().mark_circle(size=60, opacity=1, clip=True)
    return dots.encode(x=channels.x, y=channels.y, color=channels.color.copy().legend(None))


def summary(result: MutualInformation) -> str:
    """One result as an HTML table."""
    frame = result.to_frame()
    shown = pd.DataFrame(
        {
            "noise variance": frame.noise_variance.map("{:.4g}".format),
            "bits": np.where(
                (frame.bits == 0) & (frame.high > 0),
                frame.high.map("below {:.1e}".format),
                frame.bits.map("{:.6g}".format),
            ),
            "±": (frame.high - frame.bits).map("{:.1g}".format),
            "method": frame.method,
        }
    )
    table = shown.to_html(index=False, border=0, max_rows=30)
    return f"<p>Mutual information of <code>{escape(result.label)}</code> (simulated)</p>{table}"
