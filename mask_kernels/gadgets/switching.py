"""Genelle, Prouff and Quisquater's S-box: switch to multiplicative shares, invert one, switch back.

Multiplicative shares cannot hide zero, so a masked Dirac function first turns 0 into 1. We did not
have their papers at hand: the order of the steps in `to_additive` is ours.
"""

from collections.abc import Callable, Sequence
from typing import Any

from ..fields import AES_FIELD, Element, S
from ..words import Word, Words
from .aes import add, affine
from .boolean import isw_multiply

_BYTES = Words(8)


def dirac(bits: Sequence[Sequence[Any]], rand: Callable[[], Any]) -> list[Any]:
    """A sharing of 1 if all the shared `bits` are 0, and else of 0. On words, bit by bit."""
    is_zero, *others = ([~x[0], *x[1:]] for x in bits)
    for bit_is_zero in others:
        is_zero = isw_multiply(is_zero, bit_is_zero, rand)
    return is_zero


def to_multiplicative(x: Sequence[S], rand: Callable[..., S]) -> list[S]:
    """From Boolean shares of a nonzero secret to [a, z1, ..., zd], with a = secret · z1 ··· zd.

    Each step trades one additive mask for a multiplicative one, and renews the others.
    """
    a, *masks = x
    factors = []
    while masks:
        z = rand(nonzero=True)
        factors.append(z)
        a = a * z
        for j in range(len(masks) - 1):
            u = rand()
            a = a ^ (masks[j] * z ^ u)
            masks[j] = u
        a = a ^ masks.pop() * z
    return [a, *factors]


def to_additive(factors: Sequence[S], rand: Callable[[], S]) -> list[S]:
    """From shares whose product is the secret to Boolean ones: the same steps, backwards."""
    y = [factors[0]]
    for z in factors[1:]:
        y.append(rand())
        y[0] = y[0] ^ y[-1]
        for j in range(1, len(y) - 1):
            u = rand()
            y[0] = y[0] ^ (y[j] ^ u)
            y[j] = u
        y = [share * z for share in y]
    return y


def inverse_of_nonzero(x: Sequence[S], rand: Callable[..., S]) -> list[S]:
    """Invert a nonzero secret with one look-up. Draws d nonzero elements and d² others."""
    a, *factors = to_multiplicative(x, rand)
    return to_additive([a**-1, *factors], rand)


def sub_bytes(
    sharings: Sequence[Sequence[Element]], rand: Callable[[], Element]
) -> list[list[Element]]:
    """The S-box of each shared byte. One Dirac function serves eight of them.

    A nonzero mask is made of two bytes, not drawn until it is nonzero, so that every block takes
    the same time and tape. Its statistical distance from uniform is 2⁻¹⁶.
    """

    def draw(*, nonzero: bool = False) -> Element:
        return AES_FIELD(3) ** (int(rand()) + int(rand())) if nonzero else rand()

    ones, results = [AES_FIELD(1)] * len(sharings[0]), []
    for first in range(0, len(sharings), 8):
        batch = sharings[first : first + 8]
        bits = [[_slice(shares, bit) for shares in zip(*batch, strict=True)] for bit in range(8)]
        deltas = dirac(bits, lambda: _BYTES(int(rand())))
        for k, x in enumerate(batch):
            delta = [AES_FIELD(int(share) >> k & 1) for share in deltas]
            results.append(affine(add(inverse_of_nonzero(add(x, delta), draw), delta), ones))
    return results


def _slice(values: Sequence[Element], bit: int) -> Word:
    """A word whose bit k is that bit of value k."""
    return _BYTES(sum((int(value) >> bit & 1) << k for k, value in enumerate(values)))
