"""The migration from release 0.1.0: its `image.json`, and the hash that it gave a build.

That hash, which its stores of traces record, was of the `repr` of objects that have since changed.
"""

import hashlib
import re
from pathlib import Path
from typing import Any

from ..ciphers import cipher
from ._program import USUAL_FIXED_BLOCK, Recipe
from ._sources import gather
from ._targets import Target

_TARGET_FIELDS = ("name", "chip", "core", "flash_start", "flash_bytes", "ram_bytes", "hal_sources")
_BOOTLOADER_IDS = {"stm32f0": (0x444, 0x445), "stm32f3": (0x422,), "stm32f4": (0x413,)}
# A build took the headers of them all.
_HAL_FOLDERS = ("stm32f0", "stm32f3", "stm32f4", "sam4s", "xmega")
_PROGRAM_FIELDS = (
    *("scheme", "parameters", "windows", "n_shares", "key_bytes", "input_bits", "output_bytes"),
    *("output_shares_bytes", "mask_bytes", "most_cycles", "sources", "files", "defines"),
)
# Its ciphers differed in the length of their keys, and only its gadgets had none.
_REFERENCES = {16: "aes-unmasked", 32: "chacha20-unmasked"}


def first_hash(
    recipe: Recipe, target: Target, compiler: str, flags: list[str], names: list[str]
) -> str:
    """Of a build that has the files `names` of `firmware/` too."""
    files = sorted(gather(names, recipe, _HAL_FOLDERS).items())
    chip = ", ".join(f"{name}={getattr(target, name)!r}" for name in _TARGET_FIELDS)
    chip += f", bootloader_ids={_BOOTLOADER_IDS.get(target.name, ())}"
    chip += f", has_generator={target.has_generator}"
    program = ", ".join(f"{name}={getattr(recipe, name)!r}" for name in _PROGRAM_FIELDS)
    text = f"(1, {compiler!r}, {flags}, Target({chip}), Program({program}), {files})"
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def upgraded(entries: dict[str, Any], folder: Path) -> dict[str, Any]:
    """The entries of the `image.json` in `folder`, as version 2 has them."""
    reference, bits = _REFERENCES.get(entries["_key_bytes"]), bytes(entries["_input_bits"])
    output_bytes = re.findall(rb" OUTPUT_BYTES (\d+)", (folder / "made/config.h").read_bytes())
    return {name: value for name, value in entries.items() if name[0] != "_"} | {
        "input_bits": bits.hex(),
        "output_bytes": int(output_bytes[0]),
        "default_key": cipher(reference).example_key.hex() if reference else "",
        "default_fixed": (USUAL_FIXED_BLOCK if reference else bytes(len(bits))).hex(),
        "reference": reference,
        "most_cycles": entries["_most_cycles"],
        "is_readers_own": not reference or "edited" in entries["parameters"],
        "is_stock": False,
        "has_precomputation": bool(reference) and entries["scheme"] == "aes-precomputed",
        "first_hash": entries["hash"],
    }
