from dataclasses import replace

import intelhex
import pytest

import mask_kernels as mk
from mask_kernels.board._library import operating
from mask_kernels.images import build


@pytest.mark.parametrize("target", ["stm32f0", "stm32f3", "stm32f4", "sam4s"])
def test_the_librarys_programmer_writes_the_image_quietly(plug_in, target, capfd):
    device = plug_in(target)
    with mk.connect("usb", target) as board:
        board.flash("aes-unmasked")
        image = board.flash("aes-inner-product", L=[1, 7])
        assert board.identify()["parameters"] == {"L": [1, 7], "multiplication": 1}
    assert device.bench.flash.written.rstrip(b"\xff") == image.flash.rstrip(b"\xff")
    assert capfd.readouterr().out == ""


def test_the_larger_stm32f303_of_some_cw308_boards_takes_the_same_image(plug_in):
    bench = plug_in(scope="pro").bench
    bench._target = replace(bench._target, ids=(0x446,))
    with pytest.raises(OSError, match=r'id 0x446.*target="stm32f3"'):
        mk.connect("usb", "stm32f4").flash("aes-unmasked")
    with mk.connect("usb", "stm32f3") as board:
        assert board.flash("aes-unmasked").hash == board.identify()["hash"]


def test_a_refused_image_or_chip_erases_nothing(plug_in, tmp_path):
    device = plug_in("stm32f0")
    board = mk.connect("usb", "stm32f0")
    image = board.flash("aes-unmasked")
    before = bytes(device.bench.flash.written)
    (tmp_path / "text.hex").write_text("hello")
    (tmp_path / "hangs.S").write_text(".global gadget\n.thumb_func\ngadget: svc 0\n")
    large = intelhex.IntelHex({0x0800_0000: 0, 0x0800_8000: 0})
    large.write_hex_file(str(tmp_path / "large.hex"))
    refusals = [
        ("aes-inner-product", {"order": 7}, "bytes of flash"),
        ("aes-rivain-prouff", {"order": 80}, "bytes of RAM"),
        (tmp_path / "hangs.S", {"inputs": 1, "n_shares": 2, "randoms": 0}, "fails in the emulator"),
        (build("aes-unmasked", "stm32f3"), {}, "is for stm32f3"),
        (build("aes-unmasked", "sam4s").folder / "image.hex", {}, "built for another chip"),
        (tmp_path / "text.hex", {}, "not an Intel HEX file"),
        (tmp_path / "large.hex", {}, "spans 32,769 bytes"),
    ]
    for program, options, message in refusals:
        with pytest.raises(ValueError, match=message):
            board.flash(program, **options)

    board = mk.connect("usb", "stm32f3")
    with pytest.raises(OSError, match=r'id 0x444.*Nothing was erased.*target="stm32f0"'):
        board.flash("aes-unmasked")
    with pytest.raises(OSError, match='target="stm32f0"'):
        board.capture(1)
    assert device.bench.flash.written == before
    assert board.identify()["hash"] == image.hash


def test_a_target_of_the_other_family_is_named_as_the_likely_cause(plug_in):
    plug_in("stm32f3", scope="pro", serial_number="P")
    sam4s = plug_in("sam4s", serial_number="H")
    with pytest.raises(OSError, match=r"No SAM4S bootloader.*really is that chip"):
        mk.connect("usb", "sam4s", serial_number="P").flash("aes-unmasked")

    mk.connect("usb", "sam4s", serial_number="H").flash("aes-unmasked")
    with pytest.raises(OSError, match=r"No STM32 bootloader.*XMEGA"):
        mk.connect("usb", "stm32f3", serial_number="H").flash("aes-unmasked")
    assert not sam4s.bench.flash.written, "which is why a target is never probed for"


def test_a_line_that_fails_at_115200_baud_is_tried_again_at_38400(plug_in):
    bench = plug_in(scope="pro").bench
    deliver = bench.wiring.on_byte

    def flaky(byte):
        if bench.wiring.line.baud != 115_200 or len(bench.flash.written) < 1000:
            deliver(byte)

    bench.wiring.on_byte = flaky
    with mk.connect("usb", "stm32f3") as board:
        assert board.flash("aes-unmasked").hash == board.identify()["hash"]


@pytest.mark.parametrize(
    ("target", "file", "old", "new", "message"),
    [
        ("stm32f3", "hal/stm32.c", "ENABLE, USART1_CLOCK)", "ENABLE, 0)", "USART1 .* clock off"),
        ("stm32f4", "hal/stm32.c", "ENABLE, GPIOA_CLOCK)", "ENABLE, 0)", "port A .* clock off"),
        ("stm32f3", "hal/stm32.c", "= CYCLES_PER_BIT;", "= 34;", "runs at 216,... baud"),
        ("stm32f3", "hal/stm32.c", "    use_external_clock();", "", "runs at 250,000 baud"),
        ("stm32f0", "hal/stm32.c", "(RCC_CR, HSEBYP)", "(RCC_CR, 0)", "without the bypass"),
        ("stm32f0", "hal/stm32f0/chip.h", "FUNCTION = 1", "FUNCTION = 7", "not set up to receive"),
        ("stm32f4", "hal/stm32f4/random.c", "ENABLE, RNG_CLOCK)", "ENABLE, 0)", "generator .* off"),
        ("sam4s", "hal/sam4s/sam4s.c", "UART0_CLOCK | PIOA", "PIOA", "UART0 .* clock off"),
        ("sam4s", "hal/sam4s/sam4s.c", "KEY | MOSCXTBY", "MOSCXTBY", "without its key"),
        ("sam4s", "hal/sam4s/sam4s.c", "= NO_PARITY;", "= 0;", "parity even"),
        ("sam4s", "hal/sam4s/sam4s.c", "REGISTER(WDT_MR) = WDDIS;", "", "watchdog"),
    ],
)
def test_the_chips_models_reject_a_faulty_hal(edited, target, file, old, new, message):
    image = edited("aes-unmasked", target, (file, old, new))
    with mk.connect("virtual", target, scope="husky") as board:
        with pytest.raises(ValueError, match=f"fails in the emulator: .*{message}"):
            board.flash(image)
        # A HEX file gets no dry run, so this fails on the board.
        board.flash(image.folder / "image.hex")
        with pytest.raises((OSError, ValueError), match=message):
            board.capture(1)


def test_a_trigger_pin_that_is_no_output_is_never_seen(edited):
    image = edited("aes-unmasked", "stm32f0", ("hal/stm32f0/chip.h", "PIN = 7", "PIN = 12"))
    with mk.connect("virtual", "stm32f0") as board:
        board.flash(image)
        with pytest.raises(OSError, match=r"5 times in a row.*no trigger"):
            board.capture(1, n_samples=100)


def test_the_hosts_baud_rate_matters_too():
    with mk.connect("virtual", scope="pro") as board:
        board.flash("aes-unmasked")
        board._line._serial.baud = 38_400
        with operating(board._surroundings), pytest.raises(OSError, match="did not answer"):
            board._line.firmware.identify()


def test_ctrl_c_stops_flashing_although_the_library_would_swallow_it(seconds_to_stop):
    with mk.connect("virtual", scope="pro") as board:
        image = board.flash("aes-unmasked")

        def flash_for_ever():
            while True:
                board.flash(image)

        assert seconds_to_stop(flash_for_ever, after=0.2) < 1
        board.flash(image)
        assert len(board.capture(2)) == 2
