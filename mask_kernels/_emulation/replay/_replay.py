"""Many runs of one image at once, along the path that one run took in Unicorn."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from ..._runtime import vector_path
from ...images._targets import RAM_START, TARGETS
from .._decode import ChipFault, Instruction, code_of
from ._leaks import definition
from ._machine import LANES, Machine
from ._precomputation import HostPrecomputation
from ._reference import Entry, Setting
from ._thumb import Lacking, conditions_of

CONTROL_FLOW = "data-dependent control flow"
LACKING = "an instruction that the replay lacks"
STRAY_ACCESS = "an access outside the memory that the replay holds"
ENDLESS = "a loop that does not end"

# Small enough to stay in the cache until it has been summed.
_TILE_CYCLES = 384
_INSTRUCTIONS_A_CALL = 50_000


class Stop(IntEnum):
    """In the order of `_machine.h`."""

    PAUSED, TILE_FULL, FINISHED, UNDEFINED, PARTED, STRAY_ACCESS = range(6)


class Obstacle(Exception):
    """Its arguments are why these runs cannot be replayed, and the address of the instruction."""


class Replay:
    """For one thread at a time. `path` has the address of each cycle of the window.

    With `n_latches=1` the pipeline leaks its first operand alone, which tells the two apart.
    """

    def __init__(
        self, setting: Setting, entry: Entry, path: NDArray[np.uint32], n_latches: int = 2
    ) -> None:
        image, target = setting.image, TARGETS[setting.image.target]
        flash = image._flash
        self._entry, self._most_instructions = entry, image._most_cycles
        self._code = code_of(target, flash)
        room = np.empty((_TILE_CYCLES + 1) * LANES, np.uint32)
        on_a_cache_line = room[-room.ctypes.data % 64 // room.itemsize :]
        self._tile = on_a_cache_line[: _TILE_CYCLES * LANES].reshape(-1, LANES)
        self._machine = Machine(
            flash.ljust(target.flash_bytes, b"\xff"),
            target.flash_start,
            entry.ram,
            RAM_START,
            entry.registers,
            entry.address,
            entry.generator_address,
            path,
            self._tile,
        )
        self._conditions: dict[int, str] = {}
        self._n_latches = n_latches
        self._setting = setting

    def tiles(self, inputs: NDArray[np.uint8], first_stream: int) -> Iterator[NDArray[np.uint32]]:
        """The leakage of up to `LANES` runs, with a row for each cycle and a column for each run.

        The words are those of `Run.leakage`. A tile is valid until the next one. During long work
        before the window some are empty, which lets the caller stop. Raises `Obstacle`.
        """
        machine, path = self._machine, vector_path()
        streams = np.arange(len(inputs), dtype="<u8") + np.uint64(first_stream)
        machine.plant(self._entry.input_address, inputs)
        machine.plant(self._entry.stream_address, streams[:, None].view(np.uint8))
        if (address := self._entry.precomputed_address) is not None:
            words = HostPrecomputation(self._setting)
            for _ in words.fill(first_stream, len(inputs)):
                yield self._tile[:0]
            machine.plant_words(address, words.in_pairs())
        machine.start()
        stop: int = Stop.PAUSED
        while stop != Stop.FINISHED:
            stop, n_cycles = machine.run(path, _INSTRUCTIONS_A_CALL)
            if stop == Stop.UNDEFINED:
                self._define(machine.address)
            elif stop > Stop.UNDEFINED:
                cause = CONTROL_FLOW if stop == Stop.PARTED else STRAY_ACCESS
                raise Obstacle(cause, machine.address)
            elif machine.n_executed > self._most_instructions:
                raise Obstacle(ENDLESS, machine.address)
            yield self._tile[:n_cycles]

    def _decoded(self, address: int) -> Instruction:
        if address not in self._code.instructions:
            self._code.decode(address)
        return self._code.instructions[address]

    def _define(self, address: int) -> None:
        try:
            instruction = self._decoded(address)
            if instruction.it_bytes:
                following = address + instruction.size
                for condition in conditions_of(instruction):
                    self._conditions[following] = condition
                    following += self._decoded(following).size
            condition = self._conditions.get(address, "")
            self._machine.define(*definition(instruction, condition, self._n_latches))
        except (ChipFault, Lacking):
            raise Obstacle(LACKING, address) from None
