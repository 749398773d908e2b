"""An instruction with its timing and leakage: the model of `emulation/_tracer.pyx`, as steps."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .._chip import COMPONENTS
from .._decode import _REFILL_CYCLES, NONE, PC, Instruction
from ._steps import BUS, LATCH_A, LATCH_B, ONES, Op, Steps, Word
from ._thumb import Meaning, holds

_FIRST, _LAST = 0, -1


class Definition(NamedTuple):
    """The arguments of `Machine.define`."""

    address: int
    quiet: NDArray[np.int64]
    leaking: NDArray[np.int64]
    timing: tuple[int, ...]


@lru_cache(maxsize=1 << 15)
def definition(instruction: Instruction, condition: str, n_latches: int) -> Definition:
    """`condition` is that of its IT block, or empty. Raises `Lacking` if there are no steps."""
    loaded = 1 << instruction.moved[0] if instruction.lets_next_overlap else 0
    needed = sum({1 << register for register in instruction.address_registers if register != NONE})
    overlaps = ~needed if instruction.can_overlap else 0
    timing = (instruction.size, instruction.cycles, _REFILL_CYCLES, loaded, overlaps)
    quiet, leaking = (
        _steps(instruction, condition, leaks, n_latches).table() for leaks in (False, True)
    )
    return Definition(instruction.address, quiet, leaking, timing)


def _steps(instruction: Instruction, condition: str, leaks: bool, n_latches: int) -> Steps:
    steps = Steps()
    meaning = Meaning(steps, instruction, condition)
    if condition and (instruction.moved or instruction.cycles > 1 or meaning.jumps):
        steps.add(Op.ONLY_IF, 0, holds(steps, condition))
    elif condition:
        # It takes one cycle whether or not it is skipped, so the lanes stay in step.
        steps.predicate = holds(steps, condition) * ONES
    if not leaks:
        meaning.append()
        return steps

    def leak(cycle: int, component: str, new: Word, old: Word | int = 0) -> None:
        steps.add(Op.LEAK, 4 * cycle + COMPONENTS.index(component), new, old)

    def replace(cycle: int, component: str, slot: int, value: Word) -> None:
        old, steps[slot] = steps[slot], value
        leak(cycle, component, steps[slot], old)

    def leak_write(cycle: int, register: int) -> None:
        leak(cycle, "value", steps[register] & (steps.predicate or ONES))
        leak(cycle, "overwrite", steps[register], before[register])

    for latch, register in zip((LATCH_A, LATCH_B)[:n_latches], instruction.operands, strict=False):
        if register != NONE:
            replace(_FIRST, "pipeline", latch, steps[register])
    before = {r: steps[r] for r in (*instruction.moved, *instruction.written) if r != PC}
    meaning.append()

    kept = ONES >> 32 - 8 * instruction.data_bytes
    for cycle, register in enumerate(instruction.moved, -len(instruction.moved)):
        if meaning.target and register == PC:
            data = meaning.target | 1
        elif instruction.loads:
            leak_write(cycle, register)
            data = steps[register] & (kept if "ldrs" in instruction.text else ONES)
        else:
            data = before[register] & kept
            leak(cycle, "value", data)
        replace(cycle, "bus", BUS, data)
    for register in instruction.written:
        leak_write(_FIRST if instruction.moved else _LAST, register)
    return steps
