import numpy as np
from numpy.typing import NDArray

N_QUANTILES: int

def add_tile(
    path: int,
    tile: NDArray[np.uint8],
    first_cycle: int,
    n_traces: int,
    noise_key: int,
    quantiles: NDArray[np.int16],
    weights: NDArray[np.float64],
    centres: NDArray[np.int32],
    sums: NDArray[np.int64],
    powers: NDArray[np.float64],
) -> None: ...
def draw_noise(key: int, quantiles: NDArray[np.int16], out: NDArray[np.int16]) -> None: ...
