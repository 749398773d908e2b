"""Where masked adders leak."""

import altair as alt
import pandas as pd

from .parts.marks import line_styles, titled
from .parts.style import WIDTH


def weights_chart() -> alt.Chart:
    """Draws frames of `product_weights`. It has no data yet."""
    bars = alt.Chart(width=WIDTH + 80, height=260).encode(
        alt.X("weight:O", title="Hamming weight of the product, in bits").axis(labelAngle=0),
        alt.XOffset("secret:N"),
        alt.Y("probability:Q", title="Probability").scale(domain=[0, 0.4]),
        alt.Color("secret:N", title=None).legend(orient="top", labelLimit=320),
        tooltip=["secret:N", "weight:O", alt.Tooltip("probability:Q", format=".4f")],
    )
    return titled(
        bars.mark_bar(),
        "One probe on a word of Algorithm 5",
        "Exact: all 65,536 sharings of a 16-bit p",
        "The distribution of a product's Hamming weight for two secrets. For a cross term the "
        "means agree and the spreads differ.",
    )


def entropy_chart(data: pd.DataFrame) -> alt.Chart:
    """A line for each `adder`, of `bits` against `round`."""
    legend = alt.Legend(symbolType="stroke", symbolSize=500)
    up = alt.Y("bits:Q", title="Entropy of the masks, in bits").scale(domain=[0, 540], nice=False)
    lines = alt.Chart(data, width=WIDTH - 70).encode(
        alt.X("round:Q", title="Rounds done"),
        up.axis(values=[0, 128, 256, 384, 512]),
        *line_styles("adder", [*data["adder"].unique()], legend=legend),
        tooltip=["adder:N", "round:Q", "bits:Q"],
    )
    return titled(
        lines.mark_line(strokeWidth=2.5),
        "What is left of ChaCha20's 512 bits of masks",
        "Exact, for one state. Three of the lines lie together at 512",
        "Entropy of the masks against the round. With Algorithms 8 and 11 it falls at once to "
        "about 300 bits, and with the others it stays at 512.",
    )
