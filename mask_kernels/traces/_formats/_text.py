"""A table in text: its separator, its header and its rows. Python's `csv` splits the cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..._runtime import progress
from .._names import role_of
from . import Hints

MAX_COLUMNS = 1_000_000
NUMBER = re.compile(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?")
HEX = re.compile(r"(0[xX])?([0-9a-fA-F]{2}[ :]?){8,}")
LIST = re.compile(r"\[[-+.\d\s][^\]]*\]|\([-+.\d]+,.*\)|([-+.\deE]+([;|]|, ?| )){3,}[-+.\deE]+")
COUNTER = re.compile(r"(|unnamed|index|id|n|nr|no|trace|sample|point|label|time|timestamp)s?(_.*)?")
MISSING = re.compile(r"|-+|[-+]?(nan|inf|infinity|∞)|n/?a|null|none|#\S*", re.IGNORECASE)
# A spreadsheet's error, such as #N/A, is a bad cell in a trace and no comment.
_COMMENT = re.compile(r"""[\s"]*(#(?![\w/]+[!?]|n/a|#+[,;\t])|%|sep=)""", re.IGNORECASE)
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_MAX_LINE = 1 << 25

Row = tuple[int, list[str]]


def _lines(path: Path) -> Iterator[str]:
    # Whatever is not UTF-8 can only be in a title or a label, or fail as a number.
    with (
        path.open(encoding="utf-8-sig", errors="replace") as stream,
        progress(path.stat().st_size, f"Reading {path.name}", "bytes") as bar,
    ):
        for line in iter(lambda: stream.readline(_MAX_LINE), ""):
            if "\0" in line:
                raise ValueError(f"{path.name} is not UTF-8 text. Save it again as 'CSV UTF-8'.")
            if len(line) == _MAX_LINE:
                raise ValueError(f"{path.name} has a line that is too long. Use a .npy file.")
            bar.update(len(line))
            line = line.replace("−", "-").replace("\x1a", "")
            if "[" in line and '"' not in line:
                line = re.sub(r"(?<![^,;|\s])\[[-+.\d\s][^\[\]]*\]", r'"\g<0>"', line)
            yield line


def rows_of(path: Path, separator: str) -> Iterator[Row]:
    """The numbered rows that hold something. A comment's number is negative."""
    comments = set()

    def lines() -> Iterator[str]:
        for number, line in enumerate(_lines(path), 1):
            if mark := _COMMENT.match(line):
                comments.add(number)
                line = line[mark.end() :].replace('"', "")
            yield " ".join(line.split()) + "\n" if separator == " " else line

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells:
                yield reader.line_num * (-1 if reader.line_num in comments else 1), cells
    except csv.Error as failure:
        raise ValueError(
            f"Line {reader.line_num:,} of {path.name} cannot be split at {separator!r}: {failure}. "
            "Close any open quote above it, or name the character between cells with separator=."
        ) from None


def find_separator(path: Path) -> str:
    """The mark that stands between most of the digits. A comma is last: it may be decimal."""
    lines = (line for line in _lines(path) if not _COMMENT.match(line))
    text, size = [], 0
    for line in islice(lines, 200):
        text.append(line)
        if (size := size + min(len(line), 100_000)) > 400_000:
            break
    bare = [line[:4096].strip() for line in re.sub(r'"[^"]*"', "0", "".join(text)).splitlines()]
    weights = {line: n * sum(map(str.isdigit, line)) for line, n in Counter(bare[-50:]).items()}

    def splits(line: str, mark: str) -> bool:
        cells = [cell.strip() for cell in line.split(mark)[:200] if "," in cell]
        stray = r"," if mark == " " else r"\d,[-+.\d]"
        others = (cell for cell in cells if not re.fullmatch(r"[-+]?[\d.]*,\d+([eE].*)?", cell))
        return mark in line and not any(re.search(stray, cell) for cell in others)

    for mark in "\t;| ":
        if 2 * sum(n for line, n in weights.items() if splits(line, mark)) > sum(weights.values()):
            return mark
    return ","


def is_number(cell: str) -> bool:
    """A number, but not a block in hexadecimal that happens to have no letters but an e."""
    return bool(NUMBER.fullmatch(cell)) and not (len(cell) >= 32 and HEX.fullmatch(cell))


def _is_value(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell) or HEX.fullmatch(cell) or LIST.fullmatch(cell))


def numbers_in(cells: list[str]) -> NDArray[np.float64]:
    return np.array([float(cell.replace(",", ".")) for cell in cells if is_number(cell)])


def is_ramp(values: NDArray[np.float64], least: int = 3) -> bool:
    """Whether `values` rise in even steps, but for rounding, as times and counters do."""
    if len(values) < least or not np.isfinite(values).all() or values[0] >= values[-1]:
        return False
    line, step = np.linspace(values[0], values[-1], len(values), retstep=True)
    return bool((np.abs(values - line) <= step * (0.1 if len(values) < 8 else 0.6)).all())


def _has_numbered_names(cells: list[str]) -> bool:
    """Whether a row of words and numbers is a header, and neither a setting nor a damaged trace."""
    return any(map(role_of, cells)) or cells[0] == "x-axis" or is_ramp(numbers_in(cells))


class Table:
    """`titles` and `headings` (names, then units) lie above `rows`, which begin with `head`."""

    def __init__(self, path: Path, hints: Hints) -> None:
        self.label, self.separator = path.name, hints.separator or find_separator(path)
        is_pair = self.separator == hints.decimal and not hints.separator
        if is_pair and not any('"' in line for line in islice(_lines(path), 200)):
            self.separator = ";"
        rows, named = rows_of(path, self.separator), []
        if hints.header and hints.header is not True:
            line, cells = next((row for row in rows if abs(row[0]) >= hints.header), (0, []))
            if abs(line) != hints.header:
                raise ValueError(f"header={hints.header} names an empty line of {self.label}.")
            named = [[cell.strip() for cell in cells]]
        opening, size = [], 0
        for line, cells in rows:
            if len(cells) > MAX_COLUMNS:
                raise ValueError(f"{self.label} has over {MAX_COLUMNS:,} columns. Use a .npy file.")
            opening.append((line, [cell.strip() for cell in cells]))
            if (size := size + (line > 0) * min(max(len(cells), 500), 20_000)) >= 100_000:
                break
        live = [row for row in opening if row[0] > 0]
        start = self._first_row(live)
        above = [row for row in opening if abs(row[0]) < live[start][0]]
        self.headings = named or ([] if hints.header is False else self._headings(above))
        if hints.header is True:
            is_header = not self.headings
        else:
            is_header = hints.header is None and self._are_column_numbers(live[start:])
        if is_header:
            self.headings.append(live[start][1])
        self.titles = [] if named else [cells for _, cells in above]
        self.head = [cells for _, cells in live[start + is_header :]]
        if not self.head:
            raise ValueError(f"{self.label} has a header and no traces.")
        self.rows = (
            (line, cells)
            for line, cells in chain(live[start + is_header :], rows)
            if line > 0 and cells not in self.headings[: 1 + (not is_header)]
        )
        self.decimal = hints.decimal or self._decimal_mark(bool(hints.separator))

    def column(self, at: int) -> NDArray[np.float64]:
        """The first numbers in a column."""
        return numbers_in([row[at] for row in self.head if at < len(row)])

    def _first_row(self, rows: list[Row]) -> int:
        """Where the values begin. A damaged row counts, so that it is reported and not skipped."""
        valued = [{at for at, cell in enumerate(cells) if _is_value(cell)} for _, cells in rows]
        most = max(map(len, valued), default=0)
        if not most:
            raise ValueError(
                f"{self.label} holds no rows of numbers, if its cells are separated by "
                f"{self.separator!r}. If they are not, name the character with separator=."
            )
        weights = Counter[int]()
        for (_, cells), found in zip(rows, valued, strict=True):
            weights[len(cells)] += len(found)
        width = max(reversed(weights), key=weights.__getitem__)
        full = [at for at, (_, cells) in enumerate(rows) if len(cells) == width][-20:]
        most = max(len(valued[at]) for at in full)
        full = [at for at in full if len(valued[at]) > 0.6 * most]
        votes = Counter(column for at in full for column in valued[at])
        columns = {column for column, n in votes.items() if 3 * n >= 2 * len(full)} or set(votes)
        start = max(range(len(rows)), key=lambda at: len(columns & valued[at]))
        self.typical = rows[max(reversed(full), key=lambda at: len(columns & valued[at]))][1]
        while start:
            cells, found = rows[start - 1][1], columns & valued[start - 1]
            words = [cells[at] for at in columns - found if at < len(cells)]
            words = [word for word in words if not MISSING.fullmatch(word)]
            is_below_names = start > 1 and len(rows[start - 2][1]) == width
            is_below_names = is_below_names and not valued[start - 2] and len(cells) == width
            is_title = len(found) <= len(words) and not is_below_names
            if not found or (words and (is_title or _has_numbered_names(cells))):
                break
            start -= 1
        return start

    def _headings(self, above: list[Row]) -> list[list[str]]:
        width = len(self.typical)
        rows = [cells for line, cells in above if line > 0]
        if not rows or len(rows[-1]) < width:
            # NumPy's savetxt writes its header as a comment.
            if above and above[-1][0] < 0 and len(above[-1][1]) == width:
                return [above[-1][1]]
            names = rows[-1] if rows else []
            if 2 * len(names) > width > 2 and not any(" " in name for name in names):
                raise ValueError(
                    f"The counts disagree: the header of {self.label} names {len(names):,} "
                    f"columns, and split at {self.separator!r} its rows have {width:,}. Correct "
                    "it, or pass separator=, or header=False to ignore it."
                )
            return []
        is_units = re.fullmatch(r"s|seconds?|sequence|[(\[].*[)\]]", rows[-1][0], re.IGNORECASE)
        if not is_units and any(map(is_number, rows[-1])) and not _has_numbered_names(rows[-1]):
            return []
        names = rows[-2] if len(rows) > 1 and len(rows[-2]) >= width else []
        # Names differ from each other, where units repeat.
        is_repetitive = len(set(rows[-1])) < min(width, len(set(names)))
        return rows[-2:] if names and (is_units or is_repetitive) else rows[-1:]

    def _are_column_numbers(self, rows: list[Row]) -> bool:
        """Whether the first row of numbers counts or times the columns, and is no trace."""
        (line, cells), below = rows[0], [numbers_in(cells) for _, cells in rows[1:4]]
        first, steps = numbers_in(cells), np.diff(numbers_in(cells))
        is_rising = len(first) > 2 and (steps >= 0).all() and 2 * (steps > 0).sum() > len(steps) / 5
        if not is_rising or all((np.diff(row) >= 0).all() and np.diff(row).any() for row in below):
            return not self.headings and cells in (["", "0"], ["", "0", "1"])
        if is_ramp(first, 8) or (not self.headings and (first == np.arange(len(first))).all()):
            return True
        is_whole = [bool((row == row.round()).all()) for row in (first, np.concatenate(below))]
        if len(first) < 8 and (self.headings or not (is_ramp(first) or is_whole == [True, False])):
            return False
        raise ValueError(
            f"The numbers in line {line:,} of {self.label} only rise, so it may be a header or a "
            f"trace. Pass header={line} if it is a header, or header=False if it is a trace."
        )

    def _decimal_mark(self, is_separator_named: bool) -> str:
        cells = [cell for row in self.head for cell in row[:200] if is_number(cell)]
        marked = [cell for cell in cells if "," in cell or "." in cell]
        decimal = "," if 2 * sum("," in cell for cell in marked) > len(marked) else "."
        is_grouped = 0 < len(marked) < len(cells) and all(map(_THOUSANDS.fullmatch, marked))
        if is_grouped and (decimal == "," or self.separator == ";"):
            raise ValueError(
                f"In {self.label}, {marked[0]} could be a decimal or have a thousands separator. "
                f"Pass decimal={decimal!r} if it is a decimal, or save the file without separators "
                "of thousands."
            )
        pairs = [",".join(row) for row in self.head if len(row) != 1]
        is_open = self.separator == "," and not is_separator_named and not self.headings
        if is_open and pairs and all(map(NUMBER.fullmatch, pairs)):
            raise ValueError(
                f"In {self.label}, {pairs[0]} could be one number or two. Pass decimal=',' for "
                "one, or separator=',' for two."
            )
        return decimal
