"""The table of marks, which the instructor edits too.

A record beside it has each cell as it was last written here. A cell that differs from that is hers.
"""

import csv
import io
import re
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._disk import in_turn, reading_record, replace_file, write_record
from ._course import Enrolment
from ._feedback import page
from ._identity import found_again
from ._marking import Result
from ._roster import ROUNDED, Student

FORMAT_VERSION = 1
_WHO = ("name", "id", "email")
_LAB = re.compile(r"lab_(\d+)")
# A spreadsheet takes a cell that starts with one of these for a formula.
_FORMULA_SIGNS = ("=", "+", "-", "@", "\t", "\r")
_NUMBER = re.compile(r"-?\d{1,9}([.,]\d+)?")
# As the first release wrote a lab's note, of which it kept no record.
_OLD_NOTE = (
    r"Lab {}: (?:failed|wrong|no saved output|a cell was|the kernel|it took|it was)[\w ,;]*\."
)


class Gradebook:
    """Making one refuses, before the work, a place that cannot take marks or holds other things."""

    def __init__(self, path: Path) -> None:
        self.path = path.resolve() if path.is_symlink() else path
        self.record = self.path.with_name(f".{self.path.name}.json")
        self.feedback = self.path.with_name(f"{self.path.stem}-feedback")
        if not self.path.absolute().parent.is_dir():
            raise FileNotFoundError(f"There is no folder {self.path.parent} for the marks.")
        with in_turn(self.path):
            self._read()
        if self.path.exists():
            # On Windows this fails while a spreadsheet has the file open.
            self.path.open("a").close()

    def enter(
        self, everyone: list[Enrolment], results: Mapping[str, Mapping[int, Result]]
    ) -> list[str]:
        """Add `results` to what the file holds by now, and return what the marker should know."""
        self._remarks: list[str] = []
        with in_turn(self.path):
            self._read()
            for lab in sorted({lab for each in results.values() for lab in each}):
                self._add_column(lab)
            rows = self._rows_of(everyone)
            for enrolment, row in zip(everyone, rows, strict=True):
                self._update(row, enrolment, results.get(enrolment.folder, {}))
            # The record comes second: a mark that it lacks is taken for hers, and so kept.
            replace_file(self.path, self._as_bytes())
            write_record(self.record, FORMAT_VERSION, {"students": self._written}, 0o600)
            for enrolment, row in zip(everyone, rows, strict=True):
                if labs := self._written[enrolment.token]["labs"]:
                    marks = {lab: row.get(f"lab_{lab}", "") for lab in labs}
                    content = page(enrolment.student.name or enrolment.folder, labs, marks)
                    replace_file(self.feedback / f"{enrolment.folder}.html", content)
        return self._remarks

    def _read(self) -> None:
        """Our columns go by their names, and hers by their places, since names can repeat."""
        self._separator = ","
        self._headings: dict[str, str] = {name: name for name in (*_WHO, "total", "notes")}
        self._rows: list[dict[str, str]] = []
        self._written: dict[str, Any] = {}
        if not (self.path.exists() and self.path.stat().st_size):
            return
        try:
            text = self.path.read_bytes().decode("utf-8-sig")
            self._separator = max(",;\t", key=text.partition("\n")[0].count)
            reader = csv.reader(
                io.StringIO(text, newline=""), delimiter=self._separator, strict=True
            )
            header, *rows = [*reader] or [[]]
        except (UnicodeDecodeError, csv.Error):
            raise ValueError(
                f'{self.path} is not CSV in UTF-8. If it holds your marks, save it as "CSV UTF-8". '
                "If not, give --out another name."
            ) from None
        self._headings = {}
        width = max(map(len, [header, *rows]))
        for place, heading in enumerate(header + [""] * (width - len(header))):
            name = heading.strip().lower()
            is_ours = name in (*_WHO, "total", "notes") or _LAB.fullmatch(name)
            self._headings[name if is_ours and name not in self._headings else str(place)] = heading
        if not self._headings.keys() >= {*_WHO, "total", "notes"}:
            raise FileExistsError(
                f"{self.path} is not a file of marks, whose first row has name, id, email, total "
                "and notes. Give --out another name."
            )
        self._rows = [dict(zip(self._headings, row, strict=False)) for row in rows]
        if self.record.exists():
            damaged = f"{self.record} is damaged. Delete it; the marks stay."
            newer = f"{self.path} was written by a newer maskbook. Upgrade to use it."
            with reading_record(self.record, FORMAT_VERSION, damaged=damaged, newer=newer) as held:
                self._written = held["students"]

    def _add_column(self, lab: int) -> None:
        if f"lab_{lab}" not in self._headings:
            columns = [*self._headings.items()]
            later = (
                place
                for place, (name, _) in enumerate(columns)
                if name == "total" or ((other := _LAB.fullmatch(name)) and int(other[1]) > lab)
            )
            columns.insert(next(later), (f"lab_{lab}", f"lab_{lab}"))
            self._headings = dict(columns)

    def _rows_of(self, everyone: list[Enrolment]) -> list[dict[str, str]]:
        """Each student's row, found under what was last written there, or else added."""

        def student_in(cells: Mapping[str, str]) -> Student:
            name, id_, email = (cells.get(each, "").strip().removeprefix("'") for each in _WHO)
            return Student(name, "" if ROUNDED.fullmatch(id_) else id_, email)

        students = [
            student_in(asdict(each.student) | self._written.get(each.token, {}).get("cells", {}))
            for each in everyone
        ]
        places = found_again(students, [*map(student_in, self._rows)], are_renamed=True)
        rows = [self._rows[places[n]] if n in places else {} for n in range(len(everyone))]
        self._rows += [row for n, row in enumerate(rows) if n not in places]
        return rows

    def _update(
        self, row: dict[str, str], enrolment: Enrolment, results: Mapping[int, Result]
    ) -> None:
        written = self._written.setdefault(enrolment.token, {"cells": {}, "labs": {}})
        cells, who, total_before = written["cells"], enrolment.folder, self._total(row)

        def put(column: str, text: str, *also_ours: str) -> bool:
            """Whether the cell now holds `text`."""
            found = row.get(column, "").strip()
            is_ours = any(
                _is_same(found, each) for each in ("", cells.get(column, text), *also_ours)
            )
            if is_ours:
                row[column] = cells[column] = text
            return is_ours or _is_same(found, text)

        for name, text in zip(_WHO, asdict(enrolment.student).values(), strict=True):
            put(name, f"'{text}" if text.startswith(_FORMULA_SIGNS) else text)
        for lab, result in results.items():
            found, marks = row.get(f"lab_{lab}", "").strip(), result.marks
            is_lower = marks is None or marks < (_number(found) or 0)
            if found and is_lower and result.is_partial:
                self._remarks.append(f"{who}: kept {found} for lab {lab}; {result.notes[0]}.")
                continue
            if marks is not None and not put(f"lab_{lab}", str(marks)):
                self._remarks.append(
                    f"{who}: kept your {found!r} for lab {lab}, where marking gives {marks}. To "
                    "take that, empty the cell and mark again."
                )
            elif found and is_lower:
                self._remarks.append(f"{who}: lab {lab} had {found}, and now has {marks}.")
            before = written["labs"].get(str(lab))
            old = re.escape(_note(lab, before["notes"])) if before else _OLD_NOTE.format(lab)
            hers = (
                re.sub(f"{old} ?", "", row.get("notes", ""), count=1) if old else row.get("notes")
            )
            row["notes"] = f"{hers or ''} {_note(lab, result.notes)}".strip()
            written["labs"][str(lab)] = asdict(result)
        if not put("total", total := self._total(row), total_before) and total != total_before:
            self._remarks.append(
                f"{who}: kept your total of {row['total']!r}; the sum is {total}. To take that, "
                "empty the cell and mark again."
            )

    def _total(self, row: Mapping[str, str]) -> str:
        total = sum(_number(cell) or 0 for name, cell in row.items() if _LAB.fullmatch(name))
        return f"{total:g}".replace(".", "," if self._separator == ";" else ".")

    def _as_bytes(self) -> bytes:
        """In UTF-8 with the mark that Excel needs to see that."""
        file = io.StringIO()
        writer = csv.writer(file, delimiter=self._separator, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(self._headings.values())
        for row in self._rows:
            cells = ((name, row.get(name, "")) for name in self._headings)
            writer.writerow(
                int(cell) if name not in _WHO and re.fullmatch(r"0|[1-9][0-9]{0,8}", cell) else cell
                for name, cell in cells
            )
        return file.getvalue().encode("utf-8-sig", "replace")


def _note(lab: int, notes: list[str]) -> str:
    return f"Lab {lab}: {'; '.join(notes)}." if notes else ""


def _number(cell: str) -> float | None:
    return float(cell.strip().replace(",", ".")) if _NUMBER.fullmatch(cell.strip()) else None


def _is_same(first: str, second: str) -> bool:
    """A spreadsheet may have saved 7 as 7.0, and 007 as 7."""
    return first == second or (_number(first) is not None and _number(first) == _number(second))
