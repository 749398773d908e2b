"""From what a student passes to `hand_in` to the mark for it."""

import numpy as np
import pytest
from hypothesis import example, given, strategies as st

from mask_kernels.classroom import Lab
from mask_kernels.classroom._answers import handed_in, is_right
from mask_kernels.classroom._plan import plan_of


@given(st.integers(0, 2**32 - 1))
@example(0x12345678)
@example(0x15)
def test_a_number_is_right_in_every_form(key):
    texts = [f"{key:08x}", f"{key:X}", hex(key), str(key), key.to_bytes(4).hex(" ")]
    for form in (key, np.uint32(key), np.array(key), float(key), key.to_bytes(4), *texts):
        given = handed_in("key", form, like=0)
        assert is_right(given, str(key), like=0), form
        assert not is_right(given, str(key + 1), like=0), form


@given(st.binary(min_size=8, max_size=8))
def test_bytes_are_right_in_every_form(key):
    texts = [key.hex().upper(), key.hex(":"), f"0x{key.hex()}", ", ".join(map(hex, key))]
    arrays = [np.array([*key], dtype) for dtype in (np.int64, np.uint8, float)]
    for form in (key, [*key], int.from_bytes(key), *texts, *arrays):
        assert handed_in("key", form, like=bytes(8)) == key.hex()


def test_a_wrong_decimal_is_not_read_as_hexadecimal():
    assert not is_right(handed_in("step", 42, like=0), str(0x42), like=0)


@pytest.mark.parametrize(
    ("answers", "message"),
    [
        ({"key": [256] * 16}, "from 0 to 255"),
        ({"key": bytes(8)}, "must have 16 bytes; got 8"),
        ({"key": "Masking,HandsOn!"}, "hexadecimal"),
        ({"stuck_bits": 1.5}, "whole number"),
        ({"stuck_bits": None}, "whole number"),
        ({"kee": 1}, "key= and stuck_bits="),
    ],
)
def test_what_cannot_be_an_answer_is_refused(answers, message):
    with pytest.raises((ValueError, TypeError), match=message):
        Lab(2).hand_in(**answers)


def test_practice_is_never_handed_in(make, tmp_path, monkeypatch, capsys):
    make("Ada")
    monkeypatch.chdir(tmp_path / "c" / "hand-outs" / "ada")
    practice = plan_of(2).practice_answers

    def printed(**answers):
        capsys.readouterr()
        Lab(2).hand_in(**answers)
        return capsys.readouterr().out

    Lab(2).challenge(practice=True)
    assert printed(**practice).count("is right") == 2
    assert f"Practice: key is {practice['key'].hex()}, and" in printed(key=bytes(16))
    Lab(2).challenge()
    assert "Handed in" not in printed(**practice)
    assert printed(key=bytes(16)) == f"Handed in for lab 2: key = {'00' * 16}\n"
