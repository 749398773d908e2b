"""Linear algebra on single bits, for wires that are affine in bits and not in the field.

Squares, shifts and linear tables are such gates. To `Forms`, the square of a random is a product.
"""

from collections.abc import Sequence
from functools import reduce
from operator import xor

import numpy as np

from ..circuits import is_linear
from ..circuits.gates import WIRINGS, Gate, compute, dtype_of
from ._clock import Clock
from ._system import System

#: For each bit of a wire, the bits of variables and of randoms that it is the sum of.
Rows = list[int]


class BitForms:
    """The rows of each affine wire of `system`. The variables' bits come first."""

    def __init__(self, system: System, clock: Clock) -> None:
        self._system, self._width = system, system.field.bits
        self._n_variable_bits = len(system.variables) * self._width
        randoms = [wire for wire, gate in enumerate(system.gates) if gate.op == "random"]
        sources = {wire: k for k, wire in enumerate([*system.variables, *randoms])}
        self._rows: list[Rows | None] = []
        for wire, gate in enumerate(system.gates):
            clock.tick()
            if wire in sources:
                first = sources[wire] * self._width
                self._rows.append([1 << first + bit for bit in range(self._width)])
            else:
                self._rows.append(self._rows_of(gate))

    def need(self, wires: Sequence[int]) -> int | None:
        """The variables that the wires' distribution depends on; None unless all are affine."""
        pivots: dict[int, int] = {}
        bare = 0
        for wire in wires:
            if (rows := self._rows[wire]) is None:
                return None
            for row in rows:
                while (top := row.bit_length()) in pivots:
                    row ^= pivots[top]
                if top > self._n_variable_bits:
                    pivots[top] = row
                else:
                    bare |= row
        ones, count = (1 << self._width) - 1, len(self._system.variables)
        return sum(1 << k for k in range(count) if bare >> k * self._width & ones)

    def bare_sums(self, wires: Sequence[int]) -> list[list[int]]:
        """The sums of the affine wires' bits in which all randoms cancel, and some variable does
        not. Each is given by the bits that it takes from each wire."""
        rows = [row for wire in wires for row in self._rows[wire] or [0] * self._width]
        pivots: dict[int, tuple[int, int]] = {}
        for position, row in enumerate(rows):
            taken = 1 << position
            while (top := row.bit_length()) in pivots:
                row, taken = row ^ pivots[top][0], taken ^ pivots[top][1]
            if row:
                pivots[top] = row, taken
        ones = (1 << self._width) - 1
        return [
            [taken >> k * self._width & ones for k in range(len(wires))]
            for top, (_, taken) in pivots.items()
            if top <= self._n_variable_bits
        ]

    def _rows_of(self, gate: Gate) -> Rows | None:
        if gate.op == "constant":
            return [0] * self._width
        operands = [rows for k in gate.operands if (rows := self._rows[k]) is not None]
        if not operands or len(operands) < len(gate.operands):
            return None
        if gate.op in ("xor", "not", *WIRINGS):
            return [reduce(xor, bits) for bits in zip(*operands, strict=True)]
        domain = self._system.field
        if len(operands) > 1 or not is_linear(gate, domain):
            return None
        units = np.array([1 << bit for bit in range(self._width)], dtype_of(domain))
        images = [*zip(compute(gate, [units], domain).tolist(), operands[0], strict=True)]
        return [
            reduce(xor, (row for image, row in images if image >> bit & 1), 0)
            for bit in range(self._width)
        ]
