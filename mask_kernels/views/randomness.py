"""Explorers for masks that are biased, or that come from a counter."""

from functools import cache

import altair as alt
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..charts.parts.explorer import Choice, Explorer, Slider
from ..charts.parts.style import BLUE, GREY, INK, RED, WIDTH
from ..encodings import Boolean
from ..information import mutual_information, security_order
from ..information._counter import counter_leakages, posteriors
from .information import curve_dots, curve_lines

_VARIANCES = np.logspace(-2, 4, 25)
_SMALLEST, _BOTH_ENDS = "the smallest", "half from each end"
_TRUE_START = 0x2B


def _biased(n_missing: int, which: str) -> Boolean:
    n_low = n_missing if which == _SMALLEST else n_missing // 2
    return Boolean(n_shares=2, mask_values=range(n_low, 256 - (n_missing - n_low)))


@cache
def _bits(n_missing: int, which: str) -> NDArray[np.float64]:
    return mutual_information(_biased(n_missing, which), _VARIANCES).bits


def bias_explorer() -> Explorer:
    """How many values the masks miss, which ones, and the noise."""
    names = ["Unmasked", "Uniform masks", "Biased masks"]
    unmasked = mutual_information(Boolean(n_shares=1), _VARIANCES).bits

    def compare(n_missing: int, which: str, noise: float) -> pd.DataFrame:
        curves = [unmasked, _bits(0, _SMALLEST), _bits(n_missing, which)]
        is_marked = np.isclose(_VARIANCES, 10.0**noise)
        _, uniform, biased = (bits[is_marked].item() for bits in curves)
        slope = security_order(_biased(n_missing, which)).slope
        frame = pd.DataFrame(
            {
                "curve": np.repeat(names, len(_VARIANCES)),
                "noise_variance": np.tile(_VARIANCES, len(names)),
                "bits": np.concatenate(curves),
                "marked": np.tile(is_marked, len(names)).astype(int),
            }
        )
        ratio = float(f"{biased / uniform:.2g}")
        caption = f"Final slope −{-slope}\nAt the dots: {ratio:,g} times what uniform masks leak"
        return frame.assign(caption=np.where(frame.index == 0, caption, ""))

    lines = curve_lines(names, [INK, GREY, RED], bits_span=[1e-10, 10])
    caption = (
        alt.Chart()
        .transform_filter("datum.caption")
        .mark_text(align="left", fontSize=13, fontWeight="bold", color=RED, lineBreak="\n")
        .encode(x=alt.value(10), y=alt.value(305), text="caption:N")
    )
    chart = (
        alt.layer(lines, curve_dots(lines).transform_filter("datum.marked"), caption)
        .resolve_legend(color="independent", strokeDash="independent")
        .properties(
            title=alt.Title(
                "Masks that miss some values",
                subtitle="Simulated: two shares, Hamming weights with Gaussian noise",
            ),
            description="Information against noise: unmasked, uniform masks and the chosen bias.",
        )
    )
    controls: dict[str, Slider | Choice] = {
        "n_missing": Choice(
            "Values missed", range(255), 16, static_options=[0, 2, 4, 8, 16, 32, 64, 128]
        ),
        "which": Choice("Which", [_SMALLEST, _BOTH_ENDS], _SMALLEST),
        "noise": Slider("log₁₀ noise variance", -2, 4, 0.25, start=3, static_step=1),
    }
    return Explorer(controls, compare, chart)


def counter_explorer() -> Explorer:
    """What one trace of a counter's masks says about its start."""
    noises = np.random.default_rng(0).standard_normal(16)

    def attack(n_masks: int, step: int, noise: float) -> pd.DataFrame:
        leakages, variance = counter_leakages(n_masks, step), 10.0**noise
        observed = leakages[_TRUE_START] + np.sqrt(variance) * noises[:n_masks]
        chances = posteriors(observed[None], leakages, variance)[0]
        starts = np.arange(256)
        frame = pd.DataFrame({"start": starts, "probability": chances.round(4)})
        return frame[(frame.probability > 0) | (starts == _TRUE_START)]

    kinds = ["The true start", "Another"]
    bars = (
        alt.Chart(width=WIDTH + 32, height=200)
        .transform_calculate(kind=f"datum.start == {_TRUE_START} ? '{kinds[0]}' : '{kinds[1]}'")
        .mark_rule(strokeWidth=2)
        .encode(
            x=alt.X("start:Q", title="First value of the counter")
            .scale(domain=[0, 256], nice=False)
            .axis(values=list(range(0, 257, 32))),
            y=alt.Y("probability:Q", title="Probability, given the trace"),
            color=alt.Color("kind:N", title=None).scale(domain=kinds, range=[RED, BLUE]),
            tooltip=["start:Q", "probability:Q"],
        )
    )
    truth = bars.transform_filter(f"datum.start == {_TRUE_START}").mark_circle(size=70, opacity=1)
    chart = alt.layer(bars, truth).properties(
        title=alt.Title(
            f"Guessing a counter that started at {_TRUE_START}",
            subtitle="Simulated: one trace of its masks' Hamming weights, with Gaussian noise",
        ),
        description="The probability of each of the 256 starts, with a dot on the true one.",
    )
    controls: dict[str, Slider | Choice] = {
        "n_masks": Choice("Masks seen", range(1, 17), 16, static_options=[1, 4, 16]),
        "step": Choice("Counter's step", range(256), 1, static_options=[0, 1, 5]),
        "noise": Slider("log₁₀ noise variance", -2, 2, 0.25, start=-1, static_step=0.5),
    }
    return Explorer(controls, attack, chart)
