"""HDF5 files: ASCAD's layout, eShard's `.ets`, and any other with a table of traces."""

from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .._files import library_errors
from .._names import role_name
from .._stored import InLibrary
from . import Contents, Part


def read_hdf5(path: Path) -> Contents:
    datasets: dict[str, Any] = {}
    with library_errors(path.name):
        file = h5py.File(path, "r")
        file.visititems(
            lambda name, item: datasets.update({name: item} if hasattr(item, "shape") else {})
        )
        # A group with a table of traces directly in it is a part; ASCAD's profiling set is first.
        homes = {
            name.rpartition("/")[0]: Part(name.rpartition("/")[0])
            for name in sorted(datasets, key=lambda name: "attack" in name.lower())
            if role_name(name.rpartition("/")[2]) == "samples"
            and len(datasets[name].shape or ()) == 2
        } or {"": Part()}
        for name, dataset in datasets.items():
            inside = [home for home in homes if not home or name.startswith(f"{home}/")]
            for home in [max(inside, key=len)] if inside else homes:
                short = name.removeprefix(f"{home}/").removeprefix("metadata/")
                _add_dataset(homes[home], short, dataset, f"{name} in {path.name}")
        settings = {
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in file.attrs.items()
            if isinstance(value, str | np.integer | np.floating)
        }
    return Contents(list(homes.values()), settings)


def _add_dataset(part: Part, name: str, dataset: Any, label: str) -> None:
    if not dataset.shape:
        return
    members = {name: (dataset, dataset.shape, dataset.dtype)}
    if dataset.dtype.names:
        kinds = {field: dataset.dtype[field] for field in dataset.dtype.names}
        # ASCAD keeps a single number, such as `desync`, as a row of one.
        members = {
            field: (
                dataset.fields(field),
                dataset.shape + (() if kind.shape == (1,) else kind.shape),
                kind.base,
            )
            for field, kind in kinds.items()
        }
    for field, (array, shape, dtype) in members.items():
        if dtype.hasobject and not h5py.check_string_dtype(dtype):
            part.unusable[field] = f"{label} has rows of varying length. Pad them to one length."
            continue
        stored = part.arrays[field] = InLibrary(label, array, shape, dtype)
        stored.n_present = _rows_written(dataset)


def _rows_written(dataset: Any) -> int:
    """HDF5 reads what was never written as zeros, so a header alone can claim any size."""
    if dataset.is_virtual or dataset.external or not dataset.size:
        return dataset.shape[0]
    if not dataset.chunks:
        return dataset.shape[0] if dataset.id.get_storage_size() else 0
    per_row = 1
    for length, chunk in zip(dataset.shape[1:], dataset.chunks[1:], strict=True):
        per_row *= -(-length // chunk)
    return min(dataset.shape[0], dataset.id.get_num_chunks() // per_row * dataset.chunks[0])
