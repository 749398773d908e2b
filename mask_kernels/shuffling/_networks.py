"""Shuffling with no memory to look up in: every choice between wires is made by gates.

A bit is 0 or `one`, which is 1 in a field and all ones in a word, so that a product with a bit
keeps a value or clears it. Numbers are lists of bits, the lowest first. Widths are powers of two.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache
from typing import Any

from ..circuits import Circuit
from ..circuits.gates import Domain, one
from ..circuits.wire import Wire
from ..words import Words

Wires = Sequence[Wire]
Rand = Callable[[], Wire]


def random_bits(count: int, rand: Rand) -> list[Wire]:
    bits = [rand() for _ in range(count)]
    bits = [bit if bit.field.size == 2 else bit & 1 for bit in bits]
    return [0 - bit if isinstance(bit.field, Words) else bit for bit in bits]


def select(bit: Wire, if_set: Wire, if_clear: Wire) -> Wire:
    return if_clear ^ bit * (if_set ^ if_clear)


def subtract(a: Wires, b: Wires) -> list[Wire]:
    """a - b, modulo 2 to the number of bits."""
    difference = [a[0] ^ b[0]]
    differ, borrow = difference[0], None
    for k in range(1, len(a)):
        borrow = differ * b[0] if borrow is None else select(differ, b[k - 1], borrow)
        differ = a[k] ^ b[k]
        difference.append(differ ^ borrow)
    return difference


def cyclic_shift(slots: Wires, amount: Wires) -> list[Wire]:
    """Shift by 1, 2, 4, ... slots or leave them, as each bit of `amount` says."""
    for layer, bit in enumerate(amount):
        slots = [select(bit, slots[s - 2**layer], slot) for s, slot in enumerate(slots)]
    return list(slots)


def circuit_gate(operation: Callable[..., Wire], operands: Sequence[Wires], rand: Rand) -> Wires:
    """Algorithm 1 as in Appendix D. A wire is the bits of its position, and then its slots."""
    n_bits = len(operands[0]).bit_length() - 1
    position = random_bits(n_bits, rand)
    moved = [cyclic_shift(x[n_bits:], subtract(position, x[:n_bits])) for x in operands]
    return [*position, *map(operation, *moved)]


def swap_if(bit: Wire, a: Wires, b: Wires) -> tuple[list[Wire], list[Wire]]:
    changes = [bit * (x ^ y) for x, y in zip(a, b, strict=True)]
    return (
        [x ^ change for x, change in zip(a, changes, strict=True)],
        [y ^ change for y, change in zip(b, changes, strict=True)],
    )


def _compare_and_swap(a: Wires, b: Wires) -> tuple[list[Wire], list[Wire]]:
    """Put two entries in order. An entry is a value, and then the bits of its key."""
    is_greater = a[1] * (a[1] ^ b[1])
    for x, y in zip(a[2:], b[2:], strict=True):
        is_greater = select(x ^ y, x, is_greater)
    return swap_if(is_greater, a, b)


@lru_cache(maxsize=16)
def _comparator(n_wires: int, domain: Domain) -> Circuit:
    return Circuit.record(_compare_and_swap, n_shares=n_wires, field=domain, name="comparator")


def comparisons(width: int) -> Iterator[tuple[int, int]]:
    """The pairs that Batcher's odd-even merge sort compares, in order."""
    sizes = [2**power for power in range(width.bit_length() - 1)]
    for run in sizes:
        for gap in reversed(sizes[: run.bit_length()]):
            for start in range(gap % run, width - gap, 2 * gap):
                for low in range(start, start + gap):
                    if low // (2 * run) == (low + gap) // (2 * run):
                        yield low, low + gap


def sort_at_random(flags: Wires, values: Wires, rand: Rand, key_bits: int) -> tuple[Wires, Wires]:
    """Sort by random keys, of which the flagged slots share one, so that they end side by side."""
    shared = random_bits(key_bits, rand)
    # The flag is the key's lowest bit, or a dummy with the same key could come between the two.
    entries: list[Any] = [
        [value, flag, *map(select, [flag] * key_bits, shared, random_bits(key_bits, rand))]
        for flag, value in zip(flags, values, strict=True)
    ]
    comparator = _comparator(key_bits + 2, flags[0].field)
    for low, high in comparisons(len(entries)):
        entries[low], entries[high] = comparator(entries[low], entries[high])
    return [entry[1] for entry in entries], [entry[0] for entry in entries]


def sorting_gate(
    operation: Callable[..., Wire], operands: Sequence[Wires], rand: Rand, key_bits: int
) -> Wires:
    """ISW's gate (section 2.6). A wire is a flag for each slot, clear for $, and then the slots."""
    width, true = len(operands[0]) // 2, one(operands[0][0].field)
    if len(operands) == 1:
        values = [*map(operation, operands[0][width:])]
        flags, u = sort_at_random(operands[0][:width], values, rand, key_bits)
        return [*flags, *u]

    a, b = operands
    in_either = [a[s] ^ b[s] ^ a[s] * b[s] for s in range(width)]
    values = [
        select(a[s], select(b[s], operation(x, y), x), y)
        for s, (x, y) in enumerate(zip(a[width:], b[width:], strict=True))
    ]
    flags, u = sort_at_random(in_either, values, rand, key_bits)
    # Slot j looks at j, j + 1 and j + 2. They wrap round, or a lone value in slot 0 would be lost.
    trios = [(j, (j + 1) % width, (j + 2) % width) for j in range(width)]
    return [
        *(select(flags[j], flags[k], flags[k] * (flags[m] ^ true)) for j, k, m in trios),
        *(select(flags[j], operation(u[j], u[k]), u[k]) for j, k, _ in trios),
    ]


def random_shift(flags: Wires, values: Wires, rand: Rand) -> tuple[Wires, Wires]:
    """One cyclic shift by a random amount, of slots whose position is not written down."""
    amount = random_bits(len(flags).bit_length() - 1, rand)
    return cyclic_shift(flags, amount), cyclic_shift(values, amount)


def randomizing_network(flags: Wires, values: Wires, rand: Rand) -> tuple[Wires, Wires]:
    """Section 5.2: a random shift, and then a layer of random swaps for each bit of a position."""
    cells = [[*cell] for cell in zip(*random_shift(flags, values, rand), strict=True)]
    for layer in range(len(cells).bit_length() - 1):
        for low in (s for s in range(len(cells)) if not s >> layer & 1):
            high = low + 2**layer
            cells[low], cells[high] = swap_if(random_bits(1, rand)[0], cells[low], cells[high])
    return [cell[0] for cell in cells], [cell[1] for cell in cells]
