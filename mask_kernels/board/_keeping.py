"""A capture that was given no path: in memory, and on the disk too until it has ended well."""

import shutil
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from ..traces import Traces, TraceWriter, as_json

# Most captures are over by then, and never touch the disk. Until then, a kill loses the traces.
_SECONDS_IN_MEMORY_ALONE = 5.0


class Keeper:
    """As much of a `TraceWriter` as a capture uses.

    The copy on the disk grows as the traces come, so that Ctrl-C has little left to write, and a
    killed kernel leaves it behind. A disk that will not take it does not stop the capture.
    """

    def __init__(self, n_traces: int) -> None:
        self.provenance: dict[str, Any] = {}
        self._n_traces = n_traces
        self._n_held = 0
        self._arrays: dict[str, Any] = {}
        self._copy_is_due = np.inf
        self._path: Path | None = None
        self._copy: TraceWriter | None = None
        self._disk_failure: OSError | None = None

    def __len__(self) -> int:
        return self._n_held

    def record(self, **entries: Any) -> None:
        """Add to the provenance."""
        self.provenance |= as_json(entries)
        self._update_copy(entries)

    def append(self, samples: Any, /, **metadata: Any) -> None:
        """Add a table of traces."""
        for name, values in {"samples": samples, **metadata}.items():
            if name not in self._arrays:
                self._arrays[name] = np.empty(
                    (int(self._n_traces), *values.shape[1:]), values.dtype
                )
            self._arrays[name][self._n_held : self._n_held + len(samples)] = values
        self._n_held += len(samples)
        self._copy_is_due = min(self._copy_is_due, time.monotonic() + _SECONDS_IN_MEMORY_ALONE)
        self._update_copy({})

    def traces(self) -> Traces:
        """Those so far."""
        held = self._rows_from(0)
        return Traces(held.pop("samples"), provenance=self.provenance, **held)

    def keep(self) -> str:
        """Finish the copy on the disk, and return a sentence that says where the traces are."""
        self._copy_is_due = 0
        self._update_copy({})
        try:
            if self._copy is not None:
                self._copy.close()
        except OSError as failure:
            self._disk_failure = failure
        if self._disk_failure:
            return (
                f"The {len(self):,} traces so far could not be written to this folder "
                f"({self._disk_failure}). They are in board.unfinished until a capture succeeds: "
                "save them with board.unfinished.save(path)."
            )
        return (
            f"The {len(self):,} traces so far are in {self._path}. Open them with mk.open_traces, "
            f"or give the same call path={str(self._path)!r} to go on."
        )

    def remove_copy(self) -> None:
        """For when the caller has the traces."""
        if self._copy is not None:
            with suppress(OSError):
                self._copy.close()
        if self._path:
            shutil.rmtree(self._path, ignore_errors=True)

    def _rows_from(self, start: int) -> dict[str, Any]:
        return {name: array[start : self._n_held] for name, array in self._arrays.items()}

    def _update_copy(self, entries: dict[str, Any]) -> None:
        if self._disk_failure or time.monotonic() < self._copy_is_due:
            return
        try:
            if self._copy is None:
                name = time.strftime("unfinished-capture-%Y-%m-%d-%H%M-")
                self._path = Path(tempfile.mkdtemp(".zarr", name, Path.cwd()))
                self._copy = TraceWriter(self._path, provenance=self.provenance)
            elif entries:
                self._copy.record(**entries)
            if len(self._copy) < len(self):
                new = self._rows_from(len(self._copy))
                self._copy.append(new.pop("samples"), **new)
        except OSError as failure:
            self._disk_failure = failure
