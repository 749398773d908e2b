from collections import Counter
from itertools import product

import pytest
from hypothesis import given, strategies as st

import mask_kernels as mk
from mask_kernels.gadgets import aes, boolean, inner_product

FIELD = mk.GF(256)
elements = st.integers(0, 255).map(FIELD)
vectors = st.lists(st.integers(1, 255), max_size=3).map(lambda tail: mk.InnerProduct([1, *tail]))


@given(elements, elements, vectors, st.integers(0, 99))
def test_inner_product_gadgets_compute_and_draw_what_they_say(x, y, encoding, seed):
    L, n, rand = encoding.L, encoding.n_shares, mk.Randomness(seed=seed)
    a, b = inner_product.mask(x, rand, L), inner_product.mask(y, rand, L)
    pairs = n * (n - 1) // 2
    for gadget, value, draws in [
        (lambda: inner_product.mask(x, rand, L), x, n - 1),
        (lambda: inner_product.multiply(a, b, rand, L), x * y, pairs),
        (lambda: inner_product.square(a, L), x * x, 0),
        (lambda: inner_product.refresh(a, rand, L), x, n - 1),
        (lambda: inner_product.secure_refresh(a, rand, L), x, 2 * pairs),
        (lambda: inner_product.multiply_dependent(a, rand, L), x**3, n + pairs),
        (lambda: inner_product.multiply_dependent(a, rand, L, exponent=4), x**5, n + pairs),
        (lambda: inner_product.inverse(a, rand, L), x**254, 8 * pairs),
        (lambda: inner_product.inverse_without_refresh(a, rand, L), x**254, 2 * n * n),
    ]:
        before = rand.n_drawn
        assert (encoding.decode(gadget()), rand.n_drawn - before) == (value, draws)


@given(elements, elements, st.integers(1, 4), st.integers(0, 99))
def test_boolean_gadgets_compute_and_draw_what_they_say(x, y, n, seed):
    encoding, rand = mk.Boolean(n_shares=n), mk.Randomness(seed=seed)
    a, b = encoding.encode(x, rand), encoding.encode(y, rand)
    pairs = n * (n - 1) // 2
    for gadget, value, draws in [
        (lambda: boolean.isw_multiply(a, b, rand), x * y, pairs),
        (lambda: boolean.simple_refresh(a, rand), x, n - 1),
        (lambda: boolean.pairwise_refresh(a, rand), x, pairs),
        (lambda: boolean.rivain_prouff_inverse(a, rand), x**254, 6 * pairs),
        (lambda: boolean.quadratic_chain_inverse(a, rand), x**254, 7 * pairs),
    ]:
        before = rand.n_drawn
        assert (encoding.decode(gadget()), rand.n_drawn - before) == (value, draws)


@given(vectors)
def test_the_affine_layer_stays_in_the_encoding(encoding):
    # FIPS-197, section 5.1.1: the S-box takes 0x53, whose inverse is 0xCA, to 0xED.
    shares = encoding.encode(0xCA, mk.Randomness(seed=0))
    assert encoding.decode(aes.affine(shares, encoding.L)) == 0xED


def test_setup_starts_with_one_and_skips_zeros():
    assert inner_product.setup(3, mk.Randomness(tape=[7, 0, 5])) == [1, 7, 5]


@pytest.mark.parametrize("delta_misread", [False, True])
def test_an_output_share_hides_the_factor_unless_delta_is_misread(delta_misread):
    field = mk.GF(4)
    encoding = mk.InnerProduct([1, 2], field=field)

    def law_of_first_share(secret):
        law = Counter()
        for mask_a, mask_b, r in product(range(4), repeat=3):
            rand = mk.Randomness(field, tape=[mask_a, mask_b, 0 if delta_misread else r])
            a, b = encoding.encode(1, rand), encoding.encode(secret, rand)
            c = inner_product.multiply(a, b, rand, encoding.L)
            assert encoding.decode(c) == secret
            law[c[0]] += 1
        return law

    assert (law_of_first_share(0) != law_of_first_share(1)) == delta_misread


def test_misfits_are_explained():
    shares = [FIELD(1), FIELD(2)]
    with pytest.raises(TypeError, match="field elements"):
        inner_product.square(shares, [1, 7])
    with pytest.raises(ValueError, match="expected 3 shares; got 2"):
        inner_product.square(shares, mk.InnerProduct([1, 7, 91]).L)
    with pytest.raises(ValueError, match="powers of two"):
        boolean.power(shares, 3)
