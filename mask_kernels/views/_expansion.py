"""Expansion: a failure function applied again and again, and what that costs."""

import math
from collections.abc import Mapping
from functools import cache
from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np
import pandas as pd

from ..charts.parts.explorer import Choice, Explorer, Slider
from ..charts.parts.style import BLUE, GREEN, GREY, INK, RED, WIDTH, powers_of_ten
from ..circuits import Circuit

if TYPE_CHECKING:
    from ..probing._failures import Failures

_LEAST_LOG2, _N_STEPS, _MOST_EXPANSIONS = -24, 6, 12
_MOST_BITS = 128
_ROLES = ("add", "copy", "multiply", "linear")


def _bound(gadgets: list["Failures"], p: Any) -> Any:
    """The worst gadget's optimistic bound, which is the one that papers quote."""
    return np.minimum(np.max([g.failure_bound(p, optimistic=True) for g in gadgets], axis=0), 1)


def _headline(width: int) -> Any:
    text = alt.Chart().transform_filter("isValid(datum.text)")
    marks = text.mark_text(align="left", x=0, y=6, fontSize=13, fontWeight="bold", lineBreak="\n")
    colour = alt.condition("datum.is_good", alt.value(GREEN), alt.value(RED))
    return marks.encode(text="text:N", color=colour).properties(width=width, height=26)


def iteration_explorer(gadgets: Mapping[str, "Failures"]) -> Explorer:
    """p, f(p), f(f(p)) and so on, as a staircase between f and the diagonal, for "rpe" counts."""
    across = np.linspace(_LEAST_LOG2 / 2 - 2, 0, 29)

    @cache
    def curve(name: str) -> tuple[pd.DataFrame, float]:
        up = np.log2(np.maximum(_bound([gadgets[name]], 2**across), 2.0**-99))
        threshold = gadgets[name].tolerated.optimistic
        return pd.DataFrame({"x": across, "y": up, "line": "f(p)"}), threshold

    def compute(gadget: str, log2_p: float) -> pd.DataFrame:
        drawn, threshold = curve(gadget)
        steps = [float(log2_p)]
        while len(steps) <= _N_STEPS and -200 < steps[-1] < 0:
            steps.append(math.log2(max(_bound([gadgets[gadget]], 2 ** steps[-1]), 2.0**-999)))
        corners = np.repeat(steps, 2)
        stairs = pd.DataFrame({"x": corners[:-1], "y": corners[1:], "line": "each expansion"})
        is_good = 2**log2_p < threshold
        place = f"the threshold, {math.log2(threshold):.2f}" if threshold else "any threshold"
        text = (
            f"{'Below' if is_good else 'Above'} {place}: each expansion "
            f"{'helps' if is_good else 'makes the bound worse'}.\n"
            f"log₂ of the bound: {' → '.join(f'{step:.1f}' for step in steps)}".replace("-", "−")
        )
        frame = pd.concat([drawn, stairs], ignore_index=True).round(2)
        frame["order"] = frame.index
        frame.loc[0, "text"], frame["is_good"] = text, is_good
        return frame

    names = ["f(p)", "each expansion", "f(p) = p"]
    encodings = (
        alt.X("x:Q", title="log₂ p, before an expansion").scale(domain=[across[0], 0], nice=False),
        alt.Y("y:Q", title="log₂ f(p), after it").scale(domain=[_LEAST_LOG2, 0], nice=False),
        alt.Color("line:N", title=None).scale(domain=names, range=[BLUE, INK, GREY]),
        alt.StrokeDash("line:N", title=None).scale(domain=names, range=[[1, 0], [5, 2], [2, 2]]),
    )
    diagonal = pd.DataFrame({"x": across[[0, -1]], "y": across[[0, -1]], "line": names[-1]})
    lines = alt.layer(
        alt.Chart(diagonal).mark_line(clip=True).encode(*encodings),
        alt.Chart().mark_line(clip=True).encode(*encodings, order="order:Q"),
    )
    chart = alt.vconcat(
        _headline(WIDTH),
        lines.properties(width=WIDTH, height=300),
        description="The failure function and the diagonal. A staircase between them runs down "
        "from below their crossing, and up from above it.",
    )
    controls: dict[str, Slider | Choice] = {
        "gadget": Choice("Gadget", list(gadgets), next(iter(gadgets))),
        "log2_p": Slider("log₂ p", -12, -3, 0.25, -8.5),
    }
    return Explorer(controls, compute, chart)


def _kinds(circuit: Circuit) -> list[int]:
    """Its gates in the order of `_ROLES`, and then its randoms."""
    counts = circuit.count()
    linear = counts.gates - counts.additions - counts.multiplications
    return [counts.additions, counts.copies, counts.multiplications, linear, counts.randoms]


def _size(n_bytes: float) -> str:
    power = min(int(math.log(max(n_bytes, 1), 1000)), 6)
    return f"{n_bytes / 1000**power:,.3g} {['bytes', 'kB', 'MB', 'GB', 'TB', 'PB', 'EB'][power]}"


def cost_explorer(circuit: Circuit, gadgets: Mapping[str, "Failures"]) -> Explorer:
    """How often `circuit` must be expanded for a level of security, and the randomness it takes.

    `gadgets` has the "rpe" counts of the base gadgets "add", "copy", "multiply" and "linear".
    """
    if gadgets.keys() != set(_ROLES):
        raise ValueError(f"gadgets must have the keys {', '.join(_ROLES)}; got {[*gadgets]}.")
    base = [gadgets[role] for role in _ROLES]
    n = len(base[0].circuit.inputs[0].wires)
    matrix = np.array([*(_kinds(each.circuit) for each in base), [0, 0, 0, 0, n]], float)
    n_gates = sum(_kinds(circuit))

    @cache
    def ladder(log2_p: float) -> pd.DataFrame:
        rungs, bound, gates = [], 2.0**log2_p, np.array(_kinds(circuit), float)
        for k in range(1, _MOST_EXPANSIONS + 1):
            bound, gates = float(_bound(base, bound)), gates @ matrix
            bits = max(-math.log2(2 * n_gates * bound), 0)
            rungs.append((k, round(bits, 1), gates[-1] * circuit.field.bits / 8))
            if bits >= _MOST_BITS or bound >= 1:
                break
        return pd.DataFrame(rungs, columns=["expansions", "bits", "bytes"])

    def compute(log2_p: float, wanted: int) -> pd.DataFrame:
        frame = ladder(log2_p).assign(wanted=wanted)
        enough = frame[frame["bits"] >= wanted]
        text = "At this rate, no number of expansions is proved to be enough."
        if len(enough):
            k, n_bytes = int(enough["expansions"].iloc[0]), enough["bytes"].iloc[0]
            text = f"It takes k = {k}: {n**k:,} shares, and {_size(n_bytes)} of masks for each run."
        frame.loc[0, "text"], frame["is_good"] = text, bool(len(enough))
        return frame

    rungs = alt.Chart().encode(
        alt.X("bytes:Q", axis=powers_of_ten("Random bytes for one run")).scale(type="log"),
        alt.Y("bits:Q", title="Proved security, in bits"),
        tooltip=["expansions:Q", "bits:Q", alt.Tooltip("bytes:Q", format=".3s")],
    )
    labels = rungs.transform_calculate(label="'k = ' + datum.expansions")
    drawing = alt.layer(
        rungs.mark_line(point=True),
        labels.mark_text(dx=-8, dy=-12, color=INK).encode(text="label:N"),
        alt.Chart().mark_rule(color=GREY, strokeDash=[4, 4]).encode(y="wanted:Q"),
    )
    chart = alt.vconcat(
        _headline(WIDTH).properties(height=14),
        drawing.properties(width=WIDTH + 80, height=260),
        description="Bits of security against random bytes, with a point for each expansion. The "
        "dashed line is the level that is wanted.",
    )
    controls = {
        "log2_p": Slider("log₂ p", -20, -7, 0.5, -12.0),
        "wanted": Slider("Bits wanted, κ", 16, _MOST_BITS, 16, 64),
    }
    return Explorer(controls, compute, chart)
