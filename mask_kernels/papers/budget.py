"""Which ciphers of the comparison meet a demand within a budget."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

DEMANDS = ("nothing more", "pass the t-test", "withstand glitches")
# A cipher gets the first of these that applies.
VERDICTS = (
    "too few probes",
    "leaks in emulation",
    "falls to glitches",
    "too slow",
    "too many masks",
    "too much RAM",
    "too much flash",
    "undecided",
    "fits",
)
# The firmware's smallest buffer, for masks that are made as they are needed.
_LEAST_BUFFER_BYTES = 128


def judge_of(table: pd.DataFrame) -> Callable[..., NDArray[np.intp]]:
    """A function from a budget to each row's place in `VERDICTS`, quick enough for thousands.

    `cost` is "cycles" or "total_cycles". Cycles and masks are for a byte, and memory is in KB.
    """
    column = {name: values.to_numpy() for name, values in table.items()}
    buffer = column["buffer_bytes"]
    buffers = {"cycles": buffer, "total_cycles": np.minimum(buffer, _LEAST_BUFFER_BYTES)}
    is_open = {
        question: table.undecided.map(lambda left, q=question: q in left.split(", ")).to_numpy()
        for question in ("probes", "glitch_probes")
    }

    def judge(
        probes: int, demand: str, cost: str, cycles: int, masks: int, ram: int, flash: int
    ) -> NDArray[np.intp]:
        few, glitches = column["probes"] < probes, column["glitch_probes"] < probes
        glitches &= demand == DEMANDS[2]
        faults = [
            (few & ~is_open["probes"]) | (column["shares"] <= probes),
            (column["values_leak"] | column["transitions_leak"]) & (demand == DEMANDS[1]),
            glitches & ~is_open["glitch_probes"],
            column[cost] > cycles * column["block_bytes"],
            column["random_bytes"] > masks * column["block_bytes"],
            column["ram_bytes"] + buffers[cost] > 1024 * ram,
            column["flash_bytes"] > 1024 * flash,
            few | glitches,
        ]
        return np.select(faults, range(len(faults)), len(faults))

    return judge
