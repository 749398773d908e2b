"""What the ChaCha20 images cost and leak. This alone of the paper needs the extra `board`."""

from itertools import product
from typing import Any

import numpy as np

from ...campaigns import campaign
from ...images import build
from .._fingerprints import arm_tools, machine_code
from .._firmware import symbols_of
from .._runs import StoredRun
from .._ttests import provenance

WITHOUT_PIPELINE = ("value", "overwrite")
# The first key word cancels the constant, and the fifth is zero. So the window `addition` adds
# zero to the counter rotated by 16, and with this input all 32 bits propagate.
LONG_CHAIN = {"key": (2**32 - 0x61707865).to_bytes(32, "little"), "fixed": b"\xff" * 4 + bytes(12)}

_MASKED = ("chacha20-threshold", "chacha20-threshold-optimized", "chacha20-refreshed")
_CIPHERS = ("chacha20-unmasked", *_MASKED, "chacha20-biryukov")
_SETTINGS: dict[str, dict[str, Any]] = {
    "off": {"window": "quarter-round", "leakage": WITHOUT_PIPELINE},
    "on": {"window": "quarter-round", "leakage": (*WITHOUT_PIPELINE, "pipeline")},
    "long chain": {"window": "addition", "leakage": WITHOUT_PIPELINE, **LONG_CHAIN},
    "block": {"window": "all", "leakage": WITHOUT_PIPELINE},
}
N_TRACES = dict.fromkeys(_SETTINGS, 1_000_000) | {"block": 100_000}
_HARNESS = ("window_", "hal_", "run", "main", "answer", "chacha_mark")


def costs(name: str) -> dict[str, Any]:
    """Of one block on the Cortex-M4, from its shared state to the shares of its key stream."""
    image = build(name, "stm32f3")
    symbols = {symbol.name: symbol for symbol in symbols_of(image)}
    from ..._emulation import SP, Emulator, profile
    from ...images import RAM_START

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
    }


def t_test(name: str, setting: str, n_traces: int) -> dict[str, Any]:
    """One first-order campaign with no noise. Only a short window keeps its curve."""
    run = campaign(name, n_traces, noise=0, max_order=1, seed=0, **_SETTINGS[setting])
    test = run.ttest()
    return {
        "largest": round(float(test.max_t), 1),
        "n_leaking": int((np.abs(test.t) > test.corrected_threshold).sum()),
        "t": [] if setting == "block" else test.t.astype(float).round(1).tolist(),
        "provenance": provenance(run),
    }


COSTS = StoredRun(
    "arx/firmware.json",
    "emulated",
    costs,
    [(name,) for name in _CIPHERS],
    lambda: (
        machine_code("stm32f3", *_CIPHERS)
        | machine_code("stm32f0", *_CIPHERS)
        | {"the costs of one image": costs(_MASKED[0])}
    ),
    arm_tools,
)
TESTS = StoredRun(
    "arx/leakage-tests.json",
    "emulated",
    t_test,
    [(name, *sized) for name, sized in product(_MASKED, N_TRACES.items())],
    lambda: (
        machine_code("stm32f3", *_MASKED)
        | {f"a small campaign, {each}": t_test(_MASKED[1], each, 500) for each in _SETTINGS}
    ),
    arm_tools,
)
