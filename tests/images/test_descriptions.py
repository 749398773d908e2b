"""Programs and targets say what they are, and an image keeps that."""

import io
import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import mask_kernels as mk
from mask_kernels._emulation._outputs import Reference
from mask_kernels.images import build
from mask_kernels.images._build import build_program
from mask_kernels.images._ciphers import cipher_recipe
from mask_kernels.images._program import STOCK_AES
from mask_kernels.images._storage import cached_image, packed, unpacked
from mask_kernels.images._targets import TARGETS
from mask_kernels.images._toolchain import toolchain_named

# FIPS-197, appendix B.
PLAINTEXT = np.frombuffer(bytes.fromhex("3243f6a8885a308d313198a2e0370734"), np.uint8)[None]
CIPHERTEXT = bytes.fromhex("3925841d02dc09fbdc118597196a0b32")


def test_the_right_output_is_the_hosts_or_else_the_images_own_under_the_key():
    key, image = STOCK_AES.checked_key(None), build("aes-unmasked", "stm32f3")
    assert Reference(STOCK_AES, key, None).outputs(PLAINTEXT) == [CIPHERTEXT]
    unknown = replace(image.program, reference=None)
    assert Reference(unknown, key, image).outputs(PLAINTEXT) == [CIPHERTEXT]
    assert Reference(unknown, key, None).outputs(PLAINTEXT) == [None]


@pytest.mark.parametrize("kind", ["core", "programmer", "peripherals"])
def test_a_target_of_an_unknown_kind_is_refused(kind):
    with pytest.raises(ValueError, match=r"of the stm32f3 must be one of .*got 'riscv'"):
        replace(TARGETS["stm32f3"], **{kind: "riscv"})


@pytest.mark.parametrize("like", ["stm32f3", "sam4s"])
def test_a_new_target_needs_only_its_description(monkeypatch, like):
    new = replace(TARGETS[like], name="new", chip="NEW1", ram_bytes=1 << 14)
    monkeypatch.setitem(TARGETS, "new", new)
    with mk.connect("virtual", "new") as board:
        board.flash("aes-unmasked")
        assert board.capture(2, window="sbox").provenance["target"] == "new"


def test_the_hash_follows_what_decides_the_bytes_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("MASK_KERNELS_CACHE", str(tmp_path))
    recipe, target = cipher_recipe("aes-rivain-prouff", {}), TARGETS["stm32f3"]

    def image(recipe=recipe, target=target, flags=()):
        return build_program(recipe, target, toolchain_named("clang"), [*flags])

    usual = image()
    assert image(target=replace(target, ids=(1,), usual_scope="pro", chip="F3")).hash == usual.hash
    assert image(replace(recipe, most_cycles=5)).hash == usual.hash
    assert cached_image(usual.hash).program.most_cycles == 5
    others = [
        image(replace(recipe, mask_bytes=64)),
        image(replace(recipe, sources=recipe.sources[::-1])),
        image(target=replace(target, ram_bytes=2048)),
    ]
    assert len({each.hash for each in (usual, *others)}) == 4


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "format 3. Upgrade"),
        ({"input_bits": None}, "damaged"),
        ({"folder": "/"}, "damaged"),
    ],
)
def test_a_carried_image_is_checked(change, message):
    contents = io.BytesIO()
    whole = zipfile.ZipFile(io.BytesIO(packed(build("aes-unmasked", "stm32f3"))))
    with zipfile.ZipFile(contents, "w") as archive:
        archive.writestr("image.json", json.dumps(json.loads(whole.read("image.json")) | change))
        for name in ("image.bin", "image.elf", "image.hex"):
            archive.writestr(name, whole.read(name))
    with pytest.raises(ValueError, match=message):
        unpacked(contents.getvalue())
