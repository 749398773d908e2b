"""Writing the project's own store: a Zarr group that grows a chunk at a time.

The group's attribute `n_traces` is written last, by an atomic rename, and readers ignore every row
beyond it. Those rows are on the disk before it is. Whenever a writer or its computer stops, the
store therefore opens with all that it had finished.
"""

import asyncio
import json
import os
import platform
import re
import tempfile
import time
from collections.abc import Mapping
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any, Self

import numpy as np
import zarr
from filelock import FileLock, Timeout
from numpy.typing import NDArray
from zarr.codecs import Crc32cCodec
from zarr.storage import LocalStore

from .._disk import replacing, sync
from ._files import library_errors
from ._formats.zarr import FORMAT, FORMAT_VERSION, is_own_store, read_zarr
from ._metadata import BYTE_FIELDS, as_bytes
from ._set import Traces

_CHUNK_BYTES = 1 << 21
_CHUNK_SAMPLES = 1 << 13
_MAX_CHUNK_TRACES = 1 << 14
_MAX_WAITING_BYTES = 1 << 25
_SECONDS_BETWEEN_COMMITS = 2.0
# Metadata cannot take this name, so one dictionary holds a whole batch.
_SAMPLES = ""

Batch = dict[str, NDArray[Any]]


class _SyncedStore(LocalStore):
    """A file is on the disk before it takes its name, since it may replace committed rows."""

    def __init__(self, root: Path, *, read_only: bool = False) -> None:
        super().__init__(root, read_only=read_only)
        self._changed_folders: set[Path] = set()

    async def set(self, key: str, value: Any) -> None:
        await asyncio.to_thread(self._write, Path(key), value.as_numpy_array())

    async def set_if_not_exists(self, key: str, value: Any) -> None:
        if not (self.root / key).exists():
            await self.set(key, value)

    def sync_names(self) -> None:
        """Force the names of the files written so far to the disk."""
        for folder in list(self._changed_folders):
            sync(self.root / folder)
            self._changed_folders.discard(folder)

    def _write(self, key: Path, content: NDArray[Any]) -> None:
        path = self.root / key
        is_in_new_folder = not path.parent.is_dir()
        with replacing(path) as file:
            file.write(content.data)
        self._changed_folders.update(key.parents if is_in_new_folder else [key.parent])


class TraceWriter:
    """Appends traces to the store at `path`, and makes the store if there is none.

    `provenance` says where the traces come from: `source`, `firmware_hash`, `scope`, `seeds`, or
    anything else that JSON can hold. A store that exists is continued only if it has the same value
    for each entry given. `len(writer)` is the number of traces so far.

    >>> folder = tempfile.TemporaryDirectory()
    >>> with TraceWriter(f"{folder.name}/run.zarr", provenance={"source": "bench 2"}) as writer:
    ...     writer.append(np.zeros((10, 500), np.int16), keys=bytes(16))
    >>> len(writer)
    10
    >>> folder.cleanup()
    """

    def __init__(
        self, path: str | os.PathLike[str], *, provenance: Mapping[str, Any] | None = None
    ) -> None:
        self._path = Path(path).expanduser().absolute()
        given = as_json(provenance or {})
        if not self._path.exists() or (self._path.is_dir() and not any(self._path.iterdir())):
            _create(self._path, given)
        if not is_own_store(self._path):
            raise FileExistsError(
                f"{self._path.name} exists and is not a store of traces. Choose another path."
            )
        self._lock = take_lock(self._path / ".lock", self._path.name)
        try:
            self._resume(given)
        except BaseException:
            self._lock.release()
            raise

    def _resume(self, given: dict[str, Any]) -> None:
        contents = read_zarr(self._path)
        for stored in contents.parts[0].arrays.values():
            if stored.n_present < stored.shape[0]:
                raise ValueError(f"{stored.label} has lost chunks, so it cannot be continued.")
        with library_errors(self._path.name):
            self._files = _SyncedStore(self._path)
            self._group = zarr.open_group(self._files, mode="r+")
        self._header: dict[str, Any] = self._group.attrs.asdict()
        for name, value in given.items():
            if name not in self.provenance or self.provenance[name] != value:
                raise ValueError(
                    f"{self._path.name} was made with {name} = {self.provenance.get(name)!r}, and "
                    f"this run has {value!r}. Use the same settings, or another path."
                )
        self._arrays: dict[str, Any] = {}
        if self._header["n_traces"]:
            self._open_arrays()
        # One assignment moves both, so Ctrl-C cannot make a trace count twice or not at all.
        self._progress: tuple[int, list[Batch]] = (contents.parts[0].n_traces or 0, [])
        self._last_commit = time.monotonic()

    @property
    def provenance(self) -> dict[str, Any]:
        """What the store records of its origin."""
        return as_json(self._header["provenance"])

    def __len__(self) -> int:
        n_committed, waiting = self._progress
        return n_committed + sum(len(batch[_SAMPLES]) for batch in waiting)

    def record(self, **entries: Any) -> None:
        """Add or replace entries of the provenance. They are on disk when this returns."""
        self._check_open()
        self._write_header(provenance=self.provenance | as_json(entries))

    def append(self, samples: Any, /, **metadata: Any) -> None:
        """Add one trace, a table of traces or a `Traces`, with the same fields each time.

        They reach the disk when a chunk is full or two seconds have passed, and on `flush`.
        """
        self._check_open()
        traces = _as_traces(samples, metadata)
        if len(traces) and not traces.n_samples:
            raise ValueError("These traces have no samples, so there is nothing to store.")
        fields = dict(traces.metadata)
        for start, block in traces.table.blocks():
            rows = slice(start, start + len(block))
            batch = {_SAMPLES: block} | {name: values[rows] for name, values in fields.items()}
            if not self._arrays:
                self._create_arrays(batch)
            self._progress[1].append(self._conformed(batch))
            chunk = self._arrays[_SAMPLES].chunks[0]
            is_due = time.monotonic() - self._last_commit > _SECONDS_BETWEEN_COMMITS
            if is_due or len(self) // chunk > self._progress[0] // chunk:
                self.flush()

    def flush(self) -> None:
        """Write every trace appended so far."""
        self._check_open()
        start, waiting = self._progress
        if not waiting:
            return
        stop = len(self)
        try:
            for name, array in self._arrays.items():
                array.resize((stop, *array.shape[1:]))
                array[start:stop] = np.concatenate([batch[name] for batch in waiting])
            self._write_header(n_traces=stop)
        except OSError as failure:
            raise OSError(
                failure.errno,
                f"Could not write to {self._path.name}: {failure.strerror}. It still opens with "
                f"its first {start:,} traces, and can be continued once there is room.",
            ) from failure
        self._progress = (stop, [])
        self._last_commit = time.monotonic()

    def close(self) -> None:
        """Write what is waiting, and let another writer in."""
        if self._lock.is_locked:
            try:
                self.flush()
            finally:
                self._lock.release()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        state = "open" if self._lock.is_locked else "closed"
        return f"<{state} writer of {self._path.name}: {len(self):,} traces>"

    def _check_open(self) -> None:
        if not self._lock.is_locked:
            raise ValueError("This writer is closed. Make a new TraceWriter to continue the store.")

    def _write_header(self, **changes: Any) -> None:
        header = self._header | changes
        self._files.sync_names()
        self._group.update_attributes(header)
        self._files.sync_names()
        self._header = header

    def _open_arrays(self) -> None:
        places = {_SAMPLES: "samples", **self._header["fields"]}
        # A chunk of zeros is written too, so that a missing one always means damage.
        with zarr.config.set({"array.write_empty_chunks": True}):
            self._arrays = {name: self._group[place] for name, place in places.items()}

    def _create_arrays(self, batch: Batch) -> None:
        samples = batch[_SAMPLES]
        n_columns = min(samples.shape[1], _CHUNK_SAMPLES)
        n_rows = min(
            _CHUNK_BYTES // (n_columns * samples.itemsize),
            _MAX_WAITING_BYTES // samples[0].nbytes + 1,
            _MAX_CHUNK_TRACES,
        )
        places = {}
        chunks: tuple[int, ...]
        for number, (name, values) in enumerate(batch.items()):
            if not values.size:
                raise ValueError(f"{name} has no values for a trace, so it cannot be stored.")
            # A field's name is the user's text: it becomes a folder's only if it is plainly safe.
            is_plain = re.fullmatch(r"[a-z][a-z0-9_]{0,63}", name)
            place, chunks = "samples", (n_rows, n_columns)
            if name != _SAMPLES:
                place = places[name] = f"metadata/{name if is_plain else number}"
                n_field_rows = min(_MAX_CHUNK_TRACES, _CHUNK_BYTES // values[:1].nbytes + 1)
                chunks = (n_field_rows, *values.shape[1:])
            self._group.create_array(
                place,
                shape=(0, *values.shape[1:]),
                chunks=chunks,
                dtype=str if values.dtype.kind in "SU" else values.dtype.newbyteorder("="),
                compressors=Crc32cCodec(),
                overwrite=True,
            )
        self._write_header(fields=places)
        self._open_arrays()

    def _conformed(self, batch: Batch) -> Batch:
        """A copy of `batch` in the store's types, if its shapes fit and no value changes."""
        if batch.keys() != self._arrays.keys():
            held, given = (sorted(filter(None, names)) for names in (self._arrays, batch))
            raise ValueError(f"The store has the fields {held}, and these traces have {given}.")
        conformed = {}
        for name, values in batch.items():
            array, label = self._arrays[name], name or "samples"
            if values.shape[1:] != array.shape[1:]:
                raise ValueError(
                    f"The store's {label} have shape {array.shape[1:]} for each trace; "
                    f"got {values.shape[1:]}."
                )
            if array.dtype.kind not in "iufb":
                conformed[name] = values.astype(str).astype(object)
            elif (exact := converted_exactly(values, array.dtype)) is not None:
                conformed[name] = exact
            else:
                raise ValueError(
                    f"The store keeps {label} as {array.dtype}, which cannot hold these values of "
                    f"{values.dtype}. Round them, or start another store."
                )
        return conformed


def converted_exactly(values: NDArray[Any], dtype: Any) -> NDArray[Any] | None:
    """A copy of `values` as `dtype`, or None if that would change one of them."""
    if values.dtype.kind in "SU":
        return None
    with np.errstate(invalid="ignore", over="ignore"):
        converted = values.astype(dtype)
    is_same = values.dtype == dtype or np.array_equal(converted, values, equal_nan=True)
    return converted if is_same else None


def take_lock(path: Path, name: str) -> Any:
    """A lock that the operating system lets go of if the process dies."""
    lock = FileLock(path, thread_local=False)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        raise BlockingIOError(
            f"Another writer has {name} open. Close it, or restart the notebook that holds it, "
            "or choose another path."
        ) from None
    return lock


def as_json(entries: Mapping[str, Any]) -> dict[str, Any]:
    """`entries` as they will read back from JSON. Bytes become hexadecimal."""

    def plain(value: Any) -> Any:
        if isinstance(value, bytes | bytearray):
            return value.hex()
        if isinstance(value, np.ndarray | np.generic):
            return value.tolist()
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        raise TypeError(
            f"Provenance holds text, numbers, bytes, lists and dictionaries; got {type(value)}."
        )

    return json.loads(json.dumps(dict(entries), default=plain))


def _create(path: Path, provenance: dict[str, Any]) -> None:
    """Make an empty store aside and move it in, so that there is never half of one."""
    versions = {name: version(name) for name in ("mask-kernels", "numpy", "zarr")}
    made = {
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": versions | {"python": platform.python_version()},
    }
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "n_traces": 0, "fields": {}}
    new_folders = [folder for folder in path.parents if not folder.exists()]
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".partial-") as aside:
        fresh = Path(aside, "store")
        zarr.create_group(
            _SyncedStore(fresh),
            zarr_format=3,
            attributes=header | {"provenance": made | provenance},
        )
        sync(fresh)
        try:
            if path.is_dir():
                path.rmdir()
            fresh.rename(path)
        except OSError:
            # Another writer got there first, and its lock will say so.
            if not is_own_store(path):
                raise
    for made_here in (path, *new_folders):
        sync(made_here.parent)


def _as_traces(samples: Any, metadata: dict[str, Any]) -> Traces:
    if isinstance(samples, Traces):
        return samples.with_metadata(**metadata)
    if isinstance(samples, np.ndarray | list | tuple) and len(samples) and np.isscalar(samples[0]):
        samples = [samples]
        metadata = {
            name: [as_bytes(value, name) if name in BYTE_FIELDS else value]
            for name, value in metadata.items()
            if value is not None
        }
    return Traces(samples).with_metadata(**metadata)
