import numpy as np
import pytest
from hypothesis import given, strategies as st

import mask_kernels as mk

SIZES = [2, 4, 8, 16, 32, 64, 128, 256]


@st.composite
def three_elements(draw):
    field = mk.GF(draw(st.sampled_from(SIZES)))
    return [field(draw(st.integers(0, field.size - 1))) for _ in range(3)]


@given(three_elements())
def test_the_field_laws_hold(elements):
    a, b, c = elements
    assert a * (b ^ c) == a * b ^ a * c
    assert (a * b) * c == a * (b * c)
    assert a + b == a - b == b ^ a
    assert a**5 == a * a * a * a * a
    if b:
        assert a * b / b == a


def test_products_of_fips_197():
    field = mk.GF(256)
    assert field(0x57) * 0x83 == 0xC1
    assert np.uint8(0x13) * field(0x57) == 0xFE
    assert field(0x53) ** -1 == 0xCA


def test_another_polynomial_gives_another_field():
    assert mk.GF(256, polynomial=0x11D)(0x80) * 2 == 0x1D
    with pytest.raises(ValueError, match="Expected an element of GF"):
        mk.GF(256)(1) ^ mk.GF(256, polynomial=0x11D)(1)


def test_bit_operations_stay_inside_the_field():
    x = mk.GF(16)(0b1001)
    assert [~x, x << 1, x >> 1, x & 3, x | 2, x.rotate_left(1)] == [6, 2, 4, 1, 11, 3]


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mk.GF(6), "power of two"),
        (lambda: mk.GF(512), "from 2 to 256"),
        (lambda: mk.GF(256, polynomial=0x101), "has factors"),
        (lambda: mk.GF(4)(4), "from 0 to 3"),
        (lambda: mk.GF(4)(1).lookup([0, 1]), "needs 4 entries"),
        (lambda: mk.Randomness(seed=0, tape=b""), "not both"),
        (lambda: mk.Randomness(tape=b"")(), "ran out after 0"),
    ],
)
def test_bad_input_is_explained(make, message):
    with pytest.raises(ValueError, match=message):
        make()


def test_a_nonzero_draw_skips_zeros_and_counts_them():
    rand = mk.Randomness(tape=[0, 0, 9])
    assert (rand(nonzero=True), rand.n_drawn) == (9, 3)


def test_a_seed_fixes_the_draws_and_they_cover_the_field():
    first, second = mk.Randomness(4, seed=1), mk.Randomness(4, seed=1)
    draws = [first() for _ in range(50)]
    assert draws == [second() for _ in range(50)]
    assert set(draws) == {0, 1, 2, 3}
