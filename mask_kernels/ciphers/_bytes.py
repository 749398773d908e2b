"""Keys, blocks and tapes, in whichever form they come, as arrays of bytes."""

import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

BYTES_LIKE = (bytes, bytearray, memoryview)


def byte_array(value: Any, name: str) -> NDArray[np.uint8]:
    """`value` as a contiguous uint8 array of the same shape. Nothing is wrapped or rounded."""
    if isinstance(value, bytes | bytearray):
        return np.frombuffer(value, dtype=np.uint8)
    if isinstance(value, str):
        raise TypeError(f"{name} must be bytes, not text. For hexadecimal, use bytes.fromhex(...).")
    if isinstance(value, list | tuple):
        value = [list(row) if isinstance(row, BYTES_LIKE) else row for row in value]
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} has rows of different lengths; each needs 16 bytes.") from None
    if array.ndim == 0 or (array.size and array.dtype.kind not in "iu"):
        raise TypeError(
            f"{name} must be bytes, or whole numbers from 0 to 255; got {reprlib.repr(value)}."
        )
    if array.size and array.dtype != np.uint8 and not 0 <= array.min() <= array.max() <= 255:
        raise ValueError(
            f"{name} must hold values from 0 to 255; got {array.min()} to {array.max()}."
        )
    return np.ascontiguousarray(array, dtype=np.uint8)


def sized_bytes(value: Any, name: str, length: int, why: str = "") -> NDArray[np.uint8]:
    """`value` as one row of `length` bytes."""
    array = byte_array(value, name)
    if array.shape != (length,):
        got = array.size if array.ndim == 1 else f"an array of shape {array.shape}"
        raise ValueError(f"{name} must have {length} bytes{why}; got {got}.")
    return array
