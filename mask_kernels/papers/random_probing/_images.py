"""What the three images cost in the emulator, and the file that keeps it."""

import io
import json
import re
from functools import cache
from importlib.metadata import version
from typing import Any

from ..._resources import ROOT
from ...ciphers import cipher
from ...images import Image, build

EXPANSIONS = (1, 2, 3)
STORE = ROOT / "data" / "results" / "random-probing" / "images.json"
COMMAND = "python -c 'import mask_kernels.papers.random_probing._images as i; i.store()'"
_FORMAT_VERSION = 1
# Appendix C.1 of FIPS-197.
_KEY, _PLAINTEXT = bytes(range(16)), bytes(range(0, 256, 17))
_CIPHERTEXT = bytes.fromhex("69c4e0d86a7b0430d8cdb78070b4c55a")
_SYMBOLS = {
    "precomputation_code_bytes": r"\w+_[123]|precomputed_(rounds|share_key)|draw_\w+|\w+_gates",
    "online_code_bytes": r"online_\w+|multiply|sub_bytes|shift_rows|mix_columns",
    "precomputed_bytes": "precomputed_words",
}


def sizes(image: Image) -> dict[str, int]:
    """From the image's symbols. The tables of gates count as code of the precomputation."""
    from elftools.elf.elffile import ELFFile

    elf: Any = ELFFile(io.BytesIO((image.folder / "image.elf").read_bytes()))
    symbols = [*elf.get_section_by_name(".symtab").iter_symbols()]
    return {
        name: sum(s["st_size"] for s in symbols if re.fullmatch(pattern, s.name))
        for name, pattern in _SYMBOLS.items()
    }


@cache
def measure(expansions: int) -> dict[str, Any]:
    """Run both phases of one block on the paper's chip, each under its own trigger."""
    image = build("aes-precomputed", "stm32f4", expansions=expansions)
    from ..._emulation._emulator import Emulator

    host, emulator = cipher("aes-precomputed", expansions=expansions, seed=0), Emulator(image)
    firmware = emulator.firmware
    firmware.configure("all", "seeded")
    firmware.seed(host._masks._generator_key(), 0)
    firmware.set_key(_KEY)
    firmware.precompute()
    precomputation_cycles, masks = emulator.window_cycles, firmware.mask_counts()
    ciphertext = firmware.run_online(_PLAINTEXT)
    shares = host.encrypt_to_shares(_KEY, _PLAINTEXT).tobytes()
    return {
        "precomputation_cycles": precomputation_cycles,
        "online_cycles": emulator.window_cycles,
        "gadget_mask_bytes": masks.bytes_in_window,
        "mask_bytes": masks.bytes_drawn,
        "is_right": ciphertext == _CIPHERTEXT and firmware.output_shares() == shares,
        "flash_bytes": image.flash_bytes,
        "ram_bytes": image.ram_bytes,
        **sizes(image),
        "provenance": {
            "evidence": "emulated",
            "target": image.target,
            "firmware_hash": image.hash,
            "compiler": f"{image.compiler} {image.flags}",
            "mask_kernels": version("mask-kernels"),
        },
    }


def store() -> None:
    """Measure all three, and keep them in `data/results/`."""
    runs = {str(3**expansions): measure(expansions) for expansions in EXPANSIONS}
    whole = {"format_version": _FORMAT_VERSION, "command": COMMAND, "shares": runs}
    STORE.parent.mkdir(parents=True, exist_ok=True)
    STORE.write_text(json.dumps(whole, indent=1) + "\n", encoding="utf-8")


def measurements(full: bool) -> list[dict[str, Any]]:
    """At 3, 9 and 27 shares: from the stored runs, or with `full` from new ones."""
    if full:
        return [*map(measure, EXPANSIONS)]
    return list(json.loads(STORE.read_text(encoding="utf-8"))["shares"].values())
