"""An image driven directly, with no scope between: for dry runs, cycle counts and exact leakage."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from .._runtime import progress
from ..images import BAUD, TARGETS, Firmware, Image, MaskCounts, frame_of
from ._chip import Chip, Recording
from ._components import COMPONENTS, Component
from ._interrupts import checkpoint
from ._listing import source_map
from ._peripherals import LineFormat, Wiring

CLOCK_HZ = 32 * BAUD
_CYCLES_A_SLICE = 1 << 19
_CYCLES_TO_START = 1 << 21


class Emulator:
    """`firmware` takes the image's commands. After a run, the other attributes describe its window.

    Up to `most_recorded` cycles of the window are recorded. `entropy` seeds the model of a hardware
    generator. Firmware that halts or hangs raises a ValueError that names the line.
    """

    def __init__(
        self,
        image: Image,
        most_recorded: int = 0,
        entropy: int = 0,
        components: tuple[Component, ...] = COMPONENTS,
    ) -> None:
        TARGETS[image.target].require_emulator("A listing")
        self.firmware = Firmware(self._send, self._receive)
        self.window_cycles = self.window_instructions = 0
        self._image = image
        self._most_recorded = most_recorded
        self._sent = bytearray()
        self._rise = (0, 0)
        wiring = Wiring(
            CLOCK_HZ,
            LineFormat(BAUD),
            self._sent.append,
            self._on_trigger,
            np.random.default_rng(entropy),
        )
        self.chip = Chip(TARGETS[image.target], image.flash, wiring, components)
        self._run_until_idle(_CYCLES_TO_START)

    @property
    def recording(self) -> Recording:
        """From the instruction after the trigger's rise, up to the one that lowers it."""
        whole, window = self.chip.recording, slice(self.window_cycles)
        return Recording(whole.addresses[window], whole.components[window])

    def _on_trigger(self, is_high: bool) -> None:
        if is_high:
            # The store that raises the pin is still under way, and is not part of the window.
            self._rise = (self.chip.cycles_after_instruction, self.chip.instructions + 1)
            self.chip.record(self._most_recorded)
        else:
            self.window_cycles = self.chip.cycles - self._rise[0]
            self.window_instructions = self.chip.instructions - self._rise[1]

    def _send(self, command: int, subcommand: int, data: bytes) -> None:
        self.chip.peripherals.receive(frame_of(bytes([command, subcommand, len(data)]) + data))

    def _receive(self) -> bytes:
        self._run_until_idle(self._image.program.most_cycles)
        if not self._sent:
            raise self._failure(self.chip.peripherals.complaint or "it did not answer")
        answer = bytes(self._sent)
        self._sent.clear()
        return answer

    def _run_until_idle(self, most_cycles: int) -> None:
        spent = self.chip.run(_CYCLES_A_SLICE)
        if not self.chip.is_idle:
            with progress(None, f"Emulating {self._image.scheme}", "cycles") as bar:
                while spent < most_cycles and not self.chip.is_idle:
                    checkpoint()
                    spent += self.chip.run(_CYCLES_A_SLICE)
                    bar.update(spent - bar.n)
        if self.chip.fault:
            raise self._failure(self.chip.fault)
        if not self.chip.is_idle:
            hang = f"it had not finished after {most_cycles:,} cycles"
            raise self._failure(self.chip.peripherals.complaint or hang)

    def _failure(self, cause: str) -> ValueError:
        place = source_map(self._image).place(self.chip.last_address)
        return ValueError(
            f"{self._image.scheme} fails in the emulator: {cause}. It had reached "
            f"{place.file}, line {place.line}: {place.source}"
        )


@dataclass(frozen=True)
class Profile:
    """One emulated run. `run_cycles` is from request to reply; the rest is about the window."""

    run_cycles: int
    cycles: int
    instructions: int
    masks: MaskCounts


def run_on_zeros(image: Image, window: str, most_recorded: int = 0) -> tuple[Emulator, int]:
    """An emulator that has just run `image` once, with masks on, and the cycles that this took."""
    emulator = Emulator(image, most_recorded)
    emulator.firmware.configure(window, "seeded")
    emulator.firmware.seed(bytes(32), 0)
    before = emulator.chip.cycles
    emulator.firmware.run(bytes(len(image.program.input_bits)))
    return emulator, emulator.chip.cycles - before


@lru_cache(maxsize=64)
def profile(image: Image, window: str) -> Profile:
    """What one run of `image` costs."""
    emulator, run_cycles = run_on_zeros(image, window)
    masks = emulator.firmware.mask_counts()
    return Profile(run_cycles, emulator.window_cycles, emulator.window_instructions, masks)
