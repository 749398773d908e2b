import pytest

import mask_kernels as mk
from mask_kernels._emulation._emulator import profile

KEY, PLAINTEXT = bytes(range(16)), bytes(range(0, 256, 17))
CIPHERTEXT = bytes.fromhex("69c4e0d86a7b0430d8cdb78070b4c55a")


@pytest.fixture(scope="module")
def board():
    with mk.connect("virtual", target="stm32f4") as board:
        board.flash("aes-precomputed", expansions=1)
        yield board


def test_the_scope_times_each_phase_and_the_second_runs_once(board):
    ready = board.precompute(KEY)
    assert ready.online_cycles is None and "ready" in repr(ready)
    with pytest.raises(ValueError, match="16"):
        ready.encrypt(PLAINTEXT[:15])
    assert ready.encrypt(PLAINTEXT) == CIPHERTEXT
    emulated = profile(mk.images.build("aes-precomputed", "stm32f4", expansions=1), "all")
    assert ready.online_cycles == pytest.approx(emulated.cycles, abs=10)
    assert 100 * ready.online_cycles < ready.precomputation_cycles
    with pytest.raises(ValueError, match="is spent"):
        ready.encrypt(PLAINTEXT)


def test_an_earlier_precomputation_cannot_spend_a_later_one(board):
    earlier, later = board.precompute(bytes(16), seed=0), board.precompute(KEY, seed=1)
    with pytest.raises(ValueError, match="Precompute again"):
        earlier.encrypt(PLAINTEXT)
    assert later.encrypt(PLAINTEXT) == CIPHERTEXT


def test_a_reset_loses_the_precomputation(board):
    ready = board.precompute(KEY)
    board.identify()
    with pytest.raises(OSError, match="no precomputation left"):
        ready.encrypt(PLAINTEXT)


def test_another_cipher_has_none():
    with mk.connect("virtual", target="stm32f3") as other:
        other.flash("aes-unmasked")
        with pytest.raises(ValueError, match='Flash "aes-precomputed" first'):
            other.precompute(KEY)
