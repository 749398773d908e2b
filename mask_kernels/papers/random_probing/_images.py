"""What the three images cost in the emulator."""

import re
from collections.abc import Iterable
from typing import Any

from ...ciphers import cipher, generator_key
from ...images import Image, build
from .._fingerprints import arm_tools, machine_code
from .._firmware import CIPHERTEXT, KEY, PLAINTEXT, symbols_of
from .._runs import StoredRun

EXPANSIONS = (1, 2, 3)
_SYMBOLS = {
    "precomputation_code_bytes": r"\w+_[123]|precomputed_(rounds|share_key)|draw_\w+|\w+_gates",
    "online_code_bytes": r"online_\w+|multiply|sub_bytes|shift_rows|mix_columns",
    "precomputed_bytes": "precomputed_words",
}


def sizes(image: Image) -> dict[str, int]:
    """From the image's symbols. The tables of gates count as code of the precomputation."""
    symbols = symbols_of(image)
    return {
        name: sum(s["st_size"] for s in symbols if re.fullmatch(pattern, s.name))
        for name, pattern in _SYMBOLS.items()
    }


def measure(expansions: int) -> dict[str, Any]:
    """Run both phases of one block on the paper's chip, each under its own trigger."""
    image = build("aes-precomputed", "stm32f4", expansions=expansions)
    from ..._emulation import Emulator

    host, emulator = cipher("aes-precomputed", expansions=expansions, seed=0), Emulator(image)
    firmware = emulator.firmware
    firmware.configure("all", "seeded")
    firmware.seed(generator_key(0), 0)
    firmware.set_key(KEY)
    firmware.precompute()
    precomputation_cycles, masks = emulator.window_cycles, firmware.mask_counts()
    ciphertext = firmware.run_online(PLAINTEXT)
    shares = host.encrypt_to_shares(KEY, PLAINTEXT).tobytes()
    return {
        "precomputation_cycles": precomputation_cycles,
        "online_cycles": emulator.window_cycles,
        "gadget_mask_bytes": masks.bytes_in_window,
        "mask_bytes": masks.bytes_drawn,
        "is_right": ciphertext == CIPHERTEXT and firmware.output_shares() == shares,
        "flash_bytes": image.flash_bytes,
        "ram_bytes": image.ram_bytes,
        **sizes(image),
        "provenance": {"target": image.target, "compiler": f"{image.compiler} {image.flags}"},
    }


def code_of(expansions: Iterable[int]) -> dict[str, Any]:
    """The machine code of those images."""
    each = (machine_code("stm32f4", "aes-precomputed", expansions=k) for k in expansions)
    return {part: code for parts in each for part, code in parts.items()}


RUN: StoredRun = StoredRun(
    "random-probing/images.json",
    "emulated",
    measure,
    [(k,) for k in EXPANSIONS],
    lambda: code_of(EXPANSIONS) | {"the costs at 3 shares": RUN.result(1, full=True)},
    arm_tools,
)
