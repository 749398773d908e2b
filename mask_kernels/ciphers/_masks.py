"""The masks of one cipher object: a cryptographic generator or a tape, and how much is spent."""

import hashlib
import secrets
import threading
from dataclasses import dataclass
from typing import Any

from .._checks import whole_number
from ._bytes import byte_array


@dataclass(frozen=True)
class Allowance:
    """The masks set aside for one call: streams of a generator, or a stretch of tape."""

    seed: bytes
    first_stream: int
    tape: memoryview
    # The seed is the operating system's, so nobody expects one generator rather than another.
    is_unrepeatable: bool = False


class MaskSupply:
    """Hands out masks so that no two blocks ever get the same ones."""

    def __init__(self, seed: int | None, tape: Any) -> None:
        if seed is not None and tape is not None:
            raise ValueError("Give a seed or a tape, not both: a tape already fixes every mask.")
        self._seed = None if seed is None else whole_number(seed, "seed", 0)
        self._tape = None if tape is None else memoryview(byte_array(tape, "tape").tobytes())
        self._blocks_served = 0
        self._lock = threading.Lock()

    def set_aside(self, n_blocks: int, bytes_per_block: int) -> Allowance:
        with self._lock:
            first = self._blocks_served
            if self._tape is None:
                no_tape = memoryview(b"")
                allowance = Allowance(generator_key(self._seed), first, no_tape, self._seed is None)
            else:
                left = self._tape[first * bytes_per_block :]
                if len(left) < n_blocks * bytes_per_block:
                    raise ValueError(
                        f"The tape has {len(left):,} bytes left, and this call needs "
                        f"{n_blocks * bytes_per_block:,} ({bytes_per_block:,} a block). "
                        "Give a longer tape, or a seed."
                    )
                allowance = Allowance(b"", first, left)
            self._blocks_served += n_blocks
            return allowance


def generator_key(seed: int | None) -> bytes:
    """What a cipher's `seed` stands for. Firmware that is sent it draws the same masks."""
    if seed is None:
        # Anew for each call, so that a forked process does not repeat its parent's masks.
        return secrets.token_bytes(32)
    return hashlib.sha256(str(seed).encode()).digest()
