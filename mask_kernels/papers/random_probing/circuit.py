"""Appendices B and C: the bitsliced AES, counted in its recorded circuit."""

import re
from collections import Counter

import pandas as pd

from ...circuits import Circuit
from ...fields import AES_FIELD
from ...gadgets import bitsliced_aes
from ...gadgets.aes import AFFINE_CONSTANT, affine_table
from .._claims import Figure, Row, Section
from ._published import claims_of

_TABLES = {"x": 4, "y": 5, "t": 6, "z": 7}


def _uses(letter: str) -> dict[str, int]:
    """How many gates read each of the S-box's variables with this letter."""
    sbox = bitsliced_aes._layers()[0]
    names = [f"x{7 - wire}" for wire in range(8)]
    names += [name.removeprefix("sub_bytes.") for name in sbox.wire_names[8:]]
    reads = Counter(names[operand] for gate in sbox.gates for operand in gate.operands)
    chosen = [name for name in names if re.fullmatch(rf"{letter}\d+", name)]
    return {name: reads[name] for name in sorted(chosen, key=lambda name: int(name[1:]))}


def _table(letter: str) -> Figure:
    uses = _uses(letter)
    published = claims_of("circuit")[letter].published
    frame = pd.DataFrame({"variable": [*uses], "published": published, "counted": [*uses.values()]})
    return Figure(f"table-{_TABLES[letter]}", frame, None)


def table_4() -> Figure:
    """How often the S-box uses each of its inputs."""
    return _table("x")


def table_5() -> Figure:
    """The same for the results of its top linear layer."""
    return _table("y")


def table_6() -> Figure:
    """The same for its temporaries."""
    return _table("t")


def table_7() -> Figure:
    """The same for the results of its middle layer."""
    return _table("z")


def gadgets_in(circuit: Circuit) -> dict[str, int]:
    """How many of each gadget with a public share the compiled `circuit` has."""
    counts = circuit.count()
    return {
        "add": counts.additions,
        "copy": counts.copies,
        "multiply": counts.multiplications,
        "refresh": counts.scalings + counts.shifts + counts.nots,
    }


def _uses_row(letter: str) -> Row:
    table = _table(letter).data
    wrong = table[table["published"] != table["counted"]]
    listed = ", ".join(f"{name}: {count}" for name, _, count in wrong.to_numpy())
    sums = f"The printed entries add up to {table['published'].sum()}, and ours to "
    note = f"Counted {listed}. {sums}{table['counted'].sum()}." if len(wrong) else ""
    return claims_of("circuit")[letter].compare(table["counted"].tolist(), "exact", note)


def _rows(_full: bool) -> list[Row]:
    claims = claims_of("circuit")
    sbox, shift, mix = map(gadgets_in, bitsliced_aes._layers())
    whole = gadgets_in(bitsliced_aes.circuit())
    matrix = affine_table(AES_FIELD(1))
    defined = bytes(matrix[int(AES_FIELD(x) ** 254)] ^ AFFINE_CONSTANT for x in range(256))

    def linear_layer(layer: dict[str, int], n_rounds: int) -> list[int]:
        return [n_rounds * layer[role] for role in ("add", "copy", "refresh")]

    return [
        claims["gates"].compare([sbox["multiply"], sbox["add"]], "exact"),
        claims["is_sbox"].compare(
            bitsliced_aes.sbox_table() == defined,
            "exact",
            "All 256 inputs, once y18 = t6 + t16 is read as t18, t22 = t18 + t19 as t18 + y19, "
            "and s1, s2, s6 and s7 are complemented. Text extraction may have lost those bars.",
        ),
        *map(_uses_row, _TABLES),
        claims["totals"].compare([sum(_uses(letter).values()) for letter in _TABLES], "exact"),
        claims["sbox_copies"].compare(
            sbox["copy"], "exact", "s3 is an output and also feeds s1, which takes one more."
        ),
        claims["shift_rows"].compare(linear_layer(shift, 10), "exact"),
        claims["mix_columns"].compare(linear_layer(mix, 9), "exact"),
        claims["aes"].compare([whole[role] for role in ("add", "multiply", "refresh")], "exact"),
        claims["aes_copies"].compare(whole["copy"], "exact", "One more in each round, for s3."),
    ]


SECTION = Section(lambda _full: [*map(_table, _TABLES)], _rows)
