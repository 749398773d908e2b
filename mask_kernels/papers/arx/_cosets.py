"""Proofs for all masks at once, at widths where enumeration is hopeless.

Once the secrets are fixed, these adders only ever multiply words that are affine in the mask bits.
So each wire has degree two at most, and is fixed by its values at the masks with up to two bits
set. A set of affine wires is uniform on a coset of a linear space. If that coset is the same for
all secrets, then no function of those wires leaks.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from ...circuits import Circuit
from ...circuits.gates import Values
from ._wires import mask_widths, wire_values

_CASES_AT_A_TIME = 1 << 17


class Proof(NamedTuple):
    """For the secrets given, and all masks. A wire that is not `doubtful` does not leak."""

    is_correct: bool
    doubtful: list[str]
    # The least joint entropy, in bits, of the output's mask and one input's.
    joint_entropy: int


def prove(circuit: Circuit, function: Callable[..., Values], secrets: Values) -> Proof:
    """`secrets` has a row for each input and a column for each case."""
    is_affine, is_correct = _affine_wires(circuit, function, secrets)
    supports: list[frozenset[int]] = []
    for wire, gate in enumerate(circuit.gates):
        is_product = gate.op in ("mul", "or") and len(gate.operands) == 2
        if gate.op in ("plus", "minus", "lookup") or (
            is_product and not all(is_affine[operand] for operand in gate.operands)
        ):
            raise ValueError(f"{gate.name} may have a degree above two in the masks.")
        beneath = frozenset().union(*(supports[operand] for operand in gate.operands))
        supports.append(frozenset([wire]) if is_affine[wire] else beneath)

    # A function of one wire cannot leak more than that wire does.
    probed = [wire for wire, gate in enumerate(circuit.gates) if len(gate.operands) != 1]
    first: dict[frozenset[int], Values] = {}
    varying: set[frozenset[int]] = set()
    entropies = []
    masks = _unit_masks(circuit)
    for part in _parts(secrets, masks):
        values = wire_values(circuit, part, masks)
        for support in {supports[wire] for wire in probed} - varying:
            coset = _coset([values[wire] for wire in sorted(support)], circuit.field.bits)
            if (coset != first.setdefault(support, coset[..., :1])).any():
                varying.add(support)
        for port in circuit.inputs:
            pair = [values[circuit.outputs[0].wires[1]], values[port.wires[1]]]
            basis = _coset(pair, circuit.field.bits)[:, 1:]
            entropies.append(int(basis.any(axis=0).sum(axis=0).min()))
    doubtful = [circuit.wire_names[wire] for wire in probed if supports[wire] in varying]
    return Proof(is_correct, doubtful, min(entropies))


def _unit_masks(circuit: Circuit) -> Values:
    """A column of zeros, and then one for each mask bit."""
    widths = mask_widths(circuit)
    masks = np.zeros((len(widths), 1 + sum(widths)), np.uint64)
    places = ((word, bit) for word, width in enumerate(widths) for bit in range(width))
    for column, (word, bit) in enumerate(places, 1):
        masks[word, column] = 1 << bit
    return masks


def _parts(secrets: Values, masks: Values) -> Iterator[Values]:
    step = max(1, _CASES_AT_A_TIME // masks.shape[1])
    return (secrets[:, start : start + step] for start in range(0, secrets.shape[1], step))


def _affine_wires(
    circuit: Circuit, function: Callable[..., Values], secrets: Values
) -> tuple[list[bool], bool]:
    """Which wires are affine, and whether the result is right. Both need degree two at most."""
    units = _unit_masks(circuit)
    n = units.shape[1]
    i, j = (index + 1 for index in np.triu_indices(n - 1, 1))
    masks = np.hstack([units, units[:, i] ^ units[:, j]])
    is_affine, is_correct = [True] * len(circuit.gates), True
    for part in _parts(secrets, masks):
        values = wire_values(circuit, part, masks)
        for wire, (gate, v) in enumerate(zip(circuit.gates, values, strict=True)):
            is_linear = gate.op == "xor" or len(gate.operands) < 2
            if is_affine[wire] and not (is_linear and all(is_affine[k] for k in gate.operands)):
                predicted = v.take(i, axis=1) ^ v.take(j, axis=1) ^ v[:, :1]
                is_affine[wire] = np.array_equal(v[:, n:], predicted)
        z0, z1 = (values[wire] for wire in circuit.outputs[0].wires)
        expected = function(*part.astype(np.uint64)) & np.uint64(circuit.field.size - 1)
        is_correct &= bool((z0 ^ z1 == expected.astype(z0.dtype)[:, None]).all())
    return is_affine, is_correct


def _coset(wires: list[Values], bits: int) -> Values:
    """By wire, row and secret: the reduced offset, and then the basis in reduced echelon form."""
    points = np.stack(np.broadcast_arrays(*wires)).transpose(0, 2, 1)
    n_wires, n_points, n_secrets = points.shape
    kept = 1 + n_wires * bits
    rows = np.zeros((n_wires, kept + n_points - 1, n_secrets), points.dtype)
    rows[:, 0], rows[:, kept:] = points[:, 0], points[:, 1:] ^ points[:, :1]
    each, one = np.arange(n_secrets), points.dtype.type(1)
    for column in range(n_wires * bits):
        has_bit = rows[column // bits] >> points.dtype.type(column % bits) & one
        chosen = kept + has_bit[kept:].argmax(axis=0)
        pivot = rows[:, chosen, each] * has_bit[chosen, each]
        rows ^= has_bit * pivot[:, None]
        rows[:, 1 + column] = pivot
    return rows[:, :kept]
