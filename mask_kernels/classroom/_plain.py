"""What a student's function returns, as JSON. Reading it runs nothing, and trusts nothing."""

import base64
import math
from collections.abc import Iterable, Mapping
from itertools import islice
from typing import Any

import numpy as np

from ..circuits import Circuit
from ..circuits.gates import BINARY, RANDOMS, WIRINGS, WITH_AMOUNT, Gate, Line
from ..fields import Element
from ..words import Word
from ._hints import Mistake

MAX_BYTES = 64 * 2**20
MAX_ENTRIES = 4_000_000
MAX_GATES = 20_000
_KINDS_OF_ARRAY = "biufcU"
_N_OPERANDS = {
    **dict.fromkeys(("input", "constant", *RANDOMS), (0,)),
    **dict.fromkeys(("not", "lookup", *WIRINGS, *WITH_AMOUNT), (1,)),
    **dict.fromkeys(BINARY, (1, 2)),
}


def to_plain(value: Any) -> Any:
    """Tables of pandas become arrays, other collections lists, and field elements numbers."""
    if isinstance(value, np.bool_ | np.integer | np.str_):
        value = value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, Element | Word):
        return int(value)
    if isinstance(value, bytes | bytearray):
        return {"bytes": value.hex()}
    if isinstance(value, Mapping):
        return {"dict": [[to_plain(key), to_plain(each)] for key, each in value.items()]}
    if hasattr(value, "__array__") or isinstance(value, complex):
        array = np.asarray(value)
        _refuse_beyond(array.size)
        if array.dtype.kind not in _KINDS_OF_ARRAY:
            return to_plain(array.tolist())
        content = base64.b64encode(array.tobytes()).decode()
        return {"array": [array.dtype.str, array.shape, content]}
    if isinstance(value, Iterable):
        _refuse_beyond(len(entries := [*islice(value, MAX_ENTRIES + 1)]))
        entries = [*map(to_plain, entries)]
        return {"tuple": entries} if isinstance(value, tuple) else entries
    if hasattr(value, "__float__"):
        return float(value)
    advice = "Are its brackets missing?" if callable(value) else "Return the numbers in it."
    raise Mistake(f"The result is or holds a {type(value).__name__}. {advice}")


def _refuse_beyond(n_entries: int) -> None:
    if n_entries > MAX_ENTRIES:
        raise Mistake(f"The result has over {MAX_ENTRIES:,} entries, which is far too many.")


def from_plain(plain: Any) -> Any:
    """The value that `to_plain` was given. Anything else raises an error."""
    match plain:
        case list():
            return [*map(from_plain, plain)]
        case {"tuple": list(entries)}:
            return tuple(map(from_plain, entries))
        case {"dict": list(pairs)}:
            return {from_plain(key): from_plain(value) for key, value in pairs}
        case {"bytes": str(digits)}:
            return bytes.fromhex(digits)
        case {"array": [str(dtype), shape, str(content)]} if (
            np.dtype(dtype).kind in _KINDS_OF_ARRAY
        ):
            # An empty array can have any number of rows.
            _refuse_beyond(math.prod(max(length, 1) for length in shape))
            array = np.frombuffer(base64.b64decode(content), dtype).reshape(shape)
            _refuse_beyond(array.size)
            return array.copy() if shape else array.item()
        case dict():
            raise ValueError("This is no plain value.")
    return plain


def circuit_to_plain(circuit: Circuit) -> dict[str, Any]:
    """Its gates, with nested circuits written out."""
    if circuit.count().gates > MAX_GATES:
        raise Mistake(f"The circuit has over {MAX_GATES:,} gates, which is far too many.")
    flat = circuit.flatten()
    return {
        "gates": [[g.op, g.operands, g.constant, g.name, g.line, g.overwrites] for g in flat.gates],
        "inputs": [port.name for port in flat.inputs],
        "outputs": [port.wires for port in flat.outputs],
        "knows_overwrites": flat.knows_overwrites,
    }


def circuit_from_plain(plain: Any, name: str, like: Circuit) -> Circuit:
    """A circuit with the inputs of `like`. The verifier's kernels get only well-formed gates."""
    n_inputs, size = sum(len(port.wires) for port in like.inputs), like.field.size
    gates: list[Gate] = []

    def below(limit: int, *values: Any) -> bool:
        return all(type(value) is int and 0 <= value < limit for value in values)

    _insist(n_inputs < (n_gates := len(plain["gates"])) <= 3 * MAX_GATES)
    for wire, (op, operands, constant, label, line, overwrites) in enumerate(plain["gates"]):
        _insist((op == "input") == (wire < n_inputs) and len(operands) in _N_OPERANDS[op])
        _insist(below(wire, *operands) and (overwrites is None or below(n_gates, overwrites)))
        if op == "lookup":
            _insist(len(constant := tuple(constant)) == size and below(size, *constant))
        elif op in WITH_AMOUNT:
            _insist(below(size if op == "pow" else like.field.bits, constant) and constant > 0)
        elif op == "constant" or (op in BINARY and len(operands) == 1):
            _insist(below(size, constant))
        else:
            constant = None
        place = line and Line(str(line[0]), str(line[1]), int(line[2]), str(line[3]))
        gates.append(Gate(op, tuple(operands), constant, str(label), place, overwrites))

    (usual,) = like.outputs
    wires = [wire for sharing in plain["outputs"] for wire in sharing]
    _insist({*map(len, plain["outputs"])} == {len(usual.wires)} and len({*wires}) == len(wires))
    _insist(
        below(len(gates), *wires) and all(gates[w].op not in ("input", *RANDOMS) for w in wires)
    )
    labels = ["out"] if wires == [*plain["outputs"][0]] else [f"out{k}" for k in range(len(wires))]
    return Circuit(
        name,
        gates,
        [port._replace(name=str(n)) for port, n in zip(like.inputs, plain["inputs"], strict=True)],
        [
            usual._replace(name=label, wires=tuple(sharing))
            for label, sharing in zip(labels, plain["outputs"], strict=False)
        ],
        knows_overwrites=bool(plain["knows_overwrites"]),
    )


def _insist(condition: bool) -> None:
    if not condition:
        raise ValueError("This is no circuit.")
