"""What the t-tests' accumulators share: sums for each fixed input, and last for the random ones."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Generic, Protocol, Self, TypeVar

import numpy as np
from numpy.typing import NDArray

from ._base import Accumulator
from ._clipping import ClippingWatch, clipping
from ._diagnostics import Interleaving, blind_spots_on_record
from ._streaming import as_traces
from .welch import RANDOM, Counts, input_numbers


class _Mergeable(Protocol):
    @property
    def count(self) -> int: ...

    def merge(self, other: Self) -> None: ...


Sums = TypeVar("Sums", bound=_Mergeable)


def rows_of_groups(
    groups: Sequence[Sums], numbers: NDArray[np.int8]
) -> Iterator[tuple[Sums, NDArray[np.intp]]]:
    """Each group beside its traces in a batch."""
    for number in (*range(len(groups) - 1), RANDOM):
        yield groups[number], np.flatnonzero(numbers == number)


class GroupAccumulator(Accumulator, Generic[Sums]):
    """Also watches for what would make a verdict unsound."""

    @abstractmethod
    def _new_group(self) -> Sums:
        """Sums of no traces."""

    def update(self, traces: Any, groups: Any = None) -> Self:
        """Add a trace set, or a table of samples with a 0 or 1 for each row."""
        traces = as_traces(traces, groups=groups)
        self._update(traces, input_numbers(traces, groups is not None))
        self._note(blind_spots_on_record(traces))
        return self

    @property
    def _counts(self) -> Counts:
        return tuple(group.count for group in self._groups)

    def _start_groups(self, watched_columns: Sequence[int]) -> None:
        self._watched_columns = watched_columns
        self._groups = [self._new_group(), self._new_group()]
        self._interleaving = Interleaving()
        self._watch = ClippingWatch(max(len(watched_columns), 1))
        self._known_blind_spots: list[str] = []

    def _make_room(self, n_fixed_inputs: int) -> None:
        while len(self._groups) <= n_fixed_inputs:
            self._groups.insert(RANDOM, self._new_group())

    def _sorted(
        self, numbers: NDArray[np.int8], *watched: NDArray[Any]
    ) -> Iterator[tuple[Sums, NDArray[np.intp]]]:
        self._make_room(int(numbers.max()) + 1)
        self._interleaving = self._interleaving.then(Interleaving.of(numbers == RANDOM))
        self._watch.see(numbers, *watched)
        return rows_of_groups(self._groups, numbers)

    def _merge(self, other: Self) -> None:
        self._make_room(len(other._groups) - 1)
        for number in (*range(len(other._groups) - 1), RANDOM):
            self._groups[number].merge(other._groups[number])
        self._interleaving = self._interleaving.then(other._interleaving)
        self._watch.merge(other._watch)
        self._note(other._known_blind_spots)

    def _note(self, blind_spots: list[str]) -> None:
        self._known_blind_spots = [*dict.fromkeys(self._known_blind_spots + blind_spots)]

    def _blind_spots(self) -> list[str]:
        clipped = clipping(self._watch.extremes(self._watched_columns))
        return [*dict.fromkeys(self._known_blind_spots + clipped)]
