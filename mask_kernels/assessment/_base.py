"""What accumulators share."""

from abc import ABC, abstractmethod
from copy import deepcopy
from typing import Any, Self

from numpy.typing import NDArray

from .._runtime import progress, thread_count
from ..traces import Traces, check_fits_in_memory
from ._streaming import batches

# How often noise alone may pass the level that a result calls its chance level.
CHANCE = 0.01
_BATCH_SAMPLES = 1 << 24


class Accumulator(ABC):
    """Takes traces in batches, keeps only running sums, and merges with another like it."""

    def __init__(self, n_threads: int | None) -> None:
        self.n_traces = 0
        self._n_threads = thread_count(n_threads)
        self._n_samples = 0
        self._is_half_updated = False

    @abstractmethod
    def _settings(self) -> dict[str, Any]:
        """What must be equal in two accumulators for them to merge."""

    @abstractmethod
    def _start(self, n_samples: int) -> None:
        """Make the sums, all zero."""

    @abstractmethod
    def _add(self, block: NDArray[Any], labels: NDArray[Any]) -> None:
        """Add a checked block, with a row of `labels` for each trace."""

    @abstractmethod
    def _merge(self, other: Self) -> None:
        """Add the sums of `other`."""

    def _check_size(self, n_bytes: int, function: str) -> None:
        advice = f"Take fewer samples, or call {function}(), which works in tiles."
        check_fits_in_memory(2 * n_bytes, "The running sums", advice)

    def _check_usable(self) -> None:
        if self._is_half_updated:
            raise ValueError("An update was interrupted halfway, so these sums are not usable.")

    def _check_has_traces(self) -> None:
        self._check_usable()
        if not self.n_traces:
            raise ValueError("There are no traces yet. Call update() first.")

    def _take(self, block: NDArray[Any], labels: NDArray[Any]) -> None:
        if not self.n_traces:
            self._start(block.shape[1])
            self._n_samples = block.shape[1]
        self._is_half_updated = True
        self._add(block, labels)
        self.n_traces += len(block)
        self._is_half_updated = False

    def _update(self, traces: Traces, labels: NDArray[Any]) -> Self:
        self._check_usable()
        samples, columns = traces.table, range(traces.n_samples)
        if self.n_traces and traces.n_samples != self._n_samples:
            raise ValueError(
                f"The traces so far have {self._n_samples:,} samples; got {traces.n_samples:,}."
            )
        n_rows = min(max(1, _BATCH_SAMPLES // traces.n_samples), 1 << 16)
        if samples.dtype.kind == "f" and len(traces) > n_rows:
            # A NaN must be found before any sum has changed.
            for _ in batches(samples, columns, n_rows):
                pass
        with progress(len(traces), "Adding", "traces") as bar:
            for rows, block in batches(samples, columns, n_rows):
                self._take(block, labels[rows])
                bar.update(len(block))
        return self

    def merge(self, other: Self) -> Self:
        """Add the traces of `other`, as if they came after this one's. `other` is unchanged."""
        if type(other) is not type(self):
            raise TypeError(f"Expected another {type(self).__name__}; got {type(other).__name__}.")
        self._check_usable()
        other._check_usable()
        ours, theirs = self._settings(), other._settings()
        if self.n_traces and other.n_traces:
            ours["n_samples"], theirs["n_samples"] = self._n_samples, other._n_samples
        for name in ours:
            if name in theirs and ours[name] != theirs[name]:
                raise ValueError(f"These accumulators differ in {name}, so they cannot be merged.")
        if not self.n_traces:
            vars(self).update(deepcopy(vars(other)), _n_threads=self._n_threads)
        elif other.n_traces:
            other = deepcopy(other) if other is self else other
            self._is_half_updated = True
            self._merge(other)
            self.n_traces += other.n_traces
            self._is_half_updated = False
        return self

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {self.n_traces:,} traces>"
