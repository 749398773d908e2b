"""The AES ciphers of the inner-product paper: its own, and the Boolean ones that it races."""

import warnings
from collections.abc import Iterable

import numpy as np

from .._checks import whole_number
from ..encodings import Boolean, InnerProduct
from ..encodings.base import MAX_SHARES
from ..fields import AES_FIELD
from ..gadgets import aes, boolean, inner_product
from ._aes import SboxAES
from ._gadgets import (
    Gadget,
    boolean_layers,
    isw_gadgets,
    isw_product,
    linear_sum,
    recorded,
    sharewise,
)
from ._masks import MaskSupply
from ._scheme import Scheme, three_orders
from ._vectors import RivainProuffAES

MAX_ORDER = MAX_SHARES - 1


def _n_shares(order: int) -> int:
    return whole_number(order, "order", 0, MAX_ORDER) + 1


def _unmasked(name: str, masks: MaskSupply, /) -> SboxAES:
    return SboxAES(name, masks, Boolean(n_shares=1), "unmasked", 0)


def _rivain_prouff(name: str, masks: MaskSupply, /, order: int = 1) -> SboxAES:
    n = _n_shares(order)
    draws = 3 * n * (n - 1)
    return RivainProuffAES(name, masks, Boolean(n_shares=n), "rivain_prouff", draws, order=n - 1)


def _quadratic_chain(name: str, masks: MaskSupply, /, order: int = 1) -> SboxAES:
    n = _n_shares(order)
    draws = 7 * n * (n - 1) // 2
    return SboxAES(name, masks, Boolean(n_shares=n), "quadratic_chain", draws, order=n - 1)


def _inner_product(
    name: str,
    masks: MaskSupply,
    /,
    L: Iterable[int] | None = None,
    order: int | None = None,
    multiplication: int = 1,
) -> SboxAES:
    multiplication = whole_number(multiplication, "multiplication", 1, 2)
    encoding = InnerProduct(
        _default_L(_n_shares(1 if order is None else order)) if L is None else L
    )
    n = encoding.n_shares
    if order is not None and _n_shares(order) != n:
        raise ValueError(f"L has {n} entries, which is order {n - 1}, not {order}. Give only one.")
    if multiplication == 2 and n >= 3:
        warnings.warn(
            f"multiplication=2 is not SNI from three shares on, so with {n} shares this cipher "
            f"has no proof of order {n - 1}. The chapter 'Checking the proofs' shows the probes. "
            "Use multiplication=1 unless you are studying the flaw.",
            stacklevel=3,
        )
    draws = 4 * n * (n - 1) if multiplication == 1 else 2 * n * n
    parameters = {"L": [*map(int, encoding.L)], "multiplication": multiplication}
    return SboxAES(name, masks, encoding, f"inner_product_{multiplication}", draws, **parameters)


def _default_L(n_shares: int) -> list[int]:
    """The paper's (1, 7), then each time the unused entry that best hides Hamming weights.

    That is the one that maximises the lowest leaking moment, and then leaves the fewest bit
    patterns at that moment. Entries repeat only once all 255 are used.
    """
    weights = AES_FIELD.pattern_weights[:, 1:].astype(np.int64)
    L = [1, 7]
    moments = weights[L].sum(axis=0)
    while len(L) < min(n_shares, 255):
        unused = np.setdiff1d(np.arange(1, 256), L)
        tried = moments + weights[unused]
        lowest = tried.min(axis=1)
        crowd = (tried == lowest[:, None]).sum(axis=1)
        L.append(int(unused[np.lexsort((crowd, -lowest))[0]]))
        moments += weights[L[-1]]
    return [L[i % 255] for i in range(n_shares)]


def _chain_gadgets(cipher: SboxAES) -> list[Gadget]:
    n, cube = cipher.n_shares, [0, 1, 1, 1]
    table = recorded(
        "quadratic table in GF(4)", boolean.evaluate_quadratic, n_shares=n, field=4, h=cube
    )
    return [table, isw_product(n, 256), *boolean_layers(n)]


def _inner_product_gadgets(cipher: SboxAES) -> list[Gadget]:
    encoding = cipher.encoding
    return [
        recorded("IPMult(1)", inner_product.multiply, encoding=encoding),
        recorded("refresh", inner_product.secure_refresh, encoding=encoding),
        sharewise("power", inner_product.square, encoding=encoding),
        sharewise("affine layer", aes.affine, encoding=encoding),
        linear_sum(encoding),
    ]


SCHEMES = {
    "aes-unmasked": Scheme(_unmasked, lambda _cipher: []),
    "aes-rivain-prouff": Scheme(_rivain_prouff, isw_gadgets, three_orders()),
    "aes-quadratic-chain": Scheme(_quadratic_chain, _chain_gadgets, three_orders()),
    "aes-inner-product": Scheme(_inner_product, _inner_product_gadgets, three_orders()),
}
