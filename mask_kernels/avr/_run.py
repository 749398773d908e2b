"""One flash image in simavr, over some blocks of input."""

import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from ..images import AVR_SLOWDOWN, WINDOWS, Recipe
from ._tools import simulator

CHIP = "ATmega644P"
CAPACITY = {"flash": 64 * 1024, "RAM": 4 * 1024}
# As in firmware/avr/ports.h.
MARKS = {name: number for number, name in enumerate(WINDOWS) if name} | {
    "inversion": 12,
    "sharing": 13,
    "unmasking": 14,
}
_FAILURES = {
    "tape": "read past the end of its tape. Give a longer one",
    "cycles": "did not finish, and is taken to hang",
    "marks": "opened a mark twice, or did not close it",
    "crash": "crashed",
}


class DoesNotFit(ValueError):
    """A program needs at least `needed` bytes of `memory`, which is "flash" or "RAM"."""

    def __init__(self, scheme: str, memory: str, needed: int) -> None:
        super().__init__(scheme, memory, needed)
        self.scheme, self.memory, self.needed = scheme, memory, needed

    def __str__(self) -> str:
        return (
            f"{self.scheme} needs at least {self.needed:,} bytes of {self.memory}, and the "
            f"{CHIP} has {CAPACITY[self.memory]:,}. Use fewer shares or less unrolling."
        )


@dataclass(frozen=True)
class Part:
    """A marked stretch of code: how often it ran in one block, and its totals over those runs."""

    count: int
    cycles: int
    random_bytes: int


@dataclass(frozen=True)
class Run:
    """One block. `cycles` and `random_bytes` are those of the part "all": shares to shares.

    A random byte is charged its load, two cycles. `priced` adds the cost of making it.
    """

    output: bytes
    output_shares: bytes
    parts: dict[str, Part]
    flash_bytes: int
    ram_bytes: int
    # A hash of the addresses of the instructions run: constant-flow code has only one.
    path: int = field(repr=False)
    # For each instruction of the watched part, the byte that it left in its register or stored.
    values: bytes = field(repr=False)

    @property
    def cycles(self) -> int:
        return self.parts["all"].cycles

    @property
    def random_bytes(self) -> int:
        return self.parts["all"].random_bytes

    def priced(self, cycles_per_random_byte: float) -> float:
        """The cycles if each random byte takes this long to make."""
        return self.cycles + cycles_per_random_byte * self.random_bytes


def simulate(
    program: Recipe, flash: bytes, static_ram: int, inputs: bytes, tape: bytes, watch: str | None
) -> list[Run]:
    """`inputs` holds the key and the plaintext of each block in turn."""
    limits = [static_ram, AVR_SLOWDOWN * program.most_cycles, MARKS[watch] if watch else 0]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for stem, contents in {"flash": flash, "input": inputs, "tape": tape}.items():
            (folder / f"{stem}.bin").write_bytes(contents)
        command = [simulator(), *map(str, limits)]
        printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
        *lines, ending = printed.stdout.splitlines() or ["crash"]
        if ending == "stack":
            raise DoesNotFit(program.scheme, "RAM", static_ram + int(lines[-1]))
        if ending != "done":
            failure = _FAILURES.get(ending, _FAILURES["crash"])
            raise ValueError(f"On the simulated {CHIP}, {program.scheme} {failure}.")
        outputs = _split((folder / "output.bin").read_bytes(), len(lines))
        values = _split((folder / "values.bin").read_bytes(), len(lines))

    runs = []
    for line, output, watched in zip(lines, outputs, values, strict=True):
        stack, path, *totals = map(int, line.split())
        parts = {name: Part(*totals[3 * mark : 3 * mark + 3]) for name, mark in MARKS.items()}
        runs.append(
            Run(
                output=output[: program.output_bytes],
                output_shares=output[program.output_bytes :],
                parts={name: part for name, part in parts.items() if part.count},
                flash_bytes=len(flash),
                ram_bytes=static_ram + stack,
                path=path,
                values=watched,
            )
        )
    return runs


def _split(joined: bytes, n_pieces: int) -> list[bytes]:
    length, left_over = divmod(len(joined), max(n_pieces, 1))
    if left_over:
        raise ValueError("The watched part does not take the same steps for every input.")
    return [joined[i * length : (i + 1) * length] for i in range(n_pieces)]
