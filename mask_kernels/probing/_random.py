"""Count the sets of wires whose leaking makes a gadget fail."""

import math
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate, combinations, product

import numpy as np

from .._checks import one_of, whole_number
from ..circuits import Circuit, reads_of, wires_of
from ..circuits.gates import Values
from ..circuits.ports import privacy_order
from ..encodings import Multiplicative
from ._clock import Clock
from ._exhaustive import Cone
from ._failures import Failures
from ._linear import FailureCount
from ._oracle import ENGINES, Oracle
from ._system import System, flat_circuit

MAX_SETS = 10**11
MAX_OUTPUT_CHOICES = 100_000
# Sets of output shares. An input fails only if it fails with every one of them.
Choices = Sequence[tuple[int, ...]]
# The classes of failure, by the inputs that fail, that make up each event.
_ANY = range(1, 8)
_EVENTS = {" first": (1, 3), " second": (2, 3), " both": (3,)}


def random_probing(
    circuit: Circuit,
    notion: str = "rp",
    max_wires: int = 4,
    *,
    t: int | None = None,
    engine: str = "auto",
) -> Failures:
    """Count the failing sets of up to `max_wires` wires.

    For "rp", a set fails if simulating it takes all the shares of an input. For "rpc"
    (composability) and "rpe" (expandability), `t` shares of each output are simulated with it, by
    default (n - 1) // 2 and at least 1, and it fails if that takes more than `t` shares of an
    input. `engine="exhaustive"` is slow, but exact even where randoms enter products.

    >>> from mask_kernels.gadgets.boolean import simple_refresh
    >>> random_probing(Circuit.record(simple_refresh, n_shares=2), "rp", max_wires=3).counts
    [0, 0, 1, 3]
    """
    notion = one_of(notion, "notion", ("rp", "rpc", "rpe"))
    engine = one_of(engine, "engine", ENGINES)
    flat = leaking_circuit(circuit)
    ports = (*flat.inputs, *flat.outputs)
    if notion == "rp":
        if t is not None:
            raise ValueError("'rp' has no t: a set fails when it takes every share of an input.")
        allowances = [privacy_order(port.encoding) for port in flat.inputs]
    else:
        most = min(privacy_order(port.encoding) for port in ports)
        if most < 1:
            raise ValueError(f"{notion!r} needs at least two shares in each input and output.")
        t = whole_number(max(most // 2, 1) if t is None else t, "t", 1, most)
        allowances = [t] * len(flat.inputs)
    if notion == "rpe" and max(len(flat.inputs), len(flat.outputs)) > 2:
        raise ValueError(f"'rpe' is defined for one or two inputs and outputs; got {flat}.")

    weights = wires_by_value(flat)
    n_wires = weights.total()
    max_wires = whole_number(max_wires, "max_wires", 1, 64)
    _check_size(flat, len(weights), n_wires, max_wires, t or 0)
    with Clock(None, f"Counting failures of {flat.name}") as clock:
        oracle = Oracle(System(flat), engine, clock)
        counter = _by_enumeration if engine == "exhaustive" else _by_elimination
        count = counter(oracle, weights, max_wires, allowances, notion != "rpe")
        events = _EVENTS if notion == "rpe" and len(flat.inputs) == 2 else {"": _ANY}
        lists = {}
        for name, cases in _cases(flat, notion, t or 0).items():
            tables = np.array([count(choices) for choices in cases])
            for event, classes in events.items():
                lists[name + event] = tables[:, list(classes)].sum(axis=1).max(axis=0).tolist()
        is_exact = engine == "exhaustive" or oracle.forms.is_exact
    return Failures(circuit, notion, t, n_wires, lists, is_exact)


def leaking_circuit(circuit: Circuit) -> Circuit:
    """`circuit` written out, if the model applies to it."""
    flat = flat_circuit(circuit)
    if any(isinstance(port.encoding, Multiplicative) for port in (*flat.inputs, *flat.outputs)):
        raise ValueError(
            "One multiplicative share can betray a zero, so these counts do not apply."
        )
    return flat


def wires_by_value(flat: Circuit) -> Counter[int]:
    """On how many wires each value lies."""
    outputs = set(flat.output_wires)
    weights = {
        wire: 2 * reads if wire in outputs else wires_of(reads)
        for wire, reads in enumerate(reads_of(flat))
        if reads is not None
    }
    return +Counter(weights)


def _check_size(flat: Circuit, n_values: int, n_wires: int, max_wires: int, t: int) -> None:
    n_choices = math.prod(math.comb(len(port.wires), t) for port in flat.outputs)
    if n_choices > MAX_OUTPUT_CHOICES:
        raise ValueError(
            f"There are {n_choices:,} ways to pick {t} shares of each output of {flat.name}, and "
            f"the limit is {MAX_OUTPUT_CHOICES:,}. Lower t."
        )
    n_sets = n_choices * sum(math.comb(n_values, size) for size in range(max_wires + 1))
    if n_sets > MAX_SETS or math.comb(n_wires, min(max_wires, n_wires // 2)) >= 1 << 63:
        raise ValueError(
            f"Sets of up to {max_wires} of the {n_wires:,} wires of {flat.name} are too many to "
            f"count: {n_sets:.1e} cases, where the limit is {MAX_SETS:.0e}. Lower max_wires."
        )


def _cases(flat: Circuit, notion: str, t: int) -> dict[str, list[Choices]]:
    """For each list, the cases of which it takes the worst.

    On an output marked 1 the adversary picks t shares. On one marked 2 the simulator picks all but
    one, and so fails only if every pick does.
    """
    n_outputs = len(flat.outputs)
    ways = product("12", repeat=n_outputs) if notion == "rpe" else [("1",) * n_outputs]
    cases: dict[str, list[Choices]] = {}
    for way in ways:
        marked = list(zip(flat.outputs, way, strict=True))
        hers = [combinations(port.wires, t) for port, mark in marked if mark == "1"]
        its = [list(combinations(p.wires, len(p.wires) - 1)) for p, mark in marked if mark == "2"]
        name = notion if notion != "rpe" else "rpe" + "".join(way if len(set(way)) > 1 else way[0])
        cases[name] = [
            [sum((*picked, *rest), ()) for rest in product(*its)] for picked in product(*hers)
        ]
    return cases


def _ways(n_wires: int, max_wires: int, least: int) -> list[int]:
    return [math.comb(n_wires, size) if size >= least else 0 for size in range(max_wires + 1)]


def _by_elimination(
    oracle: Oracle, weights: Counter[int], max_wires: int, allowances: list[int], any_fails: bool
) -> Callable[[Choices], Values]:
    merged: Counter[int] = Counter()
    classes = oracle.forms.classes()
    for wire, weight in weights.items():
        merged[classes[wire]] += weight
    later = list(accumulate(reversed(merged.values()), initial=0))[::-1]
    return FailureCount(
        oracle.eliminator,
        np.array(list(merged), np.int32),
        np.array([_ways(weight, max_wires, 1) for weight in merged.values()], np.uint64),
        np.array([_ways(n_wires, max_wires, 0) for n_wires in later], np.uint64),
        np.array(oracle.system.input_masks(), np.uint64),
        np.array(allowances, np.int32),
        any_fails,
    ).run


def _by_enumeration(
    oracle: Oracle, weights: Counter[int], max_wires: int, allowances: list[int], _any_fails: bool
) -> Callable[[Choices], Values]:
    inputs = list(enumerate(zip(oracle.system.input_masks(), allowances, strict=True)))

    def failed(wires: tuple[int, ...]) -> int:
        cone = Cone(oracle.system, wires, oracle.clock)
        if not cone.is_enumerable:
            raise ValueError("Too many cases feed these wires to enumerate; use engine='auto'.")
        need = oracle.mask(cone.differences(lambda _found: False))
        return sum({1 << min(k, 2) for k, (m, most) in inputs if (need & m).bit_count() > most})

    def count(choices: Choices) -> Values:
        table = np.zeros((8, max_wires + 1), np.uint64)
        for size in range(max_wires + 1):
            for wires in combinations(weights, size):
                oracle.clock.tick(1)
                ways = np.array(_ways(0, max_wires, 0), np.uint64)
                for wire in wires:
                    factor = np.array(_ways(weights[wire], max_wires, 1), np.uint64)
                    ways = np.convolve(ways, factor)[: max_wires + 1]
                table[np.bitwise_and.reduce([failed(wires + shares) for shares in choices])] += ways
        return table

    return count
