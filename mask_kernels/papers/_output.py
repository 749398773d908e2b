"""The folder of `reproduce`, in which only its own, unedited files are ever replaced."""

import hashlib
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import pandas as pd

from .._disk import draft_of, reading_record, sync, write_record

FORMAT_VERSION = 1
SCORECARD = "scorecard.csv"
_RECORD = ".maskbook-results.json"
_FIRST_HEADER = b"paper,item,claim,published,ours,verdict,evidence,note"


class OutputFolder:
    """It refuses at once what it can foresee, since a full run takes many minutes."""

    def __init__(self, folder: Path, papers: Iterable[str]) -> None:
        self._folder = folder
        # Release 0.1.0 kept no record, so nobody can tell whether its files have been edited.
        self._unrecorded = set() if (folder / _RECORD).exists() else _of_first_release(folder)
        prefixes = tuple(f"{paper}/" for paper in papers)
        for name in (SCORECARD, *(n for n in self._record()["sha256"] if n.startswith(prefixes))):
            self._refuse_if_anothers(name)

    @contextmanager
    def writing(self, name: str) -> Iterator[Path]:
        """Give a path to write to, which then becomes `name` in one step."""
        path = self._folder / name
        with draft_of(path) as draft:
            yield draft
            digest = _digest(draft)
            if _digest(path) != digest:
                self._refuse_if_anothers(name)
                if name in self._record()["unchecked"] and os.path.lexists(path):
                    kept = (path.with_stem(f"{path.stem}.old{k or ''}") for k in count())
                    path.rename(next(free for free in kept if not os.path.lexists(free)))
                sync(draft)
                draft.replace(path)
        record = self._record()
        record["sha256"][name] = digest
        record["unchecked"] = sorted(set(record["unchecked"]) - {name})
        write_record(self._folder / _RECORD, FORMAT_VERSION, record)

    def _refuse_if_anothers(self, name: str) -> None:
        path, record = self._folder / name, self._record()
        if not os.path.lexists(path) or name in record["unchecked"]:
            return
        if _digest(path) != record["sha256"].get(name, ""):
            is_known = name in record["sha256"]
            cause = "was edited after reproduce wrote it" if is_known else "is not from reproduce"
            raise FileExistsError(
                f"{path} {cause}, so it stays. Move it, or choose another folder."
            )

    def _record(self) -> dict[str, Any]:
        """Read each time, since another run may be writing another paper here."""
        path = self._folder / _RECORD
        if not path.exists():
            return {"sha256": {}, "unchecked": [*self._unrecorded]}
        damaged = f"{path} is damaged. Delete it, or choose another folder."
        newer = f"A newer maskbook wrote {self._folder}. Upgrade, or choose another folder."
        with reading_record(path, FORMAT_VERSION, damaged=damaged, newer=newer) as record:
            return {"sha256": dict(record["sha256"]), "unchecked": [*record["unchecked"]]}


def _of_first_release(folder: Path) -> set[str]:
    """A scorecard with our columns, and a folder for each of its papers, make the files ours."""
    path = folder / SCORECARD
    if not path.is_file():
        return set()
    with path.open("rb") as stream:
        if not stream.readline(200).startswith(_FIRST_HEADER):
            return set()
    try:
        papers = set(pd.read_csv(path, usecols=["paper"], dtype=str).paper)
    except ValueError:
        return set()
    if not papers or not papers <= {entry.name for entry in folder.iterdir() if entry.is_dir()}:
        return set()
    files = (file for pattern in ("*/*.csv", "*/*.svg") for file in folder.glob(pattern))
    return {SCORECARD, *(file.relative_to(folder).as_posix() for file in files)}


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
