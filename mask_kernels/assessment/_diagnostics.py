"""Signs that a measurement, and not the device, is behind a result."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from ..traces import Traces

BEGUN_WITH_ONE_INPUT = (
    "This run was begun with one fixed input, and a leak can hide from any one. Give a new path to "
    "try several, or give that input as fixed= to ask about it alone."
)
NOTHING_VARIES = (
    "Every trace is the same, so there is nothing to test. Check the probe, the gain and the "
    "trigger, and that the right array of the file was taken as the samples."
)


@dataclass(frozen=True)
class Interleaving:
    """How often the group changes from one trace to the next. `first` and `last` are groups."""

    n_changes: int = 0
    first: int = -1
    last: int = -1

    @classmethod
    def of(cls, is_random: NDArray[np.bool_]) -> "Interleaving":
        n_changes = int(np.count_nonzero(is_random[1:] != is_random[:-1]))
        return cls(n_changes, int(is_random[0]), int(is_random[-1]))

    def then(self, later: "Interleaving") -> "Interleaving":
        if self.first < 0:
            return later
        n_changes = self.n_changes + later.n_changes + (self.last != later.first)
        return Interleaving(n_changes, self.first, later.last)

    def warnings(self, counts: Sequence[int]) -> list[str]:
        """The runs test: far fewer changes than a random order would have."""
        total = sum(counts)
        expected = 2 * (total - counts[-1]) * counts[-1] / total
        if self.n_changes >= expected - 4 * sqrt(expected * (expected - 1) / (total - 1)):
            return []
        return [
            f"The groups were not interleaved: the number of changes of group is "
            f"{self.n_changes:,}, where a random order would give about {expected:,.0f}. Any drift "
            "of the bench then looks like leakage. Choose each trace's group at random."
        ]


def blind_spots_on_record(traces: Traces) -> list[str]:
    """What the traces' provenance shows that no test on them could see."""
    noted = traces.provenance.get("blind_spots")
    return [*map(str, noted if isinstance(noted, list) else ()), *_cut_short(traces)]


def _cut_short(traces: Traces) -> list[str]:
    """Whether a capture ended before its window did. A selection of samples speaks for itself."""
    try:
        scope, window = traces.provenance["scope"], traces.provenance["window_cycles"]
        if traces.n_samples != scope["n_samples"]:
            return []
        seen = traces.n_samples // scope["samples_per_cycle"]
        if window is None and traces.provenance["scope_options"]["n_samples"] is None:
            return [
                f"This scope could not measure the window, and took {seen:,} cycles by guess. "
                "Find where the window ends, and capture with that n_samples."
            ]
        if seen >= window - 1:
            return []
    except (KeyError, TypeError, ZeroDivisionError):
        return []
    return [
        f"The traces cover only the first {seen:,} of the window's {window:,} cycles. Capture a "
        "shorter window, or more samples, or fewer a cycle; or ask about a part, as in "
        "traces[:, start:stop]."
    ]
