"""From the cells of a table in text to samples in a scratch file, a batch of rows at a time."""

import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files import TemporaryFile
from .._stored import InFile, Stored
from ._text import LIST, Row, Table

_BATCH_CELLS = 1 << 17


def batches(
    table: Table, rows: Iterator[Row], width: int, last: int
) -> Iterator[tuple[list[int], NDArray[Any]]]:
    """Numbers of lines, and their cells as a table. Each row must reach the column `last`."""
    while batch := list(islice(rows, 1 + _BATCH_CELLS // width)):
        for line, cells in batch:
            if not last < len(cells) <= width:
                raise ValueError(
                    f"Line {line:,} of {table.label} should have {width:,} cells, and has "
                    f"{len(cells):,} when split at {table.separator!r}. If it is truncated or is "
                    "no trace, complete or remove it. Otherwise pass separator= or header=."
                )
        padded = [cells + [""] * (width - len(cells)) for _, cells in batch]
        yield [line for line, _ in batch], np.array(padded, object)


def items_of(cell: str) -> list[str]:
    return re.findall(r"[^\s,;|\[\]()]+", cell)


def as_numbers(
    table: Table, lines: list[int], cells: NDArray[Any], columns: list[int]
) -> NDArray[np.float64]:
    cells, decimal = cells[:, columns], table.decimal
    if is_list := len(columns) == 1 and LIST.fullmatch(table.typical[columns[0]]):
        lists, decimal = [items_of(cell) for cell in cells.flat], "."
        for line, items in zip(lines, lists, strict=True):
            if len(items) != len(items_of(table.typical[columns[0]])):
                raise ValueError(f"The list in line {line:,} of {table.label} has another length.")
        cells = np.array(lists, object)
    marks = str.maketrans({"_": "?"} | ({",": ".", ".": "?"} if decimal == "," else {}))
    texts = "\0".join(cells.flat).translate(marks).split("\0")
    numbers = np.full(cells.size, np.nan)
    with suppress(ValueError):
        numbers[:] = np.array(texts, float)
    # Cell by cell only to say where the bad one is.
    for at in np.flatnonzero(~np.isfinite(numbers)):
        with suppress(ValueError):
            if np.isfinite(float(texts[at])):
                continue
        row, column = divmod(at, cells.shape[1])
        cell = cells[row, column].strip()
        found = "NaN" if cell.lower() == "nan" else reprlib.repr(cell) if cell else "empty"
        advice = "Correct it, or remove the line; if it is the header, pass header="
        advice = f"{advice}{lines[row]}."
        if re.search(r"∞|inf", cell, re.IGNORECASE):
            advice = "The signal may have been over range: capture it again with a wider one."
        elif re.fullmatch(r"[-+\d.,eE]*\d", cell):
            advice = f"The decimal mark was taken to be {decimal!r}: name it with decimal=."
        raise ValueError(
            f"Line {lines[row]:,}, column {columns[0 if is_list else column] + 1:,} of "
            f"{table.label} is {found}, and a sample must be a finite number. {advice}"
        )
    return numbers.reshape(cells.shape)


def written(blocks: Iterator[NDArray[np.float64]], scratch: TemporaryFile, label: str) -> Stored:
    start, n_rows, width = scratch.size, 0, 0
    for block in blocks:
        scratch.stream.seek(scratch.size)
        scratch.size += scratch.stream.write(block.data)
        n_rows, width = n_rows + len(block), block.shape[1]
    if not n_rows:
        raise ValueError(f"{label} has a header and no traces.")
    stored = InFile(scratch, (n_rows, width), float, start)
    stored.label = label
    return stored
