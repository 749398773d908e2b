"""Explorers for masks that are biased, or that come from a counter."""

from functools import cache

import altair as alt
import numpy as np
import pandas as pd

from ..charts.information import compared
from ..charts.parts.explorer import Choice, Explorer, Slider
from ..charts.parts.marks import captioned, coloured, titled
from ..charts.parts.style import BLUE, RED, WIDTH
from ..encodings import Boolean
from ..information import guessed_start, mutual_information, security_order

_VARIANCES = np.logspace(-2, 4, 25)
_SMALLEST, _BOTH_ENDS = "the smallest", "half from each end"
_TRUE_START = 0x2B


def _biased(n_missing: int, which: str) -> Boolean:
    n_low = n_missing if which == _SMALLEST else n_missing // 2
    return Boolean(n_shares=2, mask_values=range(n_low, 256 - (n_missing - n_low)))


def bias_explorer() -> Explorer:
    """How many values the masks miss, which ones, and the noise."""
    names = ["Unmasked", "Uniform masks", "Biased masks"]
    unmasked = mutual_information(Boolean(n_shares=1), _VARIANCES).bits
    bits = cache(lambda *bias: mutual_information(_biased(*bias), _VARIANCES).bits)

    def compare(n_missing: int, which: str, noise: float) -> pd.DataFrame:
        curves = dict(
            zip(names, [unmasked, bits(0, _SMALLEST), bits(n_missing, which)], strict=True)
        )
        frame = pd.DataFrame({"noise_variance": _VARIANCES} | curves)
        frame = frame.melt("noise_variance", var_name="curve", value_name="bits")
        is_marked = np.isclose(frame.noise_variance, 10.0**noise)
        _, uniform, biased = frame.bits[is_marked]
        slope = security_order(_biased(n_missing, which)).slope
        ratio = float(f"{biased / uniform:.2g}")
        text = f"Final slope −{-slope}\nAt the dots: {ratio:,g} times what uniform masks leak"
        return captioned(frame.assign(marked=1 * is_marked), text)

    chart = titled(
        compared(names, least=1e-10),
        "Masks that miss some values",
        "Simulated: two shares, Hamming weights with Gaussian noise",
        "Information against noise: unmasked, uniform masks and the chosen bias.",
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

    def attack(n_masks: int, step: int, noise: float) -> pd.DataFrame:
        chances = guessed_start(_TRUE_START, n_masks, step, 10.0**noise).round(4)
        frame = pd.DataFrame({"start": range(256), "probability": chances})
        return frame[(frame.probability > 0) | (frame.start == _TRUE_START)]

    kinds, is_true = ["The true start", "Another"], f"datum.start == {_TRUE_START}"
    x = alt.X("start:Q", title="First value of the counter").scale(domain=[0, 256], nice=False)
    base = alt.Chart(width=WIDTH + 32, height=200).encode(
        x.axis(values=list(range(0, 257, 32))),
        alt.Y("probability:Q", title="Probability, given the trace"),
        coloured("kind", kinds, [RED, BLUE]),
        tooltip=["start:Q", "probability:Q"],
    )
    base = base.transform_calculate(kind=f"{is_true} ? '{kinds[0]}' : '{kinds[1]}'")
    truth = base.transform_filter(is_true).mark_circle(size=70, opacity=1)
    chart = titled(
        base.mark_rule(strokeWidth=2) + truth,
        f"Guessing a counter that started at {_TRUE_START}",
        "Simulated: one trace of its masks' Hamming weights, with Gaussian noise",
        "The probability of each of the 256 starts, with a dot on the true one.",
    )
    controls: dict[str, Slider | Choice] = {
        "n_masks": Choice("Masks seen", range(1, 17), 16, static_options=[1, 4, 16]),
        "step": Choice("Counter's step", range(256), 1, static_options=[0, 1, 5]),
        "noise": Slider("log₁₀ noise variance", -2, 2, 0.25, start=-1, static_step=0.5),
    }
    return Explorer(controls, attack, chart)
