"""What some of Shamir's shares say of the secret, by trying every polynomial over GF(16)."""

import numpy as np
from numpy.typing import NDArray

from ...fields import GF


def fitting_by_secret(order: int, n_seen: int, secret: int) -> NDArray[np.intp]:
    """For each secret, how many polynomials fit the first `n_seen` shares of `secret`."""
    field, points = GF(16), np.arange(1 + n_seen)
    values = np.zeros((field.size ** (order + 1), len(points)), np.uint8)
    for coefficient in np.indices((field.size,) * (order + 1), np.uint8):
        values = field.products[values, points] ^ coefficient.reshape(-1, 1)
    dealt = values[values[:, 0] == secret][-1]
    fits = (values[:, 1:] == dealt[1:]).all(axis=1)
    return np.bincount(values[fits, 0], minlength=field.size)
