"""Explorers for masked addition."""

from itertools import product
from typing import Any

import altair as alt
import pandas as pd

from ..charts.arx import weights_chart
from ..charts.parts.explorer import Choice, Explorer, Slider
from ..charts.parts.marks import caption, captioned, coloured, titled
from ..charts.parts.style import BLUE, GREEN, INK, ORANGE, SKY, WIDTH
from ..papers.arx import (
    AND_GATES,
    PROBED_BITS,
    carry_steps,
    output_sharings,
    product_weights,
)

_STATES = {"G": "G: a carry comes out", "P": "P: passes on what comes in", "–": "–: no carry"}
_ROWS = ["x", "y", "each bit alone", "looking 1 down", "looking 2 down", "looking 4 down", "x + y"]
_TERMS = ["s0 = p0 & (p0 << 1)", "s1 = p0 & (p1 << 1)"]


def _carry_cells(x: int, y: int, step: int) -> pd.DataFrame:
    """The rows of Algorithm 1 up to `step`. `asks` is how far down a cell looked, if it had to."""
    cells, asking = [], 0
    for row, (distance, g, p) in enumerate(carry_steps(x, y)[: step + 1], 2):
        for bit in range(8):
            state = "G" if g >> bit & 1 else "P" if p >> bit & 1 else "–"
            cells.append(
                (row, bit, state, distance if asking >> bit & 1 and bit >= distance else 0)
            )
        asking = p
    total, words = (x ^ y ^ g << 1) % 256, {0: x, 1: y}
    if step == 4:
        words[6], text = total, f"x ⊕ y ⊕ 2g = {total}, which is {x} + {y} modulo 256."
    else:
        verdict = "already right" if total == (x + y) % 256 else f"not yet {(x + y) % 256}"
        text = f"Stopping here would give {total}: {verdict}."
    cells += [
        (row, bit, str(word >> bit & 1), 0) for row, word in words.items() for bit in range(8)
    ]
    return captioned(pd.DataFrame(sorted(cells), columns=["row", "bit", "text", "asks"]), text)


def carry_explorer() -> Explorer:
    """The Kogge-Stone adder on two bytes, one step at a time."""
    across = alt.Scale(domain=[7.5, -0.5], nice=False, zero=False)
    down = alt.Scale(domain=[6.5, -0.5], nice=False, zero=False)
    plain: dict[str, Any] = {"grid": False, "domain": False, "ticks": False}
    grid = alt.Chart(width=WIDTH, height=360).encode(
        alt.X("bit:Q", scale=across, title="Bit").axis(values=[*range(8)], orient="top", **plain),
        alt.Y("row:Q", scale=down, title=None).axis(
            values=[*range(7)], labelExpr=f"{_ROWS}[datum.value]", labelFontSize=12, **plain
        ),
    )
    wires = (
        grid.transform_filter("datum.asks")
        .transform_calculate(source="datum.bit - datum.asks", above="datum.row - 1")
        .mark_rule(color=INK, strokeWidth=1.2)
        .encode(x2="source:Q", y2="above:Q")
    )
    colour = coloured("state", _STATES.values(), [ORANGE, SKY, "#e4e4e4"])
    states = (
        grid.transform_calculate(state=f"{_STATES}[datum.text]")
        .transform_filter("datum.state")
        .mark_square(size=720, opacity=1)
        .encode(colour.legend(orient="bottom", offset=34, symbolSize=160))
    )
    letters = grid.mark_text(color=INK, fontSize=14).encode(text="text:N")
    chart = titled(
        wires + states + letters + caption(0, 374, BLUE),
        "The carries of a Kogge-Stone adder",
        "A line shows where a P took its new state from",
        "A grid of eight bits by the adder's steps. Each cell says whether a carry comes out of "
        "that bit, does not, or is still unknown.",
    )
    controls: dict[str, Slider | Choice] = {
        "x": Choice("x", range(256), start=127, static_options=[0, 85, 107, 127, 255]),
        "y": Choice("y", range(256), start=1, static_options=[1, 43, 54, 85, 170]),
        "step": Slider("Step", 0, 4, 1, start=1),
    }
    return Explorer(controls, _carry_cells, chart)


def sharing_explorer() -> Explorer:
    """The sharings that come out of one masked AND, for four ways to build it."""
    order = [*(f"x = {x}, y = {y}" for x, y in product((0, 1), repeat=2)), "all together"]
    sharings = ["(0, 0)", "(1, 1)", "(0, 1)", "(1, 0)"]
    across = alt.X("secrets:N", title="The secrets").scale(domain=order, paddingInner=0.35)
    bars = alt.Chart(width=WIDTH, height=240).encode(
        across.axis(labelAngle=0),
        alt.XOffset("z:N").scale(domain=sharings),
        alt.Y("share:Q", title="Probability").scale(domain=[0, 1]),
        coloured("z", sharings, [BLUE, SKY, ORANGE, GREEN], title="(z₀, z₁)"),
        tooltip=["secrets:N", "z:N", alt.Tooltip("share:Q", title="probability")],
    )
    chart = titled(
        bars.mark_bar(),
        "The shares of z = x AND y",
        "Exact. A uniform gate gives two bars of one half for every secret",
        "For each pair of secret bits, the probability of each output sharing. With no refresh, "
        "x = y = 0 always gives (0, 0).",
    )
    controls = {"gate": Choice("The gate has", list(AND_GATES), start="no refresh")}
    return Explorer(controls, output_sharings, chart)


def probe_explorer() -> Explorer:
    """The weight of one product of Algorithm 5, for p = 0 and for a p with some bits set."""

    def compare(term: str, n_ones: int) -> pd.DataFrame:
        return pd.concat(product_weights(_TERMS.index(term), n) for n in (0, n_ones))

    controls: dict[str, Slider | Choice] = {
        "term": Choice("Probe", _TERMS, start=_TERMS[1]),
        "n_ones": Slider("Bits of p that are set", 1, PROBED_BITS, 1, start=PROBED_BITS),
    }
    return Explorer(controls, compare, weights_chart())
