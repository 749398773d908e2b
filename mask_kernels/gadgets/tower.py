"""Kim, Hong and Lim's S-box: Boolean shares, inverted through the subfield GF(16).

A byte is h·Y + l, with h and l in GF(16) and Y² = Y + 8. We did not have their paper at hand, so
this basis and the refresh of l are ours, and the refreshes are the pairwise ones.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, reduce
from operator import xor

from ..fields import AES_FIELD, GF, Element, S
from .aes import add, affine
from .boolean import isw_multiply, pairwise_refresh, power

NIBBLES = GF(16)
LAMBDA = 8
# Where bits 0 to 7 of an AES byte go, with h as the high nibble.
_IMAGES_OF_BITS = (0x01, 0x20, 0x46, 0x4C, 0x3C, 0xD5, 0x34, 0xE5)


def inverse(high: Sequence[S], low: Sequence[S], rand: Callable[[], S]) -> list[list[S]]:
    """The two halves of the inverse, by five multiplications and two refreshes in GF(16)."""
    both = add(high, low)
    cross = isw_multiply(pairwise_refresh(low, rand), both, rand)
    norm = add([h**2 * LAMBDA for h in high], cross)
    norm2 = pairwise_refresh(power(norm, 2), rand)
    norm3 = isw_multiply(norm, norm2, rand)
    norm14 = isw_multiply(power(norm3, 4), norm2, rand)
    return [isw_multiply(norm14, high, rand), isw_multiply(norm14, both, rand)]


def sbox(x: Sequence[Element], rand: Callable[[], Element]) -> list[Element]:
    """The whole S-box, on bytes. Draws 2n(n-1) bytes, and uses seven of every eight nibbles."""
    into, back = changes_of_basis()
    high = [NIBBLES(into[share] >> 4) for share in x]
    low = [NIBBLES(into[share] & 15) for share in x]
    nibbles = _nibbles(rand, len(x) * (len(x) - 1) // 2)
    high, low = inverse(high, low, lambda: next(nibbles))
    y = [AES_FIELD(back[int(h) << 4 | int(k)]) for h, k in zip(high, low, strict=True)]
    return affine(y, [AES_FIELD(1)] * len(x))


def _nibbles(rand: Callable[[], Element], n_pairs: int) -> Iterator[Element]:
    """The masks of the seven gadgets, each from the low or the high halves of some random bytes."""
    low, high = 0, 4
    for halves in ((low, high), (low, high), (low,), (high, low)):
        drawn = [int(rand()) for _ in range(n_pairs)]
        yield from (NIBBLES(byte >> shift & 15) for shift in halves for byte in drawn)


@cache
def changes_of_basis() -> tuple[list[int], list[int]]:
    into = [
        reduce(xor, (image for bit, image in enumerate(_IMAGES_OF_BITS) if byte >> bit & 1), 0)
        for byte in range(256)
    ]
    return into, [*map(into.index, range(256))]
