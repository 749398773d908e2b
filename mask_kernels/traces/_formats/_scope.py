"""An oscilloscope's export in text: its settings, then a row for each moment."""

import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from .._files import TemporaryFile
from .._names import folded, role_name
from .._stored import InFile, Transposed
from . import Contents, Hints, Part
from ._cells import as_numbers, batches, written
from ._text import COUNTER, LIST, Row, Table, is_number, is_ramp, numbers_in

_TIME = re.compile(r"(time|t|x|x_axis|seconds?|in_s|zeit|temps|tiempo)(_[a-zµμ]+)*|s")
_CHANNEL = re.compile(r"(c|ch|chan|channel|math|ref)_?(\d|[a-h])(_?[a-z]\w*)?")
_MOST_CHANNELS = 8


def find_axis(table: Table, names: list[str], numeric: list[int]) -> tuple[int | None, list[int]]:
    """The column that times or counts the rows, if any, and the other columns of numbers."""
    if len(numeric) < 2:
        return None, numeric
    timed = [at for at in numeric if _is_timed(table, at)]
    axis = (timed or numeric)[0]
    others = [at for at in numeric if at != axis and at not in timed]
    times = table.column(axis)
    if timed:
        # Times may be rounded until they repeat, and start again with each segment.
        is_axis = len(times) > 1 and (np.diff(times) >= 0).mean() > 0.6
    elif table.headings and COUNTER.fullmatch(folded(names[axis])):
        is_axis = is_ramp(times)
    else:
        is_axis = is_ramp(times, 8) and not is_ramp(table.column(others[0]))
    return (axis, others) if is_axis else (None, numeric)


def _is_timed(table: Table, column: int) -> bool:
    # Tektronix's older models put their settings beside the columns, which have no names.
    if table.head[0][0] == "Record Length":
        return column == 3
    return any(_TIME.fullmatch(folded(row[column])) for row in table.headings if column < len(row))


def is_export(table: Table, names: list[str], axis: int | None, channels: list[int]) -> bool:
    """Whether the traces run down the columns, or seem to."""
    # A channel may be called Input, which with fractions in it is no plaintext.
    whole = (name for name, cell in zip(names, table.typical, strict=False) if "." not in cell)
    roles = {role_name(re.sub(r"\d", "", name)) for name in whole}
    if not channels or roles - {"", "samples"} or any(map(LIST.fullmatch, table.typical)):
        return False
    is_timed = axis is not None and _is_timed(table, axis)
    if len(channels) == 1:
        return is_timed or len(table.typical) == 1 + (axis is not None)
    if len(channels) <= _MOST_CHANNELS and all(
        _CHANNEL.fullmatch(folded(names[at])) for at in channels
    ):
        return True
    times = np.zeros(0) if axis is None else table.column(axis)
    is_clock = is_timed or (times != times.round()).any()
    return bool(is_clock and (len(times) > len(channels) or is_ramp(times)))


def read_export(
    table: Table,
    names: list[str],
    axis: int | None,
    channels: list[int],
    hints: Hints,
    scratch: TemporaryFile,
) -> Contents:
    """A trace runs down a column, and a capture in segments has one after the other."""
    offered = {
        f"column_{at}" if names.count(names[at]) > 1 or not names[at] else names[at]: at
        for at in channels
    }
    channels = [at for name, at in offered.items() if folded(name) == folded(hints.samples or "?")]
    if not channels and (hints.samples or (len(offered) > 1 and not hints.transpose)):
        raise ValueError(
            f"{table.label} seems to have a row for each moment, and the channels "
            f"{reprlib.repr([*offered])}. Choose one, as in samples={next(iter(offered))!r}. If "
            "each column is a trace, pass transpose=True; if each row is, transpose=False."
        )
    channels = channels or [*offered.values()]
    restarts, n_idle = [0], 0

    def recorded() -> Iterator[Row]:
        """Some oscilloscopes list times before and after their record, with no values."""
        nonlocal n_idle
        if axis is None:
            yield from table.rows
            return
        idle: list[Row] = []
        count, latest = 0, -np.inf
        for row in table.rows:
            if len(row[1]) == axis + 1 <= max(channels) and is_number(row[1][axis].strip()):
                idle, n_idle = [row] if count else [], n_idle + 1
                continue
            yield from [*idle, row]
            with suppress(ValueError, IndexError):
                time = float(row[1][axis].replace(",", "."))
                if time < latest:
                    restarts.append(count)
                latest = time
            count += 1

    rows = batches(table, recorded(), len(names), max(channels))
    start = scratch.size
    stored = written((as_numbers(table, *batch, channels) for batch in rows), scratch, table.label)
    n_rows = stored.shape[0]
    settings = {
        folded(cells[at]): cells[at + 1].removeprefix("Analog:")
        for cells in [*table.titles[:50], *(row[:2] for row in table.head[:20] if axis == 3)]
        for at in range(0, len(cells[:4]) - 1, 2)
        if cells[at][:1].isalpha()
    }
    n_segments = _stated(settings, "segments", "fastframe_count") or len(restarts)
    length = _stated(settings, "segmentsize", "record_length") or n_rows // n_segments
    is_even = len(restarts) == 1 or restarts == [*range(0, n_rows, max(1, n_rows // n_segments))]
    if n_rows + n_idle < n_segments * length or n_rows % n_segments or not is_even:
        raise ValueError(
            f"{table.label} should hold {n_segments:,} × {length:,} samples in order of time, and "
            f"its {n_rows:,} rows do not. If it is truncated, export it again. If its settings are "
            "wrong, name the line of its header with header=, which ignores all above it."
        )
    if n_segments > 1 and len(channels) > 1:
        raise ValueError(f"{table.label} has segments, so choose one channel with samples=.")
    if len(channels) == 1:
        stored = InFile(scratch, (n_segments, n_rows // n_segments), float, start)
        stored.label = table.label
    samples = stored if len(channels) == 1 else Transposed(stored)
    provenance: dict[str, Any] = {"scope_settings": settings} if settings else {}
    # PicoScope changes from V to mV with the range.
    heading = " ".join(row[channels[0]] for row in table.headings if channels[0] < len(row))
    if unit := re.search(r"[(\[]([kmuµμn]?[VA])[)\]]", heading):
        provenance["unit"] = unit[1]
    if interval := numbers_in([settings.get("sample_interval", "").rpartition(":")[2]]).tolist():
        provenance["sample_interval"] = interval[0]
    return Contents([Part(arrays={"samples": samples})], provenance, is_text=True)


def _stated(settings: dict[str, str], *names: str) -> int:
    found = numbers_in([settings.get(name, "") for name in names])
    return int(found[0]) if len(found) and 0 < found[0] < 1e12 else 0
