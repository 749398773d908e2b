"""Gadgets of "Secure Wire Shuffling in the Probing Model", by Coron and Spignoli.

A wire becomes `width` slots, the paper's ℓ, of which one holds its value. Everything here draws
in the same order as `firmware/schemes/shuffled_aes.c`, so on one tape both fill every slot alike.
"""

import operator
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

from .._checks import whole_number
from ..fields import AES_FIELD, Element
from .aes import add, affine, encrypt_with
from .boolean import power
from .inner_product import mask

Rand = Callable[[], Element]
_POSITION_BITS = 16
_MAX_WIDTH = 256


@dataclass(frozen=True)
class Shuffled:
    """One wire: its value is `slots[position]`, and the other slots hold dummies.

    It has the operators of a share, and each is a shuffling gate that draws from `rand`.
    """

    position: int
    slots: tuple[Element, ...]
    rand: Rand = field(repr=False, compare=False)

    def __xor__(self, other: Any) -> "Shuffled":
        return self._combine(operator.xor, other)

    def __mul__(self, other: Any) -> "Shuffled":
        return self._combine(operator.mul, other)

    def __pow__(self, exponent: int) -> "Shuffled":
        return gate(lambda value: value**exponent, self)

    def lookup(self, table: Sequence[int]) -> "Shuffled":
        return gate(lambda value: value.lookup(table), self)

    def _combine(self, operation: Callable[..., Element], other: Any) -> "Shuffled":
        if isinstance(other, Shuffled):
            return gate(operation, self, other)
        return gate(lambda value: operation(value, other), self)


def draw_position(rand: Rand, width: int) -> int:
    """A position below `width`, from 16 random bits, in constant time.

    It is uniform if `width` is a power of two. Otherwise no probability is off by 2^-16 or more.
    """
    whole_number(width, "width", 1, _MAX_WIDTH)
    number = n_bits = 0
    while n_bits < _POSITION_BITS:
        element = rand()
        number |= int(element) << n_bits
        n_bits += element.field.bits
    return number % 2**_POSITION_BITS * width >> _POSITION_BITS


def encode(value: Element, rand: Rand, width: int) -> Shuffled:
    """Encode': `value` at a random position, and zeros elsewhere."""
    position = draw_position(rand, width)
    slots = tuple(value if s == position else value.field(0) for s in range(width))
    return Shuffled(position, slots, rand)


def decode(wire: Shuffled) -> Element:
    """Decode': the value at the wire's position."""
    return wire.slots[wire.position]


def move(wire: Shuffled, position: int) -> tuple[Element, ...]:
    """The wire's slots, shifted round so that its value lands on `position`."""
    delta, width = position - wire.position, len(wire.slots)
    return tuple(wire.slots[(s - delta) % width] for s in range(width))


def gate(operation: Callable[..., Element], *wires: Shuffled) -> Shuffled:
    """Algorithm 1: bring the operands to one fresh position, and compute in every slot."""
    rand, width = wires[0].rand, len(wires[0].slots)
    position = draw_position(rand, width)
    moved = [move(wire, position) for wire in wires]
    slots = tuple(operation(*operands) for operands in zip(*moved, strict=True))
    return Shuffled(position, slots, rand)


def random_gates(count: int, rand: Rand, width: int) -> list[Shuffled]:
    """`count` random gates: every slot is random, and so is the position."""
    rows = [tuple(rand() for _ in range(width)) for _ in range(count)]
    return [Shuffled(draw_position(rand, width), slots, rand) for slots in rows]


def accumulate(total: Shuffled, term: Shuffled) -> Shuffled:
    """The shortcut of section 6: a running sum keeps its position, and only the term moves."""
    slots = tuple(map(operator.xor, total.slots, move(term, total.position)))
    return Shuffled(total.position, slots, total.rand)


def multiply(a: Sequence[Shuffled], b: Sequence[Shuffled]) -> list[Shuffled]:
    """Algorithm 2, SecMult, on shuffled shares. It takes the pairs (i, j) of one i together."""
    n, rand, width = len(a), a[0].rand, len(a[0].slots)
    c = [a[i] * b[i] for i in range(n)]
    for i in range(n):
        later = range(i + 1, n)
        r = random_gates(len(later), rand, width)
        cross = add(r, [a[i] * b[j] for j in later])
        cross = add(cross, [a[j] * b[i] for j in later])
        for j, r_ij, cross_ij in zip(later, r, cross, strict=True):
            c[i] = accumulate(c[i], r_ij)
            c[j] = accumulate(c[j], cross_ij)
    return c


def refresh(a: Sequence[Shuffled]) -> list[Shuffled]:
    """Algorithm 3, RefreshMasks, on shuffled shares."""
    n, rand, width = len(a), a[0].rand, len(a[0].slots)
    c = list(a)
    for i in range(n):
        for j, r_ij in enumerate(random_gates(n - 1 - i, rand, width), start=i + 1):
            c[i] = accumulate(c[i], r_ij)
            c[j] = accumulate(c[j], r_ij)
    return c


def sbox(x: Sequence[Shuffled]) -> list[Shuffled]:
    """Rivain and Prouff's S-box on shuffled shares."""
    x2 = refresh(power(x, 2))
    x3 = multiply(x, x2)
    x12 = refresh(power(x3, 4))
    x15 = multiply(x3, x12)
    x252 = multiply(power(x15, 16), x12)
    return affine(multiply(x252, x2), [AES_FIELD(1)] * len(x))


def encrypt(
    key: bytes, plaintext: bytes, rand: Rand, n_shares: int, width: int
) -> list[list[Shuffled]]:
    """Share and shuffle the key and one block, encrypt, and return the 16 shuffled sharings."""
    ones = [AES_FIELD(1)] * whole_number(n_shares, "n_shares", 1)
    return encrypt_with(
        key,
        plaintext,
        share=lambda byte: [encode(share, rand, width) for share in mask(byte, rand, ones)],
        sub_bytes=lambda sharings: [sbox(x) for x in sharings],
        one=[1] + [0] * (n_shares - 1),
    )
