"""What a recorded gadget costs on the paper's two machines."""

from typing import NamedTuple

from ...circuits import Circuit
from ...circuits.gates import SOURCES, WIRINGS

_FREE = (*SOURCES, *WIRINGS, "constant")
_SHIFTS = ("left", "right")


class _Term(NamedTuple):
    op: str
    operands: tuple[int, ...]
    constant: int | None


def generic(circuit: Circuit) -> int:
    """Each NOT, AND, OR, XOR and shift, as it is written."""
    return sum(gate.op not in _FREE for gate in circuit.gates)


def arm(circuit: Circuit, *, gate_by_gate: bool = False) -> int:
    """Thumb-2 instructions, with no loads or stores.

    A logical instruction shifts one operand for nothing, and AND and OR also invert it. A repeated
    term is computed once, and a guard moves to the top bit without being isolated first.
    `gate_by_gate` keeps only the free inversion, which is how the paper counts earlier schemes.
    """
    terms, waiting = _terms(circuit, merges=not gate_by_gate)
    needed = set()
    while waiting:
        if (number := waiting.pop()) in needed:
            continue
        needed.add(number)
        op, operands, _ = terms[number]
        read = list(operands)
        if len(read) == 2:
            for side in (1, 0):
                if op != "xor" and terms[read[side]].op == "not":
                    (read[side],) = terms[read[side]].operands
                if not gate_by_gate and terms[read[side]].op in _SHIFTS:
                    (read[side],) = terms[read[side]].operands
                if read[side] != operands[side]:
                    break
        waiting += read
    return sum(terms[number].op not in _FREE for number in needed)


def _terms(circuit: Circuit, merges: bool) -> tuple[list[_Term], list[int]]:
    """The terms, and which of them are outputs."""
    terms: list[_Term] = []
    numbers: list[int] = []
    for gate in circuit.gates:
        operands = tuple(numbers[operand] for operand in gate.operands)
        if (gate.op, gate.constant) == ("left", circuit.field.bits - 1):
            shifted = terms[operands[0]]
            if (shifted.op, shifted.constant) == ("mul", 1):
                operands = shifted.operands
        term = _Term(gate.op, operands, gate.constant)
        if merges and operands and term in terms:
            numbers.append(terms.index(term))
        else:
            numbers.append(len(terms))
            terms.append(term)
    return terms, [numbers[wire] for wire in circuit.output_wires]
