"""Writing what must not be lost."""

import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock


def replace(path: Path, content: bytes, mode: int = 0o666) -> None:
    """A full disk or a power cut leaves the old file whole. It keeps its permissions."""
    draft = path.with_name(f".{path.name}.part")
    try:
        draft.unlink(missing_ok=True)
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            draft.chmod(stat.S_IMODE(path.stat().st_mode) & mode)
        draft.replace(path)
    except OSError as failure:
        raise OSError(f"{path} was not written, and is as it was: {failure.strerror}.") from failure
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def in_turn(path: Path) -> Iterator[None]:
    """Wait until no other command is between reading `path` and writing it."""
    with FileLock(path.with_name(f".{path.name}.lock")):
        yield
