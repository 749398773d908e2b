"""What the ChaCha20 images cost and leak. This alone of the paper needs the extra `board`."""

import io
from typing import Any

import numpy as np

from ..._extras import import_board_module
from ...campaigns import campaign

WITHOUT_PIPELINE = ("value", "overwrite")
# The first key word cancels the constant, and the fifth is zero. So the window `addition` adds
# zero to the counter rotated by 16, and with this input all 32 bits propagate.
LONG_CHAIN = {"key": (2**32 - 0x61707865).to_bytes(32, "little"), "fixed": b"\xff" * 4 + bytes(12)}

_HARNESS = ("window_", "hal_", "run", "main", "answer", "chacha_mark")


def costs(name: str) -> dict[str, Any]:
    """Of one block on the Cortex-M4, from its shared state to the shares of its key stream."""
    elffile = import_board_module("elftools.elf.elffile", "Measuring firmware")
    from ..._emulation._emulator import Emulator, profile
    from ..._emulation._instruction import SP
    from ...images import build
    from ...images._targets import RAM_START

    image = build(name, "stm32f3")
    elf = elffile.ELFFile(io.BytesIO((image.folder / "image.elf").read_bytes()))
    symbols = {symbol.name: symbol for symbol in elf.get_section_by_name(".symtab").iter_symbols()}
    starts = {name: symbol["st_value"] & ~1 for name, symbol in symbols.items()}

    emulator = Emulator(image, most_recorded=200_000)
    emulator.firmware.configure("all", "seeded")
    emulator.firmware.seed(bytes(32), 0)
    entered, left = (emulator.chip.watch(starts[name]) for name in ("program_run", "window_end"))
    emulator.firmware.run(bytes(16))

    path = emulator.recording.addresses
    reached = set(path.tolist())
    code = sum(
        symbol["st_size"]
        for name, symbol in symbols.items()
        if symbol["st_info"]["type"] == "STT_FUNC"
        and starts[name] in reached
        and not name.startswith(_HARNESS)
    )
    # The stack is the first thing in RAM, and its lowest changed word is its deepest.
    (registers, before), (_, after) = entered[0], left[0]
    deepest = 4 * int(np.flatnonzero(before != after)[0])
    state = ("chacha", "first_state", "stream")
    adder = range(starts.get("adder_begins", 0), starts.get("adder_ends", 0))
    return {
        "cipher": name,
        "code": code,
        "stack": int(registers[SP]) - RAM_START - deepest,
        "state": sum(symbols[name]["st_size"] for name in state if name in symbols),
        "cycles": emulator.window_cycles,
        "adder": len(reached.intersection(adder)) or None,
        "random bytes": emulator.firmware.mask_counts().bytes_drawn,
        "cycles on a Cortex-M0": profile(build(name, "stm32f0"), "all").cycles,
        "compiler": image.compiler,
        "firmware_hash": image.hash,
    }


def t_test(name: str, n_traces: int, window: str, leakage: Any, **inputs: Any) -> dict[str, Any]:
    """One first-order campaign with no noise. Only a short window keeps its curve."""
    run = campaign(
        name, n_traces, window=window, leakage=leakage, noise=0, max_order=1, seed=0, **inputs
    )
    test = run.ttest()
    return {
        "largest": round(float(test.max_t), 1),
        "n_leaking": int((np.abs(test.t) > test.corrected_threshold).sum()),
        "t": [] if window == "all" else test.t.astype(float).round(1).tolist(),
        "provenance": run.provenance,
    }


def measure() -> dict[str, Any]:
    """All that the paper's section on firmware shows."""
    names = ["unmasked", "threshold", "threshold-optimized", "refreshed", "biryukov"]
    names = [f"chacha20-{name}" for name in names]
    million = 1_000_000
    return {
        "costs": [costs(name) for name in names],
        "tests": {
            name: {
                "off": t_test(name, million, "quarter-round", WITHOUT_PIPELINE),
                "on": t_test(name, million, "quarter-round", (*WITHOUT_PIPELINE, "pipeline")),
                "long chain": t_test(name, million, "addition", WITHOUT_PIPELINE, **LONG_CHAIN),
                "block": t_test(name, million // 10, "all", WITHOUT_PIPELINE),
            }
            for name in names[1:4]
        },
    }
