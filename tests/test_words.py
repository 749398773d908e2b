import numpy as np
import pytest
from hypothesis import given, strategies as st

import mask_kernels as mk

values = st.integers(0, 2**64 - 1)


@given(st.integers(1, 64), values, values, st.integers(0, 70))
def test_words_are_unsigned_integers_that_wrap(bits, x, y, distance):
    words = mk.Words(bits)
    x, y = x % words.size, y % words.size
    a, b = words(x), words(y)
    got = [a ^ b, a & b, a * b, a | b, a + b, a - b, y - a, ~a, a << distance, a >> distance]
    wanted = [x ^ y, x & y, x & y, x | y, x + y, x - y, y - x, ~x, x << distance, x >> distance]
    assert got == [value % words.size for value in wanted]
    digits, turn = f"{x:0{bits}b}", distance % bits
    assert a.rotate_left(distance) == int(digits[turn:] + digits[:turn], 2)
    assert a.rotate_left(distance).rotate_left(-distance) == a


def test_constants_and_tables():
    nibble = mk.Words(4)
    assert np.uint8(6) * nibble(3) == 2
    assert nibble(3).lookup(range(15, -1, -1)) == 12
    assert (repr(nibble), repr(mk.Words(12)(10))) == ("Words(4)", "0x00a")


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: mk.Words(0), "from 1 to 64"),
        (lambda: mk.Words(65), "from 1 to 64"),
        (lambda: mk.Words(4)(16), "from 0 to 15"),
        (lambda: mk.Words(4)(1) ^ mk.Words(8)(1), r"Expected one of Words\(4\)"),
        (lambda: mk.Words(4)(1) << -1, "A shift"),
        (lambda: mk.Words(4)(1).lookup([0, 1]), "needs 16 entries"),
    ],
)
def test_mistakes(mistake, message):
    with pytest.raises(ValueError, match=message):
        mistake()
