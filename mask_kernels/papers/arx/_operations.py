"""Section 3.6: Tables 1 and 2 and the percentages, counted from the recorded gadgets."""

from collections.abc import Callable
from functools import cache, partial
from typing import Any

import pandas as pd

from ...circuits import Circuit
from ...gadgets import arx
from .._claims import Figure, Row, Section, published_claims
from . import _coron
from ._counting import arm, generic
from ._wires import Gadget, random_widths, recorded

_CLAIMS = published_claims("arx", "operations")
_MACHINES = {"generic": "generic", "arm": "ARM"}
_SOURCES = {"coron": "Coron", "biryukov": "Biryukov", "new": "New"}
_GATES = ["SecXor", "SecShift", "SecAnd", "SecAndShift", "SecAndShiftXor"]
_NEW_GATES = ["SecXor", "SecAnd", "SecAndShift", "SecAndShiftOpt", "SecAndShiftXor"]
_ALGORITHMS = {
    "coron_add": "Coron et al.: x + y",
    "biryukov_add": "Algorithm 12: x + y",
    "biryukov_subtract": "Algorithm 13: x − y",
    "threshold_add": "Algorithm 8: x + y",
    "threshold_subtract": "Algorithm 14: x − y",
    "optimized_add": "Algorithm 11: x + y",
    "optimized_subtract": "Algorithm 15: x − y",
    "refreshed_add": "Our repair: x + y",
}
_UNGUARDED: dict[str, Gadget] = {
    "coron_add": _coron.add,
    "biryukov_add": arx.biryukov_add,
    "biryukov_subtract": arx.biryukov_subtract,
    "refreshed_add": arx.refreshed_add,
}
_REBUILT = "The paper only cites this scheme, so ours is a reconstruction. "


def _counter(machine: str, name: str) -> Callable[[Circuit], int]:
    """As in the paper, the earlier schemes are counted gate by gate."""
    is_earlier = name.startswith(("coron", "biryukov"))
    return generic if machine == "generic" else partial(arm, gate_by_gate=is_earlier)


@cache
def _gate_costs(source: str, machine: str) -> list[int]:
    """In the order of `_GATES` or `_NEW_GATES`. The new ones are followed by the refresh mask."""
    gates: dict[str, list[Gadget]] = {
        "coron": [
            _coron.sec_xor,
            lambda x, r: _coron.sec_shift(x, 1, r[0]),
            lambda x, y, r: _coron.sec_and(x, y, r[0]),
        ],
        "biryukov": [arx.sec_xor, lambda x: arx.sec_shift(x, 1), arx.sec_and_opt],
        "new": [
            arx.sec_xor,
            lambda x, y, u: arx.sec_and(x, y, u[0]),
            lambda x, u: arx.sec_and_shift(x, u[0], 1),
            lambda x: arx.sec_and_shift_opt(x, 1),
            lambda x, y: arx.sec_and_shift_xor(x, y, 1),
            lambda x, u: [arx.refresh_mask(x, u[0]), u[1]],
        ],
    }
    costs = [_counter(machine, source)(recorded(gate, 32)) for gate in gates[source]]
    if source == "new":
        xor, and_, and_shift, *others, mask = costs
        return [xor, and_ - mask, and_shift - mask, *others, mask]
    xor, shift, and_ = costs
    return [xor, shift, and_, and_ + shift, and_ + shift + xor]


@cache
def _circuits(name: str, bits: int) -> list[Circuit]:
    """The gadget; or a chain of two and of one, so that their difference passes a guard on."""
    if name in _UNGUARDED:
        return [recorded(_UNGUARDED[name], bits)]
    adder = getattr(arx, name)

    def twice(x: Any, y: Any, w: Any, u: Any) -> Any:
        z, guard = adder(x, y, u[0])
        z, guard = adder(z, w, guard)
        return z, [guard, guard]

    def once(x: Any, y: Any, u: Any) -> Any:
        z, guard = adder(x, y, u[0])
        return z, [guard, guard]

    return [recorded(twice, bits), recorded(once, bits)]


def _counted(name: str, counter: Callable[[Circuit], int], bits: int = 32) -> int:
    whole, *before = map(counter, _circuits(name, bits))
    return whole - sum(before)


def _cost(name: str, machine: str, bits: int = 32) -> int:
    return _counted(name, _counter(machine, name), bits)


def _formula(name: str, machine: str) -> list[int]:
    """a and b of a log k + b. Each doubling of k adds one step, so two widths settle them."""
    slope = _cost(name, machine, 32) - _cost(name, machine, 16)
    return [slope, _cost(name, machine, 32) - 5 * slope]


def _random_bits(name: str) -> int:
    gadget = _UNGUARDED.get(name) or arx.with_fresh_guard(getattr(arx, name))
    return sum(random_widths(recorded(gadget, 32)))


def table_1() -> Figure:
    """The operations in each masked gate. The figure in brackets includes the refresh mask."""
    gates = [*_GATES[:4], *_NEW_GATES[3:]]
    columns = {"gate": gates}
    for source, title in _SOURCES.items():
        for machine, label in _MACHINES.items():
            costs = _gate_costs(source, machine)
            cells: dict[str, Any]
            cells = dict(zip(_NEW_GATES if source == "new" else _GATES, costs, strict=False))
            if source == "new":
                for gate in ("SecAnd", "SecAndShift"):
                    cells[gate] = f"{cells[gate]} ({cells[gate] + costs[-1]})"
            columns[f"{title}, {label}"] = [str(cells.get(gate, "–")) for gate in gates]
    return Figure("table-1", pd.DataFrame(columns))


def table_2() -> Figure:
    """The operations in each masked adder of k bits, and its instructions and randomness at 32.

    The paper folds shifts into other instructions only in its own adders. `all folded` does in all.
    """
    rows = [
        {
            "gadget": title,
            **{
                label: "{} log k + {}".format(*_formula(name, machine))
                for machine, label in _MACHINES.items()
            },
            "ARM, 32 bits": _cost(name, "arm"),
            "all folded": _counted(name, arm),
            "random bits": _random_bits(name),
        }
        for name, title in _ALGORITHMS.items()
    ]
    return Figure("table-2", pd.DataFrame(rows))


def _rows() -> list[Row]:
    folded = _counted("biryukov_add", arm)
    notes = {
        "gates_coron_generic": f"{_REBUILT}The table's own SecShift costs 4, where it adds 2.",
        "gates_coron_arm": f"{_REBUILT}The same sum differs. Shifts are not folded.",
        "gates_masks_arm": "One of the mask's two shifts rides on its XOR, as in appendix E.",
        "coron_add_generic": _REBUILT.strip(),
        "coron_add_arm": _REBUILT.strip(),
        "biryukov_add_generic": "By Table 1, each of the two SecAnd of a step costs one more than "
        "on ARM, so the two machines cannot have the same slope.",
        "biryukov_add_arm": "Gate by gate, as in the paper. With shifts folded and repeated terms "
        f"merged, as for the new adders, it takes {folded} at 32 bits.",
        "optimized_add_generic": "Ours includes isolating the next guard, as for Algorithm 8.",
        "optimized_subtract_generic": "The same one operation as in the addition.",
        "threshold_subtract_arm": "We count six more than the addition for both subtractions.",
        "optimized_subtract_arm": "We count six more than the addition for both subtractions.",
    }

    def row(name: str, ours: Any, note: str = "") -> Row:
        return _CLAIMS[name].exact(ours, note or notes.get(name, ""))

    def saving(name: str, ours: int, theirs: int, limit: float) -> Row:
        note = f"{ours} against {theirs}. For very long words the saving tends to {limit:.0%}."
        return row(name, 100 * (1 - ours / theirs), note)

    def saved(claim: str, name: str, baseline: str) -> Row:
        limit = 1 - _formula(name, "arm")[0] / _formula(baseline, "arm")[0]
        return saving(claim, _cost(name, "arm"), _cost(baseline, "arm"), limit)

    rows = []
    for machine in _MACHINES:
        rows += [row(f"gates_{s}_{machine}", _gate_costs(s, machine)[:5]) for s in _SOURCES]
        _, and_, and_shift, _, _, mask = _gate_costs("new", machine)
        rows.append(row(f"gates_masks_{machine}", [and_ + mask, and_shift + mask]))
    for name in _ALGORITHMS:
        listed = [machine for machine in _MACHINES if f"{name}_{machine}" in _CLAIMS]
        rows += [row(f"{name}_{machine}", _formula(name, machine)) for machine in listed]

    slope, offset = _CLAIMS["their_subtraction"].published[2:]
    plain = [
        generic(recorded(lambda x, y, *, f=function: [f(x[0], y[0]), x[1]], 32))
        for function in (arx.kogge_stone_add, arx.kogge_stone_subtract)
    ]
    return [
        *rows,
        _CLAIMS["their_subtraction"].not_comparable(
            [*_formula("biryukov_subtract", "generic"), *_formula("biryukov_subtract", "arm")],
            "The paper does not give that subtraction. Ours is Algorithm 13, which replaces it.",
            "exact",
        ),
        row(
            "random_bits",
            [_random_bits(f"{n}_add") for n in ("biryukov", "threshold", "optimized")],
        ),
        _CLAIMS["coron_random_bits"].not_comparable(
            _random_bits("coron_add"),
            f"{_REBUILT}It draws one word to mask its shifts, and one for its products.",
            "exact",
        ),
        row("introduction", _formula("optimized_add", "arm"), "Table 2 has 14, 8."),
        row("four_more", plain[1] - plain[0]),
        row(
            "at_32_bits",
            [_cost("biryukov_add", "arm"), _cost("optimized_add", "arm")],
            "The paper understates its result: 83 is its own figure for the subtraction.",
        ),
        saved("basic_saving", "threshold_add", "biryukov_add"),
        saved("saving_over_coron", "optimized_add", "coron_add"),
        saved("optimized_saving", "optimized_add", "biryukov_add"),
        saving(
            "subtraction_saving",
            _cost("optimized_subtract", "arm"),
            5 * slope + offset,
            1 - _formula("optimized_subtract", "arm")[0] / slope,
        ),
        saved("between_adders", "optimized_add", "threshold_add"),
    ]


SECTION = Section([table_1, table_2], [_rows])
