"""Algorithms 1 to 15 of the random-probing paper."""

from functools import reduce
from operator import xor

import numpy as np
import pytest
from hypothesis import given, strategies as st

import mask_kernels as mk
from mask_kernels.gadgets import bitsliced_aes, random_probing as gadgets

FIELD = mk.GF(256)
elements = st.integers(0, 255).map(FIELD)
blocks = st.binary(min_size=16, max_size=16).map(list)


def decoded(result):
    return [reduce(xor, shares) for shares in (result if isinstance(result, tuple) else [result])]


def square(share):
    return share**2


@given(elements, elements, st.integers(2, 5), st.integers(0, 99))
def test_base_gadgets_compute_and_draw_what_they_say(x, y, n, seed):
    encoding, rand = mk.Boolean(n_shares=n), mk.Randomness(seed=seed)
    a, b = encoding.encode(x, rand), encoding.encode(y, rand)
    pairs = n * (n - 1) // 2
    for gadget, values, draws in [
        (lambda: gadgets.add_fo(a, b, rand), [x ^ y], 2 * pairs),
        (lambda: gadgets.linear_fo(a, rand, y), [x * y], pairs),
        (lambda: gadgets.refresh_fo(a, rand), [x], pairs),
        (lambda: gadgets.linear(a, rand, square), [x * x], pairs),
        (lambda: gadgets.add(a, b, rand), [x ^ y], 2 * pairs),
        (lambda: gadgets.copy(a, rand), [x, x], 2 * pairs),
        (lambda: gadgets.multiply(a, b, rand), [x * y], n * pairs + n * n),
    ]:
        before = rand.n_drawn
        assert (decoded(gadget()), rand.n_drawn - before) == (values, draws)


@given(elements, elements, st.integers(0, 99))
def test_gadgets_with_a_public_share_compute_and_draw_what_they_say(x, y, seed):
    encoding, rand = mk.Boolean(n_shares=4), mk.Randomness(seed=seed)
    a, b = encoding.encode(x, rand), encoding.encode(y, rand)
    for gadget, values, draws in [
        (lambda: gadgets.add_p(a, b, rand), [x ^ y], 6),
        (lambda: gadgets.copy_p(a, rand), [x, x], 6),
        (lambda: gadgets.multiply_p(a, b, rand), [x * y], 78),
        (lambda: gadgets.submultiply(a, b, rand), [x * y ^ (x ^ a[-1]) * (y ^ b[-1])], 42),
        (lambda: gadgets.linear_p(a, rand, square), [x * x], 3),
    ]:
        before = rand.n_drawn
        assert (decoded(gadget()), rand.n_drawn - before) == (values, draws)


@given(elements, elements, st.integers(0, 99))
def test_the_masks_of_a_product_do_not_depend_on_the_public_shares(x, y, seed):
    a, b = [*map(FIELD, (1, 2, 3))], [*map(FIELD, (4, 5, 6))]
    first, second = (
        gadgets.multiply_p([*a, u], [*b, v], mk.Randomness(seed=seed))
        for u, v in ((x, y), (FIELD(0), FIELD(0)))
    )
    assert first[:-1] == second[:-1]


def order(gadget, max_wires=4, **public):
    circuit = mk.Circuit.record(gadget, n_shares=3, **public)
    return mk.random_probing(circuit, "rpe", max_wires).amplification_order


def test_a_dropped_refresh_keeps_the_result_and_loses_the_amplification():
    def add_once(a, b, rand):
        return gadgets.add_fo(a, b, rand, gadgets.Parts(prepare_add=gadgets.refresh_fo))

    circuit = mk.Circuit.record(add_once, n_shares=3)
    assert mk.verify(circuit, "correct", function=xor)
    assert (order(gadgets.add_fo), order(add_once)) == (1.5, 1)


def test_a_complement_of_every_share_does_nothing():
    rand = mk.Randomness(seed=0, field=bitsliced_aes.WORDS)
    a = [rand() for _ in range(4)]
    assert decoded(gadgets.linear_p(a, rand, lambda share: ~share)) == decoded(a)


def on_bytes(layer, block):
    words = layer([*map(bitsliced_aes.WORDS, bitsliced_aes.to_slices(block))])
    return bitsliced_aes.from_slices([*map(int, words)]).tolist()


@given(blocks)
def test_the_linear_layers_are_those_of_fips_197(block):
    state = np.reshape(block, (4, 4)).T
    shifted = np.array([np.roll(row, -r) for r, row in enumerate(state)])
    assert on_bytes(bitsliced_aes.shift_rows, block) == shifted.T.ravel().tolist()
    terms = [FIELD.products[c, np.roll(state, -r, axis=0)] for r, c in enumerate((2, 3, 1, 1))]
    assert on_bytes(bitsliced_aes.mix_columns, block) == reduce(xor, terms).T.ravel().tolist()


def test_the_sbox_is_that_of_fips_197():
    def defined(x):
        inverse = int(FIELD(x) ** 254) * 0x101
        return reduce(xor, [inverse >> 8 - turn & 0xFF for turn in range(5)], 0x63)

    for row in np.arange(256).reshape(16, 16).tolist():
        assert on_bytes(bitsliced_aes.sub_bytes, row) == [*map(defined, row)]


def test_the_whole_circuit_is_aes():
    keys = bitsliced_aes.round_keys(bytes(range(16)))
    plaintext = bitsliced_aes.to_slices(range(0, 256, 17))
    words = bitsliced_aes.circuit().evaluate(*keys, *plaintext, wires=False).decoded
    ciphertext = bitsliced_aes.from_slices(np.ravel(words))
    assert ciphertext.tobytes().hex() == "69c4e0d86a7b0430d8cdb78070b4c55a"
    with pytest.raises(ValueError, match="16 bytes"):
        bitsliced_aes.round_keys(bytes(32))
