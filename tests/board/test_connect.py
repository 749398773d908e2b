"""Finding, opening and setting up scopes, through the library's real classes."""

import sys
import time
from contextlib import nullcontext
from types import SimpleNamespace

import chipwhisperer as cw
import numpy as np
import pytest
import usb1

import mask_kernels as mk
from mask_kernels._emulation._emulator import Emulator
from mask_kernels.board import _library
from mask_kernels.board._library import current, operating
from mask_kernels.board._models import SCOPES
from mask_kernels.board._virtual import device as virtual_device, fpga, nano

KEY = bytes(range(16))


def test_with_no_board_the_error_points_to_the_virtual_one(plug_in):
    with pytest.raises(OSError, match=r'No ChipWhisperer is attached.*connect\("virtual"\)'):
        mk.connect("usb")


def test_a_real_boards_target_must_be_stated_and_is_not_probed_for(plug_in):
    device = plug_in("sam4s")
    device.bench.flash.write(0x0040_0000, b"a reader's firmware")
    with pytest.raises(ValueError, match=r"target=.*erases a SAM4S"):
        mk.connect("usb")
    with mk.connect("usb", "stm32f3"):
        assert device.bench.flash.written == b"a reader's firmware"


def test_several_scopes_are_chosen_by_serial_number(plug_in):
    plug_in("stm32f0", serial_number="N1")
    plug_in("sam4s", serial_number="H2")
    with pytest.raises(ValueError, match=r"Nano, N1; .*Husky, H2"):
        mk.connect("usb", "sam4s")
    with pytest.raises(OSError, match="No scope has the serial number 'X'"):
        mk.connect("usb", "sam4s", serial_number="X")
    first = mk.connect("usb", "stm32f0", serial_number="N1")
    second = mk.connect("usb", "sam4s", serial_number="H2")
    assert repr(first) == "A ChipWhisperer Nano and STM32F030 (serial number N1)"
    assert repr(second) == "A ChipWhisperer Husky and SAM4S2A (serial number H2)"


def test_a_connect_cell_can_be_rerun_and_the_target_keeps_its_image(plug_in):
    device = plug_in()
    first = mk.connect("usb", "stm32f3")
    image = first.flash("aes-rivain-prouff")
    with mk.connect("usb", "stm32f3") as second:
        assert second.capture(3, window="gadget").provenance["firmware_hash"] == image.hash
        with pytest.raises(ValueError, match="Run connect again"):
            first.capture(3)
        first.close()
        assert device.claimed_by is not None
    assert device.claimed_by is None


def test_a_busy_board_and_a_forbidden_one_are_told_apart(plug_in, monkeypatch):
    device = plug_in()
    device.open().claimInterface(0)
    with pytest.raises(OSError, match="in use by another program"):
        mk.connect("usb", "stm32f3")

    def refuse():
        raise usb1.USBErrorAccess

    monkeypatch.setattr(device, "open", refuse)
    monkeypatch.setattr(sys, "platform", "linux")
    with pytest.raises(PermissionError, match=r'=="2b3e", MODE="0664", GROUP="chipwhisperer"\n'):
        mk.connect("usb", "stm32f3")


@pytest.mark.parametrize("name", SCOPES)
def test_each_scope_is_driven_by_the_librarys_own_class_to_the_same_trace(name):
    with mk.connect("virtual", scope=name, noise=0, leakage="value") as board:
        assert type(board._scope.library) is (
            cw.scopes.CWNano if name == "nano" else cw.scopes.OpenADC
        )
        board.flash("aes-unmasked")
        options = {} if name == "nano" else {"gain_db": 25}
        traces = board.capture(2, window="sbox", seed=0, **options)
    rate, bits = (traces.provenance["scope"][x] for x in ("samples_per_cycle", "adc_bits"))
    assert rate == (1 if name == "nano" else 4)

    emulator = Emulator(mk.images.build("aes-unmasked", "stm32f3"), most_recorded=1000)
    emulator.firmware.configure("sbox", "off")
    emulator.firmware.set_key(traces.keys[0].tobytes())
    emulator.firmware.run(traces.plaintexts[1].tobytes())
    expected = -0.0052 * (emulator.recording.components[:, 0].repeat(rate) - 6.0) * 2**bits
    np.testing.assert_allclose(traces.samples[1], expected, atol=0.5, rtol=0.03)


@pytest.mark.parametrize(
    ("scope", "register", "setting"),
    [
        ("lite", fpga.SAMPLES, "adc.samples"),
        ("pro", fpga.GAIN, "gain.db"),
        ("husky", fpga.TRIGGER_PINS, "trigger.triggers"),
        ("pro", fpga.CLOCK_OUT, "io.hs2"),
        ("nano", nano._SAMPLES, "adc.samples"),
    ],
)
def test_a_setting_that_does_not_take_is_an_error(plug_in, scope, register, setting):
    device = plug_in(scope=scope)
    method = "write_request" if scope == "nano" else "write_memory"
    write = getattr(device, method)
    setattr(device, method, lambda to, *data: None if to == register else write(to, *data))
    with pytest.raises(OSError, match=f"did not take a setting: {setting} reads"):
        board = mk.connect("usb", "stm32f3")
        board.flash("aes-unmasked")
        board.capture(1)


@pytest.mark.parametrize(("n_unlocked_resets", "connects"), [(4, True), (1000, False)])
def test_a_sample_clock_that_is_slow_to_lock_is_reset_a_few_times(
    plug_in, n_unlocked_resets, connects
):
    device = plug_in(scope="pro")
    read, write, resets = device.read_memory, device.write_memory, []

    def count_resets(address, data):
        resets.extend([address] * (address == fpga.CLOCKS and data[0] & 0x10 > 0))
        write(address, data)

    def unlocked(address, n_bytes):
        data = read(address, n_bytes)
        is_unlocked = address == fpga.CLOCKS and len(resets) < n_unlocked_resets
        return bytes([data[0] & ~0x40]) + data[1:] if is_unlocked else data

    device.read_memory, device.write_memory = unlocked, count_resets
    with nullcontext() if connects else pytest.raises(OSError, match="adc_locked reads False"):
        mk.connect("usb", "stm32f3")
    assert (device.claimed_by is not None) is connects


def test_a_clock_that_locks_only_after_a_new_connection_gets_one_and_the_claim_follows(plug_in):
    plug_in(scope="pro", serial_number="A1")
    device = plug_in(scope="pro", serial_number="B2")
    read, handles = device.read_memory, set()

    def unlocked_at_first(address, n_bytes):
        data = read(address, n_bytes)
        handles.add(device.claimed_by)
        is_unlocked = address == fpga.CLOCKS and len(handles - {None}) < 2
        return bytes([data[0] & ~0x20]) + data[1:] if is_unlocked else data

    device.read_memory = unlocked_at_first
    with mk.connect("usb", "stm32f3", serial_number="B2") as board:
        board.flash("aes-unmasked")
        assert len(board.capture(2, window="sbox")) == 2
        assert len(handles - {None}) == 2
        with pytest.raises(usb1.USBErrorBusy):
            device.open().bulkRead(0x81, 1)
    assert device.claimed_by is None


def test_the_virtual_device_serves_only_the_handle_that_has_claimed_it(plug_in):
    device = plug_in(scope="pro")
    first, second = device.open(), device.open()
    first.bulkWrite(2, b"\0")
    for use in (lambda: second.claimInterface(0), lambda: second.controlRead(0, 0x17, 0, 0, 3)):
        with pytest.raises(usb1.USBErrorBusy):
            use()
    first.close()
    assert second.controlRead(0, 0x17, 0, 0, 3) == bytes([1, 62, 0])


@pytest.mark.parametrize(("scope", "version"), [("nano", (0, 9, 0)), ("pro", (1, 30, 0))])
def test_old_firmware_in_the_scope_is_warned_of(plug_in, monkeypatch, recwarn, scope, version):
    plug_in(scope=scope)
    mk.connect("usb", "stm32f3")
    assert not [warning for warning in recwarn if warning.category is UserWarning]
    monkeypatch.setitem(virtual_device._VERSIONS, scope, version)
    with pytest.warns(UserWarning, match=r"firmware is \d\.\d+\.0.*upgrade_firmware") as caught:
        mk.connect("usb", "stm32f3")
    assert caught[0].filename == __file__


def test_a_short_wait_does_not_take_a_whole_tick_of_windows_clock(monkeypatch):
    slept = [0.0]
    windows = SimpleNamespace(
        sleep=lambda seconds: slept.append(slept[-1] + seconds + 1e-6),
        monotonic=lambda: slept[-1] // 0.0156 * 0.0156,
        perf_counter=lambda: slept[-1],
    )
    monkeypatch.setattr(_library, "time", windows)
    _library.Surroundings().sleep(0.001)
    assert slept[-1] == pytest.approx(0.001, rel=0.01)


def test_the_librarys_own_capture_code_works_with_our_firmware():
    with mk.connect("virtual", scope="pro") as board:
        board.flash("aes-unmasked")
        with operating(board._surroundings):
            scope = board._scope.library
            target = cw.target(scope, cw.targets.SimpleSerial2)
            trace = cw.capture_trace(scope, target, bytearray(16), bytearray(KEY))
            commands = [entry["cmd"] for entry in target.get_simpleserial_commands()]
    assert bytes(trace.textout) == mk.cipher("aes-unmasked").encrypt(KEY, bytes(16))
    assert (len(trace.wave), b"i" in commands) == (5000, True)


@pytest.mark.parametrize("name", ["nano", "pro", "husky"])
def test_the_virtual_scope_keeps_the_real_time_out_and_buffer(name):
    with mk.connect("virtual", scope=name) as board, operating(board._surroundings):
        scope = board._scope.library
        start = current().seconds()
        scope.arm()
        assert scope.capture() is True
        assert 0.5 <= current().seconds() - start < 0.7

        board.flash("aes-unmasked")
        for n_samples, fails in ((SCOPES[name].most_samples, False), (140_000, True)):
            scope.adc.samples = n_samples
            scope.arm()
            board._line.firmware.run(bytes(16))
            assert scope.capture() is fails


def test_outside_our_calls_the_library_keeps_real_time():
    start = time.monotonic()
    sys.modules[cw.scopes.CWNano.__module__].time.sleep(0.05)
    assert time.monotonic() - start >= 0.05


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        ("real", {}, "'usb', 'virtual'"),
        ("virtual", {"target": "pic16"}, "'stm32f0', 'stm32f3'"),
        ("virtual", {"scope": "mega"}, "'nano', 'lite'"),
        ("virtual", {"leakage": ["value", "glitch"]}, "'overwrite', 'pipeline', 'bus'"),
        ("virtual", {"noise": -1}, "from 0 to 1,000"),
        ("virtual", {"noise": float("nan")}, "from 0 to 1,000"),
        ("virtual", {"serial_number": "A1"}, "chooses a real board"),
        ("usb", {"noise": 2}, "describes a virtual board"),
    ],
)
def test_bad_arguments_are_explained(plug_in, kind, options, message):
    with pytest.raises(ValueError, match=message):
        mk.connect(kind, **options)
