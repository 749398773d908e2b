"""What one probe reveals, in each leakage model."""

from collections.abc import Iterable
from typing import NamedTuple

from .._checks import one_of
from ..circuits import Circuit
from ..circuits.gates import SOURCES

MODELS = {
    "value": "value probes",
    "transition": "transitions",
    "glitch": "glitches",
    "glitch+transition": "glitches and transitions",
}


class Site(NamedTuple):
    """Where an adversary can spend one probe."""

    #: The wires that it stands on: one, or for PINI, one share of each output.
    wires: tuple[int, ...]
    #: The wires whose values it shows.
    reveals: frozenset[int]
    #: The share's index, on an output.
    output_index: int | None


def checked_model(circuit: Circuit, model: str) -> str:
    """`model`, if it is one and the circuit can be probed in it."""
    model = one_of(model, "model", MODELS)
    if "transition" in model and not circuit.knows_overwrites:
        raise ValueError(
            f"{circuit.name} does not say which value overwrites which, as it was expanded or is "
            "very large, so its transitions are unknown. Record the gadget itself."
        )
    return model


def sites(circuit: Circuit, model: str) -> list[Site]:
    """One for each wire of the flat `circuit`."""
    seen: list[frozenset[int]] = []
    for wire, gate in enumerate(circuit.gates):
        is_stable = "glitch" not in model or gate.op in (*SOURCES, "register")
        seen.append(frozenset([wire]) if is_stable else union(seen[k] for k in gate.operands))
    indices = {wire: i for port in circuit.outputs for i, wire in enumerate(port.wires)}
    found = []
    for wire, gate in enumerate(circuit.gates):
        reveals = seen[wire]
        if "transition" in model and gate.overwrites is not None:
            reveals |= seen[gate.overwrites]
        found.append(Site((wire,), reveals, indices.get(wire)))
    return found


def union(sets: Iterable[frozenset[int]]) -> frozenset[int]:
    return frozenset().union(*sets)
