"""Runs in Unicorn: what a replay starts from, is checked against and falls back to."""

import io
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from elftools.elf.elffile import ELFFile
from numpy.typing import NDArray

from ...images import GENERATOR_BLOCK_BYTES, RAM_START, Image
from .._components import COMPONENTS, Component
from .._emulator import Emulator
from ._precomputation import host_can_precompute

# A request's data comes after the stuffing's offset, the command, the subcommand and the length.
_FRAME_HEAD_BYTES = 4


@dataclass(frozen=True)
class Setting:
    """What all the runs have in common. `masks` is "seeded" or "off", and `seed` keys the masks."""

    image: Image
    window: str
    masks: str
    key: bytes
    seed: bytes
    components: tuple[Component, ...] = COMPONENTS


class Run(NamedTuple):
    """For each cycle of one window, the instruction, and the bits of each component."""

    addresses: NDArray[np.uint32]
    leakage: NDArray[np.uint8]
    n_instructions: int
    output: bytes


class Entry(NamedTuple):
    """The chip once it has received a request, and before it has drawn a mask.

    Past `words_needed`, its RAM is only for masks that the window does not reach. With a
    `precomputed_address` it has precomputed too, and the host puts each run's own result there.
    """

    address: int
    registers: NDArray[np.uint32]
    ram: NDArray[np.uint32]
    input_address: int
    stream_address: int
    generator_address: int
    words_needed: int
    precomputed_address: int | None = None

    def shortened(self) -> "Entry":
        """The entry from which a replay makes only the masks that it needs."""
        return self._replace(ram=self.ram[: self.words_needed])


def _emulator(setting: Setting, most_cycles: int, first_stream: int) -> Emulator:
    emulator = Emulator(setting.image, most_cycles, components=setting.components)
    emulator.firmware.configure(setting.window, setting.masks)
    emulator.firmware.seed(setting.seed, first_stream)
    if setting.key:
        emulator.firmware.set_key(setting.key)
    return emulator


def emulated(
    setting: Setting, inputs: NDArray[np.uint8], first_stream: int, most_cycles: int
) -> Iterator[Run]:
    """A run for each row, over the serial line as on a board, on the next stream of masks."""
    emulator = _emulator(setting, most_cycles, first_stream)
    for row in inputs:
        output = emulator.firmware.run(row.tobytes())
        recording = emulator.recording
        addresses, leakage = recording.addresses.copy(), recording.components.copy()
        yield Run(addresses, leakage, emulator.window_instructions, output)


def entry_of(setting: Setting, *, skips_precomputation: bool = True) -> Entry:
    """Where every lane starts."""
    image = setting.image
    elf: Any = ELFFile(io.BytesIO((image.folder / "image.elf").read_bytes()))
    # The application is linked first, so its names win over those in a reader's files.
    listed = [*elf.get_section_by_name(".symtab").iter_symbols()]
    symbols = {symbol.name: symbol["st_value"] for symbol in reversed(listed)}
    skips = skips_precomputation and host_can_precompute(image)
    start = symbols["program_accept" if skips else "supply_begin_run"] & ~1
    emulator = _emulator(setting, 0, 0)
    states = emulator.chip.watch(start)
    emulator.firmware.run(bytes(len(image.program.input_bits)))
    # The first block may be spent before the window.
    n_blocks = 1 + -(-emulator.firmware.mask_counts().bytes_in_window // GENERATOR_BLOCK_BYTES)
    return Entry(
        start,
        *states[0],
        input_address=symbols["frame"] + _FRAME_HEAD_BYTES,
        stream_address=symbols["next_stream"],
        generator_address=symbols["generator_next"] & ~1,
        words_needed=(symbols["mask_buffer"] + n_blocks * GENERATOR_BLOCK_BYTES - RAM_START) // 4,
        precomputed_address=symbols["precomputed_words"] if skips else None,
    )
