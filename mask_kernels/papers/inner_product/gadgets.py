"""Sections 3 and 4: the inversion of Figure 1, and what the gadgets cost."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ...charts.circuits import block_chart
from ...circuits import Circuit
from ...circuits.drawing import Block, blocks_of
from ...encodings import InnerProduct
from ...fields import AES_FIELD
from ...gadgets import boolean, inner_product
from .._claims import Figure, Row, Section, published_claims
from ._lemmas import SOME_L, lemma_rows

_CLAIMS = published_claims("inner-product", "gadgets")
_SIZES = (2, 3, 4)
_QUANTITIES = ("additions", "multiplications", "randoms")
_NAMES = {
    "multiply": "IPMult(1)",
    "dependent": "IPMult(2)",
    "refresh": "SecIPRefresh",
    "both": "IPMult(1) and SecIPRefresh",
}
# For each share, the printed algorithms also add and scale entries of a diagonal that δ makes zero:
# V = T + U and U = U'/L in both, and A' = A + δu and the term δB' in IPMult(2).
_ZERO_TERMS = {
    "multiply": (1, 1, 0),
    "dependent": (3, 1, 0),
    "refresh": (0, 0, 0),
    "both": (1, 1, 0),
}
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")


def _recorded(gadget: Callable[..., Any], n_shares: int) -> Circuit:
    return Circuit.record(gadget, encoding=InnerProduct(SOME_L[:n_shares]))


def _kind(circuit: Circuit, block: Block) -> str:
    multiplications = {"multiply": "IPMult(1)", "multiply_dependent": "IPMult(2)"}
    function = block.label.partition("#")[0]
    return multiplications.get(function) or f"power {circuit.gates[block.wires[0]].constant}"


def _exponent(circuit: Circuit, block: Block, read_elsewhere: set[int]) -> int:
    """The power of x that the block's result decodes to, found by running the circuit."""
    generator = AES_FIELD(3)
    values = circuit.evaluate(int(generator), seed=0).wires[0]
    shares = [int(values[wire]) for wire in block.wires if wire in read_elsewhere]
    secret = circuit.inputs[0].encoding.decode(shares)
    return next(exponent for exponent in range(255) if generator**exponent == secret)


def figure_1() -> Figure:
    """The gadget for x^254, drawn from its recorded circuit. As in the paper, G1 is the last."""
    circuit = _recorded(inner_product.inverse_without_refresh, 2)
    source, *calls, end = blocks = blocks_of(circuit)
    names = [source.label, *(f"G{number}" for number in range(len(calls), 0, -1))]
    rows, captions = [], {end.label: ("result", "")}
    for position, block in enumerate(blocks[1:-1], start=1):
        later = circuit.gates[block.wires[-1] + 1 :]
        read = {*circuit.output_wires, *(wire for gate in later for wire in gate.operands)}
        kind, exponent = _kind(circuit, block), _exponent(circuit, block, read)
        reads = " and ".join(sorted(names[k] for k in block.sources))
        rows.append({"gadget": names[position], "kind": kind, "reads": reads, "exponent": exponent})
        captions[block.label] = (
            f"{names[position]}: {kind}",
            f"x{exponent}".translate(_SUPERSCRIPTS),
        )
    chart = block_chart(circuit.name, blocks, captions=captions).properties(
        title="Figure 1: the masked inversion",
        description="Seven gadgets that lead from x through its powers 2, 3, 12, 15, 240 and 252 "
        "to 254.",
    )
    return Figure("figure-1", pd.DataFrame(rows[::-1]), chart)


def _cost(gadget: Callable[..., Any], n_shares: int) -> Any:
    counts = _recorded(gadget, n_shares).count()
    return np.array([counts.additions, counts.multiplications + counts.scalings, counts.randoms])


def _costs(n: int) -> dict[str, Any]:
    multiply, refresh = (
        _cost(g, n) for g in (inner_product.multiply, inner_product.secure_refresh)
    )
    # The paper takes g(A) as given, so the squaring inside our gadget is left out.
    dependent = _cost(inner_product.multiply_dependent, n) - _cost(inner_product.square, n)
    return dict(zip(_NAMES, (multiply, dependent, refresh, multiply + refresh), strict=True))


def table_1() -> Figure:
    """The published costs at 2, 3 and 4 shares, beside those counted in the recorded gadgets.

    "with zeros" adds the operations on zero that the printed algorithms have and ours leave out.
    """
    costs = {n: _costs(n) for n in _SIZES}
    rows = [
        {
            "gadget": name,
            "quantity": quantity,
            "shares": n,
            "published": _CLAIMS[f"{key}_{quantity}"].published[_SIZES.index(n)],
            "counted": int(costs[n][key][column]),
            "with zeros": int(costs[n][key][column]) + n * _ZERO_TERMS[key][column],
        }
        for key, name in _NAMES.items()
        for column, quantity in enumerate(_QUANTITIES)
        for n in _SIZES
    ]
    return Figure("table-1", pd.DataFrame(rows))


def _figure_rows() -> list[Row]:
    drawn = figure_1().data
    circuit = _recorded(inner_product.inverse_without_refresh, 3)
    (inverses,) = circuit.evaluate(range(256), seed=0).decoded
    inverts = inverses.tolist() == [AES_FIELD(x) ** 254 for x in range(256)]
    note = "The drawing was not at hand: ours is rebuilt from the proof of Lemma 6."
    return [
        _CLAIMS["figure_gadgets"].exact(drawn["kind"], note),
        _CLAIMS["figure_wiring"].exact(drawn["reads"], note),
        _CLAIMS["figure_inverts"].exact(inverts, "All 256 values, at three shares."),
    ]


def _table_rows() -> list[Row]:
    table = table_1().data.set_index(["gadget", "quantity"]).sort_index(kind="stable")
    rows = []
    for key, name in _NAMES.items():
        for quantity in _QUANTITIES:
            cells = table.loc[[(name, quantity)]]
            counted, with_zeros = cells["counted"].tolist(), cells["with zeros"].tolist()
            notes = []
            if counted != with_zeros:
                notes.append(f"Without the operations on zero: {', '.join(map(str, counted))}.")
            if with_zeros != cells["published"].tolist():
                notes.append("The table was read from scrambled text, which could be the cause.")
            rows.append(_CLAIMS[f"{key}_{quantity}"].exact(with_zeros, " ".join(notes)))
    return rows


def _randomness_rows() -> list[Row]:
    cubes = [int(AES_FIELD(x) ** 3) for x in range(256)]
    ours = [int(_costs(n)["dependent"][-1]) for n in _SIZES]
    rivals = {
        "randoms_against_refresh": [int(_costs(n)["both"][-1]) for n in _SIZES],
        "randoms_against_tables": [
            Circuit.record(boolean.evaluate_quadratic, n_shares=n, field=256, h=cubes)
            .count()
            .randoms
            for n in _SIZES
        ],
    }
    caveats = {"randoms_against_tables": " Our evaluate_quadratic stands in for their algorithm."}
    return [
        _CLAIMS[key].exact(
            [("as many", "more", "fewer")[sign] for sign in np.sign(np.subtract(ours, theirs))],
            f"Counted: {ours} against {theirs}." + caveats.get(key, ""),
        )
        for key, theirs in rivals.items()
    ]


SECTION = Section(
    [figure_1, table_1], [_figure_rows, _table_rows, partial(lemma_rows, _CLAIMS), _randomness_rows]
)
