"""The ChaCha20 images: their shares, their cost, and what they leak."""

import hashlib
import shutil
from functools import cache

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

import mask_kernels as mk
from mask_kernels._emulation._emulator import Emulator, profile
from mask_kernels.images import build
from mask_kernels.papers.arx._images import LONG_CHAIN

NAMES = [name for name in mk.list_ciphers() if name.startswith("chacha20")]
IN_ASSEMBLY = NAMES[2:]
KEY, NONCE = bytes(range(32)), bytes.fromhex("000000090000004a00000000")
SEED = hashlib.sha256(b"firmware").digest()


@cache
def image_of(name, target="stm32f3", compiler="clang"):
    return build(name, target, compiler=compiler)


def leaks(image, n_traces, order=1, **options):
    run = mk.campaign(image, n_traces, noise=0, max_order=order, seed=0, n_threads=1, **options)
    assert run.engine == "replay"
    return run.ttest(order).leaks


def edited(tmp_path, name, file, change):
    source = (image_of(name).folder / "schemes" / file).read_text("utf-8")
    assert change(source) != source
    (tmp_path / file).write_text(change(source), "utf-8")
    return build(name, "stm32f3", edited=tmp_path / file)


@pytest.mark.parametrize(
    ("name", "target", "compiler"),
    [(name, target, "clang") for name in NAMES for target in ("stm32f3", "stm32f0")]
    + [("chacha20-unmasked", "sam4s", "gcc"), ("chacha20-threshold", "stm32f4", "gcc")],
)
def test_firmware_and_kernel_give_the_same_shares_on_one_tape(name, target, compiler, unavailable):
    if compiler == "gcc" and not shutil.which("arm-none-eabi-gcc"):
        unavailable("arm-none-eabi-gcc is not installed.")
    image, n_bytes = image_of(name, target, compiler), mk.cipher(name).random_bytes_per_block
    firmware = Emulator(image).firmware
    firmware.seed(SEED, 0)
    firmware.set_key(KEY)
    for stream, window in enumerate(["addition", "all"]):
        firmware.configure(window, "seeded")
        # RFC 8439, section 2.3.2
        block = firmware.run(b"\1\0\0\0" + NONCE).hex()
        assert block.startswith("10f1e7e4d13b5915") and block.endswith("cbd083e8a2503c4e")
        start = bytes(8) + stream.to_bytes(8, "little")
        tape = Cipher(algorithms.ChaCha20(SEED, start), None).encryptor().update(bytes(n_bytes))
        shares = mk.cipher(name, tape=tape).encrypt_to_shares(
            KEY, bytes(64), nonce=NONCE, counter=1
        )
        assert firmware.output_shares() == shares.tobytes()
        assert firmware.mask_counts().bytes_drawn == n_bytes


@pytest.mark.parametrize("name", NAMES)
def test_a_long_message_is_one_request_for_each_counter_up_to_the_last(name):
    firmware = Emulator(image_of(name)).firmware
    firmware.seed(SEED, 0)
    firmware.set_key(KEY)
    firmware.configure("all", "seeded")
    # The first is the key stream of RFC 8439, section 2.4.2.
    for first, nonce in [(1, bytes(7) + b"\x4a" + bytes(4)), (2**32 - 2, NONCE)]:
        inputs = [counter.to_bytes(4, "little") + nonce for counter in (first, first + 1)]
        stream = Cipher(algorithms.ChaCha20(KEY, inputs[0]), None).encryptor().update(bytes(128))
        assert b"".join(map(firmware.run, inputs)) == stream


@pytest.mark.parametrize(
    ("name", "most"),
    [
        ("chacha20-unmasked", 1726),
        ("chacha20-threshold", 72_721),
        ("chacha20-threshold-optimized", 60_623),
    ],
)
def test_windows_nest_and_a_block_takes_no_more_cycles_than_the_papers(name, most):
    cycles = [profile(image_of(name), window).cycles for window in image_of(name).windows]
    assert cycles == sorted(set(cycles)) and cycles[-1] <= most


@pytest.mark.parametrize("name", NAMES)
def test_without_masks_even_the_narrowest_window_leaks(name):
    assert leaks(image_of(name), 2000, window="addition", masks="off", leakage="value")


@pytest.mark.parametrize("name", NAMES[1:])
def test_no_value_leaks_and_in_assembly_no_overwrite_or_transfer_either(name):
    parts = ["value", "overwrite", "bus"] if name in IN_ASSEMBLY else "value"
    assert not leaks(image_of(name), 3000, window="all", leakage=parts)
    assert not leaks(image_of(name, "stm32f0"), 10_000, window="quarter-round", leakage="value")


@pytest.mark.parametrize("name", IN_ASSEMBLY)
@pytest.mark.parametrize(
    ("x", "y"),
    [(0, 0), (0, 2**32 - 1), (1, 2**32 - 1), (2**32 - 1, 2**32 - 1), (0xFFFF0000, 0xFFFF)],
)
def test_no_overwrite_leaks_with_long_carry_chains(name, x, y):
    key = LONG_CHAIN["key"][:16] + x.to_bytes(16, "little")
    fixed = ((y << 16 | y >> 16) % 2**32).to_bytes(16, "little")
    inputs = {"key": key, "fixed": fixed}
    assert not leaks(image_of(name), 50_000, window="addition", leakage="overwrite", **inputs)


def test_a_planted_overwrite_shows_with_a_long_chain_only(tmp_path):
    def exchange_in_last_step(source):
        start = source.index("    and PROD0, PROP0, GEN0, lsl #16")
        tail = source[start:].replace("PROD0", "@").replace("PROD2", "PROD0").replace("@", "PROD2")
        return source[:start] + tail

    name = "chacha20-threshold-optimized"
    image = edited(tmp_path, name, "chacha_optimized.S", exchange_in_last_step)
    assert not leaks(image, 50_000, window="addition", leakage="overwrite")
    assert leaks(image, 50_000, window="addition", leakage="overwrite", **LONG_CHAIN)


def test_a_guard_that_is_not_handed_on_is_caught(tmp_path):
    def lose_guard(source):
        return source.replace("    str U, [r2]", "    movs r1, #0\n    str r1, [r2]")

    image = edited(tmp_path, "chacha20-threshold", "chacha_threshold.S", lose_guard)
    assert leaks(image, 50_000, window="quarter-round", leakage="value")


@pytest.mark.parametrize("name", IN_ASSEMBLY)
def test_the_pipeline_leaks_and_only_the_repair_hides_the_variance(name):
    image = image_of(name)
    assert leaks(image, 5000, window="addition", leakage="pipeline")
    in_variance = leaks(image, 20_000, 2, window="addition", leakage="value", **LONG_CHAIN)
    assert in_variance == (name != "chacha20-refreshed")


def test_a_board_captures_with_chachas_sizes_and_checks_its_outputs():
    with mk.connect("virtual", target="stm32f3") as board:
        board.flash("chacha20-threshold-optimized")
        traces = board.capture(4, window="quarter-round", seed=0)
        with pytest.raises(ValueError, match="key must have 32 bytes"):
            board.capture(4, key=bytes(16))
    assert np.array_equal(traces.keys[0], list(KEY))
    for start, block in zip(traces.plaintexts, traces.ciphertexts, strict=True):
        stream = Cipher(algorithms.ChaCha20(KEY, start.tobytes()), None).encryptor()
        assert block.tobytes() == stream.update(bytes(64))
