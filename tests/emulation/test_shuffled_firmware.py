"""The shuffled AES on the emulated chips."""

import hashlib

import numpy as np
import pytest

import mask_kernels as mk
from mask_kernels._emulation._emulator import Emulator, profile
from mask_kernels._resources import ROOT
from mask_kernels.images import build

KEY = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
PLAINTEXT = bytes.fromhex("3243f6a8885a308d313198a2e0370734")
CIPHERTEXT = bytes.fromhex("3925841d02dc09fbdc118597196a0b32")


def largest_t(target="stm32f3", n_traces=4000, **options):
    run = mk.campaign(
        "aes-shuffled", n_traces, target=target, leakage=["value"], max_order=1, seed=0, **options
    )
    assert run.engine == "replay"
    return np.abs(run.ttest().t).max()


@pytest.mark.parametrize(("target", "order", "width"), [("stm32f3", 1, 4), ("stm32f0", 2, 3)])
def test_firmware_and_kernel_give_the_same_shares(target, order, width):
    firmware = Emulator(build("aes-shuffled", target, order=order, width=width)).firmware
    firmware.configure("sbox", "seeded")
    firmware.seed(hashlib.sha256(b"7").digest(), 0)
    firmware.set_key(KEY)
    kernel = mk.cipher("aes-shuffled", order=order, width=width, seed=7)
    assert firmware.run(PLAINTEXT) == CIPHERTEXT
    assert firmware.output_shares() == kernel.encrypt_to_shares(KEY, PLAINTEXT).tobytes()
    assert firmware.mask_counts().bytes_drawn == kernel.random_bytes_per_block


def test_a_multiplication_draws_a_position_for_each_gate_and_the_slots_of_one_random():
    image = build("aes-shuffled", "stm32f3", order=1, width=4)
    assert profile(image, "gadget").masks.bytes_in_window == 2 * (2 + 5) + 4


def test_no_value_leaks_with_masks_on_and_values_do_with_masks_off():
    assert largest_t(window="round") < 5.5
    assert largest_t("stm32f0", window="sbox", order=2, width=3) < 5.5
    assert largest_t(window="sbox", masks="off") > 20


def test_a_planted_loss_of_the_random_slots_is_caught(tmp_path):
    source = (ROOT / "firmware/schemes/shuffled_aes.c").read_text()
    honest = "1 + s] = (uint8_t)draw_mask(aes->masks);"
    assert honest in source
    edited = tmp_path / "shuffled_aes.c"
    edited.write_text(source.replace(honest, "1 + s] = (uint8_t)(draw_mask(aes->masks) & 0);"))
    assert largest_t(n_traces=50_000, window="sbox") < 5.5
    assert largest_t(n_traces=50_000, window="sbox", edited=edited) > 7
