"""Cut a circuit in two: the gates that need no late input, and the rest. The nesting is kept."""

from collections.abc import Sequence
from typing import NamedTuple

from ..encodings.base import MAX_SHARES
from ._circuit import Circuit
from ._nesting import Nested, unwound
from .gates import Domain, Gate
from .ports import Port, boolean


class Halves(NamedTuple):
    """`early` gives its outputs and then the stored values. `late` takes its inputs, then those."""

    early: Circuit
    late: Circuit
    output_is_late: tuple[bool, ...]
    n_stored: int


class _Half:
    """Gates under construction, whose inputs may turn up at any time."""

    def __init__(self) -> None:
        self.gates: list[Gate] = []

    def add(self, like: Gate, operands: Sequence[int] = ()) -> int:
        self.gates.append(like._replace(operands=tuple(operands), overwrites=None))
        return len(self.gates) - 1

    def call(self, like: Gate, circuit: Circuit, operands: Sequence[int]) -> list[int]:
        call = self.add(like._replace(constant=circuit), operands)
        results = range(len(circuit.output_wires))
        return [self.add(Gate("result", (), k, f"{like.name}[{k}]"), [call]) for k in results]

    def circuit(
        self,
        name: str,
        domain: Domain,
        inputs: list[tuple[str, list[int]]],
        outputs: list[tuple[str, list[int]]],
    ) -> Circuit:
        # Each output share needs a gate of its own, and the inputs must come first.
        taken = {wire for _, wires in inputs for wire in wires}
        first = [wire for _, wires in inputs for wire in wires]
        for port, wires in outputs:
            for k, wire in enumerate(wires):
                if wire in taken or self.gates[wire].op == "random":
                    wires[k] = self.add(Gate("assign", name=f"{port}[{k}]"), [wire])
                taken.add(wires[k])
        order = [*first, *(wire for wire, gate in enumerate(self.gates) if gate.op != "input")]
        moved = {wire: position for position, wire in enumerate(order)}
        gates = [
            self.gates[wire]._replace(operands=tuple(moved[o] for o in self.gates[wire].operands))
            for wire in order
        ]

        def ports(listed: list[tuple[str, list[int]]]) -> list[Port]:
            return [
                Port(port, boolean(len(part), domain), tuple(moved[wire] for wire in part))
                for port, wires in listed
                for start in range(0, len(wires), MAX_SHARES)
                for part in [wires[start : start + MAX_SHARES]]
            ]

        return Circuit(name, gates, ports(inputs), ports(outputs), knows_overwrites=False)


def split(circuit: Circuit, input_is_late: Sequence[bool]) -> Halves:
    """A gate is late if an operand is. Every output of `circuit` that is late comes from `late`.

    The circuit, and each one that it calls with a late operand, needs an early input too.
    """
    known: dict[tuple[Circuit, tuple[bool, ...]], Halves] = {}

    def halves_of(part: Circuit, is_late: tuple[bool, ...]) -> Nested[Halves]:
        early, late = _Half(), _Half()
        # For each wire, its half and its number there. For a call, the same of each result.
        places: list[tuple[_Half, int]] = []
        results: dict[int, list[tuple[_Half, int]]] = {}
        stored: dict[int, int] = {}

        def handed_over(half: _Half, wire: int) -> int:
            if half is late:
                return wire
            if wire not in stored:
                stored[wire] = late.add(Gate("input", name=f"s[{len(stored)}]"))
            return stored[wire]

        def call(gate: Gate, operands: list[tuple[_Half, int]]) -> Nested[list[tuple[_Half, int]]]:
            ready = [wire for half, wire in operands if half is early]
            if len(ready) == len(operands):
                return [(early, wire) for wire in early.call(gate, gate.constant, ready)]
            case = gate.constant, tuple(half is late for half, _ in operands)
            if case not in known:
                known[case] = yield halves_of(*case)
            inner = known[case]
            made = early.call(gate, inner.early, ready)
            arguments = [wire for half, wire in operands if half is late]
            arguments += [handed_over(early, wire) for wire in made[len(made) - inner.n_stored :]]
            wires = {early: iter(made), late: iter(late.call(gate, inner.late, arguments))}
            homes = [late if flag else early for flag in inner.output_is_late]
            return [(half, next(wires[half])) for half in homes]

        for wire, gate in enumerate(part.gates):
            operands = [places[operand] for operand in gate.operands]
            if gate.op == "call":
                results[wire] = yield call(gate, operands)
                places.append((early, -1))
            elif gate.op == "result":
                places.append(results[gate.operands[0]][gate.constant])
            elif is_late[wire] if gate.op == "input" else any(h is late for h, _ in operands):
                places.append((late, late.add(gate, [handed_over(*each) for each in operands])))
            else:
                places.append((early, early.add(gate, [number for _, number in operands])))

        def own(half: _Half, ports: tuple[Port, ...]) -> list[tuple[str, list[int]]]:
            return [
                (p.name, [places[w][1] for w in p.wires if places[w][0] is half]) for p in ports
            ]

        early_outputs = [*own(early, part.outputs), ("stored", list(stored))]
        late_inputs = [*own(late, part.inputs), ("stored", list(stored.values()))]
        return Halves(
            early.circuit(part.name, part.field, own(early, part.inputs), early_outputs),
            late.circuit(part.name, part.field, late_inputs, own(late, part.outputs)),
            tuple(places[wire][0] is late for wire in part.output_wires),
            len(stored),
        )

    return unwound(halves_of(circuit, tuple(input_is_late)))
