"""A program of `firmware/`, compiled for the ATmega644P."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._checks import one_of
from ..ciphers import byte_array, sized_bytes
from ..images import (
    AVR_ROOM_TO_MEASURE_IN,
    CONFIGURATION,
    Recipe,
    cipher_recipe,
    configuration,
    gather,
    run,
    write_files,
)
from ._run import CAPACITY, MARKS, DoesNotFit, Run, simulate
from ._sboxes import with_assembly
from ._tools import compiler, tool

_FLAGS = (
    "-mmcu=atmega644p",
    "-O2",
    "-ffunction-sections",
    "-fdata-sections",
    "-Werror=implicit-function-declaration",
    # Otherwise a pointer into flash silently becomes one into RAM.
    "-Werror=addr-space-convert",
    "-DTABLES_IN_FLASH",
    *(f"-I{name}" for name in ("made", "app", "own", "schemes", "avr")),
)


@dataclass(frozen=True)
class Build:
    """A program whose code and static data fit. The stack is measured when it runs."""

    flash_bytes: int
    static_ram_bytes: int
    _program: Recipe = field(repr=False)
    _flash: bytes = field(repr=False)

    def run(self, key: bytes, plaintext: bytes, tape: bytes = b"") -> Run:
        """Encrypt one block, with masks read from `tape` as the host's kernel reads them."""
        return self.run_many(key, [plaintext], tape)[0]

    def run_many(
        self, key: bytes, plaintexts: Sequence[bytes], tape: bytes, *, watch: str | None = None
    ) -> list[Run]:
        """Encrypt each block in turn. `watch` names the part whose first run gives `values`."""
        program = self._program
        key = sized_bytes(key, "key", program.key_bytes).tobytes()
        blocks = (sized_bytes(block, "plaintext", len(program.input_bits)) for block in plaintexts)
        inputs = b"".join(key + block.tobytes() for block in blocks)
        tape = byte_array(tape, "tape").tobytes()
        watch = watch and one_of(watch, "watch", MARKS)
        return simulate(program, self._flash, self.static_ram_bytes, inputs, tape, watch)


def build(
    program: str | Recipe, *, flags: Sequence[str] = (), assembly: bool = False, **parameters: Any
) -> Build:
    """Compile a cipher, with its `parameters`, by `avr-gcc -O2` and any further `flags`.

    `assembly` swaps the S-box of a cipher of the inner-product paper for one in assembly.
    Raises `DoesNotFit` if it needs more than 64 KB of flash or 4 KB of RAM.
    """
    if "mask_values" in parameters:
        raise TypeError("Masks come from the tape of each run, so leave out mask_values=.")
    if isinstance(flags, str):
        raise TypeError(f"flags must be a list, such as {flags.split()}.")
    if not isinstance(program, Recipe):
        program = cipher_recipe(program, parameters)
    if assembly:
        program = with_assembly(program)
    files = gather(["avr/timed_main.c"], program)
    files[CONFIGURATION] = configuration(program, {})
    command = [*compiler().compile, *_FLAGS, f"-DFIXED_N_SHARES={program.n_shares}", *flags]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_files(files, folder)
        objects = []
        for number, source in enumerate(files):
            if source.endswith((".c", ".S")):
                ahead = ["-include", "timed.h"] if source.endswith(".c") else []
                objects.append(f"{number}.o")
                run([*command, *ahead, "-c", source, "-o", objects[-1]], folder)
        link = [*command, "-Wl,--gc-sections", *objects, "-o", "image.elf"]
        run([*link, *AVR_ROOM_TO_MEASURE_IN], folder)
        sizes = run([tool("avr-size"), "image.elf"], folder).splitlines()[1]
        code, data, zeroed = map(int, sizes.split()[:3])
        for memory, needed in {"flash": code + data, "RAM": data + zeroed}.items():
            if needed > CAPACITY[memory]:
                raise DoesNotFit(program.scheme, memory, needed)
        # Once more without the leniency, which would also let a missing function pass.
        run(link, folder)
        run([tool("avr-objcopy"), "-O", "binary", "image.elf", "image.bin"], folder)
        return Build(code + data, data + zeroed, program, (folder / "image.bin").read_bytes())
