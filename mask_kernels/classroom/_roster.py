"""A class list, as a spreadsheet or a learning platform saves it."""

import csv
import io
import re
import unicodedata
import warnings
import zipfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

MAX_STUDENTS = 2000
_MAX_BYTES = 4 * 2**20
_MAX_CHARACTERS = 200
_MOST_ROWS_ABOVE_HEADER = 100
_SEPARATORS = ",;\t|"
_MAX_BYTES_UNPACKED = 64 * 2**20
_MOST_COLUMNS = 200
_LAST_ROW = 2**20
# A spreadsheet keeps 15 digits of a number.
_EXACT_BELOW = 10**15
# Without spaces, marks and capitals. Where a roster has two for one role, the earlier is taken.
_HEADINGS = {
    "name": ("name", "fullname", "studentname", "names", "student", "students"),
    "first": ("firstname", "givenname", "givennames", "forename", "first"),
    "last": ("lastname", "surname", "familyname", "last"),
    "id": (
        *("studentid", "studentnumber", "studentno", "idnumber", "id", "sisuserid"),
        *("matriculationnumber", "userid", "username", "login"),
    ),
    "email": ("email", "emailaddress", "studentemail", "mail"),
}
# Canvas puts the first under the header, and people put the others at the end.
_NOT_STUDENTS = ("points possible", "total", "totals", "average")
ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d+", re.I)
_FORMATTED = re.compile(r"(\d+|\d{1,3}(?:[ .,']\d{3})+)(?:[.,]00?)?")

Rows = list[tuple[int, list[str]]]


@dataclass(frozen=True)
class Student:
    """As the roster has her. Any of the three may be empty."""

    name: str
    id: str
    email: str

    @property
    def number(self) -> str:
        """Her id, the same however it is spelt."""
        # A spreadsheet takes an id for a number: 01007 can come back as 1007, 1,007 or 1007.0.
        if number := _FORMATTED.fullmatch(self.id):
            return str(int(re.sub(r"\D", "", number[1])))
        return self.id.casefold()

    @property
    def identity(self) -> str:
        """What tells her from the others of one roster."""
        return self.number or (self.email or self.name).casefold()


def read_roster(path: Path) -> list[Student]:
    """The students, in the roster's order."""
    if path.stat().st_size > _MAX_BYTES:
        raise ValueError(f"{path.name} is over {_MAX_BYTES // 2**20} MB, the limit for a roster.")
    header, rows = (_read_workbook if path.suffix.lower() == ".xlsx" else _read_csv)(path)
    columns = _columns(header)
    if not columns:
        raise ValueError(
            f"{path.name} has no header. Put a row above the students that names the columns, "
            "such as: name, id, email"
        )
    if line := _overflows(header, rows):
        raise ValueError(
            f"Line {line} of {path.name} has more cells than the header. Put a name that holds a "
            "comma in double quotes, or give the column a heading."
        )
    if len(rows) > MAX_STUDENTS:
        raise ValueError(f"{path.name} has {len(rows):,} rows; the limit is {MAX_STUDENTS:,}.")
    students = {line: _student(row, columns) for line, row in rows if row != header}
    students = {n: each for n, each in students.items() if each.name.lower() not in _NOT_STUDENTS}
    if not students:
        raise ValueError(f"{path.name} has a header and no students.")
    _check(students, path.name)
    return list(students.values())


def _read_csv(path: Path) -> tuple[list[str], Rows]:
    try:
        text = path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError(
            f"{path.name} is not text in UTF-8, so its names would be garbled. Open it in a "
            'spreadsheet, and save it as "CSV UTF-8" or as .xlsx.'
        ) from None
    # The rest of the file would pass for one name. A spreadsheet writes quotes only in pairs.
    odd = [line for line, row in enumerate(text.splitlines(), 1) if row.count('"') % 2]
    if len(odd) % 2:
        raise ValueError(f"Line {odd[-1]} of {path.name} lacks a closing quote.")
    readings = [_under_header(_rows_of(text, separator)) for separator in _SEPARATORS]
    return max(readings, key=lambda each: (len(_columns(each[0])), not _overflows(*each)))


def _rows_of(text: str, separator: str) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    try:
        return [(reader.line_num, cells) for row in reader if any(cells := [*map(_tidied, row)])]
    except csv.Error as error:
        raise ValueError(f"Line {reader.line_num} of the roster is not CSV: {error}.") from None


def _read_workbook(path: Path) -> tuple[list[str], Rows]:
    if find_spec("openpyxl") is None:
        raise ModuleNotFoundError(
            f"{path.name} needs openpyxl, which comes with the extra 'course'. In the book's "
            'folder, run `pip install ".[course]"`, or save the roster as "CSV UTF-8".'
        )
    try:
        sheets = _sheets_of(path)
    except Exception as error:
        raise ValueError(
            f'{path.name} cannot be read as a workbook ({error}). Save it as "CSV UTF-8".'
        ) from None
    tables = {title: _under_header(rows) for title, rows in sheets.items()}
    tables = {title: table for title, table in tables.items() if _columns(table[0]) and table[1]}
    if len(tables) > 1:
        raise ValueError(
            f"{path.name} lists students on the sheets {' and '.join(map(repr, tables))}. Put all "
            'on one and delete the others, or save the right one as "CSV UTF-8".'
        )
    return next(iter(tables.values()), ([], []))


def _sheets_of(path: Path) -> dict[str, Rows]:
    import openpyxl

    with zipfile.ZipFile(path) as archive:
        if sum(part.file_size for part in archive.infolist()) > _MAX_BYTES_UNPACKED:
            raise ValueError(f"it unpacks to over {_MAX_BYTES_UNPACKED // 2**20} MB")
    # It warns of styles and extensions that it skips.
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
        book = openpyxl.load_workbook(file, read_only=True, data_only=True)
        return {
            sheet.title: [
                (line, [*map(_shown, row)])
                for line, row in enumerate(sheet.iter_rows(1, _LAST_ROW, 1, _MOST_COLUMNS), 1)
                if any(_shown(cell) for cell in row if cell.value is not None)
            ]
            for sheet in book.worksheets
            if sheet.sheet_state == "visible"
        }


def _shown(cell: Any) -> str:
    """A number as its cell shows it, if that is with leading zeros."""
    if not isinstance(value := cell.value, int | float) or value % 1:
        return "" if value is None else _tidied(str(value))
    width = len(cell.number_format) if set(cell.number_format) == {"0"} else 0
    return f"{int(value):0{width}}" if value < _EXACT_BELOW else f"{value:E}"


def _under_header(rows: Rows) -> tuple[list[str], Rows]:
    """The row with the most headings, and the rows below it with their line numbers."""
    n_headings = [len(_columns(row)) for _, row in rows[:_MOST_ROWS_ABOVE_HEADER]]
    if not rows:
        return [], []
    # Of equals, the last in the first run: a title such as "Students" can pass for a header.
    top = n_headings.index(max(n_headings))
    while n_headings[top : top + 2] == [max(n_headings)] * 2:
        top += 1
    return rows[top][1], [each for each in rows[top + 1 :] if not each[1][0].startswith("# ")]


def _tidied(cell: str) -> str:
    """On one line, and without the control characters that would reach a terminal."""
    spaced = " ".join(unicodedata.normalize("NFC", cell).split())
    return re.sub(r"[\x00-\x1f\x7f-\x9f\u200b\ufeff]", "", spaced)


def _columns(row: list[str]) -> dict[str, int]:
    plain = [re.sub(r"[\W_]", "", cell).lower() for cell in row]
    return {
        role: plain.index(found[0])
        for role, headings in _HEADINGS.items()
        if (found := [heading for heading in headings if heading in plain])
    }


def _overflows(header: list[str], rows: Rows) -> int:
    """The first line that is wider than the header, or 0."""
    return next((line for line, row in rows if any(row[len(header) :])), 0)


def _student(row: list[str], columns: dict[str, int]) -> Student:
    cells = dict.fromkeys(_HEADINGS, "") | {
        r: row[at] for r, at in columns.items() if at < len(row)
    }
    first, last, name = cells["first"], cells["last"], cells["name"]
    if not (name and first and last):
        # Beside "first name" or "surname" alone, the heading "name" stands for the other half.
        name = f"{first or name} {last or (name if first else '')}".strip()
    # A dash stands for an empty cell.
    return Student(
        name, *(cells[role] if cells[role].strip("-–—") else "" for role in ("id", "email"))
    )


def _check(students: dict[int, Student], file: str) -> None:
    is_by_name = not any(student.id or student.email for student in students.values())
    seen: dict[str, int] = {}
    for line, student in students.items():
        if max(map(len, (student.name, student.id, student.email))) > _MAX_CHARACTERS:
            raise ValueError(
                f"A cell that ends on line {line} of {file} has over {_MAX_CHARACTERS} characters. "
                "Is a closing quote missing?"
            )
        if ROUNDED.fullmatch(student.id):
            raise ValueError(
                f"Line {line} of {file} has the id {student.id}, which a spreadsheet has rounded. "
                "Export the roster again, with that column as text."
            )
        if not (student.id or student.email or (is_by_name and student.name)):
            raise ValueError(
                f"Line {line} of {file} has no {'name' if is_by_name else 'id and no email'}. "
                "Fill it in, or delete the row if it is not a student."
            )
        if (earlier := seen.setdefault(student.identity, line)) != line:
            raise ValueError(
                f"Lines {earlier} and {line} of {file} are both {student.identity!r}. Delete one, "
                "or give each student an id of her own."
            )
