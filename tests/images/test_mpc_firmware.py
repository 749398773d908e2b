"""The ciphers of the masking-versus-MPC paper on the emulated chips."""

import hashlib

import numpy as np
import pytest

import mask_kernels as mk
from mask_kernels._emulation._emulator import Emulator
from mask_kernels._resources import ROOT
from mask_kernels.images import build

KEY, PLAINTEXT = bytes(range(16)), bytes.fromhex("00112233445566778899aabbccddeeff")
CIPHERTEXT = bytes.fromhex("69c4e0d86a7b0430d8cdb78070b4c55a")
SCHEMES = [
    *((f"aes-{name}", {}) for name in ("kim-hong-lim", "switching", "roche-prouff")),
    ("aes-roche-prouff-star", {}),
    *(("aes-packed", {"n_secrets": t}) for t in (1, 2)),
]


def largest_t(name, n_traces, **options):
    # With the key as the fixed input every S-box gets zero, which multiplicative shares show.
    setting = {"key": KEY, "fixed": KEY, "window": "sbox", "leakage": "value", "seed": 0}
    run = mk.campaign(name, n_traces, max_order=1, **setting, **options)
    assert run.engine == "replay", "the window's path depends on its data"
    return np.abs(run.ttest().t).max()


@pytest.mark.parametrize(
    ("name", "options", "target"),
    [
        *((*scheme, "stm32f3") for scheme in SCHEMES),
        ("aes-switching", {"order": 3}, "stm32f0"),
        ("aes-packed", {"order": 2, "n_secrets": 8}, "sam4s"),
    ],
    ids=str,
)
def test_firmware_and_kernel_give_the_same_shares(name, options, target):
    firmware = Emulator(build(name, target, **options)).firmware
    firmware.configure("sbox", "seeded")
    firmware.seed(hashlib.sha256(b"7").digest(), 0)
    firmware.set_key(KEY)
    kernel = mk.cipher(name, seed=7, **options)
    assert firmware.run(PLAINTEXT) == CIPHERTEXT
    assert firmware.output_shares() == kernel.encrypt_to_shares(KEY, PLAINTEXT).tobytes()
    assert firmware.mask_counts().bytes_drawn == kernel.random_bytes_per_block


@pytest.mark.parametrize(("name", "options"), SCHEMES, ids=str)
def test_no_value_leaks_with_masks_on_and_values_do_with_masks_off(name, options):
    assert largest_t(name, 10_000, **options) < 5.5
    assert largest_t(name, 500, masks="off", **options) > 15


def with_fault(folder, file, honest, planted):
    source = (ROOT / "firmware" / "schemes" / file).read_text()
    assert honest in source
    (folder / file).write_text(source.replace(honest, planted))
    return folder / file


def test_a_slope_of_one_bit_leaks(tmp_path):
    slope = "multiples_of(draw_mask(aes->masks)"
    edited = with_fault(tmp_path, "polynomial_gadgets.h", f"{slope})", f"{slope} & 1)")
    assert largest_t("aes-roche-prouff-star", 2000, edited=edited) > 10


def test_switching_with_no_dirac_function_is_caught_by_its_output(tmp_path):
    word = "words[bit * n], "
    edited = with_fault(tmp_path, "switching_gadgets.h", f"{word}0xFF", f"{word}0")
    with pytest.raises(ValueError, match="the cipher's output is"):
        largest_t("aes-switching", 2000, edited=edited)
