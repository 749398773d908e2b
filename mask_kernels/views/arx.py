"""Charts and explorers for masked addition."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ..charts.parts.explorer import Choice, Explorer, Slider
from ..charts.parts.style import BLUE, DASHES, GREEN, INK, ORANGE, PALETTE, SKY, WIDTH
from ..circuits import Circuit
from ..gadgets import arx
from ..words import Words

__all__ = ["carry_explorer", "probe_explorer", "sharing_explorer"]

_BYTE = Words(8)
_STATES = {"G": "G: a carry comes out", "P": "P: passes on what comes in", "–": "–: no carry"}
_ROWS = ["x", "y", "each bit alone", "looking 1 down", "looking 2 down", "looking 4 down", "x + y"]

_AND_GATES: dict[str, Callable[[Any, Any, Any], Any]] = {
    "no refresh": lambda x, y, _: [x[0] & y[0] ^ x[1] & y[1], x[0] & y[1] ^ x[1] & y[0]],
    "a fresh bit m": arx.sec_and,
    "the secret y as m": lambda x, y, _: arx.sec_and(x, y, y[0] ^ y[1]),
    "the formula of Algorithm 9": lambda x, y, _: arx.sec_and_opt(x, y),
}

_PROBED_BITS = 16
_TERMS = ["s0 = p0 & (p0 << 1)", "s1 = p0 & (p1 << 1)"]


def _carry_cells(x: int, y: int, step: int) -> pd.DataFrame:
    """The rows of Algorithm 1 up to `step`. `asks` is how far down a cell looked, if it had to."""
    cells: list[tuple[int, int, str, int]] = []

    def add_digits(row: int, word: Any) -> None:
        cells.extend((row, bit, str(int(word) >> bit & 1), 0) for bit in range(8))

    def add_states(row: int, asking: Any, distance: int) -> None:
        for bit in range(8):
            state = "G" if g >> bit & 1 else "P" if p >> bit & 1 else "–"
            asks = distance if asking >> bit & 1 and bit >= distance else 0
            cells.append((row, bit, state, asks))

    add_digits(0, x)
    add_digits(1, y)
    g, p = _BYTE(x & y), _BYTE(x ^ y)
    add_states(2, 0, 0)
    for row, i in enumerate(arx.distances(g)[:step], 3):
        asking, g, p = p, (p & (g << i)) ^ g, p & (p << i)
        add_states(row, asking, i)

    total = int(_BYTE(x ^ y) ^ (g << 1))
    if step == 4:
        add_digits(6, total)
        caption = f"x ⊕ y ⊕ 2g = {total}, which is {x} + {y} modulo 256."
    else:
        verdict = "already right" if total == (x + y) % 256 else f"not yet {(x + y) % 256}"
        caption = f"Stopping here would give {total}: {verdict}."
    frame = pd.DataFrame(cells, columns=["row", "bit", "text", "asks"])
    return frame.assign(caption=np.where(frame.index == 0, caption, ""))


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
    states = (
        grid.transform_calculate(state=f"{_STATES}[datum.text]")
        .transform_filter("datum.state")
        .mark_square(size=720, opacity=1)
        .encode(
            alt.Color("state:N", title=None)
            .scale(domain=[*_STATES.values()], range=[ORANGE, SKY, "#e4e4e4"])
            .legend(orient="bottom", offset=34, symbolSize=160)
        )
    )
    letters = grid.mark_text(color=INK, fontSize=14).encode(text="text:N")
    caption = (
        alt.Chart()
        .transform_filter("datum.caption")
        .mark_text(align="left", fontSize=13, fontWeight="bold", color=BLUE)
        .encode(x=alt.value(0), y=alt.value(374), text="caption:N")
    )
    chart = alt.layer(wires, states, letters, caption).properties(
        title=alt.Title(
            "The carries of a Kogge-Stone adder",
            subtitle="A line shows where a P took its new state from",
        ),
        description="A grid of eight bits by the adder's steps. Each cell says whether a carry "
        "comes out of that bit, does not, or is still unknown.",
    )
    controls: dict[str, Slider | Choice] = {
        "x": Choice("x", range(256), start=127, static_options=[0, 85, 107, 127, 255]),
        "y": Choice("y", range(256), start=1, static_options=[1, 43, 54, 85, 170]),
        "step": Slider("Step", 0, 4, 1, start=1),
    }
    return Explorer(controls, _carry_cells, chart)


def _output_sharings(gate: str) -> pd.DataFrame:
    """How often each sharing comes out of a one-bit AND, for each secret and for all together."""
    counts: Counter[tuple[str, str]] = Counter()
    bits = [Words(1)(0), Words(1)(1)]
    for x, y, x_mask, y_mask, m in product(bits, repeat=5):
        z0, z1 = _AND_GATES[gate]([x ^ x_mask, x_mask], [y ^ y_mask, y_mask], m)
        for secrets in (f"x = {int(x)}, y = {int(y)}", "all together"):
            counts[secrets, f"({int(z0)}, {int(z1)})"] += 1
    frame = pd.DataFrame([(*key, n) for key, n in counts.items()], columns=["secrets", "z", "n"])
    return frame.assign(share=frame["n"] / frame.groupby("secrets")["n"].transform("sum"))


def sharing_explorer() -> Explorer:
    """The sharings that come out of one masked AND, for four ways to build it."""
    order = [*(f"x = {x}, y = {y}" for x, y in product((0, 1), repeat=2)), "all together"]
    sharings = ["(0, 0)", "(1, 1)", "(0, 1)", "(1, 0)"]
    chart = (
        alt.Chart(width=WIDTH, height=240)
        .mark_bar()
        .encode(
            alt.X("secrets:N", title="The secrets")
            .scale(domain=order, paddingInner=0.35)
            .axis(labelAngle=0),
            alt.XOffset("z:N").scale(domain=sharings),
            alt.Y("share:Q", title="Probability").scale(domain=[0, 1]),
            alt.Color("z:N", title="(z₀, z₁)").scale(
                domain=sharings, range=[BLUE, SKY, ORANGE, GREEN]
            ),
            tooltip=["secrets:N", "z:N", alt.Tooltip("share:Q", title="probability")],
        )
        .properties(
            title=alt.Title(
                "The shares of z = x AND y",
                subtitle="Exact. A uniform gate gives two bars of one half for every secret",
            ),
            description="For each pair of secret bits, the probability of each output sharing. "
            "With no refresh, x = y = 0 always gives (0, 0).",
        )
    )
    controls = {"gate": Choice("The gate has", list(_AND_GATES), start="no refresh")}
    return Explorer(controls, _output_sharings, chart)


@cache
def _and_shift() -> Circuit:
    def gadget(p: Any, rand: Any) -> Any:
        return arx.sec_and_shift(p, rand() & 1, 1)

    return Circuit.record(gadget, n_shares=2, field=Words(_PROBED_BITS))


@cache
def product_weights(term: int, n_ones: int) -> pd.DataFrame:
    """The exact law of the weight of Algorithm 5's s[term], if p ends in `n_ones` ones."""
    p, masks = (1 << n_ones) - 1, np.arange(1 << _PROBED_BITS)
    run = _and_shift().evaluate(shares=[np.stack([masks ^ p, masks], axis=1)], seed=0)
    words = np.ascontiguousarray(run[f"sec_and_shift.s[{term}]"])
    weights = np.unpackbits(words.view(np.uint8)).reshape(len(masks), -1).sum(axis=1, dtype=int)
    return pd.DataFrame(
        {
            "secret": f"p = 0x{p:04x}: mean {weights.mean():.2f}, variance {weights.var():.2f}",
            "weight": range(_PROBED_BITS),
            "probability": np.bincount(weights, minlength=_PROBED_BITS) / len(masks),
        }
    )


def weights_chart() -> alt.Chart:
    """Draws frames of `product_weights`."""
    return (
        alt.Chart(width=WIDTH + 80, height=260)
        .mark_bar()
        .encode(
            alt.X("weight:O", title="Hamming weight of the product, in bits").axis(labelAngle=0),
            alt.XOffset("secret:N"),
            alt.Y("probability:Q", title="Probability").scale(domain=[0, 0.4]),
            alt.Color("secret:N", title=None).legend(orient="top", labelLimit=320),
            tooltip=["secret:N", "weight:O", alt.Tooltip("probability:Q", format=".4f")],
        )
        .properties(
            title=alt.Title(
                "One probe on a word of Algorithm 5",
                subtitle="Exact: all 65,536 sharings of a 16-bit p",
            ),
            description="The distribution of a product's Hamming weight for two secrets. For a "
            "cross term the means agree and the spreads differ.",
        )
    )


def probe_explorer() -> Explorer:
    """The weight of one product of Algorithm 5, for p = 0 and for a p with some bits set."""

    def compare(term: str, n_ones: int) -> pd.DataFrame:
        return pd.concat(product_weights(_TERMS.index(term), n) for n in (0, n_ones))

    controls: dict[str, Slider | Choice] = {
        "term": Choice("Probe", _TERMS, start=_TERMS[1]),
        "n_ones": Slider("Bits of p that are set", 1, _PROBED_BITS, 1, start=_PROBED_BITS),
    }
    return Explorer(controls, compare, weights_chart())


def entropy_chart(data: pd.DataFrame) -> alt.Chart:
    """A line for each `adder`, of `bits` against `round`."""
    adders = list(data["adder"].unique())
    legend = alt.Legend(title=None, symbolType="stroke", symbolSize=500)
    return (
        alt.Chart(data, width=WIDTH - 70)
        .mark_line(strokeWidth=2.5)
        .encode(
            alt.X("round:Q", title="Rounds done"),
            alt.Y("bits:Q", title="Entropy of the masks, in bits")
            .scale(domain=[0, 540], nice=False)
            .axis(values=[0, 128, 256, 384, 512]),
            alt.Color("adder:N", legend=legend).scale(domain=adders, range=PALETTE),
            alt.StrokeDash("adder:N", legend=legend).scale(domain=adders, range=DASHES),
            tooltip=["adder:N", "round:Q", "bits:Q"],
        )
        .properties(
            title=alt.Title(
                "What is left of ChaCha20's 512 bits of masks",
                subtitle="Exact, for one state. Three of the lines lie together at 512",
            ),
            description="Entropy of the masks against the round. With Algorithms 8 and 11 it "
            "falls at once to about 300 bits, and with the others it stays at 512.",
        )
    )


def cycles_chart(data: pd.DataFrame) -> Any:
    """For each `cipher`, a bar of its cycles in two parts, and a mark at `published`."""
    parts = ["inside the adder", "around it"]
    base = alt.Chart(data, width=WIDTH - 30, height=alt.Step(44)).encode(
        alt.Y("cipher:N", title=None, sort=None).axis(labelLimit=200)
    )
    colours = alt.Scale(domain=[*parts, "measured in the paper"], range=[BLUE, SKY, INK])
    colour = alt.Color("part:N", title=None, scale=colours).legend(orient="top")
    across = alt.X("cycles:Q", title="Cycles for one block of 64 bytes").axis(tickCount=5)
    bars = (
        base.transform_fold([*parts], ["part", "cycles"])
        .mark_bar(size=24)
        .encode(across, colour, alt.Order("part:N", sort="descending"))
        .encode(tooltip=["part:N", alt.Tooltip("cycles:Q", format=",")])
    )
    marks = (
        base.transform_filter("isValid(datum.published)")
        .transform_calculate(cycles="datum.published", part="'measured in the paper'")
        .mark_tick(size=36, thickness=3, opacity=1)
        .encode(across, colour, tooltip=["part:N", alt.Tooltip("cycles:Q", format=",")])
    )
    return (bars + marks).properties(
        title=alt.Title("ChaCha20 on a Cortex-M4", subtitle="The bars are emulated"),
        description="Cycles for a block. The masked ciphers take over forty times the unmasked "
        "one, and spend about half of that outside the adder's own instructions.",
    )
