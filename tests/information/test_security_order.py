import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given, strategies as st

import mask_kernels as mk
from mask_kernels.information import _summed


def lowest_leaking_moment(encoding, table):
    """Every mixed moment of every secret, in integers."""
    size, n = encoding.field.size, encoding.n_shares
    masks = list(product(encoding.mask_values, repeat=n - 1))
    leakages = [
        [
            [int(table[share]) for share in (encoding.decode([secret, *each]), *each)]
            for each in masks
        ]
        for secret in range(size)
    ]
    for powers in sorted(product(range(size), repeat=n), key=sum):
        moments = {sum(math.prod(map(pow, seen, powers)) for seen in runs) for runs in leakages}
        if len(moments) > 1:
            return sum(powers)
    return math.inf


@st.composite
def small_cases(draw):
    size, n = draw(st.sampled_from([(4, 2), (4, 3), (8, 2), (16, 2)]))
    tail = draw(st.lists(st.integers(1, size - 1), min_size=n - 1, max_size=n - 1))
    masks = draw(st.none() | st.lists(st.integers(0, size - 1), min_size=1, max_size=4))
    tables = st.just(mk.hamming_weight(size)) | st.lists(
        st.integers(0, 2), min_size=size, max_size=size
    )
    return mk.InnerProduct([1, *tail], field=size, mask_values=masks), draw(tables)


@given(small_cases())
def test_the_order_is_that_of_enumerated_moments(case):
    encoding, table = case
    assert mk.security_order(encoding, leakage=table).order + 1 == lowest_leaking_moment(
        encoding, table
    )


@pytest.mark.parametrize(
    ("L2", "slope", "n_patterns"), [(1, -2, 8), (17, -2, 1), (5, -3, 4), (7, -4, 8), (23, -4, 4)]
)
def test_known_constants(L2, slope, n_patterns):
    order = mk.security_order(mk.InnerProduct([1, L2]))
    assert (order.slope, order.n_patterns) == (slope, n_patterns)


@pytest.mark.parametrize(
    "leakage", [None, mk.random_leakage(3), mk.weighted_bits(np.linspace(0.7, 1.3, 8))]
)
@pytest.mark.parametrize("L", [[1], [1, 5], [1, 7, 91]])
def test_the_height_is_the_curves_asymptote(L, leakage):
    order = mk.security_order(mk.InnerProduct(L), leakage=leakage)
    bits = mk.mutual_information(mk.InnerProduct(L), 1e5, leakage=leakage).bits[0]
    assert bits / 1e5**order.slope == pytest.approx(order.height, rel=1e-2)


def test_rounding_in_a_table_is_not_taken_for_non_linearity():
    linear = mk.weighted_bits([0.1, 0.2, 0.3, 0.7, 1.1, 0.9, 0.6, 1.3])
    seven = mk.InnerProduct([1, 7])
    assert mk.security_order(seven, leakage=linear).order == 3
    assert mk.security_order(seven, leakage=linear + 1e-9 * mk.random_leakage(0)).order == 1


def test_transitions_halve_the_boolean_order():
    orders = [
        mk.security_order(mk.Boolean(n_shares=n), model="transitions").order for n in range(1, 7)
    ]
    assert orders == [0, 0, 1, 1, 2, 2]


@pytest.mark.parametrize(("n_shares", "n_rows"), [(2, 255), (3, 255 * 256 // 2)])
def test_the_ranking_is_complete_sorted_and_agrees_with_the_moments(n_shares, n_rows):
    ranking = mk.rank_inner_products(n_shares)
    assert len(ranking) == n_rows
    keys = list(zip(ranking.slope, ranking.height, strict=True))
    assert keys == sorted(keys)
    for row in ranking.sample(25, random_state=0).itertuples(index=False):
        order = mk.security_order(mk.InnerProduct([1, *row[: n_shares - 1]]))
        assert (row.order, row.n_patterns) == (order.order, order.n_patterns)
        assert row.height == pytest.approx(order.height)
        assert row.rank == 1 + sum(key < (row.slope, row.height) for key in keys)


def test_a_ranking_of_four_shares_is_refused():
    with pytest.raises(ValueError, match="from 2 to 3"):
        mk.rank_inner_products(4)


def test_a_seed_names_the_same_random_leakage_for_good():
    assert mk.random_leakage(0)[:8].tolist() == [2, 1, 5, 8, 3, 7, 0, 7]
    assert set(mk.random_leakage(1)) == set(range(9))


@pytest.mark.parametrize("n_shares", [1, 2, 3, 4])
def test_summed_weights_match_a_simulation_and_first_differ_in_moment_n(n_shares):
    rng = np.random.default_rng(0)
    masks = rng.integers(256, size=(n_shares - 1, 100_000))
    weight = mk.hamming_weight()
    sums = weight[0x1F ^ np.bitwise_xor.reduce(masks)] + weight[masks].sum(axis=0)
    law = _summed.summed_weights(0x1F, n_shares)
    np.testing.assert_allclose(
        np.bincount(sums.astype(int), minlength=len(law)) / 1e5, law, atol=0.01
    )

    samples = np.linspace(-30, 60, 2000)
    density = _summed.noisy_density(law, 2, samples)
    integrals = [density @ (samples - 4 * n_shares) ** k / density.sum() for k in range(5)]
    np.testing.assert_allclose(_summed.noisy_moments(law, 2, 4), integrals, atol=1e-6)

    other = _summed.summed_weights(0, n_shares)
    needed = [_summed.traces_to_tell_apart(law, other, 0.3, k) for k in range(1, n_shares + 1)]
    assert [*map(math.isfinite, needed)] == [False] * (n_shares - 1) + [True]
