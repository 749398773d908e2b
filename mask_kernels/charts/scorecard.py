"""The scorecard as a table that fits a page, and as a count of verdicts."""

import altair as alt
import jinja2
import pandas as pd

from .parts.marks import coloured
from .parts.style import BLUE, GREY, PURPLE, RED, WIDTH

_VERDICT_COLOURS = {
    "reproduced": BLUE,
    "differs": RED,
    "not comparable": GREY,
    "needs hardware": PURPLE,
}

_TABLE = jinja2.Template(
    """
<table class="table" style="font-size: 0.85em; table-layout: fixed; width: 100%">
{% for paper, rows in papers %}
<tr><th colspan="2" style="width: 50%; text-align: left">{{ paper }}</th>
{% for heading in ["Published", "Ours", "Verdict"] %}
<th style="text-align: left">{{ heading }}</th>
{% endfor %}
</tr>
{% for row in rows.itertuples() %}
<tr style="vertical-align: top">
<td colspan="2" style="text-align: left"><b>{{ row.item }}.</b> {{ row.claim }}
{% if row.note %}<br><i>{{ row.note }}</i>{% endif %}</td>
<td style="text-align: left">{{ row.published }}</td>
<td style="text-align: left">{{ row.ours }}</td>
<td style="text-align: left; border-left: 5px solid {{ colours[row.verdict] }}">
<b>{{ row.verdict }}</b><br>{{ row.evidence }}</td>
</tr>
{% endfor %}
{% endfor %}
</table>
""",
    autoescape=True,
)


def table(rows: pd.DataFrame) -> str:
    return _TABLE.render(papers=list(rows.groupby("paper", sort=False)), colours=_VERDICT_COLOURS)


def verdicts(rows: pd.DataFrame) -> alt.Chart:
    bars = alt.Chart(rows[["paper", "verdict"]], width=WIDTH, height=alt.Step(36)).encode(
        alt.X("count():Q", title="Claims"),
        alt.Y("paper:N", title=None, sort=None),
        coloured("verdict", _VERDICT_COLOURS, _VERDICT_COLOURS.values()).legend(orient="top"),
        tooltip=["paper:N", "verdict:N", alt.Tooltip("count():Q", title="claims")],
    )
    description = "The number of claims with each verdict, for each paper."
    return bars.mark_bar().properties(description=description)
