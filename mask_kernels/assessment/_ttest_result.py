"""What may be concluded from a t-test's scores."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cached_property
from math import inf, sqrt
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri, stdtr

from .._results import Result, counted
from ._base import CHANCE
from ._confirmation import confirmation
from ._streaming import Pairs
from .welch import (
    FALSE_ALARM_RATE,
    LEAST_OF_AN_INPUT,
    THRESHOLD,
    Counts,
    Scores,
    corrected_threshold,
    degrees_of_freedom,
    inputs_tested,
)

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

POWER = 0.9
_ORDINALS = {1: "first", 2: "second", 3: "third", 4: "fourth"}
# In standard deviations, about a thousandth apart.
_EFFECTS = np.geomspace(1e-5, 1e3, 20_000)


class TTestResult(Result):
    """`t` has a value for each sample or, for a bivariate test, for each pair of samples.

    It is positive where group 0 has the larger moment. `threshold` is the customary 4.5.
    `corrected_threshold` gives the whole trace the false-alarm rate that 4.5 gives one sample.
    `leaks` says whether a sample passed it, by more than small or unequal groups could explain.
    `smallest_effect` is the difference, in standard deviations of the tested quantity, that would
    have been detected nine times in ten.

    `blind_spots` says what the test could not see. With any, it clears nothing.
    """

    threshold = THRESHOLD

    def __init__(
        self,
        scores: Scores,
        order: int,
        history: Sequence[tuple[Counts, float]],
        warnings: Sequence[str],
        blind_spots: Sequence[str],
        pairs: Pairs | None = None,
    ) -> None:
        self.t, self._confirmation = scores
        self.order, self._history, self._pairs = order, history, pairs
        self._counts, self.max_t = history[-1]
        self.group_sizes = (sum(self._counts[:-1]), self._counts[-1])
        self.n_traces = sum(self._counts)
        self.n_fixed_inputs = len(inputs_tested(self._counts))
        self._n_samples = pairs.count if pairs else self.t.size
        self._n_tests = self._n_samples * self.n_fixed_inputs
        self.corrected_threshold = corrected_threshold(self._n_samples, self._counts)
        self._confirming_score = float(-ndtri(FALSE_ALARM_RATE / (2 * self._n_tests)))
        self.leaks = bool(self._is_leaking().any())
        self.warnings = tuple(dict.fromkeys([*blind_spots, *warnings]))
        self._outer_blind_spots = tuple(blind_spots)

    @cached_property
    def smallest_effect(self) -> float:
        """Of the fixed input with the fewest traces; infinite if no effect would be detected."""
        sizes = (min(self._counts[at] for at in inputs_tested(self._counts)), self._counts[-1])
        error = sqrt(sum(1 / size for size in sizes))

        def is_confirmed(effect: Any) -> bool:
            return bool(
                confirmation([effect, 0], [1 + effect**2, 1], sizes) > self._confirming_score
            )

        at = bisect_left(range(len(_EFFECTS)), True, key=lambda k: is_confirmed(_EFFECTS[k]))
        confirmed = _EFFECTS[at] if at < len(_EFFECTS) else inf
        return float(max(self.corrected_threshold * error, confirmed) + ndtri(POWER) * error)

    @property
    def blind_spots(self) -> tuple[str, ...]:
        """Each is a sentence with its cause, and one with the remedy."""
        return (*self._outer_blind_spots, *self._lack_of_traces())

    def _lack_of_traces(self) -> list[str]:
        if (n_inputs := len(self._counts) - 1) > self.n_fixed_inputs:
            return [
                f"Only {self.n_fixed_inputs} of the {n_inputs} fixed inputs could be tested, since "
                f"each needs {LEAST_OF_AN_INPUT} traces. Take more traces."
            ]
        if self.smallest_effect == inf:
            return ["With so few traces, chance could give any difference at all. Take more."]
        return []

    @property
    def peak(self) -> int | tuple[int, int]:
        """The sample, or the pair of samples, with the largest |t|."""
        flat = int(self.t.argmax() if self.t.max() >= -self.t.min() else self.t.argmin())
        if self._pairs is None:
            return flat
        row, column = divmod(flat, self.t.shape[1])
        return int(self._pairs.first[row]), int(self._pairs.second[column])

    def _beyond(self, level: float) -> NDArray[np.bool_]:
        beyond = (self.t > level) | (self.t < -level)
        return np.triu(beyond) if self._pairs and self._pairs.is_symmetric else beyond

    def _is_leaking(self) -> NDArray[np.bool_]:
        leaking = self._beyond(self.corrected_threshold)
        leaking[leaking] = self._confirmation[leaking] > self._confirming_score
        return leaking

    @property
    def leaking_samples(self) -> NDArray[np.intp]:
        """The samples that leak; for a bivariate test, a row for each pair."""
        found = np.nonzero(self._is_leaking())
        if self._pairs is None:
            return found[0]
        sides = zip((self._pairs.first, self._pairs.second), found, strict=True)
        return np.column_stack([np.asarray(side)[at] for side, at in sides])

    def _expected_by_chance(self, magnitudes: Any) -> Any:
        return 2 * self._n_tests * stdtr(degrees_of_freedom(self._counts), -magnitudes)

    @cached_property
    def verdict(self) -> str:
        """One of "leakage detected", "possible leakage", "inconclusive", "no leakage detected"."""
        if self.leaks:
            return "leakage detected"
        high = self._beyond(THRESHOLD)
        expected = np.maximum(
            self._expected_by_chance(np.abs(self.t[high])),
            2 * self._n_tests * ndtr(-self._confirmation[high].astype(float)),
        )
        # Simes's test: are the k largest values together too large for chance, for some k?
        if (np.sort(expected) < CHANCE * np.arange(1, len(expected) + 1)).any():
            return "possible leakage"
        return "inconclusive" if self.blind_spots else "no leakage detected"

    @property
    def evolution(self) -> "pd.DataFrame":
        """The largest |t| and the corrected threshold, as the traces came in."""
        import pandas as pd

        rows = [
            (sum(counts), largest, corrected_threshold(self._n_samples, counts))
            for counts, largest in self._history
        ]
        return pd.DataFrame(rows, columns=["n_traces", "max_t", "corrected_threshold"])

    @property
    def name(self) -> str:
        """Such as "first-order t-test"."""
        return f"{'bivariate ' * bool(self._pairs)}{_ORDINALS[self.order]}-order t-test"

    @property
    def _corrected_for(self) -> str:
        inputs = f" and {self.n_fixed_inputs} fixed inputs" if self.n_fixed_inputs > 1 else ""
        return f"{counted(self._n_samples, 'pair' if self._pairs else 'sample')}{inputs}"

    @property
    def _n_unconfirmed(self) -> int:
        return int(self._beyond(self.corrected_threshold).sum() - self._is_leaking().sum())

    def _findings(self) -> list[str]:
        unit = "pair" if self._pairs else "sample"
        n_usual, n_corrected = (
            int(self._beyond(level).sum()) for level in (THRESHOLD, self.corrected_threshold)
        )
        n_unconfirmed = self._n_unconfirmed
        # Student's law gives that count, and has just been seen to fail if a peak is unconfirmed.
        expected = f", where chance alone would give {self._expected_by_chance(THRESHOLD):.2g}"
        findings = [
            f"{self.name.capitalize()}: {self.verdict} with {self.n_traces:,} traces "
            f"({self.group_sizes[0]:,} and {self.group_sizes[1]:,}).",
            f"The largest |t| is {self.max_t:.1f}, at {unit} {self.peak}.",
            f"Beyond the threshold of {THRESHOLD}: {counted(n_usual, unit)}"
            f"{'' if n_unconfirmed else expected}.",
            f"Beyond {self.corrected_threshold:.2f}, the threshold corrected for "
            f"{self._corrected_for}: {n_corrected:,}.",
        ]
        if n_unconfirmed:
            findings.append(
                f"Not counted as leaks: {n_unconfirmed:,} of those, since shuffling the traces "
                "between groups of these sizes could give as much."
            )
        if self.verdict == "possible leakage":
            findings.append(
                f"Repeat the test on fresh traces, and see if the same {unit}s stand out."
            )
        if not self.leaks and not self.blind_spots:
            findings.append(
                f"The smallest effect that this test would have seen, nine times in ten, is "
                f"{self.smallest_effect:.2g} standard deviations. It says nothing of smaller ones, "
                "of other orders or of other inputs."
            )
        return findings if self.leaks else findings + self._lack_of_traces()

    def to_frame(self) -> "pd.DataFrame":
        """A row for each sample, or for each pair."""
        import pandas as pd

        if self._pairs is None:
            return pd.DataFrame({"sample": np.arange(len(self.t)), "t": self.t})
        rows, columns = np.nonzero(self._beyond(-1))
        first, second = np.asarray(self._pairs.first), np.asarray(self._pairs.second)
        return pd.DataFrame(
            {"first": first[rows], "second": second[columns], "t": self.t[rows, columns]}
        )

    def chart(self) -> "alt.TopLevelMixin":
        """t against the samples, with both thresholds. However long the traces, no peak is lost."""
        from ..charts.detection import bivariate_chart, ttest_chart

        if self._pairs is None:
            return ttest_chart(self, self._corrected_for, self._chart_notes())
        return bivariate_chart(self, self._pairs, self._chart_notes())

    def evolution_chart(self) -> "alt.TopLevelMixin":
        """The largest |t| against the number of traces."""
        from ..charts.detection import evolution_chart

        return evolution_chart(self, self._chart_notes())

    def _chart_notes(self) -> list[str]:
        n = self._n_unconfirmed
        return [f"With groups of these sizes, {n:,} of the peaks could be chance"] if n else []
