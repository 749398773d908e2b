"""The fixed inputs that a campaign sets against random ones."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..images import Image

# A byte has the mean weight for 27% of inputs, and for all of six once in 2,400.
N_FIXED_INPUTS = 6


def spread_inputs(image: Image, label: str, count: int) -> NDArray[np.uint8]:
    """Uniform inputs that follow from `label`, in every release."""
    bits = np.frombuffer(image.program.input_bits, np.uint8)
    drawn = hashlib.shake_128(label.encode()).digest(count * len(bits))
    return np.frombuffer(drawn, np.uint8).reshape(count, -1) & bits


def fixed_inputs(fixed: Any, image: Image) -> tuple[bytes, ...]:
    """From a user's `fixed`: nothing, one input, or a list of them."""
    checked = image.program.checked_fixed
    if fixed is None and image.program.is_readers_own:
        # Any one input can leave a leaking value with the mean weight of a random one.
        others = spread_inputs(image, "fixed inputs", 16 * N_FIXED_INPUTS)
        return tuple(dict.fromkeys([checked(None), *map(bytes, others)]))[:N_FIXED_INPUTS]
    if not _is_list_of_inputs(fixed):
        return (checked(fixed),)
    if len(fixed) > N_FIXED_INPUTS:
        raise ValueError(f"fixed takes up to {N_FIXED_INPUTS} inputs; got {len(fixed):,}.")
    return tuple(dict.fromkeys(map(checked, fixed)))


def _is_list_of_inputs(fixed: Any) -> bool:
    if isinstance(fixed, np.ndarray):
        return fixed.ndim == 2 and len(fixed) > 0
    is_list = isinstance(fixed, list | tuple) and len(fixed) > 0
    return is_list and isinstance(fixed[0], Sequence | np.ndarray)
