"""The t-tests of emulated campaigns, as three of the papers store and draw them."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from ..charts.detection import stacked_tests
from ._claims import Figure

if TYPE_CHECKING:
    from ..campaigns import Campaign


class TTest(NamedTuple):
    """`growth` has pairs of a number of traces and the largest |t| by then."""

    t: NDArray[np.float32]
    threshold: float
    growth: list[tuple[int, float]]

    @classmethod
    def of(cls, run: "Campaign", order: int) -> "TTest":
        test = run.ttest(order)
        growth = [*test.evolution[["n_traces", "max_t"]].itertuples(index=False, name=None)]
        return cls(test.t.astype(np.float32), test.corrected_threshold, growth)

    @property
    def largest(self) -> float:
        return self.growth[-1][1]

    @property
    def n_leaking(self) -> int:
        return int((np.abs(self.t) > self.threshold).sum())


def provenance(run: "Campaign") -> dict[str, Any]:
    """Less the image's hash, which a comment would outdate. The fingerprint has its code."""
    return {key: value for key, value in run.provenance.items() if key != "firmware_hash"}


def stacked(name: str, column: str, curves: Mapping[str, Any], title: str, about: str) -> Figure:
    """A panel of t against the cycle for each curve. In the data, `column` has their names."""
    frames = (
        pd.DataFrame({column: label, "cycle": np.arange(len(t)), "t": t})
        for label, t in curves.items()
    )
    chart = stacked_tests(curves, title, f"{about}. The red lines are at ±4.5")
    return Figure(name, pd.concat(frames, ignore_index=True), chart)
