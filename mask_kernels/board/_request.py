"""What a capture is asked for, checked against the firmware and the scope that must do it."""

import math
import reprlib
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import one_of, whole_number
from .._emulation._emulator import Emulator, profile
from ..ciphers import cipher
from ..ciphers._bytes import byte_array
from ..images import Image
from ..images._targets import AVR_SLOWDOWN, TARGETS
from ._scopes import Scope

MAX_TRACES = 10**9
# The key of FIPS-197's example, and the fixed plaintext that TVLA tests commonly use.
DEFAULT_KEY = bytes.fromhex("2b7e151628aed2a6abf7158809cf4f3c")
DEFAULT_FIXED = bytes.fromhex("da39a3ee5e6b4b0d3255bfef95601890")
# The key of RFC 8439's examples.
DEFAULT_CHACHA_KEY = bytes(range(32))

_LEAST_SAMPLES = 8
_STOCK_REPLY_SECONDS = 2.0


@dataclass(frozen=True)
class Request:
    """`image` is None for stock AES firmware. Pilot traces choose the settings left as None."""

    image: Image | None
    n_traces: int
    key: bytes
    plan: str
    fixed: bytes | None
    window: str
    masks: str
    seed: int | None
    gain_db: float | None
    samples_per_cycle: int | None
    n_samples: int | None
    # Whether masks come from the seed even on a chip with a generator, for the emulator to repeat.
    has_known_masks: bool = False

    @property
    def input_bits(self) -> NDArray[np.uint8]:
        """For each byte of an input, the bits that it may have."""
        return np.array(self.image._input_bits if self.image else [0xFF] * 16, np.uint8)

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
        if self.image is None or not self.image._is_emulated:
            return None
        return profile(self.image, self.window).cycles

    def reply_seconds(self, clock_hz: float) -> float:
        """How long to wait for a run: its emulated time, with room for the model to be wrong."""
        if self.image is None:
            return _STOCK_REPLY_SECONDS
        if not self.image._is_emulated:
            return 0.5 + AVR_SLOWDOWN * self.image._most_cycles / clock_hz
        return 0.5 + 3 * profile(self.image, self.window).run_cycles / clock_hz


class Reference:
    """The right outputs: the cipher on the host, or else the image, emulated with masks off."""

    def __init__(self, image: Image | None, key: bytes) -> None:
        self._key = key
        self._emulator = None
        if image and not key:
            self._emulator = Emulator(image)
            self._emulator.firmware.configure("all", "off")

    def outputs(self, inputs: NDArray[np.uint8]) -> list[bytes]:
        """One for each row."""
        if self._emulator:
            return [self._emulator.firmware.run(row.tobytes()) for row in inputs]
        if len(self._key) == len(DEFAULT_CHACHA_KEY):
            return [_key_stream(self._key, row.tobytes()) for row in inputs]
        return [*map(bytes, cipher("aes-unmasked").encrypt(self._key, inputs, n_threads=1))]


def _key_stream(key: bytes, counter_and_nonce: bytes) -> bytes:
    counter, nonce = int.from_bytes(counter_and_nonce[:4], "little"), counter_and_nonce[4:]
    return cipher("chacha20-unmasked").encrypt(key, bytes(64), nonce=nonce, counter=counter)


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
    model = scope.model
    name, windows = (image.scheme, image.windows) if image else ("stock firmware", ["all"])
    usual_window = "round" if "round" in windows else windows[0]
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
    if image is None and masks == "off":
        raise ValueError("Stock firmware has no switch for masks. Leave masks= out.")
    plan = one_of(plan, "plan", ("random", "fixed-vs-random"))
    return Request(
        image=image,
        n_traces=whole_number(n_traces, "n_traces", 1, MAX_TRACES),
        key=checked_key(key, image),
        plan=plan,
        fixed=checked_fixed(fixed, plan, image),
        window=one_of(usual_window if window is None else window, f"window, for {name},", windows),
        masks=masks,
        seed=None if seed is None else whole_number(seed, "seed", 0),
        gain_db=None if gain_db is None else _checked_gain(gain_db, scope),
        samples_per_cycle=samples_per_cycle,
        n_samples=n_samples,
    )


def checked_key(key: Any, image: Image | None) -> bytes:
    if image and not image._key_bytes:
        if key is not None:
            raise ValueError(f"{image.scheme} takes no key. Its inputs are random, or fixed=.")
        return b""
    is_chacha = image is not None and image._key_bytes == len(DEFAULT_CHACHA_KEY)
    usual = DEFAULT_CHACHA_KEY if is_chacha else DEFAULT_KEY
    return usual if key is None else _bytes_of(key, "key", len(usual))


def checked_fixed(fixed: Any, plan: str, image: Image | None) -> bytes | None:
    if plan == "random":
        if fixed is not None:
            raise ValueError('fixed= is the fixed input of plan="fixed-vs-random". Give both.')
        return None
    if image is None or image._key_bytes:
        return DEFAULT_FIXED if fixed is None else _bytes_of(fixed, "fixed", len(DEFAULT_FIXED))
    bits = image._input_bits
    given = bytes(len(bits)) if fixed is None else _bytes_of(fixed, "fixed", len(bits))
    if any(byte & ~allowed for byte, allowed in zip(given, bits, strict=True)):
        raise ValueError(f"fixed holds a value outside {image.parameters['field']}.")
    return given


def _bytes_of(value: Any, name: str, length: int) -> bytes:
    array = byte_array(value, name)
    if array.shape != (length,):
        got = array.size if array.ndim == 1 else f"an array of shape {array.shape}"
        raise ValueError(f"{name} must have {length} bytes; got {got}.")
    return array.tobytes()


def _checked_gain(gain_db: Any, scope: Scope) -> float:
    if scope.gains_db is None:
        raise ValueError(f"A {scope.model.product} has a fixed gain. Leave gain_db= out.")
    least, most = scope.gains_db
    is_number = isinstance(gain_db, Real) and not isinstance(gain_db, bool)
    if not is_number or not math.isfinite(gain_db) or not least <= float(gain_db) <= most:
        raise ValueError(f"gain_db must be from {least} to {most}; got {reprlib.repr(gain_db)}.")
    return float(gain_db)
