"""A reader's files as she names them, and assembly as it is written for GNU's assembler."""

import re
import shutil
import sys

import pytest
from elftools.elf.elffile import ELFFile

from mask_kernels._emulation._listing import source_map
from mask_kernels.circuits._c_names import free_name
from mask_kernels.images import build, write_template

AND = {"inputs": 2, "n_shares": 2, "randoms": 1}
MACROS = r"""
.macro fold to, from, n
    eor \to, \to, \from, lsr \n
.endm
.macro fold_twice to, n
    fold \to, \to, \n
    fold \to, \to, #1
.endm
"""
FOR_GNU = """\
.title "Masked; or not"
.SYNTAX UNIFIED
.force_thumb
.nolist
.include "macros.i"
.list
.TEXT
.xdef gadget
.func gadget, gadget  @ as a debugger knows it
.TYPE gadget, %function
gadget: .stabn 68, 0, 11, 0
    ldrd.w r2, r3, [r1]
    add.w r1, #16 // past the inputs, all four
    ldr.w r12, [r1, #-4]
    orr r2, r2, r3, lsl 4
    ubfx.w r3, r3, #2, #2
    fold_twice r3, 6
    str r2, [r0]; .eject
    bx lr
.endfunc
.ascii "a; .func b"
"""
UNTYPED = """\
.syntax unified
.thumb
.global gadget, shared
gadget:
    push {lr}
again:
    bl helper
    bne again
    bl sized
    b shared
helper:
    eors r3, r3
    bx lr
.type sized, %function
sized:
    nop
inside:
    bx lr
.size sized, . - sized
after:
    nop
shared:
    pop {pc}
"""


def symbols(image):
    with (image.folder / "image.elf").open("rb") as stream:
        return {s.name: s for s in ELFFile(stream).get_section_by_name(".symtab").iter_symbols()}


def start(image):
    return symbols(image)["gadget"]["st_value"] & ~1


@pytest.mark.parametrize("name", ["gnu.S", "gnu.s"])
def test_assembly_for_gnu_gives_gnus_code_on_its_own_lines(tmp_path, name, unavailable):
    shutil.which("arm-none-eabi-gcc") or unavailable("This test needs arm-none-eabi-gcc.")
    (tmp_path / "macros.i").write_text(MACROS)
    (tmp_path / name).write_text(FOR_GNU, newline="\r\n" if name == "gnu.s" else "\n")
    images = [build(tmp_path / name, "stm32f3", compiler=c, **AND) for c in ("clang", "gcc")]
    ours, gnus = (image.flash[start(image) - 0x0800_0000 :][:42] for image in images)
    assert ours == gnus and ours.endswith(b"a; .func b")
    place = source_map(images[0]).place(start(images[0]) + 12)
    assert place == ("gadget", name, 15, "orr r2, r2, r3, lsl #4")


def test_what_only_gnu_takes_names_its_line_and_the_way_out(tmp_path):
    (tmp_path / "odd.S").write_text(".func gadget\n.struct 0\n")
    with pytest.raises(ValueError, match=r'(?s)odd\.S:2:.*compiler="gcc"'):
        build(tmp_path / "odd.S", "stm32f3", **AND)


def test_a_function_with_no_type_has_its_own_name_and_a_loop_has_none(tmp_path):
    (tmp_path / "untyped.S").write_text(UNTYPED)
    image = build(tmp_path / "untyped.S", "stm32f3", **AND)
    found = {
        label: source_map(image).place(symbols(image)[label]["st_value"] & ~1).function
        for label in re.findall(r"^(\w+):", UNTYPED, re.MULTILINE)
    }
    within = {"again": "gadget", "inside": "sized"}
    assert found == {label: within.get(label, label) for label in found}


@pytest.mark.parametrize("suffix", [".c", ".S"])
def test_a_file_may_have_any_name(tmp_path, suffix):
    stem = "a\nb\r\t7\"c\\ %s @'\udce9" if sys.platform == "linux" else "a %s @'é"
    usual, odd = (
        build(write_template(tmp_path / f"{name}{suffix}"), "stm32f3", **AND)
        for name in ("and", stem)
    )
    assert odd.stack_bytes == usual.stack_bytes
    places = [source_map(image).place(start(image) + 4) for image in (usual, odd)]
    assert places[0].source and places[1] == places[0]._replace(file=f"{stem}{suffix}")


def test_an_edit_to_another_ciphers_file_is_refused(tmp_path):
    (tmp_path / "aes_boolean.c").write_text("/* mine */")
    with pytest.raises(ValueError, match=r"does not use aes_boolean\.c.*chacha_adders\.h"):
        build("chacha20-biryukov", "stm32f3", edited=tmp_path / "aes_boolean.c")


def test_an_emitted_function_takes_no_name_that_the_firmware_has(tmp_path):
    image = build(write_template(tmp_path / "and.c"), "stm32f3", **AND)
    names = [n for n, s in symbols(image).items() if s["st_info"]["bind"] == "STB_GLOBAL"]
    names += re.findall(r"#define (\w+)", (image.folder / "made" / "config.h").read_text())
    assert [name for name in [*names, "opaque", "element"] if free_name(name) == name] == []
