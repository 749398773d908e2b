"""Files that must not be lost: written in one move, by one writer, with their format's version."""

import errno
import json
import os
import stat
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any
from uuid import uuid4

from filelock import BaseFileLock, FileLock


def sync(path: Path) -> None:
    """Force a file's content, or a folder's list of names, to the disk."""
    is_folder = path.is_dir()
    if is_folder and sys.platform == "win32":
        return
    descriptor = os.open(path, os.O_RDONLY if is_folder else os.O_RDWR)
    try:
        os.fsync(descriptor)
    except OSError as failure:
        # The answer of file systems that have no such thing, as a virtual machine's shared folder.
        if failure.errno not in (errno.EINVAL, errno.ENOTSUP):
            raise
    finally:
        os.close(descriptor)


@contextmanager
def draft_of(path: Path) -> Iterator[Path]:
    """A free name beside `path`. What still has that name when the block ends is removed."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def replacing(path: Path, mode: int = 0o666) -> Iterator[Any]:
    """An open file that then becomes `path`, with the permissions that it had, within `mode`.

    A kill, a full disk or a power cut leaves the old file or the new, and never half of one.
    """
    with draft_of(path) as draft:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            yield file
        sync(draft)
        # Some file systems have no permissions to set.
        with suppress(FileNotFoundError, PermissionError):
            draft.chmod(stat.S_IMODE(path.stat().st_mode) & mode)
        draft.replace(path)


def replace_file(path: Path, content: bytes, mode: int = 0o666) -> None:
    """See `replacing`."""
    try:
        with replacing(path, mode) as file:
            file.write(content)
    except OSError as failure:
        raise OSError(f"{path} was not written, and is as it was: {failure.strerror}.") from failure


def write_record(path: Path, version: int, entries: Mapping[str, Any], mode: int = 0o666) -> None:
    """Keep `entries` as JSON, in this `version` of their format."""
    replace_file(path, json.dumps({"format_version": version, **entries}, indent=1).encode(), mode)


@contextmanager
def reading_record(path: Path, version: int, *, damaged: str, newer: str) -> Iterator[Any]:
    """The entries of a record of at most `version`. If the block fails on them, it is damaged."""
    try:
        entries = json.loads(path.read_bytes())
        if entries["format_version"] <= version:
            yield entries
            return
    except (ValueError, KeyError, TypeError):
        raise ValueError(damaged) from None
    raise ValueError(newer)


def in_turn(path: Path) -> BaseFileLock:
    """A lock to hold from reading `path` to writing it. The system frees it if the process dies."""
    return FileLock(path.with_name(f".{path.name}.lock"))
