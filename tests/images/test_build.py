import shutil
import subprocess
import sys

import intelhex
import pytest

import mask_kernels as mk
from mask_kernels.gadgets.boolean import isw_multiply
from mask_kernels.images import _compiling, build, write_template

AND = {"inputs": 2, "n_shares": 2, "randoms": 1}


def test_a_second_build_runs_no_tool_and_another_parameter_does(monkeypatch):
    first = build("aes-inner-product", "stm32f3", L=[1, 7])
    other = build("aes-inner-product", "stm32f3", L=[1, 3])
    monkeypatch.setattr(_compiling, "run", None)
    assert build("AES-Inner-Product", "stm32f3", order=1) == first
    assert other.hash != first.hash
    assert other.parameters == {"L": [1, 3], "multiplication": 1}


def test_a_build_is_the_same_in_any_folder_and_a_damaged_one_is_made_again(tmp_path, monkeypatch):
    usual = build("aes-unmasked", "stm32f3")
    monkeypatch.setenv("MASK_KERNELS_CACHE", str(tmp_path / "a cache, with spaces"))
    image = build("aes-unmasked", "stm32f3")
    (image.folder / "image.hex").unlink()
    image = build("aes-unmasked", "stm32f3")
    records = intelhex.IntelHex(str(image.folder / "image.hex"))
    assert (records.minaddr(), records.tobinstr()) == (0x0800_0000, usual.flash)
    assert image.folder.is_relative_to(tmp_path)


@pytest.mark.parametrize(
    ("name", "order", "message"),
    [
        ("aes-inner-product", 7, r"bytes of flash, and the stm32f0 has 16,384"),
        ("aes-rivain-prouff", 80, r"for the stack and 128 for masks\), and the stm32f0 has 4,096"),
        ("aes-rivain-prouff", 256, "up to order 255"),
    ],
)
def test_what_does_not_fit_is_refused(name, order, message):
    with pytest.raises(ValueError, match=message):
        build(name, "stm32f0", order=order)


def test_the_stack_alone_can_be_what_does_not_fit(tmp_path):
    path = tmp_path / "deep.c"
    path.write_text(
        '#include "gadget.h"\n'
        "void gadget(element *out, const element *in, const element *masks)\n"
        "{ volatile element spill[1024]; spill[in[0] & 1023] = 0; out[0] = spill[1]; }\n"
    )
    with pytest.raises(ValueError, match=r"4,\d\d\d for the stack"):
        build(path, "stm32f0", **AND)


def test_an_edit_to_an_included_neighbour_makes_a_new_image(tmp_path):
    path = write_template(tmp_path / "and.c")
    path.write_text('#include "mine.h"\n' + path.read_text())
    hashes = set()
    for text in ("/* one */", "/* two */"):
        (tmp_path / "mine.h").write_text(text)
        hashes.add(build(str(path), "stm32f3", **AND).hash)
    assert len(hashes) == 2


def test_a_template_never_replaces_a_readers_work(tmp_path):
    (tmp_path / "and.S").write_text("mine")
    assert write_template(tmp_path / "and.S").read_text() == "mine"


def test_a_compilers_complaint_names_the_readers_line(tmp_path):
    path = tmp_path / "broken.c"
    path.write_text('#include "gadget.h"\n\nint x = undeclared;\n')
    with pytest.raises(ValueError, match=r"broken\.c:3:.*undeclared"):
        build(path, "stm32f3", **AND)
    path.write_text("int not_a_gadget;\n")
    with pytest.raises(ValueError, match="undefined symbol: gadget"):
        build(path, "stm32f3", **AND)


def test_a_name_stays_text(tmp_path):
    name = '"*/ -o $(x) <b>\n#error é'
    image = build(mk.Circuit.record(isw_multiply, 2, 2, name=name), "stm32f3")
    assert image.scheme == name
    assert "<b>" not in image._repr_html_()
    assert build(write_template(tmp_path / "-o $(x) é.c"), "stm32f3", **AND).scheme == "-o $(x) é.c"


@pytest.mark.parametrize(
    ("program", "options", "message"),
    [
        ("aes", {}, "aes-rivain-prouff"),
        ("aes-unmasked", {"target": "pic16"}, "stm32f3"),
        ("aes-unmasked", {"compiler": "icc"}, "'clang', 'gcc'"),
        ("aes-unmasked", {"barriers": "off"}, "True or False"),
        ("aes-rivain-prouff", {"seed": 1}, "Seed the capture"),
        ("aes-rivain-prouff", {"ordr": 1}, "takes order, mask_values, edited, compiler and"),
        ("aes-rivain-prouff", {"mask_values": [1, 2]}, "must be a range"),
        ("aes-rivain-prouff", {"mask_values": range(1)}, "two or more bytes"),
        ("aes-rivain-prouff", {"mask_values": range(8, 257)}, "two or more bytes"),
        ("aes-unmasked", {"edited": "main.c"}, "under their own names: aes.c"),
        ("aes-unmasked", {"edited": ["nowhere/aes.c"]}, "no file nowhere/aes.c"),
        ("missing.c", AND, "no file missing.c"),
        ("notes.txt", {}, r"\.c and \.S files"),
        (isw_multiply, {}, "Circuit.record"),
        (mk.Circuit.record(isw_multiply, 2, 2), {"order": 1}, "leave out order="),
    ],
)
def test_bad_requests_are_explained(program, options, message):
    with pytest.raises((TypeError, ValueError, OSError), match=message):
        build(program, **{"target": "stm32f3"} | options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"inputs": 2, "n_shares": 2}, "randoms=1"),
        (AND | {"order": 1}, "no parameter 'order'"),
        (AND | {"inputs": 100}, "one message holds 248"),
        (AND | {"field": mk.Words(64)}, "at most 32 bits"),
    ],
)
def test_a_wrong_shape_of_a_readers_gadget_is_explained(tmp_path, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build(write_template(tmp_path / "and.c"), "stm32f3", **options)


def test_a_missing_gcc_is_named(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    with pytest.raises(FileNotFoundError, match="gcc-arm-none-eabi"):
        build("aes-unmasked", "stm32f3", compiler="gcc")


@pytest.mark.parametrize(
    "call", ["mk.connect('virtual')", "mk.images.build('aes-unmasked', 'sam4s')"]
)
def test_without_the_extra_a_call_names_it(call):
    absent = ("chipwhisperer", "usb1", "unicorn", "capstone", "elftools", "ziglang", "intelhex")
    script = f"import sys; sys.modules.update(dict.fromkeys({absent})); import mask_kernels as mk; "
    finished = subprocess.run([sys.executable, "-c", script + call], capture_output=True, text=True)
    assert "comes with the extra 'board'" in finished.stderr.splitlines()[-1]
