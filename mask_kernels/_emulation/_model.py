"""A leakage model: which components leak, how strongly, and under how much noise."""

import math
import reprlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import one_of
from ._components import COMPONENTS, Component

# As fractions of full scale, fitted to the measured traces of ChipWhisperer's Tutorial_B5 project.
# More ones draw more current, which lowers the voltage.
SIGNAL_PER_BIT = -0.0052
NOISE_STD = 0.0038
_MOST = 1000


@dataclass(frozen=True)
class LeakageModel:
    """A sample is the sum of each component's bits times its weight, and noise.

    `noise` scales the measured noise. A component of weight zero is still recorded, so that the
    same run can be weighed anew.
    """

    components: tuple[Component, ...] = COMPONENTS
    weights: tuple[float, ...] = (1.0,) * len(COMPONENTS)
    noise: float = 1.0

    @classmethod
    def of(cls, leakage: Any, noise: Any) -> "LeakageModel":
        """From a user's arguments: a model, a component's name, several, or a weight by name."""
        model = leakage if isinstance(leakage, cls) else cls()
        if leakage is not None and model is not leakage:
            model = model.weighing(leakage)
        if noise is None:
            return model
        return replace(model, noise=_amount(noise, "noise is a multiple of the measured noise"))

    @classmethod
    def recording(cls, names: Sequence[str]) -> "LeakageModel":
        """A model of these components. One that is unknown here can be weighed, but not run."""
        known = {component.name: component for component in COMPONENTS}
        components = tuple(known.get(name, Component(name, lambda _: ())) for name in names)
        return cls(components, (1.0,) * len(names))

    def weighing(self, chosen: Any) -> "LeakageModel":
        """The same with other weights. Those not `chosen` get none."""
        if not isinstance(chosen, Mapping):
            is_several = isinstance(chosen, Iterable) and not isinstance(chosen, str)
            chosen = [(name, 1) for name in (chosen if is_several else [chosen])]
        weights = {
            one_of(name, "A component of leakage", self.names): _amount(
                each, "A weight is a number"
            )
            for name, each in (chosen.items() if isinstance(chosen, Mapping) else chosen)
        }
        return replace(self, weights=tuple(weights.get(name, 0.0) for name in self.names))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(component.name for component in self.components)

    @property
    def chosen(self) -> list[str] | dict[str, float]:
        """As `of` takes it and JSON holds it."""
        weights = {name: each for name, each in zip(self.names, self.weights, strict=True) if each}
        return [*weights] if {*weights.values()} <= {1} else weights

    @property
    def noise_bits(self) -> float:
        """The noise's deviation, in bits of weight 1."""
        return self.noise * NOISE_STD / abs(SIGNAL_PER_BIT)

    def bits(self, recorded: NDArray[np.uint8]) -> NDArray[np.float32]:
        """The weighted sum over the second axis, which has the components."""
        return np.einsum("ck...,k->c...", recorded, np.array(self.weights, np.float32))

    def described(self) -> dict[str, Any]:
        """For a store's provenance."""
        return {"components": self.chosen, "noise": self.noise}

    def __str__(self) -> str:
        chosen = self.chosen
        named = [f"{n} × {w:g}" for n, w in chosen.items()] if isinstance(chosen, dict) else chosen
        return f"leakage: {', '.join(named) or 'none'}; noise × {self.noise:g}"


def _amount(value: Any, what: str) -> float:
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    if not is_number or not math.isfinite(value) or not 0 <= float(value) <= _MOST:
        raise ValueError(f"{what}, from 0 to {_MOST:,}; got {reprlib.repr(value)}.")
    return float(value)
