from ._chip import Chip as Chip
from ._components import (
    COMPONENTS as COMPONENTS,
    Component as Component,
    Hidden as Hidden,
    Leak as Leak,
)
from ._decode import ChipFault as ChipFault, code_of as code_of
from ._emulator import Emulator as Emulator, profile as profile
from ._instruction import SP as SP, Instruction as Instruction
from ._interrupts import checkpoint as checkpoint, interrupts_held as interrupts_held
from ._listing import source_map as source_map
from ._model import (
    NOISE_STD as NOISE_STD,
    SIGNAL_PER_BIT as SIGNAL_PER_BIT,
    LeakageModel as LeakageModel,
)
from ._outputs import Reference as Reference
from ._peripherals import LineFormat as LineFormat, Wiring as Wiring
from .replay._machine import LANES as LANES
from .replay._reference import (
    Entry as Entry,
    Run as Run,
    Setting as Setting,
    emulated as emulated,
    entry_of as entry_of,
)
from .replay._replay import CONTROL_FLOW as CONTROL_FLOW, Obstacle as Obstacle, Replay as Replay
