"""What the labs' checks and challenges are simulated with."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..assessment import BITS, BYTES, SBOX, WEIGHTS

__all__ = ["BITS", "BYTES", "SBOX", "WEIGHTS", "random_bytes", "sampled"]


def random_bytes(rng: np.random.Generator, *shape: int) -> NDArray[np.uint8]:
    """Uniform bytes in that shape."""
    return rng.integers(256, size=shape, dtype=np.uint8)


def sampled(weights: ArrayLike, rng: np.random.Generator, noise_std: float = 1) -> NDArray[Any]:
    """A row of samples for each trace: the weights with Gaussian noise, rounded as by a scope."""
    levels = np.asarray(weights, np.float32)
    noisy = levels + noise_std * rng.standard_normal(levels.shape, np.float32)
    return np.rint(noisy).astype(np.int8).reshape(len(levels), -1)
