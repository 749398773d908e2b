import pytest
from hypothesis import given, strategies as st

import mask_kernels as mk


@given(st.integers(0, 255), st.integers(1, 5), st.booleans(), st.integers(0, 1000))
def test_a_power_goes_share_by_share(secret, n_shares, divide, seed):
    encoding = mk.Multiplicative(n_shares=n_shares, divide=divide)
    shares = encoding.encode(secret, mk.Randomness(seed=seed))
    assert encoding.decode(shares) == secret
    assert encoding.decode([share**254 for share in shares]) == encoding.field(secret) ** 254
    assert all(shares[1:]) and bool(shares[0]) == bool(secret)


def test_a_zero_is_drawn_again():
    rand = mk.Randomness(tape=[0, 0x83])
    assert mk.Multiplicative(n_shares=2, divide=True).encode(0x57, rand) == [0xC1, 0x83]


def test_gf2_has_no_masks():
    with pytest.raises(ValueError, match="hides nothing"):
        mk.Multiplicative(n_shares=2, field=2)
