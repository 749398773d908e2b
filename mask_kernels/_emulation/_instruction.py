"""What the timing and the leakage need to know of an instruction."""

from dataclasses import dataclass

NONE, SP, LR, PC = -1, 13, 14, 15
ONES = 0xFFFF_FFFF
# The manuals give 1 to 3 for the Cortex-M4's refill.
REFILL_CYCLES = 2


@dataclass(frozen=True)
class Instruction:
    """Registers go by number. `moved` cross the memory bus, in order; `written` are the others."""

    address: int
    size: int
    text: str
    cycles: int = 1
    operands: tuple[int, int] = (NONE, NONE)
    written: tuple[int, ...] = ()
    moved: tuple[int, ...] = ()
    loads: bool = False
    data_bytes: int = 4
    address_registers: tuple[int, int] = (NONE, NONE)
    # After a load that lets it, a transfer that can overlap saves a cycle.
    lets_next_overlap: bool = False
    can_overlap: bool = False
    # For an IT instruction, the length of the instructions that it makes conditional.
    it_bytes: int = 0

    @property
    def changed(self) -> tuple[int, ...]:
        """Every register that gets a new value, but for the program counter."""
        loaded = self.moved if self.loads else ()
        return tuple(register for register in (*loaded, *self.written) if register != PC)

    @property
    def timing(self) -> tuple[int, int, int, int, int]:
        """Its size, its cycles, those of a refill, and two sets of registers as bits.

        It saves a cycle if its second set meets the first of the instruction before.
        """
        loaded = 1 << self.moved[0] if self.lets_next_overlap else 0
        needed = sum({1 << register for register in self.address_registers if register != NONE})
        return self.size, self.cycles, REFILL_CYCLES, loaded, ~needed if self.can_overlap else 0
