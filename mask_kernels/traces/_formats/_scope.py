"""An oscilloscope's export in text: its settings, then a row for each moment."""

import re
import reprlib
from collections.abc import Iterator
from contextlib import suppress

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


def find_channels(
    table: Table, names: list[str], numeric: list[int], hints: Hints
) -> list[int] | None:
    """The columns that are each a trace, or None if the rows are."""
    if hints.transpose is False or not numeric:
        return None
    axis = numeric[0]
    times = numbers_in([row[axis] for row in table.head if len(row) > axis])
    timed = {
        at for row in table.headings for at, name in enumerate(row) if _TIME.fullmatch(folded(name))
    }
    is_timed = axis in timed or table.head[0][0] == "Record Length"
    is_counted = COUNTER.fullmatch(folded(names[axis])) or not table.headings
    has_axis = len(numeric) > 1 and (
        (is_timed and (np.diff(times) >= 0).mean() > 0.6 if len(times) > 1 else False)
        or (is_counted and is_ramp(times, 3 if table.headings else 8))
    )
    channels = [at for at in numeric[1 if has_axis else 0 :] if not has_axis or at not in timed]
    if hints.transpose:
        return channels
    # A channel may be called Input, which with fractions in it is no plaintext.
    whole = (name for name, cell in zip(names, table.typical, strict=False) if "." not in cell)
    stems = {role_name(re.sub(r"\d", "", name)) for name in whole}
    if not channels or stems - {"", "samples"} or any(map(LIST.fullmatch, table.typical)):
        return None
    if len(channels) == 1:
        return channels if len(numeric) == len(table.typical) or is_timed else None
    is_named = all(_CHANNEL.fullmatch(folded(names[at])) for at in channels)
    is_clock = has_axis and (is_timed or (times != times.round()).any())
    if is_named and len(channels) <= _MOST_CHANNELS:
        return channels
    return channels if is_clock and (len(times) > len(channels) or is_ramp(times)) else None


def read_export(
    table: Table,
    names: list[str],
    axis: int,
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
        idle, count, latest = [], 0, -np.inf
        for row in table.rows:
            if axis not in channels and len(row[1]) == axis + 1 and is_number(row[1][axis].strip()):
                idle, n_idle = [row] if count else [], n_idle + 1
                continue
            yield from [*idle, row]
            with suppress(ValueError, IndexError):
                time = float(row[1][axis].replace(",", "."))
                if time < latest and axis not in offered.values():
                    restarts.append(count)
                latest = time
            count += 1

    rows = batches(table, recorded(), len(names), max(channels))
    start = scratch.size
    stored = written((as_numbers(table, *batch, channels) for batch in rows), scratch, table.label)
    n_rows = stored.shape[0]
    settings = {
        folded(cells[at]): cells[at + 1].removeprefix("Analog:")
        for cells in [*table.titles[:50], *(row[:2] for row in table.head[:20] if axis > 1)]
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
    provenance = {"scope_settings": settings} if settings else {}
    return Contents([Part(arrays={"samples": samples})], provenance, is_text=True)


def _stated(settings: dict[str, str], *names: str) -> int:
    found = numbers_in([settings.get(name, "") for name in names])
    return int(found[0]) if len(found) and 0 < found[0] < 1e12 else 0
