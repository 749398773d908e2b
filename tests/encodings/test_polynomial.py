from collections import Counter
from itertools import combinations, product

import pytest
from hypothesis import given, strategies as st

import mask_kernels as mk
from mask_kernels.encodings.polynomial import interpolate

FIELD = mk.GF(256)
elements = st.integers(0, 255)


@given(st.lists(elements, min_size=1, max_size=6), st.permutations(range(1, 30)))
def test_shamir_decodes_the_constant_term(coefficients, points):
    order, points = len(coefficients) - 1, points[: 2 * len(coefficients) - 1]
    shares = [sum(FIELD(x) ** k * c for k, c in enumerate(coefficients)) for x in points]
    assert mk.Shamir(order=order, points=points).decode(shares) == coefficients[0]


@given(st.integers(0, 5), st.lists(elements, min_size=1, max_size=4), st.integers(0, 3), elements)
def test_any_enough_packed_shares_give_the_secrets(order, secrets, spare, seed):
    packed = mk.Packed(order=order, n_secrets=len(secrets), n_shares=order + len(secrets) + spare)
    rand = mk.Randomness(seed=seed)
    shares = packed.encode(secrets, rand)
    assert (packed.decode(shares), rand.n_drawn) == (secrets, order)
    last = [interpolate(packed.points[spare:], shares[spare:], x) for x in packed.secret_points]
    assert last == secrets


@pytest.mark.parametrize(
    ("encoding", "secret"),
    [
        (mk.Shamir(order=2, n_shares=5, field=8), 5),
        (mk.Packed(order=2, n_secrets=3, field=8), [1, 0, 7]),
    ],
)
def test_any_two_shares_are_uniform(encoding, secret):
    tapes = product(range(8), repeat=2)
    sharings = [encoding.encode(secret, mk.Randomness(8, tape=tape)) for tape in tapes]
    for i, j in combinations(range(5), 2):
        assert len(Counter((shares[i], shares[j]) for shares in sharings)) == 64


def test_shamir_shares_multiply_share_by_share():
    rand, sharing = mk.Randomness(seed=0), mk.Shamir(order=2, n_shares=5)
    a, b = sharing.encode(0x57, rand), sharing.encode(0x83, rand)
    assert mk.Shamir(order=4).decode([x * y for x, y in zip(a, b, strict=True)]) == 0xC1


def test_the_usual_points():
    assert repr(mk.Shamir(order=1)) == "Shamir(order=1, points=[1, 2])"
    packed = mk.Packed(order=3, n_secrets=2, n_shares=9)
    assert (packed.points, packed.secret_points, packed.degree) == (
        tuple(range(1, 10)),
        (10, 11),
        4,
    )
    assert mk.Packed(order=1, n_secrets=2, secret_points=[0, 1]).points == (2, 3, 4)


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: mk.Shamir(order=2, n_shares=2), "at least 3 shares"),
        (lambda: mk.Shamir(order=1, points=[0, 1]), "point 0 is used twice"),
        (lambda: mk.Shamir(order=1, points=[3, 3]), "point 3 is used twice"),
        (lambda: mk.Shamir(order=1, n_shares=3, points=[1, 2]), "Expected 3 points"),
        (lambda: mk.Shamir(order=3, field=4), "larger field"),
        (lambda: mk.Shamir(order=1).decode([1]), "has 2 shares"),
        (lambda: mk.Packed(order=1, n_secrets=2, secret_points=[9]), "Expected 2 secret_points"),
        (lambda: mk.Packed(order=1, n_secrets=2).encode(5, mk.Randomness()), "list of 2 secrets"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
