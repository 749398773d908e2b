"""The folder of `reproduce`, in which only its own, unedited files are ever replaced."""

import hashlib
import json
import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any
from uuid import uuid4

import pandas as pd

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
        with _draft_of(path) as draft:
            yield draft
            digest = _digest(draft)
            if _digest(path) != digest:
                self._refuse_if_anothers(name)
                if name in self._record()["unchecked"] and os.path.lexists(path):
                    kept = (path.with_stem(f"{path.stem}.old{k or ''}") for k in count())
                    path.rename(next(free for free in kept if not os.path.lexists(free)))
                draft.replace(path)
        record = self._record()
        record["sha256"][name] = digest
        record["unchecked"] = sorted(set(record["unchecked"]) - {name})
        with _draft_of(self._folder / _RECORD) as draft:
            draft.write_text(json.dumps(record, indent=1), encoding="utf-8")
            draft.replace(self._folder / _RECORD)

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
        blank = {"format_version": FORMAT_VERSION, "sha256": {}, "unchecked": [*self._unrecorded]}
        if not path.exists():
            return blank
        try:
            record = json.loads(path.read_bytes())
            if record["format_version"] <= FORMAT_VERSION:
                return blank | {
                    "sha256": dict(record["sha256"]),
                    "unchecked": [*record["unchecked"]],
                }
        except (ValueError, KeyError, TypeError):
            raise ValueError(f"{path} is damaged. Delete it, or choose another folder.") from None
        raise ValueError(
            f"A newer maskbook wrote {self._folder}. Upgrade, or choose another folder."
        )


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


@contextmanager
def _draft_of(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid4().hex}.part")
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _digest(path: Path) -> str | None:
    if not path.is_file():
        return None
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()
