"""Explorers for the choice of L."""

from functools import cache, lru_cache

import altair as alt
import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..charts.parts.explorer import Choice, Explorer, Slider
from ..charts.parts.style import BLUE, GREY, INK, RED, SKY, WIDTH
from ..encodings import InnerProduct
from ..fields import AES_FIELD
from ..information import (
    hamming_weight,
    mutual_information,
    random_leakage,
    security_order,
    weighted_bits,
)
from .information import curve_dots, curve_lines

_LEAKAGES = {
    "Hamming weight": hamming_weight(),
    "weighted bits": weighted_bits([1.2, 0.9, 1.0, 0.7, 1.3, 1.1, 0.8, 1.0]),
    "Hamming weight + 5% random": hamming_weight() + 0.05 * random_leakage(0),
    "random function": random_leakage(0),
}
_PAPERS_VARIANCES = tuple(np.logspace(-2, 3, 26))
_WIDE_VARIANCES = tuple(np.logspace(-2, 4, 13))
_REFERENCES = {
    "Unmasked": (1,),
    "Boolean": (1, 1),
    "L₂ = 17": (1, 17),
    "L₂ = 5": (1, 5),
    "L₂ = 7": (1, 7),
}


@lru_cache(maxsize=4096)
def _bits(L: tuple[int, ...], leakage: str, variances: tuple[float, ...]) -> NDArray[np.float64]:
    # With three shares, a few thousand samples draw the same line as the grid, much sooner.
    method = "monte-carlo" if len(L) > 2 else "auto"
    return mutual_information(
        InnerProduct(L), variances, leakage=_LEAKAGES[leakage], method=method, n_samples=2000
    ).bits


def _curve(
    name: str, L: tuple[int, ...], leakage: str, variances: tuple[float, ...]
) -> pd.DataFrame:
    return pd.DataFrame(
        {"curve": name, "noise_variance": variances, "bits": _bits(L, leakage, variances)}
    )


@lru_cache(maxsize=4096)
def _slope(L: tuple[int, ...], leakage: str) -> str:
    slope = security_order(InnerProduct(L), leakage=_LEAKAGES[leakage]).slope
    return f"L = ({', '.join(map(str, L))}): final slope −{-slope}"


def _caption() -> alt.Chart:
    """The frame's one non-empty `caption`, in the corner that falling curves leave free."""
    return (
        alt.Chart()
        .transform_filter("datum.caption")
        .mark_text(align="left", fontSize=13, fontWeight="bold", color=RED, lineBreak="\n")
        .encode(x=alt.value(10), y=alt.value(305), text="caption:N")
    )


def figure_3_explorer() -> Explorer:
    """The paper's five curves, and a sixth for any L₂."""

    def yours(L2: int) -> pd.DataFrame:
        frame = _curve("Yours", (1, L2), "Hamming weight", _PAPERS_VARIANCES)
        return frame.assign(
            caption=np.where(frame.index == 0, _slope((1, L2), "Hamming weight"), "")
        )

    references = pd.concat(
        _curve(name, L, "Hamming weight", _PAPERS_VARIANCES) for name, L in _REFERENCES.items()
    )
    lines = curve_lines([*_REFERENCES, "Yours"], bits_span=[1e-14, 10])
    chart = alt.layer(
        lines.properties(data=references), lines.mark_line(strokeWidth=3.5, clip=True), _caption()
    ).properties(
        title=alt.Title(
            "Figure 3, with your L₂", subtitle="Simulated: Hamming weights with Gaussian noise"
        ),
        description="The paper's five curves of information against noise, and one for your L2.",
    )
    return Explorer({"L2": Slider("L₂", 1, 255, 1, start=3)}, yours, chart)


def curve_explorer() -> Explorer:
    """L, shares, noise and the leakage function, against Boolean masking with as many shares."""
    names = ["Unmasked", "Boolean", "Inner product"]

    def compare(n_shares: int, L2: int, L3: int, leakage: str, noise: float) -> pd.DataFrame:
        L = (1, L2, L3)[:n_shares]
        frame = pd.concat(
            [
                _curve(name, vector, leakage, _WIDE_VARIANCES)
                for name, vector in zip(names, [(1,), (1,) * n_shares, L], strict=True)
            ],
            ignore_index=True,
        )
        is_marked = np.isclose(frame.noise_variance, 10.0**noise)
        _, boolean, ours = frame.bits[is_marked]
        caption = (
            f"{_slope(L, leakage)}\n"
            f"At the dots: {ours:.2g} bits. Boolean leaks {_ratio(boolean / ours)} times that."
        )
        return frame.assign(
            marked=is_marked.astype(int), caption=np.where(frame.index == 0, caption, "")
        )

    lines = curve_lines(names, [INK, GREY, RED], bits_span=[1e-20, 10])
    dots = curve_dots(lines).transform_filter("datum.marked")
    chart = (
        alt.layer(lines, dots, _caption())
        .resolve_legend(color="independent", strokeDash="independent")
        .properties(
            title=alt.Title(
                "Inner product against Boolean masking",
                subtitle="Simulated: integrated for two shares, sampled for three",
            ),
            description="Information against noise for the chosen shares, L and leakage function.",
        )
    )
    entries = range(1, 256)
    controls: dict[str, Slider | Choice] = {
        "n_shares": Slider("Shares", 1, 3, 1, start=2),
        "L2": Choice("L₂", entries, start=7, static_options=[5, 7, 17, 65, 81]),
        "L3": Choice("L₃ (third share)", entries, start=91, static_options=[1, 91]),
        "leakage": Choice("Leakage function", list(_LEAKAGES), start="Hamming weight"),
        "noise": Slider("log₁₀ noise variance", -2, 4, 0.5, start=1, static_step=1),
    }
    return Explorer(controls, compare, chart)


def _ratio(value: float) -> str:
    rounded = float(f"{value:.2g}")
    return f"{rounded:,.0f}" if 10 <= rounded < 1e7 else f"{rounded:g}"


@cache
def _slopes() -> list[str]:
    return [f"−{-security_order(InnerProduct([1, L2])).slope}" for L2 in range(1, 256)]


def map_explorer() -> Explorer:
    """All 255 values of L₂ at one noise level, against the paper's 7."""

    def compare(noise: float) -> pd.DataFrame:
        values = np.arange(1, 256)
        # A constant and its inverse only swap the shares, so half of the curves are enough.
        alike = [min(L2, int(AES_FIELD(L2) ** -1)) for L2 in values.tolist()]
        bits = np.array([_bits((1, L2), "Hamming weight", (10.0**noise,))[0] for L2 in alike])
        ratios = bits / bits[values == 7]
        # The margin keeps 7's exact equals from winning by rounding.
        beats = ratios < 1 - 1e-5
        best = ratios.round(5).argmin()
        caption = (
            f"{beats.sum()} values beat 7. "
            f"The best, {values[best]}, leaks {ratios[best]:.2f} of what 7 does."
        )
        return pd.DataFrame(
            {
                "L2": values,
                "ratio": ratios,
                "slope": _slopes(),
                "beats": beats.astype(int),
                "caption": np.where(values == 1, caption, ""),
            }
        )

    cells = (
        alt.Chart(width=WIDTH + 48, height=400)
        .transform_calculate(row="16 * floor(datum.L2 / 16)", column="datum.L2 % 16")
        .encode(
            x=alt.X("column:O", axis=None, sort="ascending"),
            y=alt.Y("row:O", axis=None, sort="ascending"),
            tooltip=[
                alt.Tooltip("L2:Q", title="L₂"),
                alt.Tooltip("ratio:Q", title="information, relative to 7", format=".3~g"),
                alt.Tooltip("slope:N", title="final slope"),
            ],
        )
    )
    colours = cells.mark_rect(stroke="white").encode(
        color=alt.Color("ratio:Q", title=["Information,", "relative to 7"])
        .scale(
            type="log",
            domain=[0.4, 1, 10, 1000],
            range=[SKY, "#ffffff", "#f7d58c", "#e8843c"],
            interpolate="rgb",
            clamp=True,
        )
        .legend(values=[0.5, 1, 10, 100, 1000], format="~g")
    )
    winners = cells.transform_filter("datum.beats").mark_rect(
        filled=False, stroke=BLUE, strokeWidth=2
    )
    papers = cells.transform_filter("datum.L2 == 7").mark_rect(
        filled=False, stroke=INK, strokeWidth=2, strokeDash=[3, 2]
    )
    chart = alt.layer(
        colours,
        winners,
        papers,
        cells.mark_text(color=INK).encode(text="L2:Q"),
        _caption()
        .mark_text(align="left", fontSize=13, fontWeight="bold", color=BLUE)
        .encode(x=alt.value(0), y=alt.value(416)),
    ).properties(
        title=alt.Title(
            "Every L₂: a blue frame leaks less than the paper's 7",
            subtitle="Simulated: two shares, Hamming weights with Gaussian noise",
        ),
        description="A map of the 255 values of L2, coloured by information relative to 7.",
    )
    noise = Slider("log₁₀ noise variance", -2, 4, 0.25, start=2, static_step=0.5)
    return Explorer({"noise": noise}, compare, chart)
