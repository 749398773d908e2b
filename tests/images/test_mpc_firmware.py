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


@pytest.mark.parametrize(
    ("name", "file", "honest", "planted"),
    [
        ("aes-switching", "switching_gadgets.h", "words[bit * n], 0xFF", "words[bit * n], 0"),
        (
            "aes-roche-prouff-star",
            "polynomial_gadgets.h",
            "multiples_of(draw_mask(aes->masks))",
            "multiples_of(draw_mask(aes->masks) & 1)",
        ),
    ],
    ids=["no Dirac function", "a slope of one bit"],
)
@pytest.mark.filterwarnings("ignore:The same input gave two different outputs")
def test_a_planted_fault_is_caught(name, file, honest, planted, tmp_path):
    source = (ROOT / "firmware" / "schemes" / file).read_text()
    assert honest in source
    (tmp_path / file).write_text(source.replace(honest, planted))
    assert largest_t(name, 2000, edited=tmp_path / file) > 10
