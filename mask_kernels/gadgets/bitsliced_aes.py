"""AES-128 as sums, products and shifts of eight 16-bit words, with no masking.

Word i of a state holds bit i of all 16 bytes, and the byte in row r and column c is at bit
4·(−r mod 4) + c. The functions run on words or on wires; `circuit()` is what gets compiled.
"""

from collections.abc import Callable, Sequence
from functools import cache, reduce
from operator import xor
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..circuits import Circuit
from ..fields import AES_FIELD
from ..words import Words
from .aes import add

WORDS = Words(16)
N_ROUNDS = 10
_BIT_OF_BYTE = np.array([4 * (-row % 4) + column for column in range(4) for row in range(4)])


def to_slices(blocks: ArrayLike) -> NDArray[np.uint16]:
    """From bytes of shape (..., 16) to words of shape (..., 8).

    >>> to_slices([3] + [0] * 15).tolist()
    [1, 1, 0, 0, 0, 0, 0, 0]
    """
    bits = np.asarray(blocks, np.uint8)[..., None, :] >> np.arange(8)[:, None] & 1
    return (bits << _BIT_OF_BYTE).sum(axis=-1).astype(np.uint16)


def from_slices(slices: ArrayLike) -> NDArray[np.uint8]:
    """The inverse of `to_slices`."""
    bits = np.asarray(slices, np.uint16)[..., None, :] >> _BIT_OF_BYTE[:, None] & 1
    return (bits << np.arange(8)).sum(axis=-1).astype(np.uint8)


def sub_bytes(w: Sequence[Any]) -> list[Any]:
    """The 115 gates of Boyar, Matthews and Peralta, under the names of Appendix B."""
    # Here x0 and s0 are the most significant bits.
    x7, x6, x5, x4, x3, x2, x1, x0 = w

    # The top linear layer
    y14, y13, y9, y8, t0 = x3 ^ x5, x0 ^ x6, x0 ^ x3, x0 ^ x5, x1 ^ x2
    y1, y12 = t0 ^ x7, y13 ^ y14
    y4, y2, y5, t1 = y1 ^ x3, y1 ^ x0, y1 ^ x6, x4 ^ y12
    y3, y15, y20 = y5 ^ y8, t1 ^ x5, t1 ^ x1
    y6, y10, y11 = y15 ^ x7, y15 ^ t0, y20 ^ y9
    y7, y17, y19, y16 = x7 ^ y11, y10 ^ y11, y10 ^ y8, t0 ^ y11
    y21, y18 = y13 ^ y16, x0 ^ y16

    # The middle layer, which has all 32 products
    t2, t3, t5, t7, t8 = y12 * y15, y3 * y6, y4 * x7, y13 * y16, y5 * y1
    t10, t12, t13, t15 = y2 * y7, y9 * y11, y14 * y17, y8 * y10
    t4, t6, t9, t11, t14, t16 = t3 ^ t2, t5 ^ t2, t8 ^ t7, t10 ^ t7, t13 ^ t12, t15 ^ t12
    t17, t18, t19, t20 = t4 ^ t14, t6 ^ t16, t9 ^ t14, t11 ^ t16  # t18 is printed as y18
    t21, t22, t23, t24 = t17 ^ y20, t18 ^ y19, t19 ^ y21, t20 ^ y18  # y19 is printed as t19
    t25, t26, t30 = t21 ^ t22, t21 * t23, t23 ^ t24
    t27, t31 = t24 ^ t26, t22 ^ t26
    t28, t32 = t25 * t27, t31 * t30
    t29, t33 = t28 ^ t22, t32 ^ t24
    t34, t35, t42 = t23 ^ t33, t27 ^ t33, t29 ^ t33
    t36 = t24 * t35
    t37, t38 = t36 ^ t34, t27 ^ t36
    t39, t44 = t29 * t38, t33 ^ t37
    t40 = t25 ^ t39
    t41, t43 = t40 ^ t37, t29 ^ t40
    t45 = t42 ^ t41
    z0, z1, z2, z3, z4, z5 = t44 * y15, t37 * y6, t33 * x7, t43 * y16, t40 * y1, t29 * y7
    z6, z7, z8, z9, z10, z11 = t42 * y11, t45 * y17, t41 * y10, t44 * y12, t37 * y3, t33 * y4
    z12, z13, z14, z15, z16, z17 = t43 * y13, t40 * y5, t29 * y2, t42 * y9, t45 * y14, t41 * y8

    # The bottom linear layer. The four complements add the constant 0x63.
    t46, t47, t48, t49, t50 = z15 ^ z16, z10 ^ z11, z5 ^ z13, z9 ^ z10, z2 ^ z12
    t51, t52, t53, t54, t55 = z2 ^ z5, z7 ^ z8, z0 ^ z3, z6 ^ z7, z16 ^ z17
    t56, t57, t58, t59 = z12 ^ t48, t50 ^ t53, z4 ^ t46, z3 ^ t54
    t60, t61, t62, t63, t64 = t46 ^ t57, z14 ^ t57, t52 ^ t58, t49 ^ t58, z4 ^ t59
    t65, t66 = t61 ^ t62, z1 ^ t63
    t67, s0, s3, s4, s5 = t64 ^ t65, t59 ^ t63, t53 ^ t66, t51 ^ t66, t47 ^ t65
    s1, s2, s6, s7 = ~(t64 ^ s3), ~(t55 ^ t67), ~(t56 ^ t62), ~(t48 ^ t60)
    return [s7, s6, s5, s4, s3, s2, s1, s0]


def shift_rows(state: Sequence[Any]) -> list[Any]:
    """Algorithm 14: in each word, rotate nibble i left by i bits."""
    shifted = []
    for w in state:
        t = 0
        for i in (1, 2, 3):
            t += 2 ** (4 - i)
            nibble = 0xF << 4 * i
            x = w & nibble
            y = x & (t << 4 * i)
            z = x ^ y
            z = (z << i) ^ (y >> 4 - i)
            w = z ^ (w & (0xFFFF ^ nibble))
        shifted.append(w)
    return shifted


def mix_columns(w: Sequence[Any]) -> list[Any]:
    """Algorithm 15. Rotating a word by four bits brings up the next row."""
    mixed = []
    for i in range(8):
        # Doubling moves each bit up, and the top one comes back as 0x1B.
        doubled = [w[i - 1], w[7]] if i in (1, 3, 4) else [w[i - 1]]
        terms = [term for word in doubled for term in (word, word.rotate_left(4))]
        terms += [w[i].rotate_left(distance) for distance in (4, 8, 12)]
        mixed.append(reduce(xor, terms))
    return mixed


@cache
def layer_circuits() -> tuple[Circuit, ...]:
    """SubBytes, ShiftRows and MixColumns. Each has eight inputs and outputs of one word."""

    def recorded(layer: Callable[[Sequence[Any]], list[Any]]) -> Circuit:
        def _on_ports(*ports: Any) -> list[list[Any]]:
            return [[word] for word in layer([word for (word,) in ports[:8]])]

        return Circuit.record(_on_ports, 8, 1, field=WORDS, name=layer.__name__)

    return tuple(map(recorded, (sub_bytes, shift_rows, mix_columns)))


@cache
def circuit() -> Circuit:
    """The whole cipher. Its 96 inputs are the words of the 11 round keys, then the plaintext's."""
    substitute, shift, mix = layer_circuits()

    def aes(*ports: Any) -> list[Any]:
        # The recorder passes `rand` last.
        *keys, plaintext = (ports[first : first + 8] for first in range(0, 8 * (N_ROUNDS + 2), 8))
        state: Sequence[Any] = [*map(add, plaintext, keys[0])]
        for number in range(1, N_ROUNDS + 1):
            state = shift(*substitute(*state))
            state = [*map(add, mix(*state) if number < N_ROUNDS else state, keys[number])]
        return list(state)

    return Circuit.record(aes, 8 * (N_ROUNDS + 2), 1, field=WORDS)


@cache
def sbox_table() -> bytes:
    slices = to_slices(np.arange(256).reshape(16, 16))
    outputs = layer_circuits()[0].evaluate(*slices.T, wires=False).decoded
    return from_slices(np.transpose(outputs)).tobytes()


def round_keys(key: bytes) -> NDArray[np.uint16]:
    """The 88 words of the round keys. As in the paper, they are expanded with no masking."""
    if len(key) != 16:
        raise ValueError(f"key must have 16 bytes, as this is AES-128; got {len(key)}.")
    expanded = list(key)
    for number in range(N_ROUNDS):
        word = [sbox_table()[expanded[back]] for back in (-3, -2, -1, -4)]
        word[0] ^= int(AES_FIELD(2) ** number)
        for position in range(16):
            expanded.append(expanded[-16] ^ (word[position] if position < 4 else expanded[-4]))
    return to_slices(np.reshape(expanded, (-1, 16))).ravel()
