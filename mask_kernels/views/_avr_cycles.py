"""An S-box's cycles against its shares."""

import altair as alt
import pandas as pd

from ..charts.parts.style import BLUE, DASHES, GREY, HEIGHT, RED, WIDTH


def sbox_cycles(counts: pd.DataFrame, title: str) -> alt.LayerChart:
    """`counts` has the columns `curve`, `n_shares`, `cycles` and `over_boolean`."""
    names = list(counts.curve.unique())
    legend = alt.Legend(title=None, symbolSize=700, symbolType="stroke")
    colour = alt.Color("curve:N").scale(domain=names, range=[RED, BLUE, GREY])
    base = alt.Chart(counts, width=WIDTH, height=HEIGHT).encode(
        x=alt.X("n_shares:Q", title="Shares")
        .scale(zero=False, nice=False, padding=22)
        .axis(tickMinStep=1, format="d"),
        y=alt.Y("cycles:Q", title="Cycles"),
    )
    lines = base.mark_line().encode(
        color=colour.legend(legend),
        strokeDash=alt.StrokeDash("curve:N", legend=legend).scale(domain=names, range=DASHES),
    )
    dots = base.mark_circle(size=40, opacity=1).encode(
        color=colour.legend(None),
        tooltip=["curve:N", "n_shares:Q", alt.Tooltip("cycles:Q", format=",")],
    )
    ratios = (
        base.transform_filter(alt.datum.curve == names[0])
        .transform_calculate(label="'×' + format(datum.over_boolean, '.1f')")
        .mark_text(dx=-10, dy=-12, color=RED)
        .encode(text="label:N")
    )
    subtitle = "Emulated: avr-gcc -O2 on an ATmega644P. The labels compare with Boolean masking"
    return (
        alt.layer(lines, dots, ratios)
        .resolve_legend(color="independent", strokeDash="independent")
        .properties(
            title=alt.Title(title, subtitle=subtitle),
            description=f"Cycles of one S-box against the number of shares: {'; '.join(names)}.",
        )
    )
