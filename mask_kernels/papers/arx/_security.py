"""Figures that the paper does not have: where its adders leak, and the repair."""

import pandas as pd

from ..._checks import whole_number
from ...charts.arx import entropy_chart, weights_chart
from .._claims import Figure, Section
from . import _entropy, _widths
from ._small_cases import product_weights


def word_probe() -> Figure:
    """The weight of a cross term of Algorithm 5 at 16 bits, for p = 0 and for p all ones."""
    data = pd.concat(product_weights(1, n) for n in (0, 16)).reset_index(drop=True)
    return Figure("word-probe", data, weights_chart().properties(data=data))


def mask_entropy(seed: int = 0) -> Figure:
    """The exact entropy of ChaCha20's masks after each round, from the random state of `seed`."""
    seed = whole_number(seed, "seed", 0)
    data = pd.concat(
        pd.DataFrame(
            {"adder": name, "round": range(21), "bits": _entropy.along_the_rounds(name, seed)}
        )
        for name in _entropy.ADDERS
    ).reset_index(drop=True)
    return Figure("mask-entropy", data, entropy_chart(data))


def every_mask(*, full: bool = False) -> Figure:
    """Each gadget, checked for all masks by linear algebra. `full` takes minutes to do it anew.

    Up to 8 bits all secrets are tried. A word that is not cleared may leak, and the others do not.
    """
    return Figure("every-mask", pd.DataFrame(_widths.RUN.results(full)))


SECTION = Section([word_probe, mask_entropy, every_mask], [])
