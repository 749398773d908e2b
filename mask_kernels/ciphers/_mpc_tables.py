"""The tables that `firmware/schemes/aes_mpc.c` reads, computed with the gadgets' own constants."""

from collections.abc import Iterable, Sequence
from functools import lru_cache

from ..encodings.polynomial import Packed, Points, Shamir, lagrange_weights
from ..fields import AES_FIELD, Element
from ..gadgets import packed, polynomial, tower
from ..gadgets.aes import affine_table

# In the order of aes_mpc.h. The tables of each are in the order of its header.
KINDS = ("tower", "switching", "roche_prouff", "roche_prouff_star", "opening", "packed")
KEY_SECRETS = 4
Tables = dict[str, bytes]

_ZERO = AES_FIELD(0)
_LOGARITHM = {AES_FIELD(3) ** exponent: exponent for exponent in range(255)}


@lru_cache(maxsize=1)
def tower_tables() -> Tables:
    into, back = tower.changes_of_basis()
    nibbles = [tower.NIBBLES(value) for value in range(16)]
    products = tower.NIBBLES.products
    return {
        "to_tower": bytes(byte ^ byte >> 4 for byte in into),
        "from_tower": bytes(affine_table(AES_FIELD(1))[byte] for byte in back),
        "nibble_products": (products[:, :, None] << 4 | products[:, None, :]).tobytes(),
        "nibble_square": bytes(x**2 for x in nibbles),
        "nibble_fourth": bytes(x**4 for x in nibbles),
        "scaled_square": bytes(x**2 * tower.LAMBDA for x in nibbles),
    }


@lru_cache(maxsize=16)
def polynomial_tables(encoding: Shamir, n_secrets: int) -> Tables:
    order = encoding.order
    tables = {
        "mask_weights": _logarithms(polynomial.mask_weights(encoding)),
        "opening_weights": _weights(encoding.points[: order + 1], [_ZERO]),
        "senders": bytes(i for k in range(8) for i in polynomial.senders_of(encoding, 2**k)),
        "affine_terms": _affine_terms(),
    }
    if n_secrets == 1:
        return tables | _product_tables(encoding)
    tables |= _packing_tables(packed.packing(order, n_secrets))
    if n_secrets > KEY_SECRETS:
        for_key = _packing_tables(packed.packing(order, KEY_SECRETS))
        tables |= {f"key_{name}": table for name, table in for_key.items()}
    return tables


@lru_cache(maxsize=1)
def _affine_terms() -> bytes:
    factors = enumerate(polynomial.AFFINE_FACTORS)
    return bytes(AES_FIELD(y) ** 2**k * factor for k, factor in factors for y in range(256))


def _product_tables(encoding: Shamir | Packed) -> Tables:
    points, n = polynomial.product_points(encoding), encoding.degree + 1
    return {
        "extension": _weights(points[:n], points[n:]),
        "product_weights": _weights(points, encoding.secret_points),
    }


def _packing_tables(encoding: Packed) -> Tables:
    points, hidden = encoding.points, encoding.secret_points
    single, selectors = packed.unpacked(encoding).points, packed.selector_weights(encoding)
    dealing = zip(polynomial.mask_weights(encoding), selectors, strict=True)
    return _product_tables(encoding) | {
        "dealing": _logarithms(masks + secrets for masks, secrets in dealing),
        "widening": _weights(single, points[len(single) :]),
        "to_secret": _logarithms(packed.moving_factors(single, _ZERO, v) for v in hidden),
        "selectors": _logarithms(zip(*selectors, strict=True)),
        "to_zero": _logarithms(packed.moving_factors(points, v, _ZERO) for v in hidden),
        "weights_at_zero": _weights(points, [_ZERO]),
    }


def _weights(points: Points, targets: Sequence[Element]) -> bytes:
    return _logarithms(lagrange_weights(AES_FIELD, points, at) for at in targets)


def _logarithms(rows: Iterable[Iterable[Element]]) -> bytes:
    return bytes(_LOGARITHM[weight] for row in rows for weight in row)
