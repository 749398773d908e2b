"""The layers of the bitsliced AES, as the tables of gates that `aes_precomputed.h` describes."""

from collections import Counter
from enum import IntEnum
from functools import cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..circuits import Circuit
from ..circuits.gates import Gate
from ..gadgets import bitsliced_aes

STATE_WORDS = 8
_ONES = 0xFFFF
_ROW = np.dtype([*((name, np.uint8) for name in "abcdef"), ("kept", np.uint16)])


class Kind(IntEnum):
    """In the order of the C."""

    ADD, MULTIPLY, LINEAR, COMPLEMENT, MOVE = range(5)


class Row(NamedTuple):
    """One `gate` of the C."""

    kind: Kind
    to: int
    left: int
    right: int
    needed_again: int
    rotation: int
    kept: int


def _action(gate: Gate) -> tuple[Kind, int, int]:
    """A gate's kind, rotation and kept bits."""
    if len(gate.operands) == 2:
        return {"xor": Kind.ADD, "mul": Kind.MULTIPLY}[gate.op], 0, _ONES
    if gate.op == "not":
        return Kind.COMPLEMENT, 0, _ONES
    amount = gate.constant
    match gate.op:
        case "left":
            return Kind.LINEAR, amount, _ONES << amount & _ONES
        case "right":
            return Kind.LINEAR, 16 - amount, _ONES >> amount
        case "rotate":
            return Kind.LINEAR, amount, _ONES
    assert gate.op == "mul", f"{gate.name} is no gate of a bitsliced layer."
    return Kind.LINEAR, 0, amount


def rows_of(layer: Circuit) -> list[Row]:
    """A value keeps its slot until its last use. The state's slots are written at the very end."""
    uses_left = Counter(operand for gate in layer.gates for operand in gate.operands)
    uses_left.update(layer.output_wires)
    slots = {wire: wire for wire in range(STATE_WORDS)}
    rows = []
    for wire, gate in enumerate(layer.gates[STATE_WORDS:], STATE_WORDS):
        left, right = (slots[gate.operands[k]] for k in (0, -1))
        needed_again = 0
        for k, operand in enumerate(gate.operands):
            uses_left[operand] -= 1
            needed_again |= bool(uses_left[operand]) << k
        slots = {held: slot for held, slot in slots.items() if uses_left[held]}
        slots[wire] = next(slot for slot in count(STATE_WORDS) if slot not in slots.values())
        kind, rotation, kept = _action(gate)
        rows.append(Row(kind, slots[wire], left, right, needed_again, rotation, kept))
    moves = enumerate(slots[wire] for wire in layer.output_wires)
    return rows + [Row(Kind.MOVE, to, slot, slot, 0, 0, _ONES) for to, slot in moves]


class Layers:
    """SubBytes, ShiftRows and MixColumns, or other circuits in their place."""

    def __init__(self, circuits: tuple[Circuit, ...]) -> None:
        self.circuits = circuits
        self.rows = [rows_of(circuit) for circuit in circuits]
        self.n_slots = 1 + max(row.to for rows in self.rows for row in rows)
        self.products_a_round = circuits[0].count().multiplications
        self.tables = [np.array([*map(tuple, rows)], _ROW).tobytes() for rows in self.rows]

    def n_words(self, n_shares: int, n_rounds: int = bitsliced_aes.N_ROUNDS) -> int:
        """What the precomputation leaves for so many rounds of the online phase."""
        per_share = 2 * STATE_WORDS + 4 * self.products_a_round * n_rounds
        return STATE_WORDS * (bitsliced_aes.N_ROUNDS + 1) + per_share * n_shares

    def working_memory(self, n_shares: int, *lanes: int) -> NDArray[Any]:
        """Room for the masks of the round keys, and for the slots."""
        n_sharings = STATE_WORDS * (bitsliced_aes.N_ROUNDS + 1) + self.n_slots
        return np.empty((n_sharings * n_shares, *lanes), np.uint16)


@cache
def aes_layers() -> Layers:
    """Those of the AES."""
    return Layers(bitsliced_aes.layer_circuits())
