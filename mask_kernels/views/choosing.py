"""The ciphers of `papers.comparison` against each other, and against a budget."""

import altair as alt
import numpy as np
import pandas as pd

from ..charts.parts.explorer import Choice, Explorer
from ..charts.parts.style import BLUE, DASHES, GREY, INK, ORANGE, PALETTE, WIDTH, powers_of_ten

_COUNTED = {"masks made beforehand": "cycles", "everything": "total_cycles"}
_DEMANDS = ("nothing more", "pass the t-test", "withstand glitches")
# A cipher is shown with the first of these that applies.
_REASONS = (
    "too few probes",
    "leaks in emulation",
    "falls to glitches",
    "too slow",
    "too many masks",
    "too much RAM",
    "too much flash",
    "undecided",
)
_FITS = "fits"
# The firmware's smallest buffer, for masks that are made as they are needed.
_LEAST_BUFFER_BYTES = 128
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
        y=alt.Y(f"{cost}:Q", axis=powers_of_ten(titles[cost])).scale(type="log"),
        stroke=alt.Stroke("cipher:N", legend=legend).scale(domain=names, range=colours),
        tooltip=["cipher:N", "order:O", alt.Tooltip(f"{cost}:Q", format=",")],
    )
    lines = base.mark_line().encode(
        strokeDash=alt.StrokeDash("cipher:N", legend=legend).scale(domain=names, range=dashes)
    )
    return alt.LayerChart(layer=[lines, base.mark_point(size=20, fill="white")]).properties(
        width=WIDTH - 60,
        title=alt.Title(
            "The price of an order",
            subtitle="Emulated Cortex-M4" if cost == "cycles" else "Exact",
        ),
        description=f"{titles[cost]} of {len(names)} masked AES ciphers, at orders 1 to 3.",
    )


def budget_explorer(table: pd.DataFrame) -> Explorer:
    """Which rows of `table` meet a demand within a budget, and what rules out each of the rest."""
    table = table[table.shares > 1].reset_index(drop=True)
    column = {name: values.to_numpy() for name, values in table.items()}
    a_byte = {name: column[name] / column["block_bytes"] for name in _COUNTED.values()}
    buffer = column["buffer_bytes"]
    buffers = {"cycles": buffer, "total_cycles": np.minimum(buffer, _LEAST_BUFFER_BYTES)}
    is_open = {
        question: table.undecided.map(lambda left, q=question: q in left.split(", ")).to_numpy()
        for question in ("probes", "glitch_probes")
    }

    def judge(
        probes: int, demand: str, counted: str, cycles: str, masks: str, ram: int, flash: int
    ) -> pd.DataFrame:
        most_cycles, most_masks = (int(text.replace(",", "")) for text in (cycles, masks))
        few, glitches = column["probes"] < probes, column["glitch_probes"] < probes
        glitches &= demand == _DEMANDS[2]
        faults = [
            (few & ~is_open["probes"]) | (column["shares"] <= probes),
            (column["values_leak"] | column["transitions_leak"]) & (demand == _DEMANDS[1]),
            glitches & ~is_open["glitch_probes"],
            a_byte[_COUNTED[counted]] > most_cycles,
            column["random_bytes"] > most_masks * column["block_bytes"],
            column["ram_bytes"] + buffers[_COUNTED[counted]] > 1024 * ram,
            column["flash_bytes"] > 1024 * flash,
            few | glitches,
        ]
        # Small numbers only, since the static book stores a frame for each setting.
        return pd.DataFrame(
            {
                "row": table.index + len(table) * [*_COUNTED].index(counted),
                "reason": np.select(faults, range(len(faults)), len(faults)),
                "budget": np.where(table.index == 0, most_cycles, 0),
            }
        )

    controls = {
        "probes": Choice("Probes to withstand", [1, 2, 3], 1),
        "demand": Choice("It must also", _DEMANDS, _DEMANDS[0]),
        "counted": Choice("Cycles count", [*_COUNTED], "everything"),
        "cycles": Choice("Cycles a byte", ["3,000", "10,000", "30,000", "1,000,000"], "30,000"),
        "masks": Choice("Random bytes a byte", ["100", "1,000", "10,000"], "1,000"),
        "ram": Choice("RAM, in KB", [2, 4, 16, 32, 128], 32, static_options=[2, 32, 128]),
        "flash": Choice("Flash, in KB", [12, 16, 32, 64], 32, static_options=[12, 32]),
    }
    names = (table.cipher + " " + table.setting).str.strip()
    known = pd.DataFrame(
        {"name": [*names] * len(a_byte), "cycles": np.concatenate([*a_byte.values()]).round()}
    )
    return Explorer(controls, judge, _budget_chart(known.reset_index(names="row")))


def _budget_chart(known: pd.DataFrame) -> alt.LayerChart:
    names = [*known.name.unique()]
    x = alt.X("cycles:Q", axis=powers_of_ten("Cycles for a byte of message"), scale=_CYCLES)
    rows = (
        alt.Chart()
        .transform_lookup("row", from_=alt.LookupData(known, "row", ["name", "cycles"]))
        .transform_calculate(verdict=f"{[*_REASONS, _FITS]}[datum.reason]")
        .encode(x=x, y=alt.Y("name:N", title=None, sort=names, axis=alt.Axis(labelLimit=240)))
    )
    fits = alt.datum.verdict == _FITS
    may_fit = fits | (alt.datum.verdict == _REASONS[-1])
    points = rows.mark_point(size=60, opacity=1).encode(
        stroke=alt.condition(may_fit, alt.value(BLUE), alt.value(GREY)),
        fill=alt.condition(fits, alt.value(BLUE), alt.value("white")),
        tooltip=["name:N", alt.Tooltip("cycles:Q", format=","), "verdict:N"],
    )
    words = rows.mark_text(align="left", dx=8).encode(
        text="verdict:N", color=alt.condition(may_fit, alt.value(INK), alt.value(GREY))
    )
    budget = (
        alt.Chart()
        .transform_filter("datum.budget > 0")
        .transform_calculate(cycles="datum.budget")
        .mark_rule(color=ORANGE, strokeDash=[4, 3], strokeWidth=2)
        .encode(x=x)
    )
    return alt.LayerChart(layer=[budget, points, words]).properties(
        width=WIDTH - 40,
        height=15 * len(names),
        title=alt.Title(
            "What fits the budget",
            subtitle="Emulated STM32F4. The dashed line is the budget of cycles",
        ),
        description="Each masked cipher's cycles, marked as fitting or with the reason why not.",
    )
