"""The ciphers of `papers.comparison` against each other, and against a budget."""

import altair as alt
import numpy as np
import pandas as pd

from ..charts.parts.explorer import Choice, Explorer
from ..charts.parts.marks import either, log_axis, powers_of_ten, titled
from ..charts.parts.style import BLUE, DASHES, GREY, INK, ORANGE, PALETTE, WIDTH
from ..papers.budget import DEMANDS, VERDICTS, judge_of

_COUNTED = {"masks made beforehand": "cycles", "everything": "total_cycles"}
_CYCLES = alt.Scale(type="log", domain=[100, 1e8], nice=False)


def cost_of_an_order(table: pd.DataFrame, cost: str = "cycles") -> alt.LayerChart:
    """One cost of each AES that has an order to choose, against that order."""
    titles = {"cycles": "Cycles a block", "random_bytes": "Random bytes a block"}
    if cost not in titles:
        raise ValueError(f"cost must be 'cycles' or 'random_bytes'; got {cost!r}.")
    frame = table.assign(order=table.setting.str.extract(r"order=(\d+)")[0]).dropna(subset="order")
    frame = frame.assign(cipher=frame.cipher.str.removeprefix("aes-"))
    names = [*frame[frame.order == "3"].sort_values(cost, ascending=False).cipher]
    # The style follows the name, so that it is the same in each chart.
    known = [*frame.cipher.unique()]
    places = [known.index(name) for name in names]
    colours = [PALETTE[place % len(PALETTE)] for place in places]
    dashes = [DASHES[(place + place // len(DASHES)) % len(DASHES)] for place in places]
    legend = alt.Legend(title=None, symbolType="stroke", symbolSize=500)
    base = alt.Chart(frame[["cipher", "order", cost]]).encode(
        x=alt.X("order:O", title="Order", axis=alt.Axis(labelAngle=0)).scale(padding=0.2),
        y=log_axis(cost, titles[cost]),
        stroke=alt.Stroke("cipher:N", legend=legend).scale(domain=names, range=colours),
        tooltip=["cipher:N", "order:O", alt.Tooltip(f"{cost}:Q", format=",")],
    )
    lines = base.mark_line().encode(
        strokeDash=alt.StrokeDash("cipher:N", legend=legend).scale(domain=names, range=dashes)
    )
    chart = alt.LayerChart(layer=[lines, base.mark_point(size=20, fill="white")], width=WIDTH - 60)
    subtitle = "Emulated Cortex-M4" if cost == "cycles" else "Exact"
    description = f"{titles[cost]} of {len(names)} masked AES ciphers, at orders 1 to 3."
    return titled(chart, "The price of an order", subtitle, description)


def budget_explorer(table: pd.DataFrame) -> Explorer:
    """Which rows of `table` meet a demand within a budget, and what rules out each of the rest."""
    table = table[table.shares > 1].reset_index(drop=True)
    judge = judge_of(table)

    def compute(
        probes: int, demand: str, counted: str, cycles: str, masks: str, ram: int, flash: int
    ) -> pd.DataFrame:
        most_cycles, most_masks = (int(text.replace(",", "")) for text in (cycles, masks))
        reasons = judge(probes, demand, _COUNTED[counted], most_cycles, most_masks, ram, flash)
        # Small numbers only, since the static book stores a frame for each setting.
        rows = table.index + len(table) * [*_COUNTED].index(counted)
        budget = np.where(table.index == 0, most_cycles, 0)
        return pd.DataFrame({"row": rows, "reason": reasons, "budget": budget})

    controls = {
        "probes": Choice("Probes to withstand", [1, 2, 3], 1),
        "demand": Choice("It must also", DEMANDS, DEMANDS[0]),
        "counted": Choice("Cycles count", [*_COUNTED], "everything"),
        "cycles": Choice("Cycles a byte", ["3,000", "10,000", "30,000", "1,000,000"], "30,000"),
        "masks": Choice("Random bytes a byte", ["100", "1,000", "10,000"], "1,000"),
        "ram": Choice("RAM, in KB", [2, 4, 16, 32, 128], 32, static_options=[2, 32, 128]),
        "flash": Choice("Flash, in KB", [12, 16, 32, 64], 32, static_options=[12, 32]),
    }
    names = (table.cipher + " " + table.setting).str.strip()
    a_byte = np.concatenate([table[cost] / table.block_bytes for cost in _COUNTED.values()])
    known = pd.DataFrame({"name": [*names] * len(_COUNTED), "cycles": a_byte.round()})
    return Explorer(controls, compute, _budget_chart(known.reset_index(names="row")))


def _budget_chart(known: pd.DataFrame) -> alt.LayerChart:
    names = [*known.name.unique()]
    x = alt.X("cycles:Q", axis=powers_of_ten("Cycles for a byte of message"), scale=_CYCLES)
    rows = (
        alt.Chart()
        .transform_lookup("row", from_=alt.LookupData(known, "row", ["name", "cycles"]))
        .transform_calculate(verdict=f"{[*VERDICTS]}[datum.reason]")
        .encode(x=x, y=alt.Y("name:N", title=None, sort=names, axis=alt.Axis(labelLimit=240)))
    )
    fits, may_fit = (
        f"reason == {VERDICTS.index('fits')}",
        f"reason >= {VERDICTS.index('undecided')}",
    )
    points = rows.mark_point(size=60, opacity=1).encode(
        stroke=either(may_fit, BLUE, GREY),
        fill=either(fits, BLUE, "white"),
        tooltip=["name:N", alt.Tooltip("cycles:Q", format=","), "verdict:N"],
    )
    words = rows.mark_text(align="left", dx=8)
    words = words.encode(text="verdict:N", color=either(may_fit, INK, GREY))
    budget = (
        alt.Chart()
        .transform_filter("datum.budget > 0")
        .transform_calculate(cycles="datum.budget")
        .mark_rule(color=ORANGE, strokeDash=[4, 3], strokeWidth=2)
        .encode(x=x)
    )
    return titled(
        alt.LayerChart(layer=[budget, points, words], width=WIDTH - 40, height=15 * len(names)),
        "What fits the budget",
        "Emulated STM32F4. The dashed line is the budget of cycles",
        "Each masked cipher's cycles, marked as fitting or with the reason why not.",
    )
