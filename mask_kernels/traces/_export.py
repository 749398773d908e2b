"""Saving a trace set. It is written aside and moved into place, so it is whole or absent."""

import os
import shutil
from pathlib import Path

from .._disk import sync
from .._runtime import progress
from ._formats import FORMATS
from ._formats.cwp import write_cwp
from ._set import Traces
from ._store import TraceWriter, take_lock
from ._stored import BLOCK_BYTES


def save(traces: Traces, path: str | os.PathLike[str]) -> None:
    path = Path(path).expanduser().absolute()
    suffix, ours = path.suffix.lower(), {".zarr": _write_store, ".cwp": write_cwp}
    *others, last = known = [*ours, *(end for end, kind in FORMATS.items() if kind.is_written)]
    if suffix not in known:
        raise ValueError(f"The name must end in {', '.join(others)} or {last}; got {path.name!r}.")
    write = ours.get(suffix) or FORMATS[suffix].function("write")
    if not traces.table.size:
        raise ValueError(f"There is nothing to save in {traces}.")
    # A project's data moves in before the file that points to it.
    targets = [path.with_name(f"{path.stem}_data"), path] if write is write_cwp else [path]
    for target in reversed(targets):
        if target.exists():
            raise FileExistsError(f"{target} already exists. Remove it, or choose another name.")
    if traces.groups is not None:
        traces = traces.with_metadata(groups=traces.groups)

    # Always the same name, so that the next attempt clears what a killed one left.
    aside = path.with_name(f".{path.name}.partial")
    aside.mkdir(parents=True, exist_ok=True)
    lock = take_lock(aside / "lock", path.name)
    try:
        staged = aside / "files"
        shutil.rmtree(staged, ignore_errors=True)
        staged.mkdir()
        write(traces, staged / path.name)
        # A store has synced itself.
        for written in staged.rglob("*") if write is not _write_store else ():
            sync(written)
        for target in targets:
            (staged / target.name).rename(target)
        sync(path.parent)
    except OSError as failure:
        if failure.errno is None:
            raise
        reason = os.strerror(failure.errno)
        raise OSError(failure.errno, f"{path.name} was not saved: {reason}.") from failure
    finally:
        lock.release()
        shutil.rmtree(aside, ignore_errors=True)


def _write_store(traces: Traces, path: Path) -> None:
    step = max(1, BLOCK_BYTES * len(traces) // traces.table.nbytes)
    with (
        TraceWriter(path, provenance=traces.provenance) as writer,
        progress(len(traces), f"Writing {path.name}", "traces") as bar,
    ):
        for start in range(0, len(traces), step):
            writer.append(traces[start : start + step])
            bar.update(len(writer) - start)
