"""Objects that one image leaves for the next."""

import os
import shutil

import pytest

from mask_kernels.images import _compiling, build, write_template

AND = {"inputs": 2, "n_shares": 2, "randoms": 1}


@pytest.fixture
def compiled(tmp_path, monkeypatch):
    """Call it to build from a cache that began empty: the image, and the sources compiled."""
    monkeypatch.setenv("MASK_KERNELS_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    run, sources = _compiling.run, []

    def noted(command, folder):
        sources.append(command[command.index("-c") + 1])
        return run(command, folder)

    def built(program, **parameters):
        sources.clear()
        return build(program, "stm32f3", **parameters), set(sources)

    monkeypatch.setattr(_compiling, "run", noted)
    return built


def test_only_what_changed_is_compiled_and_the_bytes_are_those_of_a_fresh_build(compiled, tmp_path):
    path = write_template("and.c")
    assert len(compiled(path, **AND)[1]) == 11
    path.write_text(f"{path.read_text()}/* edited */\n")
    assert compiled(path, **AND)[1] == {"app/main.c", "yours/and.c"}

    wider = AND | {"n_shares": 3, "randoms": 3}
    image, sources = compiled(path, **wider)
    assert "app/gadget_program.c" in sources and "app/mask_supply.c" not in sources
    reused = (image, (image.folder / "image.elf").read_bytes())
    shutil.rmtree(tmp_path / "cache/images")
    for number, kept in enumerate((tmp_path / "cache/objects").iterdir()):
        content = bytearray(kept.read_bytes())
        content[100] ^= 1
        kept.write_bytes(content if number % 2 else content[:100])
    image, sources = compiled(path, **wider)
    assert len(sources) == 11
    assert (image, (image.folder / "image.elf").read_bytes()) == reused


def test_a_setting_or_an_edited_header_reaches_every_object_that_reads_it(compiled):
    image, _ = compiled("aes-rivain-prouff")
    assert "app/mask_supply.c" in compiled("aes-rivain-prouff", mask_values=range(1, 256))[1]
    assert "schemes/aes.c" in compiled("aes-rivain-prouff", order=2)[1]
    header = shutil.copy(image.folder / "schemes" / "gf256.h", ".")
    assert "schemes/aes_boolean.c" in compiled("aes-rivain-prouff", edited=header)[1]


def test_an_image_is_on_the_disk_before_the_cache_offers_it(compiled, tmp_path, monkeypatch):
    synced = set()

    def fsync(descriptor):
        if not any((tmp_path / "cache/images").glob("[0-9a-f]*/image.json")):
            synced.add(os.fstat(descriptor).st_ino)

    monkeypatch.setattr(os, "fsync", fsync)
    image, _ = compiled("aes-unmasked")
    assert {path.stat().st_ino for path in image.folder.rglob("*") if path.is_file()} <= synced
