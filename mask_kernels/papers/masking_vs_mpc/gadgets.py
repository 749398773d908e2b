"""Sections 2.1 and 3.1: what the verifier says of the gadgets, with glitches and without."""

from collections.abc import Callable
from functools import cache, partial

import pandas as pd

from ..._checks import whole_number
from ...circuits import Circuit
from ...encodings import Packed, Shamir
from ...fields import AES_FIELD
from ...gadgets import aes, boolean, packed, polynomial
from ...probing import verify
from .._claims import Figure, Row, Section, published_claims
from ._opening import opening_leak

_CLAIMS = published_claims("masking-vs-mpc", "gadgets")
_ORDERS = (1, 2)
_ROCP, _EXTENSION, _OPENING = "RocP's multiplication", "Algorithm 1", "Algorithm 2, 2 secrets"


def _extension(d: int) -> Circuit:
    short = polynomial.stable_sharing(d)
    points = polynomial.product_points(short)
    long = Shamir(order=d, points=points)
    return Circuit.record(polynomial.extend, encoding=short, outputs=long, points=points)


def _pack(d: int) -> Circuit:
    both = packed.packing(d, 2)
    return Circuit.record(
        lambda a, b, rand: packed.pack([a, b], rand, both),
        encoding=packed.unpacked(both),
        outputs=both,
    )


def _unpack(d: int) -> Circuit:
    both = packed.packing(d, 2)
    return Circuit.record(packed.unpack, encoding=both, outputs=[packed.unpacked(both)] * 2)


_CIRCUITS: dict[str, Callable[[int], Circuit]] = {
    "ISW": lambda d: Circuit.record(boolean.isw_multiply, n_shares=d + 1, field=4),
    _ROCP: lambda d: Circuit.record(
        polynomial.multiply, encoding=polynomial.stable_sharing(d, 2 * d + 1)
    ),
    _EXTENSION: _extension,
    "RocP*'s multiplication": lambda d: Circuit.record(
        polynomial.multiply_star, encoding=polynomial.stable_sharing(d)
    ),
    "Algorithm 2, 1 secret": lambda d: Circuit.record(
        packed.multiply, encoding=polynomial.stable_sharing(d, field=16)
    ),
    _OPENING: lambda d: Circuit.record(packed.multiply, encoding=packed.packing(d, 2, 16)),
}


@cache
def _verdicts(gadget: str, order: int) -> dict[str, str]:
    circuit = _CIRCUITS[gadget](order)
    models = {"values": "value", "glitches": "glitch"}
    statuses = {name: verify(circuit, "probing", model=m).status for name, m in models.items()}
    return {"field": str(circuit.field), **statuses}


def probing_table(order: int = 1) -> Figure:
    """Whether each multiplication, and Algorithm 1, withstands `order` probes: 1 or 2."""
    order = whole_number(order, "order", min(_ORDERS), max(_ORDERS))
    rows = [{"gadget": name, "order": order, **_verdicts(name, order)} for name in _CIRCUITS]
    return Figure(f"probing-at-order-{order}", pd.DataFrame(rows))


def _proved(gadget: str, model: str) -> list[bool]:
    return [_verdicts(gadget, d)[model] == "proved" for d in _ORDERS]


def _n_right_by_the_polynomial() -> int:
    table, n_right = aes.affine_table(AES_FIELD(1)), 0
    for y in (AES_FIELD(x) ** 254 for x in range(256)):
        total = AES_FIELD(0)
        for k, factor in enumerate(polynomial.AFFINE_FACTORS):
            total ^= y**2**k * factor
        n_right += int(total) == table[y]
    return n_right


def _n_multiplications() -> int:
    encoding = packed.packing(1, 2)
    whole, one = (Circuit.record(g, encoding=encoding) for g in (packed.inverse, packed.multiply))
    return whole.count().multiplications // one.count().multiplications


def _rows() -> list[Row]:
    leak = opening_leak(Packed(order=3, n_secrets=2, secret_points=[10, 11]))
    isw, opening = (sum(_proved(gadget, "glitches")) for gadget in ("ISW", _OPENING))
    return [
        _CLAIMS["polynomial_of_the_sbox"].exact(_n_right_by_the_polynomial()),
        _CLAIMS["rocp_glitches"].exact(
            _proved(_ROCP, "glitches"), f"ISW does at {isw} of the two orders."
        ),
        _CLAIMS["extension_glitches"].exact(
            _proved(_EXTENSION, "glitches"), "With a register after each addition."
        ),
        _CLAIMS["opening_at_low_orders"].exact(
            _proved(_OPENING, "values"),
            f"Over GF(16), with probes on single values. With glitches it does at {opening} of "
            "the two orders, since whoever opens the masked products sees them all.",
        ),
        _CLAIMS["opening_at_order_3"].exact(
            leak is None,
            "The masks have a lower degree than the product. With shares at the points 1 to 9 and "
            f"secrets at 10 and 11, these running sums of Open leak: {leak}. It depends on the "
            "points, which the paper does not name.",
        ),
        _CLAIMS["chain"].exact(_n_multiplications()),
        _CLAIMS["pack"].exact(
            [bool(verify(_pack(d), "correct", function=lambda a, b: [a, b])) for d in _ORDERS],
            "With its loops run to d + 1 and d + t, where the text has d.",
        ),
        _CLAIMS["unpack"].exact(
            [bool(verify(_unpack(d), "correct", function=lambda s: tuple(s))) for d in _ORDERS],
            "With its loop variables repaired, and d + 1 masks.",
        ),
    ]


SECTION = Section([partial(probing_table, order) for order in _ORDERS], [_rows])
