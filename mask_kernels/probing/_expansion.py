"""Expansion: the gadgets' failure function applied again and again, and what that costs."""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import islice
from typing import Any

import numpy as np

from ..circuits import Circuit
from ._failures import Failures

_ROLES = ("add", "copy", "multiply", "linear")
_MOST_EXPANSIONS = 12


def worst_bound(gadgets: Collection[Failures], p: Any) -> Any:
    """The worst gadget's optimistic bound, which is the one that papers quote."""
    bounds = [gadget.failure_bound(p, optimistic=True) for gadget in gadgets]
    return np.clip(np.max(bounds, axis=0), 2.0**-999, 1)


def expanded_bounds(gadgets: Collection[Failures], p: float) -> Iterator[float]:
    """f(p), f(f(p)) and so on, until one of them is 1."""
    while p < 1:
        yield (p := float(worst_bound(gadgets, p)))


def _kinds(circuit: Circuit) -> list[int]:
    """Its gates in the order of `_ROLES`, and then its randoms."""
    counts = circuit.count()
    linear = counts.gates - counts.additions - counts.multiplications
    return [counts.additions, counts.copies, counts.multiplications, linear, counts.randoms]


def expansion_costs(
    circuit: Circuit, gadgets: Mapping[str, Failures], p: float, most_bits: int
) -> list[tuple[int, int, float, float]]:
    """Expansions, shares, bits of security and random bytes, until `most_bits` are proved."""
    if gadgets.keys() != set(_ROLES):
        raise ValueError(f"gadgets must have the keys {', '.join(_ROLES)}; got {[*gadgets]}.")
    base = [gadgets[role] for role in _ROLES]
    n = len(base[0].circuit.inputs[0].wires)
    matrix = np.array([*(_kinds(each.circuit) for each in base), [0, 0, 0, 0, n]], float)
    rungs, gates, n_gates = [], np.array(_kinds(circuit), float), sum(_kinds(circuit))
    for k, bound in enumerate(islice(expanded_bounds(base, p), _MOST_EXPANSIONS), 1):
        bits, gates = max(-math.log2(2 * n_gates * bound), 0), gates @ matrix
        rungs.append((k, n**k, round(bits, 1), gates[-1] * circuit.field.bits / 8))
        if bits >= most_bits:
            break
    return rungs
