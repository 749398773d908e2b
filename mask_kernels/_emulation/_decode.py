"""What an instruction reads, writes and moves, and how many cycles it takes.

The timings are those of Arm's technical reference manuals for the Cortex-M0 and Cortex-M4, at zero
wait states. book/reference/firmware.md lists them, with the choices made where they give a range.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import islice
from typing import Any

import capstone
import numpy as np
from capstone import arm
from numpy.typing import NDArray

from ..images._targets import Target
from ._components import COMPONENTS, Component, Signal, numbered_leaks
from ._instruction import LR, NONE, ONES, PC, SP, Instruction

_NUMBERS = {getattr(arm, f"ARM_REG_R{number}"): number for number in range(16)}

# The manual gives 2 to 12.
_DIVISION_CYCLES = 7
# Where the tracer keeps the registers' old and new values, a zero, and the hidden registers.
_OLD, _NEW, _ZERO, _HIDDEN = 0, 16, 32, 33

_NO_RESULT = {"cmp", "cmn", "tst", "teq", "b", "bx", "cbz", "cbnz", "msr", "pld", "pli"}
_TWO_RESULTS = ("umull", "smull", "umlal", "smlal", "umaal", "smlsld")
_ONE_OPERAND = ("mov", "mvn", "uxt", "sxt", "rev", "rbit", "clz", "rrx", "adr", "mrs")
_PARTIAL_WRITES = {"movt", "bfi", "bfc"}


class ChipFault(Exception):
    """The firmware did something that the chip, or this model of it, does not allow."""


class Code:
    """The instructions of a flash memory, each decoded when it is first reached.

    For each halfword, `table` has the address of the tracer's row, or zero.
    """

    def __init__(self, target: Target, flash: bytes, components: tuple[Component, ...]) -> None:
        self.instructions: dict[int, Instruction] = {}
        self.table = np.zeros(len(flash) // 2 + 1, np.uintp)
        self._target, self._flash, self._components = target, flash, components
        # Never replaced, since a tracer on another thread may be reading one.
        self._rows: dict[Instruction, NDArray[np.int64]] = {}

    def at(self, address: int) -> Instruction:
        if address not in self.instructions:
            self.decode(address)
        return self.instructions[address]

    def decode(self, address: int) -> None:
        """Fill the table's row for `address`; for an IT instruction, those of its block too."""
        stream = self._disassemble(address)
        if (first := next(stream, None)) is None:
            raise ChipFault(f"there is no instruction at {address:#010x}")
        n_conditional = len(first.mnemonic) - 1 if first.id == arm.ARM_INS_IT else 0
        block = [_described(found, self._target.core) for found in islice(stream, n_conditional)]
        it_bytes = sum(instruction.size for instruction in block)
        for instruction in (
            *block,
            replace(_described(first, self._target.core), it_bytes=it_bytes),
        ):
            self.instructions[instruction.address] = instruction
            row = self._rows.setdefault(instruction, self._row(instruction))
            self.table[(instruction.address - self._target.flash_start) // 2] = row.ctypes.data

    def _row(self, instruction: Instruction) -> NDArray[np.int64]:
        """In the order of `instruction_row` and `leak_row` in `_tracer.pyx`."""

        def place(operand: Signal | int | None) -> tuple[int, int]:
            if isinstance(operand, Signal):
                return (_NEW if operand.is_new else _OLD) + operand.register, operand.kept
            return _ZERO if operand is None else _HIDDEN + operand, ONES

        leaks, changed = numbered_leaks(self._components, instruction), instruction.changed
        row = [*instruction.timing, instruction.it_bytes, len(changed), len(leaks), *changed]
        for leak in leaks:
            row += [leak.component, leak.cycle, *place(leak.signal), *place(leak.against)]
        return np.array(row, np.int64)

    def _disassemble(self, address: int) -> Iterator[Any]:
        # A disassembler remembers an unfinished IT block, so none is used twice.
        disassembler = capstone.Cs(
            capstone.CS_ARCH_ARM, capstone.CS_MODE_THUMB | capstone.CS_MODE_MCLASS
        )
        disassembler.detail = True
        disassembler.syntax = capstone.CS_OPT_SYNTAX_NOREGNAME
        offset = address - self._target.flash_start
        return disassembler.disasm(
            self._flash[offset : offset + 18] if offset >= 0 else b"", address
        )


@lru_cache(maxsize=8)
def code_of(target: Target, flash: bytes, components: tuple[Component, ...] = COMPONENTS) -> Code:
    """The one `Code` of this flash memory, so that a reset decodes nothing again."""
    return Code(target, flash, components)


def _described(found: Any, core: str) -> Instruction:
    name = found.insn_name()
    plain = Instruction(found.address, found.size, f"{found.mnemonic} {found.op_str}".strip())
    if name.startswith(("v", "f", "ldc", "stc", "mcr", "mrc", "cdp", "ldrex", "strex")):
        raise ChipFault(f"`{plain.text}` at {found.address:#010x} is not modelled")
    registers = [_NUMBERS.get(o.reg, NONE) for o in found.operands if o.type == arm.ARM_OP_REG]
    if name.startswith(("ldm", "stm", "push", "pop")):
        return _multiple_transfer(plain, name, registers, found)
    if name.startswith(("ldr", "str", "tbb", "tbh")):
        return _single_transfer(plain, name, registers, found, core)
    if name in ("bl", "blx"):
        cycles = 2 if (name, core) == ("bl", "cortex-m0") else 1
        return replace(plain, cycles=cycles, operands=_latched(NONE, *registers), written=(LR,))

    n_results = 0 if name in _NO_RESULT else 2 if name.startswith(_TWO_RESULTS) else 1
    results, sources = registers[:n_results], registers[n_results:]
    if name in _PARTIAL_WRITES:
        sources = results + sources
    elif name.startswith(_ONE_OPERAND) and len(sources) == 1:
        sources = [NONE, *sources]
    elif len(found.operands) == 2 and not name.startswith(_ONE_OPERAND):
        sources = results + sources
    return replace(
        plain,
        cycles=_DIVISION_CYCLES if name in ("sdiv", "udiv") else 1,
        operands=_latched(*sources),
        written=tuple(register for register in results if register not in (NONE, PC)),
    )


def _latched(a: int = NONE, b: int = NONE, *_others: int) -> tuple[int, int]:
    """The program counter, like a constant, tells nothing, and is left out."""
    return (NONE if a == PC else a, NONE if b == PC else b)


def _multiple_transfer(
    plain: Instruction, name: str, registers: list[int], found: Any
) -> Instruction:
    uses_stack = name in ("push", "pop")
    base, *moved = (SP, *registers) if uses_stack else registers
    return replace(
        plain,
        cycles=1 + len(moved),
        operands=(base, NONE),
        moved=tuple(moved),
        written=(base,) if uses_stack or "!" in found.op_str else (),
        loads=name.startswith(("ldm", "pop")),
    )


def _single_transfer(
    plain: Instruction, name: str, moved: list[int], found: Any, core: str
) -> Instruction:
    (place,) = (operand.mem for operand in found.operands if operand.type == arm.ARM_OP_MEM)
    base, index = _NUMBERS[place.base], _NUMBERS.get(place.index, NONE)
    if name in ("tbb", "tbh"):
        return replace(plain, cycles=2, operands=_latched(base, index))
    loads = name.startswith("ldr")
    updates_base = "!" in found.op_str or "]," in found.op_str
    overlaps = core == "cortex-m4" and len(moved) == 1 and moved != [PC]
    is_quick_store = overlaps and not loads and index == NONE
    return replace(
        plain,
        cycles=1 if is_quick_store else 1 + len(moved),
        operands=_latched(base, index if loads else moved[0]),
        moved=tuple(moved),
        written=(base,) if updates_base else (),
        loads=loads,
        data_bytes=1 if "b" in name else 2 if "h" in name else 4,
        address_registers=(base, index),
        lets_next_overlap=overlaps and loads and not updates_base,
        can_overlap=overlaps and not is_quick_store,
    )
