"""The look that the book's charts share."""

from typing import Any

import altair as alt

# Okabe and Ito's colours stay apart under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, INK = "#CC79A7", "#56B4E9", "#777777", "#222222"
PALETTE = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY, INK]
DASHES = [[1, 0], [8, 3], [2, 2], [8, 3, 2, 3], [12, 3], [4, 4], [1, 4], [12, 3, 2, 3]]

# With a legend beside it, this width fills the book's column.
WIDTH, HEIGHT = 480, 300

CONFIG: dict[str, Any] = {
    # An opaque card keeps a chart legible on a dark page too.
    "background": "white",
    "padding": 10,
    "view": {"continuousWidth": WIDTH, "continuousHeight": HEIGHT, "stroke": None},
    "range": {"category": PALETTE},
    "mark": {"color": BLUE},
    "title": {
        "anchor": "start",
        "offset": 10,
        "fontSize": 14,
        "subtitleColor": "#555555",
        "subtitleFontSize": 12,
    },
    "axis": {
        "gridColor": "#ececec",
        "labelFontSize": 11,
        "titleFontSize": 12,
        "titleFontWeight": "normal",
    },
    "legend": {"labelFontSize": 12, "titleFontSize": 12, "labelLimit": 220},
}


def powers_of_ten(title: str, **options: Any) -> alt.Axis:
    """An axis for a logarithmic scale, labelled 10⁻⁴ rather than 1e-4, at whole powers only."""
    exponent = "round(log(datum.value) / LN10)"
    label = f"format({exponent}, 'd')"
    for plain, raised in zip("0123456789−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻", strict=True):
        label = f"replace({label}, regexp('{plain}', 'g'), '{raised}')"
    is_whole = f"abs(log(datum.value) / LN10 - {exponent}) < 1e-6"
    return alt.Axis(
        title=title,
        labelExpr=f"{is_whole} ? '10' + {label} : ''",
        gridOpacity=alt.ExprRef(f"{is_whole} ? 1 : 0"),
        **options,
    )
