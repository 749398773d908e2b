"""A two-share gadget's wires, for a table of secrets against a table of masks."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from ...circuits import Circuit, run
from ...circuits.gates import Values, dtype_of
from ...gadgets import arx
from ...words import Words

Gadget = Callable[..., Any]

ADDERS: dict[str, Gadget] = {
    "Algorithm 8": arx.with_fresh_guard(arx.threshold_add),
    "Algorithm 11": arx.with_fresh_guard(arx.optimized_add),
    "Algorithm 12": arx.biryukov_add,
    "Refreshed": arx.refreshed_add,
}


def shared_and(x: Any, y: Any, rand: Callable[[], Any]) -> Any:
    return arx.sec_and(x, y, rand() & 1)


def shared_propagates(x: Any, y: Any, rand: Callable[[], Any]) -> Any:
    return arx.propagates(x, y, rand() & 1)


def subtractors(as_printed: bool = False) -> dict[str, Gadget]:
    guarded = {"Algorithm 14": arx.threshold_subtract, "Algorithm 15": arx.optimized_subtract}
    return {"Algorithm 13": lambda x, y: arx.biryukov_subtract(x, y, as_printed=as_printed)} | {
        name: arx.with_fresh_guard(partial(gadget, as_printed=as_printed))
        for name, gadget in guarded.items()
    }


def recorded(gadget: Gadget, bits: int) -> Circuit:
    """On two shares. The inputs are the positional parameters, `rand` apart."""
    parameters = inspect.signature(gadget).parameters.values()
    n_inputs = sum(p.kind is p.POSITIONAL_OR_KEYWORD and p.name != "rand" for p in parameters)
    return Circuit.record(gadget, n_inputs, 2, field=Words(bits)).flatten()


def random_widths(circuit: Circuit) -> list[int]:
    """The bits that count in each random: one if it is only read as `rand() & 1`, else all."""
    gates, widths = circuit.gates, []
    for wire in (wire for wire, gate in enumerate(gates) if gate.op == "random"):
        readers = {(gate.op, gate.constant) for gate in gates if wire in gate.operands}
        widths.append(1 if readers == {("mul", 1)} else circuit.field.bits)
    return widths


def mask_widths(circuit: Circuit) -> list[int]:
    """The bits of each input's mask, and then of each random."""
    return [circuit.field.bits] * len(circuit.inputs) + random_widths(circuit)


def every_value(widths: Sequence[int]) -> Values:
    """A row for each width, and a column for each combination of values."""
    return np.indices([1 << width for width in widths], np.uint32).reshape(len(widths), -1)


def wire_values(circuit: Circuit, secrets: Values, masks: Values) -> list[Values]:
    """Each wire, by secrets and then masks. Both come with a column for each case.

    A wire that no secret reaches has a single row.
    """
    dtype = dtype_of(circuit.field)
    rows = iter(masks.astype(dtype)[:, None, :])
    inputs = []
    for secret, mask in zip(secrets.astype(dtype)[:, :, None], rows, strict=False):
        inputs += [secret ^ mask, mask]
    values = run(circuit.gates, circuit.field, inputs, lambda _nonzero: next(rows))
    return [np.broadcast_to(np.atleast_2d(v), (len(v), masks.shape[1])) for v in values]
