"""The images themselves, booted from reset."""

import hashlib
import select
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms

import mask_kernels as mk
from mask_kernels._emulation._emulator import Emulator, profile
from mask_kernels.gadgets import boolean, inner_product
from mask_kernels.images import build, write_template
from mask_kernels.images._build import build_program
from mask_kernels.images._ciphers import cipher_recipe
from mask_kernels.images._protocol import Firmware, NoAnswer, Refusal, frame_of
from mask_kernels.images._targets import RAM_START, TARGETS
from mask_kernels.images._toolchain import toolchain_named

# FIPS-197, appendix B
KEY = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
PLAINTEXT = bytes.fromhex("3243f6a8885a308d313198a2e0370734")
CIPHERTEXT = bytes.fromhex("3925841d02dc09fbdc118597196a0b32")
SEED = hashlib.sha256(b"firmware").digest()

CIPHERS = [
    ("aes-unmasked", {}),
    ("aes-rivain-prouff", {"order": 1}),
    ("aes-quadratic-chain", {"order": 1}),
    ("aes-inner-product", {"L": [1, 7]}),
    ("aes-inner-product", {"L": [1, 7], "multiplication": 2}),
]


def tape(stream, n_bytes):
    start = bytes(8) + stream.to_bytes(8, "little")
    return Cipher(algorithms.ChaCha20(SEED, start), None).encryptor().update(bytes(n_bytes))


def started(image, window="all", masks="seeded", **options):
    emulator = Emulator(image, **options)
    emulator.firmware.configure(window, masks)
    emulator.firmware.seed(SEED, 2**40)
    emulator.firmware.set_key(KEY[: image.program.key_bytes])
    return emulator


def assert_same_shares_as_kernel(firmware, name, parameters):
    n_bytes = mk.cipher(name, **parameters).random_bytes_per_block
    for stream in (2**40, 2**40 + 1):
        assert firmware.run(PLAINTEXT) == CIPHERTEXT
        kernel = mk.cipher(name, tape=tape(stream, n_bytes), **parameters)
        assert firmware.output_shares() == kernel.encrypt_to_shares(KEY, PLAINTEXT).tobytes()
        assert firmware.mask_counts().bytes_drawn == n_bytes


@pytest.mark.parametrize(
    ("name", "parameters", "target", "compiler"),
    [(*c, t, k) for c in CIPHERS for t in ("stm32f0", "stm32f3") for k in ("clang", "gcc")]
    + [(*CIPHERS[3], t, k) for t in ("stm32f4", "sam4s") for k in ("clang", "gcc")]
    + [("aes-inner-product", {"L": [1, 7, 17, 99]}, "stm32f3", "clang")]
    + [("aes-rivain-prouff", {"order": 13}, "sam4s", "clang")],
    ids=str,
)
def test_firmware_and_kernel_give_the_same_shares_on_one_tape(
    name, parameters, target, compiler, unavailable
):
    if compiler == "gcc" and not shutil.which("arm-none-eabi-gcc"):
        unavailable("arm-none-eabi-gcc is not installed.")
    image = build(name, target, compiler=compiler, **parameters)
    emulator = started(image, "sbox")
    assert_same_shares_as_kernel(emulator.firmware, name, parameters)
    assert emulator.firmware.identify() == {
        "format": 1,
        "scheme": name,
        "parameters": image.parameters,
        "target": target,
        "hash": image.hash,
    }
    stack = emulator.chip.read_memory(RAM_START, image.stack_bytes)
    assert stack.startswith(b"\xa5" * 32), "the stack came close to the end of its room"


def test_a_windows_masks_are_made_beforehand_if_they_fit_and_refilled_in_constant_time_if_not():
    image = build("aes-rivain-prouff", "stm32f0", order=3)
    assert profile(image, "round").masks == (7296, 720, 0)
    assert profile(image, "all").masks.refills_in_window > 0

    assert_same_shares_as_kernel(started(image).firmware, image.scheme, image.parameters)
    paths = set()
    for masks, plaintext in (("seeded", PLAINTEXT), ("seeded", bytes(16)), ("off", PLAINTEXT)):
        emulator = started(image, masks=masks, most_recorded=2_000_000)
        emulator.firmware.run(plaintext)
        paths.add(emulator.recording.addresses.tobytes())
    assert len(paths) == 1
    assert emulator.firmware.output_shares()[::4] == CIPHERTEXT


def test_windows_nest_and_hold_the_masks_that_their_gadgets_draw():
    image = build("aes-rivain-prouff", "stm32f3")
    runs = [profile(image, window) for window in image.windows]
    assert [run.masks.bytes_in_window for run in runs] == [1, 6, 16 * 6, 20 * 6, 200 * 6]
    assert [run.cycles for run in runs] == sorted({run.cycles for run in runs})


def test_a_chip_without_a_generator_will_not_run_unseeded_or_pretend_to_have_one():
    firmware = Emulator(build("aes-rivain-prouff", "stm32f3")).firmware
    with pytest.raises(Refusal, match="no seed"):
        firmware.run(PLAINTEXT)
    with pytest.raises(Refusal, match="no hardware generator"):
        firmware.configure("all", "hardware")


def test_the_f4_takes_its_masks_from_its_generator_and_stops_when_that_fails():
    image = build("aes-inner-product", "stm32f4")
    shares = []
    for entropy in (1, 1, 2):
        emulator = started(image, masks="hardware", entropy=entropy)
        assert emulator.firmware.run(PLAINTEXT) == CIPHERTEXT
        shares.append(emulator.firmware.output_shares())
    assert shares[0] == shares[1] != shares[2]

    control = 0x4002_3800
    peripherals = emulator.chip.peripherals
    peripherals.write(control, peripherals.read(control) & ~(1 << 24))
    with pytest.raises(Refusal, match="generator reports a fault"):
        emulator.firmware.run(PLAINTEXT)


def test_the_f4_never_waits_for_its_generator_inside_a_window():
    emulator = started(build("aes-rivain-prouff", "stm32f4", order=15), masks="hardware")
    peripherals, reads = emulator.chip.peripherals, []
    read = peripherals.read
    peripherals.read = lambda address: reads.append(peripherals._trigger_was_high) or read(address)
    assert emulator.firmware.run(PLAINTEXT) == CIPHERTEXT
    assert emulator.firmware.mask_counts().refills_in_window > 0
    assert set(reads) == {False}


def test_damaged_requests_get_their_status_and_do_no_harm():
    emulator = started(build("aes-unmasked", "stm32f3"))
    good = frame_of(b"\x01\x01\x10" + PLAINTEXT)
    requests = {
        good[:-2] + bytes([good[-2] ^ 1, 0]): 2,
        frame_of(b"\x01\x01\x0f" + PLAINTEXT[:15]): 4,
        frame_of(b"\x01\x01\x0f" + PLAINTEXT): 4,
        b"\x55" * 1000 + b"\0": 4,
        b"\x7f" + good[1:]: 5,
        b"\0\0" + frame_of(b"?\0\0"): 1,
    }
    for request, status in requests.items():
        emulator.chip.peripherals.receive(request)
        assert emulator._receive() == frame_of(bytes([ord("e"), 1, status]))
    assert emulator.firmware.run(PLAINTEXT) == CIPHERTEXT


def multiply_by_shares(a, b):
    return [a[0] * b[0], a[1] * b[1]]


def two_refreshes(a, rand):
    return boolean.simple_refresh(a, rand), boolean.pairwise_refresh(a, rand)


@pytest.mark.parametrize(
    ("gadget", "options", "target"),
    [
        (boolean.isw_multiply, {"n_shares": 3}, "stm32f3"),
        (boolean.isw_multiply, {"n_shares": 2, "field": mk.Words(64)}, "stm32f0"),
        (inner_product.multiply, {"encoding": mk.InnerProduct([1, 7])}, "sam4s"),
        (two_refreshes, {"n_shares": 3, "field": mk.Words(12), "outputs": 2}, "stm32f3"),
        (multiply_by_shares, {"encoding": mk.Multiplicative(n_shares=2)}, "stm32f3"),
    ],
)
def test_a_recorded_gadget_gives_the_shares_of_its_python(gadget, options, target):
    circuit = mk.Circuit.record(gadget, **options)
    field = circuit.field
    width = next(n for n in (1, 2, 4, 8) if 8 * n >= field.bits)
    drawn = -(-field.bits // 8)
    stream = iter(np.frombuffer(tape(2**40, 64 * drawn), np.uint8).reshape(-1, drawn))

    def rand(nonzero=False):
        value = int.from_bytes(next(stream).tobytes(), "little") % field.size
        return rand(nonzero) if nonzero and not value else field(value)

    def packed(values):
        return b"".join(int(value).to_bytes(width, "little") for value in values)

    secrets = [field(0xDEADBEEF_0BADF00D % field.size | 1) for _ in circuit.inputs]
    shares = [
        port.encoding.encode(s, rand) for port, s in zip(circuit.inputs, secrets, strict=True)
    ]
    outputs = circuit(*shares, rand)
    outputs = outputs if len(circuit.outputs) > 1 else [outputs]
    values = packed(p.encoding.decode(o) for p, o in zip(circuit.outputs, outputs, strict=True))

    image = build(circuit, target)
    firmware = started(image, "gadget").firmware
    assert firmware.run(packed(secrets)) == values
    assert firmware.output_shares() == b"".join(map(packed, outputs))
    assert started(image, masks="off").firmware.run(packed(secrets)) == values


@pytest.mark.parametrize("target", ["stm32f0", "stm32f3"])
def test_both_templates_are_the_isw_gadget(tmp_path, target):
    a, b = 0xF0F0_1234, 0x0FF0_FF0F
    words = mk.Words(32)
    masks = map(words, map(int, np.frombuffer(tape(2**40, 12), "<u4")))
    shares = [[words(secret) ^ (mask := next(masks)), mask] for secret in (a, b)]
    expected = np.array([*map(int, boolean.isw_multiply(*shares, masks.__next__))], "<u4")
    for name in ("and.c", "and.S"):
        image = build(write_template(tmp_path / name), target, inputs=2, n_shares=2, randoms=1)
        firmware = started(image).firmware
        assert firmware.run(np.array([a, b], "<u4").tobytes()) == (a & b).to_bytes(4, "little")
        assert firmware.output_shares() == expected.tobytes()


def test_an_f4_build_without_clock_set_up_answers_in_qemu(unavailable):
    if not shutil.which("qemu-system-arm"):
        unavailable("qemu-system-arm is not installed.")
    name, parameters = CIPHERS[3]
    program, clang = cipher_recipe(name, parameters), toolchain_named("clang")
    without_generator = replace(TARGETS["stm32f4"], hal_sources=("hal/stm32.c",))
    image = build_program(program, without_generator, clang, ["-DWITHOUT_CLOCK_SETUP"])
    options = "-M netduinoplus2 -display none -monitor none -nic none -serial stdio"
    command = ["qemu-system-arm", *options.split(), "-kernel", image.folder / "image.elf"]
    patience = 0.5
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as qemu:

        def send(command, subcommand, data):
            qemu.stdin.write(b"\0" + frame_of(bytes([command, subcommand, len(data)]) + data))

        def receive():
            if not select.select([qemu.stdout], [], [], patience)[0]:
                raise NoAnswer
            return qemu.stdout.read(256)

        firmware = Firmware(send, receive)
        try:
            # QEMU drops what arrives before the firmware has enabled its USART.
            for _ in range(60):
                send(ord("v"), 0, b"")
                if select.select([qemu.stdout], [], [], patience)[0]:
                    break
            with pytest.raises(NoAnswer):
                while receive():
                    pass
            patience = 30
            assert firmware.identify()["hash"] == image.hash
            firmware.seed(SEED, 2**40)
            firmware.set_key(KEY)
            assert_same_shares_as_kernel(firmware, name, parameters)
        finally:
            qemu.kill()
