"""Appendices B and C: the bitsliced AES, counted in its recorded circuit."""

import re
from collections import Counter

import pandas as pd

from ...circuits import Circuit
from ...fields import AES_FIELD
from ...gadgets import bitsliced_aes
from ...gadgets.aes import AFFINE_CONSTANT, affine_table
from .._claims import Figure, Row, Section, published_claims

_CLAIMS = published_claims("random-probing", "circuit")
_TABLES = {"x": 4, "y": 5, "t": 6, "z": 7}


def _uses(letter: str) -> dict[str, int]:
    """How many gates read each of the S-box's variables with this letter."""
    sbox = bitsliced_aes.layer_circuits()[0]
    names = [f"x{7 - wire}" for wire in range(8)]
    names += [name.removeprefix("sub_bytes.") for name in sbox.wire_names[8:]]
    reads = Counter(names[operand] for gate in sbox.gates for operand in gate.operands)
    chosen = [name for name in names if re.fullmatch(rf"{letter}\d+", name)]
    return {name: reads[name] for name in sorted(chosen, key=lambda name: int(name[1:]))}


def _table(letter: str) -> Figure:
    uses = _uses(letter)
    published = _CLAIMS[letter].published
    frame = pd.DataFrame({"variable": [*uses], "published": published, "counted": [*uses.values()]})
    return Figure(f"table-{_TABLES[letter]}", frame)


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
    return _CLAIMS[letter].exact(table["counted"], note)


def _rows() -> list[Row]:
    sbox, shift, mix = map(gadgets_in, bitsliced_aes.layer_circuits())
    whole = gadgets_in(bitsliced_aes.circuit())
    matrix = affine_table(AES_FIELD(1))
    defined = bytes(matrix[int(AES_FIELD(x) ** 254)] ^ AFFINE_CONSTANT for x in range(256))

    def linear_layer(layer: dict[str, int], n_rounds: int) -> list[int]:
        return [n_rounds * layer[role] for role in ("add", "copy", "refresh")]

    return [
        _CLAIMS["gates"].exact([sbox["multiply"], sbox["add"]]),
        _CLAIMS["is_sbox"].exact(
            bitsliced_aes.sbox_table() == defined,
            "All 256 inputs, once y18 = t6 + t16 is read as t18, t22 = t18 + t19 as t18 + y19, "
            "and s1, s2, s6 and s7 are complemented. Text extraction may have lost those bars.",
        ),
        *map(_uses_row, _TABLES),
        _CLAIMS["totals"].exact([sum(_uses(letter).values()) for letter in _TABLES]),
        _CLAIMS["sbox_copies"].exact(
            sbox["copy"], "s3 is an output and also feeds s1, which takes one more."
        ),
        _CLAIMS["shift_rows"].exact(linear_layer(shift, 10)),
        _CLAIMS["mix_columns"].exact(linear_layer(mix, 9)),
        _CLAIMS["aes"].exact([whole[role] for role in ("add", "multiply", "refresh")]),
        _CLAIMS["aes_copies"].exact(whole["copy"], "One more in each round, for s3."),
    ]


SECTION = Section([table_4, table_5, table_6, table_7], [_rows])
