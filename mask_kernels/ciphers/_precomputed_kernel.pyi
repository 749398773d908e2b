from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

# Returns the number of mask bytes drawn.
def precompute(
    n_shares: int,
    tables: list[bytes],
    sbox: bytes,
    key: NDArray[np.uint8],
    seed: bytes,
    first_stream: int,
    tapes: NDArray[np.uint8],
    working: NDArray[np.uint16],
    precomputed: NDArray[np.uint16],
    check: Callable[[], None],
) -> int: ...
def run_online(
    n_shares: int,
    tables: list[bytes],
    precomputed: NDArray[np.uint16],
    plaintexts: NDArray[np.uint8],
    output: NDArray[np.uint8],
) -> None: ...
