"""How the sections turn a table of counts into a verdict."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from .._claims import Claim, Row


def degree(values: ArrayLike) -> int:
    """The degree of the polynomial through whole numbers that were taken at equal steps."""
    differences, steps = np.diff(np.asarray(values)), 0
    while differences.any():
        differences, steps = np.diff(differences), steps + 1
    return steps


def always_above(claim: Claim, ratios: "pd.Series[float]", least: float, note: str = "") -> Row:
    """Judge a claim that `ratios`, indexed by order, exceed `least` wherever both builds fit."""
    ratios = ratios.dropna()
    failing = ", ".join(map(str, ratios.index[ratios <= least]))
    span = f"The ratio of their cycles runs from {ratios.min():.2f} to {ratios.max():.2f}."
    exceptions = f"It fails at d = {failing}." if failing else ""
    return claim.emulated(not failing, " ".join(filter(None, [span, exceptions, note])))
