"""What each Thumb instruction computes, as steps. It is read from the disassembler's text."""

import re
from collections.abc import Callable
from functools import cached_property

from .._instruction import LR, ONES, PC, SP, Instruction
from ._steps import ADDEND, AUGEND, CARRY, RESULT, TOTAL, Op, Steps, Word

_REGISTERS = {f"r{number}": number for number in range(16)} | {"sp": SP, "lr": LR, "pc": PC}
# Each condition is followed by its opposite.
_CONDITIONS = "eq ne hs lo mi pl vs vc hi ls ge lt gt le".split()  # noqa: SIM905
_SHIFTS = {"lsl": Op.SHIFT_LEFT, "lsr": Op.SHIFT_RIGHT, "asr": Op.SHIFT_SIGNED, "ror": Op.ROTATE}
_LOGIC: dict[str, Callable[[Word, Word], Word]] = {
    "and": lambda x, y: x & y,
    "tst": lambda x, y: x & y,
    "eor": lambda x, y: x ^ y,
    "teq": lambda x, y: x ^ y,
    "orr": lambda x, y: x | y,
    "orn": lambda x, y: x | ~y,
    "bic": lambda x, y: x & ~y,
    "mov": lambda _, y: y,
    "mvn": lambda _, y: ~y,
}
_COMPARISONS = ("cmp", "cmn", "tst", "teq")
_SWAPS = {1: 0x5555_5555, 2: 0x3333_3333, 4: 0x0F0F_0F0F, 8: 0x00FF_00FF, 16: 0x0000_FFFF}


class Lacking(Exception):
    """The replay has no steps for this instruction."""


def conditions_of(it: Instruction) -> list[str]:
    """The condition of each instruction in the block that `it` opens."""
    mnemonic, first = it.text.split()
    if first not in _CONDITIONS:
        raise Lacking
    opposite = _CONDITIONS[_CONDITIONS.index(first) ^ 1]
    return [first if letter == "t" else opposite for letter in mnemonic[1:]]


def holds(steps: Steps, condition: str) -> Word:
    """1 in the lanes where the flags meet `condition`, and else 0."""
    number = _CONDITIONS.index(condition)
    tests: list[Callable[[], Word]] = [
        lambda: steps[RESULT] < 1,
        lambda: steps[CARRY],
        lambda: steps[RESULT] >> 31,
        lambda: ((steps[AUGEND] ^ steps[TOTAL]) & (steps[ADDEND] ^ steps[TOTAL])) >> 31,
        lambda: steps[CARRY] & holds(steps, "ne"),
        lambda: holds(steps, "pl") ^ holds(steps, "vs"),
        lambda: holds(steps, "ge") & holds(steps, "ne"),
    ]
    return tests[number // 2]() ^ number % 2


class Meaning:
    """Appends what `instruction` does to `steps`. `condition` is that of its IT block, or empty."""

    def __init__(self, steps: Steps, instruction: Instruction, condition: str) -> None:
        self._steps, self._instruction = steps, instruction
        mnemonic, _, self._text = instruction.text.partition(" ")
        self._name = mnemonic.removesuffix(".w").removesuffix(condition)
        self._operands = re.findall(r"[^ ,\[\]{}!][^,\[\]{}!]*", self._text)
        self._sets_flags = self._name in _COMPARISONS
        # Where it goes, if it writes the program counter.
        self.target: Word | None = None

    @cached_property
    def jumps(self) -> bool:
        """Whether it may write the program counter."""
        return self._method()[0] in (Meaning._branch, Meaning._table) or "pc" in self._operands[:1]

    def append(self) -> None:
        """Raises `Lacking` if it cannot."""
        method, match = self._method()
        self._sets_flags |= bool(match.groupdict().get("s"))
        method(self, *match.groups(""))

    def _method(self) -> tuple[Callable[..., None], re.Match[str]]:
        for pattern, method in _FAMILIES.items():
            if match := re.fullmatch(pattern, self._name):
                return method, match
        raise Lacking

    def _number(self, position: int) -> int:
        return int(self._operands[position].rpartition("#")[2], 0)

    def _read(self, position: int) -> Word:
        text = self._operands[position]
        if text == "pc":
            return self._steps.word(self._instruction.address + 4)
        if text in _REGISTERS:
            return self._steps[_REGISTERS[text]]
        return self._steps.word(self._number(position))

    def _write(self, position: int, value: Word) -> None:
        if self._operands[position] == "pc":
            self._jump(value)
        else:
            self._steps[_REGISTERS[self._operands[position]]] = value

    def _jump(self, target: Word) -> None:
        self.target = target
        self._steps.add(Op.JUMP, 0, target & ~1)

    def _result(self, value: Word) -> None:
        if self._name not in _COMPARISONS:
            self._write(0, value)
        if self._sets_flags:
            self._steps[RESULT] = value

    def _shifted(self, value: Word, kind: str, amount: Word, sets_carry: bool) -> Word:
        steps = self._steps
        if kind == "rrx":
            result, carry = value >> 1 | steps[CARRY] << 31, value & 1
        else:
            result = value.apply(_SHIFTS[kind], amount)
            if not sets_carry:
                return result
            all_but_one = value.apply(_SHIFTS[kind], amount - 1)
            last_out = all_but_one >> 31 if kind == "lsl" else all_but_one & 1
            carry = ((amount < 1) - 1).choose(last_out, steps[CARRY])
        if sets_carry:
            steps[CARRY] = carry
        return result

    def _last_operand(self, sets_carry: bool = False) -> tuple[int, Word]:
        """The position of the last register or constant, and its value after any shift."""
        kind = self._operands[-1][:3]
        if kind not in (*_SHIFTS, "rrx"):
            return len(self._operands) - 1, self._read(-1)
        amount = self._steps.word(1) if kind == "rrx" else self._read(-1)
        return len(self._operands) - 2, self._shifted(self._read(-2), kind, amount, sets_carry)

    def _logic(self, name: str, _s: str) -> None:
        position, right = self._last_operand(self._sets_flags)
        # A constant that is encoded as a rotated byte sets the carry too.
        constant = right.operand
        low, high = constant & 0xFF, constant & 0xFF00
        repeated = (low, low * 0x1_0001, high * 0x1_0001, low * 0x0101_0101)
        if self._sets_flags and constant >= 0 and constant not in repeated:
            self._steps[CARRY] = constant >> 31
        self._result(_LOGIC[name](self._read(position - 1), right))

    def _shift(self, kind: str, _s: str) -> None:
        if kind == "rrx":
            value, amount = self._read(1), self._steps.word(1)
        else:
            value, amount = self._read(-2), self._read(-1) & 0xFF
        self._result(self._shifted(value, kind, amount, self._sets_flags))

    def _sum(self, name: str, _s: str) -> None:
        steps = self._steps
        position, right = self._last_operand()
        left = self._read(position - 1)
        if self._operands[position - 1] == "pc" and right.operand >= 0:
            left &= ~3
        if name == "rsb":
            left, right = right, left
        adds, has_carry = name.startswith(("ad", "cmn")), name in ("adc", "sbc")
        if adds:
            total = left + right + (steps[CARRY] if has_carry else 0)
        else:
            total = left - right - (steps[CARRY] ^ 1 if has_carry else 0)
        if self._sets_flags:
            # A difference borrows and overflows when the sum that undoes it does.
            augend, whole = (left, total) if adds else (total, left)
            carry = (augend ^ right).choose(~whole, right) >> 31 if has_carry else whole < right
            steps[CARRY] = carry ^ (not adds)
            steps[AUGEND], steps[ADDEND], steps[TOTAL] = augend, right, whole
        self._result(total)

    def _constant(self, name: str) -> None:
        value = self._read(1)
        if name == "movt":
            value = self._read(0) & 0xFFFF | value << 16
        elif name == "adr":
            value += self._instruction.address + 4 & ~3
        self._write(0, value)

    def _multiply(self, _s: str) -> None:
        self._result(self._read(-2) * self._read(-1))

    def _accumulate(self, kind: str) -> None:
        product = self._read(1) * self._read(2)
        self._write(0, self._read(3) + product if kind == "a" else self._read(3) - product)

    def _multiply_halves(self, first: str, second: str) -> None:
        left, right = (
            self._read(position).field(16 * (half == "t"), 16, signed=True)
            for position, half in ((1, first), (2, second))
        )
        self._write(0, left * right)

    def _multiply_long(self, sign: str, kind: str) -> None:
        left, right = self._read(2), self._read(3)
        low = left * right
        high = left.apply(Op.HIGH_SIGNED if sign == "s" else Op.HIGH_PRODUCT, right)
        for position in range({"mull": 0, "mlal": 1, "maal": 2}[kind]):
            low += self._read(position)
            high += low < self._read(position)
        if kind == "mlal":
            high += self._read(1)
        self._write(0, low)
        self._write(1, high)

    def _divide(self, sign: str) -> None:
        op = Op.DIVIDE_SIGNED if sign == "s" else Op.DIVIDE
        self._write(0, self._read(1).apply(op, self._read(2)))

    def _count_zeros(self) -> None:
        self._write(0, self._read(1).apply(Op.LEADING_ZEROS))

    def _reverse(self, name: str) -> None:
        value = self._read(1)
        for width in {"rbit": (1, 2, 4, 8, 16), "rev": (8, 16)}.get(name, (8,)):
            value = value >> width & _SWAPS[width] | (value & _SWAPS[width]) << width
        self._write(0, value.field(0, 16, signed=True) if name == "revsh" else value)

    def _extend(self, sign: str, adds: str, width: str) -> None:
        value = self._last_operand()[1].field(0, 8 if width == "b" else 16, sign == "s")
        self._write(0, self._read(1) + value if adds else value)

    def _extend_two_bytes(self) -> None:
        self._write(0, self._last_operand()[1] & _SWAPS[8])

    def _pack(self, order: str) -> None:
        from_first = self._steps.word(0xFFFF if order == "bt" else 0xFFFF_0000)
        self._write(0, from_first.choose(self._read(1), self._last_operand()[1]))

    def _extract(self, sign: str) -> None:
        self._write(0, self._read(1).field(self._number(2), self._number(3), sign == "s"))

    def _insert(self, kind: str) -> None:
        lowest, n_bits = self._number(-2), self._number(-1)
        bits = self._read(1) << lowest if kind == "i" else self._steps.word(0)
        self._write(0, self._steps.word(ONES >> 32 - n_bits << lowest).choose(bits, self._read(0)))

    def _branch(self, kind: str) -> None:
        steps, target = self._steps, self._read(-1)
        following = self._instruction.address + self._instruction.size
        if kind in ("bl", "blx"):
            steps[LR] = following | 1
        elif kind.startswith("cb"):
            target = (target - following) * ((self._read(0) < 1) ^ (kind == "cbnz")) + following
        elif kind[1:] in _CONDITIONS:
            target = (target - following) * holds(steps, kind[1:]) + following
        self._jump(target)

    def _table(self, width: str) -> None:
        address = self._read(0) + self._last_operand()[1]
        entry = self._steps.compute(Op.LOAD, address, 1 if width == "b" else 2)
        self._jump((entry << 1) + (self._instruction.address + 4))

    def _transfer(self, position: int, address: Word, signed: bool = False) -> None:
        n_bytes = self._instruction.data_bytes
        if not self._instruction.loads:
            self._steps.add(Op.STORE, n_bytes, address, self._read(position))
            return
        value = self._steps.compute(Op.LOAD, address, n_bytes)
        self._write(position, value.field(0, 8 * n_bytes, signed=True) if signed else value)

    def _transfer_single(self, signed: str) -> None:
        n_moved = len(self._instruction.moved)
        base = self._read(n_moved) & (~3 if self._operands[n_moved] == "pc" else ONES)
        moved_base = base + (self._last_operand()[1] if self._operands[n_moved + 1 :] else 0)
        for position in range(n_moved):
            address = base if "]," in self._text else moved_base
            self._transfer(position, address + 4 * position, bool(signed))
        if self._instruction.written:
            self._write(n_moved, moved_base)

    def _transfer_multiple(self, name: str) -> None:
        instruction = self._instruction
        register, n_moved = instruction.operands[0], len(instruction.moved)
        base, descends = self._steps[register], name.endswith(("push", "db"))
        lowest = base - 4 * n_moved * descends
        for k in range(n_moved):
            self._transfer(k - n_moved, lowest + 4 * k)
        if instruction.written:
            self._steps[register] = lowest if descends else base + 4 * n_moved

    def _nothing(self) -> None:
        """An IT instruction's effect is in the conditions of those that follow."""


_FAMILIES: dict[str, Callable[..., None]] = {
    f"({'|'.join(_LOGIC)})(?P<s>s?)": Meaning._logic,
    "(lsl|lsr|asr|ror|rrx)(?P<s>s?)": Meaning._shift,
    "(addw?|adc|subw?|sbc|rsb|cmp|cmn)(?P<s>s?)": Meaning._sum,
    "(movw|movt|adr)": Meaning._constant,
    "mul(?P<s>s?)": Meaning._multiply,
    "ml([as])": Meaning._accumulate,
    "smul([bt])([bt])": Meaning._multiply_halves,
    "([su])(mull|mlal|maal)": Meaning._multiply_long,
    "([su])div": Meaning._divide,
    "clz": Meaning._count_zeros,
    "(rbit|rev|rev16|revsh)": Meaning._reverse,
    "([su])xt(a?)([bh])": Meaning._extend,
    "uxtb16": Meaning._extend_two_bytes,
    "pkh(bt|tb)": Meaning._pack,
    "([su])bfx": Meaning._extract,
    "bf([ic])": Meaning._insert,
    f"(b(?:l|x|lx|{'|'.join(_CONDITIONS)})?|cbn?z)": Meaning._branch,
    "tb([bh])": Meaning._table,
    "(?:ldr|str)(s?)[bhd]?": Meaning._transfer_single,
    "(push|pop|(?:ldm|stm)(?:db)?)": Meaning._transfer_multiple,
    "nop|it[te]*|dmb|dsb|isb": Meaning._nothing,
}
