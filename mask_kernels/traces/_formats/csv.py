"""Tables in text with a row for each trace: which columns are samples, and which metadata."""

import re
import reprlib
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._files import TemporaryFile
from .._names import folded, role_name
from .._stored import InMemory
from . import Contents, Hints, Part
from ._cells import as_numbers, batches, items_of, written
from ._scope import find_axis, is_export, read_export
from ._text import (
    COUNTER,
    LIST,
    MISSING,
    NUMBER,
    Table,
    find_separator,
    is_number,
    numbers_in,
    rows_of,
)

# Two numbers with an unknown mark between them, or one byte in hexadecimal.
_ODD = re.compile(r"[-.\d]+[^\w.,+-][-.\d]+|(0x)?(?!\d\d)[\da-f]{2}|0x\d\d", re.IGNORECASE)


def read_csv(path: Path, hints: Hints, scratch: TemporaryFile) -> Contents:
    """One pass turns the samples into numbers at the end of `scratch`."""
    table = Table(path, hints)
    names = table.headings[0] if table.headings else []
    names = [*names, *(f"column_{at}" for at in range(len(names), len(table.typical)))]
    numeric = [at for at, cell in enumerate(table.typical) if is_number(cell)]
    axis, channels = find_axis(table, names, numeric)
    is_transposed = hints.transpose
    if is_transposed is None:
        is_transposed = is_export(table, names, axis, channels)
    if is_transposed and channels:
        return read_export(table, names, axis, channels, hints, scratch)

    families = _families(names) if table.headings else _unnamed_families(table, hints)
    chosen = _samples_among(families, table, numeric, hints)
    columns, pieces = families.pop(chosen), defaultdict(list)

    def blocks() -> Iterator[NDArray[np.float64]]:
        for lines, cells in batches(table, table.rows, len(names), max(columns)):
            for name, family in families.items():
                pieces[name].append(np.char.strip(cells[:, family].astype(str)))
            yield as_numbers(table, lines, cells, columns)

    part = Part(arrays={"samples": written(blocks(), scratch, path.name)})
    for name, texts in pieces.items():
        if np.char.str_len(text := np.concatenate(texts)).any():
            # A column headed "trace" or "sample" counts rows; it does not hold them.
            field = f"{name}_number" if role_name(name) == "samples" else name
            part.arrays[field] = InMemory(path.name, _typed(name, text, table.decimal))
    return Contents([part], is_text=True)


def read_values(path: Path, name: str) -> NDArray[Any]:
    """A companion file of texts, keys or groups, with a line for each trace."""
    rows = [cells for line, cells in rows_of(path, find_separator(path)) if line > 0]
    if rows and any(role_name(re.sub(r"\d", "", cell)) for cell in rows[0]):
        del rows[0]
    if len({len(cells) for cells in rows}) != 1:
        raise ValueError(f"{path.name} must have a line for each trace, all of one length.")
    return _typed(name, np.char.strip(np.array(rows)), ".")


def _unnamed_families(table: Table, hints: Hints) -> dict[str, list[int]]:
    """With no header, the longest run of numbers is the samples."""
    cells = table.typical
    filled = [at for at, cell in enumerate(cells) if cell]
    kinds = groupby(filled, lambda at: is_number(cells[at]) or bool(MISSING.fullmatch(cells[at])))
    run = max(([*run] for is_numeric, run in kinds if is_numeric), key=len, default=[])
    first = table.column(0)
    if run[:2] == [0, 1] and len(first) >= 8 and (np.diff(first) == 1).all():
        run = run if hints.has_slice else run[1:]
    others = sorted({*range(len(cells))} - {*run})
    if not hints.separator and (odd := [cells[at] for at in others if _ODD.fullmatch(cells[at])]):
        raise ValueError(
            f"Split at {table.separator!r}, {table.label} has {odd[0]!r} among its numbers. Name "
            "the character between cells with separator=, or give the columns a header."
        )
    if not hints.has_slice:
        _refuse_unnamed_bytes(table, run)
    return {f"column_{at}": [at] for at in others} | ({"samples": run} if run else {})


def _families(names: list[str]) -> dict[str, list[int]]:
    """The columns of each array. Those whose names differ only by a number are one."""
    stems: dict[str, list[int]] = defaultdict(list)
    for at, name in enumerate(names):
        stem = folded(NUMBER.sub("", re.sub(r"\(.*\)", "", name)))
        stems["samples" if is_number(name) else "index" if stem in ("", "unnamed") else stem] += [
            at
        ]
    families = {}
    for stem, columns in stems.items():
        numbers = {at: re.fullmatch(r"[^-\d]*(\d{1,9})\D*", names[at]) for at in columns}
        if all(numbers.values()):
            columns = [at for _, at in sorted((int(n[1]), at) for at, n in numbers.items() if n)]
        is_lone = len(columns) == 1 and stem not in ("index", "samples")
        families[folded(names[columns[0]]) if is_lone else stem] = columns
    return families


def _samples_among(
    families: dict[str, list[int]], table: Table, numeric: list[int], hints: Hints
) -> str:
    """The family of the samples. Lone columns with no pattern to their names are joined in one."""
    sizes = {
        name: len(items_of(table.typical[at[0]]))
        if LIST.fullmatch(table.typical[at[0]])
        else len(at)
        for name, at in families.items()
        if name != "index" and role_name(name) in ("", "samples") and at[0] < len(table.typical)
    }
    wide = sorted((name for name in sizes if sizes[name] > 1), key=sizes.__getitem__, reverse=True)
    named = [name for name in wide if role_name(name) or name == "s"]
    lone = [n for n in sizes if n not in wide and families[n][0] in numeric]
    lone = [name for name in lone if not COUNTER.fullmatch(name)]
    if hints.samples and folded(hints.samples) in families:
        return folded(hints.samples)
    if not table.headings and "samples" in families and not hints.samples:
        return "samples"
    if hints.samples in (None, "samples"):
        # A block, a key or a set of masks can be as wide as 32, so only more is sure to be samples.
        is_sure = [sizes[name] > 32 for name in wide[:2]] in ([True], [True, False])
        is_sure |= len(wide) > 1 and sizes[wide[0]] > max(32, 2 * sizes[wide[1]])
        is_sole = len(wide) == 1 and not any(map(role_name, lone))
        if len(named) == 1 or is_sure or (is_sole and (len(families[wide[0]]) > 1 or not lone)):
            return named[0] if len(named) == 1 else wide[0]
        if lone and not wide:
            families["samples"] = [families.pop(name)[0] for name in lone]
            return "samples"
    raise ValueError(
        f"{table.label} does not say which columns hold the samples; it has "
        f"{reprlib.repr([*families])}. Name them with samples='NAME'."
    )


def _refuse_unnamed_bytes(table: Table, columns: list[int]) -> None:
    """Plaintext bytes among the samples would be a leak in any t-test."""
    rows = [row for row in table.head[:20] if len(row) == len(table.typical)]
    for edge, rest in ((columns[:16], columns[16:]), (columns[-16:], columns[:-16])):
        values, others = (numbers_in([r[at] for r in rows for at in c[:200]]) for c in (edge, rest))
        is_bytes = np.isin(values, range(256)).all() and values.max(initial=0) > 127
        if is_bytes and not np.isin(others, range(256)).all() and (others % 1).any():
            raise ValueError(
                f"Columns {edge[0] + 1} to {edge[-1] + 1} of {table.label} hold bytes, and others "
                "do not. Say which are which, as in plaintexts=slice(0, 16), "
                "samples=slice(16, None)."
            )


def _typed(name: str, table: NDArray[Any], decimal: str) -> NDArray[Any]:
    """Metadata as numbers where it is all numbers, and else as text."""
    is_bytes, is_decimal = role_name(name) not in ("", "groups", "samples"), False
    if table.shape[1] == 1 and LIST.fullmatch(table[0, 0]):
        lists = [items_of(cell) for cell in table[:, 0]]
        if len({len(items) for items in lists}) == 1:
            is_decimal, table, decimal = table[0, 0][0] in "[(", np.array(lists), "."
    lengths = np.char.str_len(table)
    if is_bytes and table.shape[1] > 1:
        is_padded = not is_decimal and lengths.min() == lengths.max() == 2 and table.size > 16
        if is_padded or re.search("[a-dfx]", "".join(table.flat), re.IGNORECASE):
            rows = ((cell.lower().removeprefix("0x").zfill(2) for cell in row) for row in table)
            return np.array(["".join(row) for row in rows])
    values = table[:, 0] if table.shape[1] == 1 else table
    # Hexadecimal may be all digits.
    if lengths.max() < 32 and not (is_bytes and lengths.max() > 3 and values.ndim == 1):
        for kind in (np.int64, np.uint64, np.float64):
            with suppress(ValueError, OverflowError):
                return np.char.replace(values, decimal, ".").astype(kind)
    return values
