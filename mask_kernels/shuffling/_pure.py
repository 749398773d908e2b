"""A whole shuffled circuit made of gates alone, from the gadgets of `_networks`."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

import numpy as np

from ..circuits import Circuit, run, uniform_draws
from ..circuits.gates import WIRINGS, Domain, Gate, Values, dtype_of, one
from ..circuits.ports import Port, boolean
from ..circuits.wire import Builder, Wire
from ._lookup import Bundle
from ._networks import circuit_gate, cyclic_shift, random_bits, sorting_gate
from ._regions import short_names


class PureCircuit:
    """Each wire of `plain` as a bundle of wires: its header, and then its slots.

    The header is the position's bits, or with `key_bits`, for ISW's gate, a flag for each slot.
    """

    def __init__(self, plain: Circuit, width: int, key_bits: int | None) -> None:
        self._width, self._key_bits = width, key_bits
        self._header = width if key_bits else width.bit_length() - 1
        builder = Builder(plain.field)
        bundles: list[list[Wire]] = []
        for gate, name in zip(plain.gates, short_names(plain), strict=True):
            start = len(builder.gates)
            bundles.append(self._replace(builder, gate, [bundles[w] for w in gate.operands]))
            self._name(builder, start, gate._replace(name=name), bundles[-1])
        self._bundles = [[wire.index for wire in bundle] for bundle in bundles]

        def port(old: Port) -> Port:
            wires = tuple(wire for share in old.wires for wire in self._bundles[share])
            return Port(old.name, boolean(len(wires), plain.field), wires)

        inputs, outputs = map(port, plain.inputs), map(port, plain.outputs)
        self.circuit = Circuit(plain.name, builder.gates, inputs, outputs, knows_overwrites=False)

    def _replace(self, builder: Builder, gate: Gate, operands: list[list[Wire]]) -> list[Wire]:
        width = self._width
        if gate.op == "input":
            return [builder.add("input") for _ in range(self._header + width)]
        if operands:
            if self._key_bits and gate.op == "minus" and len(operands) == 2:
                raise ValueError(
                    f"{gate.name} is a difference, and sorting forgets which operand came first. "
                    'Use gate="circuit", or write a - b as a + ~b + 1.'
                )
            constant = None if gate.op in WIRINGS else gate.constant
            gadget = _gadget(
                gate.op, constant, len(operands), len(operands[0]), self._key_bits, builder.field
            )
            return builder.call(gadget, [wire for bundle in operands for wire in bundle])
        header = random_bits(width.bit_length() - 1, builder)
        if self._key_bits:
            flags = [builder.wire(0 if s else one(builder.field)) for s in range(width)]
            header = cyclic_shift(flags, header)
        return [*header, *(builder.add(gate.op, (), gate.constant) for _ in range(width))]

    def _name(self, builder: Builder, start: int, gate: Gate, bundle: list[Wire]) -> None:
        labels = [f"{'flag' if self._key_bits else 'bit'}[{k}]" for k in range(self._header)]
        labels += [f"slot[{s}]" for s in range(self._width)]
        names = {wire.index: label for wire, label in zip(bundle, labels, strict=True)}
        for at in range(start, len(builder.gates)):
            name = f"{gate.name}/{names.get(at, at - start)}"
            builder.gates[at] = builder.gates[at]._replace(name=name, line=gate.line)

    def run(self, inputs: list[Bundle], generator: np.random.Generator) -> list[Bundle]:
        """The bundle of every wire of the plain circuit, from those of its inputs."""
        domain, size = self.circuit.field, len(inputs[0].position)
        columns = [column for bundle in inputs for column in self._columns(bundle)]
        values = run(self.circuit.gates, domain, columns, uniform_draws(domain, size, generator))
        return [
            self._bundle(np.stack([np.broadcast_to(values[wire], size) for wire in wires], axis=1))
            for wires in self._bundles
        ]

    def _columns(self, bundle: Bundle) -> list[Values]:
        domain, places = self.circuit.field, np.arange(self._header)[:, None]
        bits = bundle.position == places if self._key_bits else bundle.position >> places & 1
        dtype = dtype_of(domain)
        return [*bits.astype(dtype) * dtype.type(one(domain)), *bundle.slots.T]

    def _bundle(self, columns: Values) -> Bundle:
        places = np.arange(self._header)
        position = (columns[:, : self._header] != 0) @ (places if self._key_bits else 2**places)
        return Bundle(position, columns[:, self._header :])


@lru_cache(maxsize=64)
def _gadget(
    op: str, constant: Any, n_operands: int, n_wires: int, key_bits: int | None, domain: Domain
) -> Circuit:
    def operation(*slots: Wire) -> Wire:
        return slots[0].builder.add(op, slots, constant)

    if key_bits:
        return built(
            partial(sorting_gate, operation, key_bits=key_bits), n_operands, n_wires, domain
        )
    return built(partial(circuit_gate, operation), n_operands, n_wires, domain)


def built(gadget: Callable[..., Any], n_inputs: int, n_wires: int, domain: Domain) -> Circuit:
    """`gadget(inputs, rand)` as a circuit. Numbering its wires is quicker than naming them."""
    builder = Builder(domain)
    inputs = [[builder.add("input") for _ in range(n_wires)] for _ in range(n_inputs)]
    *ports, output = (
        Port(f"port{k}", boolean(len(wires), domain), tuple(wire.index for wire in wires))
        for k, wires in enumerate([*inputs, gadget(inputs, builder)])
    )
    gates = (Gate(*gate[:3], name=str(wire)) for wire, gate in enumerate(builder.gates))
    return Circuit("shuffled_gate", gates, ports, [output], knows_overwrites=False)
