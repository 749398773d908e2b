"""The boards that one machine's users share, and the queue for them.

There is no server. A turn is a lock on a file, which the system frees when its process dies. A
place in the queue is a file too, and counts for as long as its owner keeps touching it.
"""

import json
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import IO

from .._disk import write_record

# It names the folder of a pool, and `maskbook hub` sets it for every student.
POOL_VARIABLE = "MASK_KERNELS_SHARED_BOARDS"
FORMAT_VERSION = 1
QUEUE = "queue"
_DESCRIPTION = "boards.json"
_SECONDS_A_PLACE_LASTS = 3.0


@dataclass(frozen=True)
class Member:
    """A board of the pool. Its chip is the instructor's word, since a wrong one can erase it."""

    serial_number: str
    target: str
    is_virtual: bool = False


@dataclass(frozen=True)
class Pool:
    """A board is freed after `idle_seconds`, and after `turn_seconds` if anyone waits for it."""

    folder: Path
    members: tuple[Member, ...]
    idle_seconds: float = 10
    turn_seconds: float = 300

    @classmethod
    def read(cls, folder: Path) -> "Pool":
        """The pool that `write` left in `folder`."""
        path = folder / _DESCRIPTION
        try:
            record = json.loads(path.read_bytes())
            if record.pop("format_version") <= FORMAT_VERSION:
                members = tuple(Member(**each) for each in record.pop("members"))
                return cls(folder, members, **record)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise ValueError(
                f"The list of shared boards, {path}, cannot be read ({error}). "
                "`maskbook hub setup` writes it."
            ) from error
        raise ValueError(f"{path} was written by a newer maskbook. Upgrade to use it.")

    def write(self) -> None:
        """Make the pool's files. Whoever may write to the folder `QUEUE` can then wait in it."""
        (self.folder / QUEUE).mkdir(parents=True, exist_ok=True)
        for member in self.members:
            self._lock_file(member).touch()
        record = asdict(self)
        del record["folder"]
        write_record(self.folder / _DESCRIPTION, FORMAT_VERSION, record)

    def lock(self, member: Member) -> IO[bytes] | None:
        """A file that holds the board until it is closed, or None if another does."""
        import fcntl

        # Not `filelock`, which must write to the file: then one student could delete another's.
        file = self._lock_file(member).open("rb")
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            return None
        return file

    @contextmanager
    def queueing(self, wanted: list[Member]) -> Iterator[Path]:
        """A place at the end of the queue. Touch it every second or so, to keep it."""
        bits = sum(1 << self.members.index(member) for member in wanted)
        place = self.folder / QUEUE / f"{time.monotonic_ns():020}-{os.getpid()}-{bits:x}"
        try:
            place.touch()
            yield place
        finally:
            place.unlink(missing_ok=True)

    def waiting(self, before: Path | None = None) -> list[set[Member]]:
        """The boards that each waits for, of all in the queue or of those `before` a place."""
        wishes = []
        for place in sorted((self.folder / QUEUE).iterdir()):
            if before and place >= before:
                break
            with suppress(OSError, ValueError):
                if abs(time.time() - place.lstat().st_mtime) < _SECONDS_A_PLACE_LASTS:
                    bits = int(place.name.rpartition("-")[2], 16)
                    wishes.append({each for n, each in enumerate(self.members) if bits >> n & 1})
        return wishes

    def _lock_file(self, member: Member) -> Path:
        return self.folder / f"{member.serial_number.encode().hex()}.lock"
