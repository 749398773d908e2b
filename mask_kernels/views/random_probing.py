"""Wires that leak at random: what they give away, and how often."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np
import pandas as pd
from scipy.special import ndtr

from ..charts.parts.explorer import Explorer, Slider
from ..charts.parts.style import BLUE, DASHES, GREEN, GREY, INK, ORANGE, RED, WIDTH, powers_of_ten
from ..circuits import Circuit
from ..probing import sample_failures
from ..probing._clock import Clock
from ..probing._sample import Leaks
from ._circuits import circuit_chart, gate_canvas
from ._expansion import cost_explorer, iteration_explorer
from ._precomputation import phases_chart
from ._probed import having, ringed, verdict

if TYPE_CHECKING:
    from ..probing._failures import Failures

__all__ = [
    "cost_explorer",
    "iteration_explorer",
    "leak_explorer",
    "noise_explorer",
    "phases_chart",
    "rates_chart",
    "sampled_chart",
]

_MOST_PERCENT, _N_RUNS, _N_SAMPLES = 25, 20, 4000


def leak_explorer(circuit: Circuit, *, seed: int = 0) -> Explorer:
    """The circuit, with rings on the values that leak in one run, at the rate the reader sets."""
    with Clock(None, "Preparing") as clock:
        leaks = Leaks(circuit, clock)
    flat, generator = leaks.flat, np.random.default_rng(seed)
    drawing, canvas = circuit_chart(flat, ()), gate_canvas(flat)
    runs = [leaks.draw(generator) for _ in range(_N_RUNS)]
    rates = sample_failures(flat, np.arange(_MOST_PERCENT + 1) / 100, _N_SAMPLES, seed=seed)["rate"]

    def compute(percent: int, run: int) -> pd.DataFrame:
        leaked = runs[run - 1] <= percent / 100
        needed, fails = leaks.needed(leaked), leaks.fails(leaked)
        shares = ", ".join(name for k, name in enumerate(flat.wire_names) if needed >> k & 1)
        outcome = "This run fails" if fails else "This run is safe"
        lines = {
            "text": f"{outcome}: what leaks depends on {shares or 'no input share'}.",
            "fails": fails,
            "caption": f"Values that leak: {leaked.sum()} of {len(leaked)}. At this rate, "
            f"{rates[percent]:.1%} of {_N_SAMPLES:,} sampled runs fail.",
        }
        rings = [canvas.at(wire) for wire in leaks.values[leaked]]
        return pd.DataFrame([lines, *rings], columns=["x", "y", "text", "fails", "caption"])

    chart = alt.vconcat(
        verdict("fails"),
        ringed(drawing, canvas),
        spacing=18,
        description=f"The circuit of {flat.name}, with rings on the values that leak in one run.",
    )
    controls = {
        "percent": Slider("p, in per cent", 0, _MOST_PERCENT, 1, 5),
        "run": Slider("Run", 1, _N_RUNS, 1, 1),
    }
    return Explorer(controls, compute, chart)


def noise_explorer() -> Explorer:
    """The leakage of one bit in Gaussian noise, split into what shows the bit and what does not."""
    parts = ["says 0", "says nothing", "says 1"]

    def compute(deviation: float) -> pd.DataFrame:
        leakage = 0.5 + (0.5 + 3.2 * deviation) * np.linspace(-1, 1, 81)
        zero, one = (np.exp(-0.5 * ((leakage - bit) / deviation) ** 2) for bit in (0, 1))
        zero, one = (each / (deviation * np.sqrt(2 * np.pi)) for each in (zero, one))
        common = np.minimum(zero, one)
        frame = pd.concat(
            pd.DataFrame({"leakage": leakage, "low": low, "high": high, "part": part})
            for part, low, high in zip(parts, (common, 0, common), (zero, common, one), strict=True)
        ).reset_index(drop=True)
        frame.loc[0, "text"] = f"p = {2 * ndtr(0.5 / deviation) - 1:.3f}"
        return frame.round(4)

    shades = alt.Scale(domain=parts, range=[BLUE, "#cccccc", ORANGE])
    areas = (
        alt.Chart()
        .mark_area()
        .encode(
            alt.X("leakage:Q", title="Leakage: the bit, plus noise").scale(nice=False),
            alt.Y("high:Q", title="Probability density"),
            alt.Y2("low:Q"),
            alt.Color("part:N", title="This part", scale=shades),
        )
    )
    text = having("text").mark_text(align="left", x=8, y=12, fontSize=14, fontWeight="bold")
    chart = alt.layer(areas, text.encode(text="text:N", color=alt.value(INK))).properties(
        width=WIDTH,
        height=220,
        title="Noisy leakage is a leak with probability p",
        description="The bell curves of a 0 and of a 1. Their overlap says nothing of the bit.",
    )
    return Explorer({"deviation": Slider("Noise deviation", 0.25, 5, 0.25, 1.0)}, compute, chart)


def _log_axes(column: str, least: float) -> tuple[alt.X, alt.Y]:
    across = alt.X("p:Q", title="Leakage probability p").scale(type="log", nice=False)
    up = alt.Y(f"{column}:Q", axis=powers_of_ten("Probability of failure"))
    ticks = [lead / 10**power for power in range(6) for lead in (1, 0.5, 0.2)]
    return across.axis(values=ticks, format="~g"), up.scale(type="log", domain=[least, 1])


def _least(rates: "pd.Series[float]") -> float:
    return float(10 ** np.floor(np.log10(rates[rates > 0].min()))) if (rates > 0).any() else 0.1


def sampled_chart(failures: "Failures", sampled: pd.DataFrame) -> Any:
    """The rates from `sample_failures`, over the two polynomials between which the truth lies."""
    seen = sampled[sampled["failures"] > 0]
    least = _least(seen["low"])
    p = np.geomspace(sampled["p"][sampled["p"] > 0].min(), sampled["p"].max(), 100)
    most = len(failures.counts) - 1
    names = [f"if all sets of over {most} fail", f"if no set of over {most} fails"]
    curves = {
        name: failures.failure_probability(p, optimistic=optimistic)
        for name, optimistic in zip(names, (False, True), strict=True)
    }
    if most >= failures.n_wires:
        names, curves = ["every set"], {"every set": curves[names[0]]}
    frame = pd.DataFrame({"p": p} | curves).melt("p", var_name="name", value_name="rate")
    lines = (
        alt.Chart(frame[frame["rate"] >= least])
        .mark_line()
        .encode(
            *_log_axes("rate", least),
            alt.Color("name:N", title="Counted").scale(domain=names, range=[BLUE, ORANGE]),
            alt.StrokeDash("name:N", title="Counted").scale(domain=names, range=DASHES),
        )
    )
    dots = alt.Chart(seen).encode(x="p:Q", color=alt.value(INK))
    tooltip = [alt.Tooltip(f"{name}:Q", format=".3g") for name in ("p", "rate", "failures")]
    return alt.layer(
        lines,
        dots.mark_rule().encode(y="low:Q", y2="high:Q"),
        dots.mark_circle(opacity=1).encode(y="rate:Q", tooltip=tooltip),
    ).properties(
        title=alt.Title(
            f"Failures of {failures.circuit.name}: sampled, and counted",
            subtitle="The dots are sampled, and a bar is a 95% interval",
        ),
        description="Sampled rates of failure beside the failure polynomial, against p.",
    )


def rates_chart(sampled: Mapping[str, pd.DataFrame], title: str) -> Any:
    """Results of `sample_failures` by name, beside the rate p at which one unmasked wire fails."""
    frame = pd.concat([rates.assign(name=name) for name, rates in sampled.items()])
    bare = frame[["p"]].drop_duplicates().assign(name="one bare wire", rate=lambda f: f["p"])
    frame = pd.concat([frame, bare])[["name", "p", "rate"]]
    names = [*sampled, "one bare wire"]
    palette = [BLUE, ORANGE, GREEN, RED, INK] * len(sampled)
    colours = alt.Scale(domain=names, range=[*palette[: len(sampled)], GREY])
    dashes = alt.Scale(domain=names, range=[*(DASHES * len(sampled))[: len(sampled)], [1, 4]])
    return (
        alt.Chart(frame[frame["rate"] > 0])
        .mark_line()
        .encode(
            *_log_axes("rate", _least(frame["rate"])),
            alt.Color("name:N", title=None, scale=colours),
            alt.StrokeDash("name:N", title=None, scale=dashes),
            tooltip=["name:N", *(alt.Tooltip(f"{c}:Q", format=".3g") for c in ("p", "rate"))],
        )
        .properties(
            title=alt.Title(title, subtitle="Sampled. A line starts where failures were seen"),
            description=f"{title}. The rate of failure against p, for {', '.join(names)}.",
        )
    )
