"""Reading Zarr: the project's own store, and ChipWhisperer's announced projects, zipped or not."""

import json
import posixpath
import warnings
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import NDArray
from zarr.storage import LocalStore, ZipStore

from .._files import Archive, Folder, library_errors
from .._metadata import ROLES
from .._names import role_name
from .._stored import MAX_SAMPLES, InLibrary, InMemory, Stored
from . import Contents, Part

FORMAT = "mask-kernels traces"
FORMAT_VERSION = 1
MARKERS = ("zarr.json", ".zgroup", ".zarray")

_MAX_CHUNK_BYTES = 1 << 32
_PICKLED = "{} is pickled, and is never loaded because it could run code. Save it as plain numbers."


class _InFolder(InLibrary):
    """Zarr reads an array whose folder has gone as zeros, without a word."""

    def read(self, rows: slice, columns: slice) -> NDArray[Any]:
        block = super().read(rows, columns)
        if not (self._array.store.root / self._array.path).is_dir():
            raise FileNotFoundError(
                f"{self.label} was moved or deleted after it was opened. Open it again."
            )
        return block


def is_own_store(path: Path) -> bool:
    """Whether `path` is a store of ours, of any version."""
    try:
        return json.loads((path / "zarr.json").read_bytes())["attributes"]["format"] == FORMAT
    except (OSError, ValueError, KeyError, TypeError):
        return False


def read_zarr(path: Path, archive: Archive | None = None, root: str = "") -> Contents:
    """The group in the folder `path`, or at `root` in the archive there."""
    folder = archive or Folder(path)
    for marker in MARKERS:
        if folder.has(posixpath.join(root, marker)):
            folder.file(posixpath.join(root, marker)).check_is_data()
    _refuse_pickles(folder, root)
    with library_errors(path.name):
        store = ZipStore(path, mode="r") if archive else LocalStore(path.absolute(), read_only=True)
        node = zarr.open(store, mode="r", path=root or None)
        header: dict[str, Any] = node.attrs.asdict()
    if isinstance(node, zarr.Array):
        return Contents([Part(arrays={"samples": _stored(node, folder, None, True)})])
    if header.get("format") == FORMAT:
        return _read_own(node, header, folder)

    with library_errors(path.name), warnings.catch_warnings(action="ignore"):
        members = sorted(node.members(max_depth=1), key=lambda member: member[0])
    # ChipWhisperer allocates rows ahead, and keeps the true count in `len`.
    part = Part(n_traces=header["len"] if type(header.get("len")) is int else None)
    for name, array in members:
        if isinstance(array, zarr.Array) and array.shape:
            # Zarr leaves out a chunk of zeros, which a key may be but a run of traces is not.
            is_samples = role_name(name) == "samples"
            stored = _stored(array, folder, part.n_traces, is_samples)
            part.arrays[name.removeprefix("metadata/")] = stored
    return Contents([part])


def _refuse_pickles(folder: Folder, root: str) -> None:
    """Zarr will not open such an array either, but does not say why."""
    for name in ("", "traces", "samples"):
        header = posixpath.join(root, name, ".zarray")
        if folder.has(header) and '"pickle"' in folder.file(header).text():
            raise ValueError(_PICKLED.format(f"{name or 'The array'} in {folder.path.name}"))


def _read_own(group: Any, header: dict[str, Any], folder: Folder) -> Contents:
    name, found = folder.path.name, header.get("format_version")
    if type(found) is int and found > FORMAT_VERSION:
        raise ValueError(
            f"{name} has format version {found}, and this release reads up to {FORMAT_VERSION}. "
            "Upgrade mask-kernels to open it."
        )
    with library_errors(name):
        n_traces, provenance = int(header["n_traces"]), dict(header["provenance"])
        # No field can have the empty name.
        places = {"": "samples", **header["fields"]} if n_traces else {}
    part = Part(n_traces=n_traces, roles={role: role for role in ROLES if role in places})
    part.roles["samples"] = ""  # type: ignore[index]
    part.arrays[""] = InMemory(name, np.empty((0, 0)))
    for field, place in places.items():
        if not folder.has(posixpath.join(group.path, str(place), "zarr.json")):
            raise FileNotFoundError(f"{name} is missing its array {place}. Copy the whole folder.")
        with library_errors(f"{place} in {name}"):
            array = group[place]
        part.arrays[field] = _stored(array, folder, n_traces, True)
    return Contents([part], provenance)


def _stored(array: Any, folder: Folder, n_rows: int | None, needs_every_chunk: bool) -> Stored:
    label = f"{array.basename or 'the array'} in {folder.path.name}"
    layout = array.metadata.to_dict()
    if "pickle" in repr([layout.get(key) for key in ("codecs", "filters", "compressor")]).lower():
        raise ValueError(_PICKLED.format(label))
    shape = (array.shape[0] if n_rows is None else min(n_rows, array.shape[0]), *array.shape[1:])
    dtype = array.dtype if array.dtype.kind in "iufbSU" else object
    stored = (InLibrary if isinstance(folder, Archive) else _InFolder)(label, array, shape, dtype)
    chunks = array.shards or array.chunks
    if not 0 < np.prod(array.chunks, dtype=float) * stored.dtype.itemsize <= _MAX_CHUNK_BYTES:
        raise ValueError(f"{label} claims chunks of shape {array.chunks}; its header is damaged.")
    if needs_every_chunk and stored.width <= MAX_SAMPLES:
        # Zarr reads a missing chunk as zeros, without a word.
        counts = [-(-length // chunk) for length, chunk in zip(shape, chunks, strict=True)]
        for row in range(counts[0]):
            keys = (
                posixpath.join(array.path, array.metadata.encode_chunk_key((row, *rest)))
                for rest in product(*map(range, counts[1:]))
            )
            if not all(map(folder.has, keys)):
                stored.n_present = row * chunks[0]
                break
            if row == 0 and counts[1:].count(0) == 0:
                first = array.metadata.encode_chunk_key((0,) * len(shape))
                folder.file(posixpath.join(array.path, first)).check_is_data()
    return stored
