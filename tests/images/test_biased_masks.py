"""`mask_values` gives firmware a bad generator: the right ciphertext, and a first-order leak."""

import numpy as np
import pytest

import mask_kernels as mk
from mask_kernels._emulation._emulator import Emulator

BIASED = {"order": 1, "mask_values": range(128, 256)}


@pytest.fixture(scope="module")
def image():
    return mk.images.build("aes-rivain-prouff", "stm32f3", **BIASED)


@pytest.mark.parametrize("window", ["sbox", "all"])
@pytest.mark.parametrize("masks", ["seeded", "off"])
def test_the_ciphertext_and_the_count_of_masks_stay_right(image, window, masks):
    firmware = Emulator(image).firmware
    firmware.configure(window, masks)
    firmware.seed(bytes(32), 0)
    firmware.set_key(bytes(16))
    aes = mk.cipher("aes-rivain-prouff", order=1)
    assert firmware.run(bytes(range(16))) == aes.encrypt(bytes(16), bytes(range(16)))
    assert firmware.mask_counts().bytes_drawn == aes.random_bytes_per_block
    shares = np.frombuffer(firmware.output_shares(), np.uint8).reshape(16, 2)
    assert shares[:, 1].any() == (masks == "seeded")


def test_values_leak_at_first_order_only_with_the_bias(image):
    options = {"n_traces": 10_000, "window": "sbox", "leakage": "value", "seed": 0}
    biased = mk.campaign(image, **options)
    assert biased.engine == "replay"
    assert biased.ttest().leaks
    assert not mk.campaign("aes-rivain-prouff", order=1, **options).ttest().leaks


def test_the_image_records_its_bias(image):
    assert image.parameters == {"order": 1, "mask_values": "range(128, 256)"}
    whole = mk.images.build("aes-rivain-prouff", "stm32f3", order=1, mask_values=range(256))
    assert whole.parameters == {"order": 1}
