"""What a capture is asked for, checked against the firmware and the scope that must do it."""

import math
import reprlib
from dataclasses import dataclass
from numbers import Real
from typing import Any

from .._checks import MAX_TRACES, one_of, whole_number
from .._emulation import profile
from ..images import AVR_SLOWDOWN, STOCK_AES, TARGETS, Image, Program
from ._scopes import Scope

_LEAST_SAMPLES = 8
# That gives it about 50, which is enough to be tested.
_TRACES_FOR_ANOTHER_INPUT = 200
_STOCK_REPLY_SECONDS = 2.0


@dataclass(frozen=True)
class Request:
    """Stock firmware has no `image`. Pilot traces choose the settings left as None."""

    program: Program
    image: Image | None
    n_traces: int
    key: bytes
    plan: str
    fixed: tuple[bytes, ...]
    window: str
    masks: str
    seed: int | None
    gain_db: float | None
    samples_per_cycle: int | None
    n_samples: int | None
    # Whether masks come from the seed even on a chip with a generator, for the emulator to repeat.
    has_known_masks: bool = False
    # What a store that is being continued may have for `fixed`, if the user gave none.
    usual_fixed: tuple[bytes, ...] = ()

    @property
    def mask_source(self) -> str:
        """One of the firmware's `MASK_SOURCES`."""
        if self.image is None or self.masks == "off":
            return "off"
        has_generator = TARGETS[self.image.target].has_generator
        return "hardware" if has_generator and not self.has_known_masks else "seeded"

    @property
    def window_cycles(self) -> int | None:
        """As emulated. Nothing is known of stock firmware's, or of an XMEGA's."""
        if self.image is None or not self.image.is_emulated:
            return None
        return profile(self.image, self.window).cycles

    def reply_seconds(self, clock_hz: float) -> float:
        """How long to wait for a run: its emulated time, with room for the model to be wrong."""
        if self.image is None:
            return _STOCK_REPLY_SECONDS
        if not self.image.is_emulated:
            return 0.5 + AVR_SLOWDOWN * self.image.program.most_cycles / clock_hz
        return 0.5 + 3 * profile(self.image, self.window).run_cycles / clock_hz


def program_in(image: Image | None) -> Program:
    """What a target runs. Firmware that names no image of ours is taken for the stock AES."""
    return image.program if image else STOCK_AES


def checked_request(
    image: Image | None,
    scope: Scope,
    n_traces: int,
    *,
    key: Any,
    plan: str,
    fixed: Any,
    window: str | None,
    masks: str,
    seed: int | None,
    gain_db: float | None,
    samples_per_cycle: int | None,
    n_samples: int | None,
) -> Request:
    """The arguments of `Board.capture`, with its defaults filled in."""
    model, program = scope.model, program_in(image)
    if samples_per_cycle is not None:
        samples_per_cycle = whole_number(samples_per_cycle, "samples_per_cycle", 1)
        if samples_per_cycle not in model.rates:
            raise ValueError(
                f"samples_per_cycle must be {' or '.join(map(str, model.rates))} on a "
                f"{model.product}; got {samples_per_cycle}."
            )
    if n_samples is not None:
        label = f"n_samples, on a {model.product},"
        n_samples = whole_number(n_samples, label, _LEAST_SAMPLES, model.most_samples)
    masks = one_of(masks, "masks", ("on", "off"))
    if program.is_stock and masks == "off":
        raise ValueError("Stock firmware has no switch for masks. Leave masks= out.")
    plan = one_of(plan, "plan", ("random", "fixed-vs-random"))
    if plan == "random" and fixed is not None:
        raise ValueError('fixed= is the fixed input of plan="fixed-vs-random". Give both.')
    n_traces = whole_number(n_traces, "n_traces", 1, MAX_TRACES)
    inputs = () if plan == "random" else program.checked_fixed(fixed)
    usual = inputs if fixed is None else ()
    return Request(
        program=program,
        image=image,
        n_traces=n_traces,
        key=program.checked_key(key),
        plan=plan,
        fixed=usual[: 1 + n_traces // _TRACES_FOR_ANOTHER_INPUT] or inputs,
        usual_fixed=usual,
        window=program.checked_window(window),
        masks=masks,
        seed=None if seed is None else whole_number(seed, "seed", 0),
        gain_db=None if gain_db is None else _checked_gain(gain_db, scope),
        samples_per_cycle=samples_per_cycle,
        n_samples=n_samples,
    )


def _checked_gain(gain_db: Any, scope: Scope) -> float:
    if scope.gains_db is None:
        raise ValueError(f"A {scope.model.product} has a fixed gain. Leave gain_db= out.")
    least, most = scope.gains_db
    is_number = isinstance(gain_db, Real) and not isinstance(gain_db, bool)
    if not is_number or not math.isfinite(gain_db) or not least <= float(gain_db) <= most:
        raise ValueError(f"gain_db must be from {least} to {most}; got {reprlib.repr(gain_db)}.")
    return float(gain_db)
