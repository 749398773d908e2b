"""From the arrays that a file holds to a trace set: which array is what, and do they agree?"""

import re
import reprlib
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ._blank import Written
from ._formats import Part
from ._metadata import ROLES, is_one_key, per_trace
from ._names import folded, role_of
from ._samples import Samples
from ._set import Loader, Traces
from ._stored import InMemory, Joined, Stored, Transposed


@dataclass
class _Sorted:
    """One part, with its arrays under the names that the trace set will give them."""

    name: str
    count: int
    samples: Stored
    fields: dict[str, Stored]
    unusable: dict[str, str]


class _Columns(Stored):
    """A run of the columns of another array."""

    def __init__(self, table: Stored, run: slice, role: str) -> None:
        kept = range(table.width)[run]
        is_beyond = run.stop is not None and run.stop > table.width
        if not kept or kept.step != 1 or is_beyond:
            raise ValueError(
                f"{role}= asks for {run}, which is not a run of the {table.width:,} values that "
                f"{table.label} has for each trace."
            )
        super().__init__(table.label, (table.shape[0], len(kept)), table.dtype)
        self._table, self._first = table, kept.start
        self.n_present, self.reach = table.n_present, table.reach

    def read(self, rows: slice, columns: slice) -> NDArray[Any]:
        moved = slice(columns.start + self._first, columns.stop + self._first)
        return self._table.read(rows, moved)


def assemble(
    parts: list[Part],
    places: dict[str, Any],
    supplied: set[str],
    n_traces: int | None,
    transpose: bool,
    label: str,
    refuse_blanks: bool,
) -> Traces:
    """Join `parts`. `places` holds the hints, and `supplied` the roles given as values."""
    done: list[_Sorted] = []
    remaining = n_traces
    for part in parts:
        done.append(_sort_out(part, places, supplied, remaining, transpose, label))
        if remaining is not None and (remaining := remaining - done[-1].count) == 0:
            break
    counts = [part.count for part in done]
    samples = Joined([part.samples for part in done], counts)
    traces = Traces(Written(samples, label) if refuse_blanks else samples)

    unusable = {name: why for part in done for name, why in part.unusable.items()}
    loaders: dict[str, Loader] = {}
    for name in dict.fromkeys(name for part in done for name in part.fields):
        lacking = next((part for part in done if name not in part.fields), None)
        if lacking is None:
            loaders[name] = partial(_load, name, [part.fields[name] for part in done], counts)
        elif name in ROLES and name not in lacking.unusable:
            raise FileNotFoundError(
                f"In {label}, part {lacking.name!r} has no {name} and others do, so a companion "
                "file is missing. Restore it, or open one part with part=."
            )
        else:
            unusable.setdefault(name, f"Part {lacking.name!r} of {label} has no {name}.")
    names = [part.name for part in done]
    if len({re.sub(r"[\W\d_]", "", name) for name in names}) > 1:
        loaders.setdefault("part", partial(np.repeat, names, counts))
    if parts[0].file:
        loaders.setdefault("file", partial(np.repeat, [p.file for p in parts[: len(done)]], counts))
    for name in unusable.keys() & {"plaintexts", "ciphertexts", "groups"} - supplied:
        warnings.warn(f"The {name} were left out. {unusable[name]}", stacklevel=3)
    traces._set_metadata(loaders, unusable)
    return traces


def _load(name: str, arrays: list[Stored], counts: list[int]) -> NDArray[Any]:
    pieces = []
    for array, count in zip(arrays, counts, strict=True):
        is_shared = is_one_key(name, array.shape) and not _is_text_column(array)
        values = array.load(None if is_shared else count)
        if values.dtype.kind == "O":
            values = np.array(values.tolist())
        if values.dtype.kind == "S" and (name not in ROLES or name == "groups"):
            values = np.char.decode(values, "utf-8", errors="replace")
        # Two labels make groups only once every part is there.
        pieces.append(values if name == "groups" else per_trace(name, values, count))
    if len({piece.shape[1:] for piece in pieces}) > 1:
        raise ValueError(f"The parts have {name} of different sizes. Open one with part=.")
    return per_trace(name, pieces[0] if len(pieces) == 1 else np.concatenate(pieces), sum(counts))


def _is_text_column(array: Stored) -> bool:
    return array.dtype.kind in "OSUV" and array.shape[0] > 1


def _named(part: Part, wanted: str, role: str, label: str) -> str:
    """The name in `part` that a hint means."""
    names = [*part.arrays, *part.unusable]
    plain = folded(wanted.strip("/").removeprefix(f"{part.name}/").removeprefix("metadata/"))
    found = [name for name in names if name == wanted] or [n for n in names if folded(n) == plain]
    if not found:
        raise ValueError(f"{role}={wanted!r} names nothing in {label}. {_inventory(part)}")
    if found[0] in part.unusable:
        raise ValueError(part.unusable[found[0]])
    return found[0]


def _inventory(part: Part) -> str:
    held = [f"{name} {array.shape}" for name, array in part.arrays.items() if name]
    return f"It holds: {', '.join(held[:20]) or 'no arrays'}{', ...' * (len(held) > 20)}."


def _guess_roles(part: Part) -> dict[str, str]:
    if part.roles is not None:
        return dict(part.roles)
    ranked = []
    for name in (*part.arrays, *part.unusable):
        if (found := role_of(name)) is not None:
            is_flat = name in part.arrays and len(part.arrays[name].shape) == 1
            ranked.append((found[0] == "samples" and is_flat, found[1], found[0], name))
    return {role: name for *_, role, name in sorted(ranked, reverse=True)}


def _sole_table(part: Part, taken: set[str], label: str) -> str:
    tables = [n for n, array in part.arrays.items() if len(array.shape) == 2 and n not in taken]
    tables = tables or [n for n in part.arrays if n not in taken and not part.unusable]
    if len(tables) == 1:
        return tables[0]
    if not tables and part.unusable:
        raise ValueError(next(iter(part.unusable.values())))
    raise ValueError(
        f"{label} does not say which array holds the samples. {_inventory(part)} Name it with "
        "samples='NAME', and the others with plaintexts=, ciphertexts=, keys= and groups=."
    )


def _sort_out(
    part: Part,
    places: dict[str, Any],
    supplied: set[str],
    most: int | None,
    transpose: bool,
    label: str,
) -> _Sorted:
    roles = {role: name for role, name in _guess_roles(part).items() if role not in supplied}
    runs: dict[str, slice] = {}
    by_part = places.get("groups") == "part" and "part" not in part.arrays
    for role, hint in places.items():
        name, run = hint if isinstance(hint, tuple) else (hint, None)
        if isinstance(name, slice):
            runs[role] = name
            if role != "samples":
                roles.pop(role, None)
        elif role != "groups" or not by_part:
            name = _named(part, str(name), role, label)
            # A hint outranks a guess about the same array.
            roles = {r: n for r, n in roles.items() if n != name or r in places} | {role: name}
            if run is not None:
                runs[role] = run
    if "samples" not in roles:
        roles["samples"] = _sole_table(part, set(roles.values()), label)
    if roles["samples"] in part.unusable:
        raise ValueError(part.unusable[roles["samples"]])
    # A hint leaves the array under its own name as well.
    renamed = {name for role, name in roles.items() if role == "samples" or role not in places}
    fields = {name: array for name, array in part.arrays.items() if name not in renamed}
    fields = {name: array for name, array in fields.items() if name not in (*ROLES, "")}
    fields |= {role: part.arrays[name] for role, name in roles.items() if name in part.arrays}
    unusable = part.unusable | {r: part.unusable[n] for r, n in roles.items() if n in part.unusable}

    table = fields.pop("samples")
    if transpose or len(table.shape) == 1:
        table = Transposed(table)
    for name, array in fields.items() if transpose else ():
        if len(array.shape) == 2 and array.shape[0] != table.shape[0] == array.shape[1]:
            fields[name] = Transposed(array)
    data = next((array for name, array in fields.items() if folded(name) == "data"), table)
    for role, run in runs.items():
        if role != "samples":
            fields[role] = _Columns(fields.get(role, data), run, role)
            if fields.get("data", table) is table and role not in roles and "samples" not in runs:
                raise ValueError(
                    f"{role}= takes columns of the table of samples, so say which the samples "
                    "are too, as in samples=slice(16, None)."
                )
    samples = _Columns(table, runs["samples"], "samples") if "samples" in runs else table
    Samples.of(samples)

    stated = samples.shape[0] if part.n_traces is None else part.n_traces
    count = stated if most is None else min(stated, most)
    is_padded = part.n_traces is not None or count == most
    _check_rows(samples, "traces", count, is_padded, label)
    for name, array in list(fields.items()):
        is_shared = is_one_key(name, array.shape) and not _is_text_column(array)
        try:
            _check_rows(array, name, array.shape[0] if is_shared else count, is_padded, label)
        except ValueError as problem:
            if name in ROLES or array.n_present < array.shape[0]:
                raise
            unusable[name] = str(problem)
            del fields[name]
    if by_part:
        fields["groups"] = InMemory(label, np.full(count, part.name))
    return _Sorted(part.name, count, samples, fields, unusable)


def _check_rows(array: Stored, name: str, count: int, may_be_padded: bool, label: str) -> None:
    n_rows = array.shape[0]
    if n_rows < count or (n_rows > count and not may_be_padded):
        raise ValueError(
            f"The counts disagree: {label} has {count:,} traces, but {array.label} has {n_rows:,} "
            f"rows of {name}. If their first rows belong together, pass "
            f"n_traces={min(n_rows, count)}; if each trace is a column, pass transpose=True."
        )
    if array.n_present < count:
        rescue = f" To use what is there, pass n_traces={array.n_present}." * (array.n_present > 0)
        raise ValueError(
            f"{array.label} is truncated, or its header is damaged: it claims an array of shape "
            f"{reprlib.repr(array.shape)}, and holds only {array.n_present:,} rows.{rescue}"
        )
