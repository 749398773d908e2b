"""From the bits that an emulated core switches to the codes of a scope's converter."""

import math
import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..._checks import one_of
from ..._emulation._chip import COMPONENTS
from .._models import DEFAULT_GAIN_DB

# As fractions of full scale, fitted to the measured traces of ChipWhisperer's Tutorial_B5 project.
# More ones draw more current, which lowers the voltage.
SIGNAL_PER_BIT = -0.0052
NOISE_STD = 0.0038
# A scope's input is AC-coupled. A fixed level stands in for that, and mixes no samples.
RESTING_BITS_PER_COMPONENT = 6
_MOST_NOISE = 1000


@dataclass(frozen=True)
class LeakageModel:
    """Every bit of every chosen component weighs the same. `noise` scales the measured noise."""

    components: tuple[str, ...] = COMPONENTS
    noise: float = 1.0

    @classmethod
    def of(cls, leakage: Any, noise: Any) -> "LeakageModel":
        """From the arguments of `connect`."""
        named = COMPONENTS if leakage is None else leakage
        named = named if isinstance(named, Iterable) and not isinstance(named, str) else [named]
        chosen = {one_of(name, "A component of leakage", COMPONENTS) for name in named}
        noise = 1 if noise is None else noise
        is_number = isinstance(noise, Real) and not isinstance(noise, bool)
        if not is_number or not math.isfinite(noise) or not 0 <= float(noise) <= _MOST_NOISE:
            raise ValueError(
                f"noise is a multiple of the measured noise, from 0 to {_MOST_NOISE:,}; "
                f"got {reprlib.repr(noise)}."
            )
        return cls(tuple(name for name in COMPONENTS if name in chosen), float(noise))

    def bits(self, components: NDArray[np.uint8]) -> NDArray[np.int16]:
        """The chosen columns of a recording, added up for each cycle."""
        total = np.zeros(len(components), np.int16)
        for name in self.components:
            total += components[:, COMPONENTS.index(name)]
        return total

    def codes(
        self, bits: NDArray[np.int16], gain_db: float, adc_bits: int, rng: np.random.Generator
    ) -> NDArray[np.uint16]:
        """What the converter makes of a number of bits for each sample."""
        resting = RESTING_BITS_PER_COMPONENT * len(self.components)
        level = np.float32(SIGNAL_PER_BIT) * (bits - resting)
        level += np.float32(self.noise * NOISE_STD) * rng.standard_normal(len(bits), np.float32)
        n_codes, amplification = 1 << adc_bits, 10 ** ((gain_db - DEFAULT_GAIN_DB) / 20)
        codes = np.rint(level * np.float32(amplification * n_codes)) + n_codes // 2
        return codes.clip(0, n_codes - 1).astype(np.uint16)

    def described(self) -> dict[str, Any]:
        """For a store's provenance."""
        return {"components": list(self.components), "noise": self.noise}

    def __str__(self) -> str:
        return f"leakage: {', '.join(self.components) or 'none'}; noise × {self.noise:g}"
