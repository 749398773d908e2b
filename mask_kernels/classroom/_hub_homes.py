"""Putting files into a student's home folder, and taking her work out of it.

Both are done with her rights and not root's, so no link of hers can lead them to another's files.
"""

import hashlib
import os
import pwd
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._disk import replace_file
from ._lab import CHECKS

# The chapters link to it by this name.
HAND_OUT = "labs"
_INSTRUCTORS_OWN = (f"{HAND_OUT}/{CHECKS}/", f"{HAND_OUT}/challenges/")
_MOST_NOTEBOOK_BYTES = 100 << 20
_MOST_NOTEBOOKS = 200


def files_in(folder: Path) -> dict[str, bytes]:
    """The content of each file, by its path there."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def deliver(
    user: pwd.struct_passwd, files: dict[str, bytes], placed: dict[str, str], linked: Path
) -> list[str]:
    """Bring her copies of `files` up to date, and `placed` with them. Link to the folder `linked`.

    A notebook that she has changed stays. Those of which there is a newer version are returned.
    """
    home, kept = Path(user.pw_dir), []
    with _as(user):
        for name in sorted(placed.keys() - files.keys()):
            if _digest_of(home / name) == placed.pop(name):
                (home / name).unlink()
        for name, content in files.items():
            path, digest = home / name, hashlib.sha256(content).hexdigest()
            found = _digest_of(path)
            if found in (None, placed.get(name), digest) or name.startswith(_INSTRUCTORS_OWN):
                if found != digest:
                    replace_file(path, content)
                placed[name] = digest
            elif placed.get(name) != digest:
                kept.append(name)
        if not os.path.lexists(home / linked.name):
            (home / linked.name).symlink_to(linked)
    return kept


def work_of(user: pwd.struct_passwd) -> tuple[dict[str, bytes], list[str]]:
    """The notebooks in her hand-out by their paths there, and those that had to be left out."""
    folder, notebooks, left_out = Path(user.pw_dir, HAND_OUT), dict[str, bytes](), []
    with _as(user):
        for path in sorted(folder.rglob("*.ipynb"), key=lambda path: (len(path.parts), path)):
            name = path.relative_to(folder)
            if any(part.startswith(".") for part in name.parts):
                continue
            if len(notebooks) < _MOST_NOTEBOOKS and (content := _read(path)) is not None:
                notebooks[name.as_posix()] = content
            else:
                left_out.append(name.as_posix())
    return notebooks, left_out


def _read(path: Path) -> bytes | None:
    """None of anything but a plain file of a sensible size."""
    flags = os.O_NOFOLLOW | os.O_NONBLOCK
    try:
        with open(path, "rb", opener=lambda name, mode: os.open(name, mode | flags)) as file:
            status = os.fstat(file.fileno())
            is_plain = stat.S_ISREG(status.st_mode) and status.st_size <= _MOST_NOTEBOOK_BYTES
            return file.read(status.st_size) if is_plain else None
    except OSError:
        return None


def _digest_of(path: Path) -> str | None:
    """None if nothing is there. What cannot be read has a digest that nothing else has."""
    if not os.path.lexists(path):
        return None
    content = _read(path)
    return "unreadable" if content is None else hashlib.sha256(content).hexdigest()


@contextmanager
def _as(user: pwd.struct_passwd) -> Iterator[None]:
    groups, group, mask = os.getgroups(), os.getegid(), os.umask(0o077)
    try:
        os.setgroups([])
        os.setegid(user.pw_gid)
        os.seteuid(user.pw_uid)
        yield
    finally:
        os.seteuid(0)
        os.setegid(group)
        os.setgroups(groups)
        os.umask(mask)
