"""Algorithm 1 by look-up, on many executions at once: the twin of `gadgets.shuffling.gate`."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from ..circuits.gates import RANDOMS, Domain, Gate, Values, compute, dtype_of


class Bundle(NamedTuple):
    """One wire in N executions: the position of its value, of shape (N,), and its (N, ℓ) slots."""

    position: Values
    slots: Values

    @property
    def signal(self) -> Values:
        """Decode'."""
        return self.slots[np.arange(len(self.slots)), self.position]


class LookupMachine:
    """Runs gates in the paper's RAM model, and counts the operations of one execution."""

    def __init__(self, domain: Domain, width: int, size: int, generator: np.random.Generator):
        self.domain, self.width, self.size, self.generator = domain, width, size, generator
        #: By the kind of gate that they belong to: "random" or "other".
        self.operations: Counter[str] = Counter()
        self._kind = "other"

    def encode(self, values: Values) -> Bundle:
        """Encode'. It happens before the circuit, and is not counted."""
        position = self.generator.integers(self.width, size=self.size)
        slots = np.zeros((self.size, self.width), dtype_of(self.domain))
        slots[np.arange(self.size), position] = values
        return Bundle(position, slots)

    def gate(self, gate: Gate, operands: list[Bundle]) -> Bundle:
        """Algorithm 1, or the random gate of section 3.1."""
        self._kind = "random" if gate.op in RANDOMS else "other"
        shape = (self.size, self.width)
        position = self.draw_position()
        if gate.op in RANDOMS:
            least = int(gate.op == "nonzero")
            slots = self.generator.integers(least, self.domain.size, shape, dtype_of(self.domain))
        else:
            moved = [self.shift(x.slots, self.counted(position - x.position)) for x in operands]
            slots = np.broadcast_to(compute(gate, moved, self.domain), shape)
        return Bundle(position, self.counted(slots))

    def draw_position(self) -> Values:
        return self.counted(self.generator.integers(self.width, size=self.size))

    def shift(self, slots: Values, amount: Values) -> Values:
        """Slot s takes slot s - `amount`, modulo the width: a subtraction and a look-up each."""
        addresses = self.counted((np.arange(self.width) - amount[:, None]) % self.width)
        return self.counted(slots[np.arange(self.size)[:, None], addresses])

    def counted(self, results: Values) -> Values:
        """`results`, with one operation counted for each that an execution has."""
        self.operations[self._kind] += results.shape[1] if results.ndim > 1 else 1
        return results
