"""What the papers' measurements of firmware share."""

import io
from typing import Any

from .._extras import import_board_module
from ..images import Image

# FIPS-197, appendix C.1.
KEY, PLAINTEXT = bytes(range(16)), bytes(range(0, 256, 17))
CIPHERTEXT = bytes.fromhex("69c4e0d86a7b0430d8cdb78070b4c55a")


def symbols_of(image: Image) -> list[Any]:
    """The entries of its symbol table."""
    elffile = import_board_module("elftools.elf.elffile", "Measuring firmware")
    elf = elffile.ELFFile(io.BytesIO((image.folder / "image.elf").read_bytes()))
    return [*elf.get_section_by_name(".symtab").iter_symbols()]
