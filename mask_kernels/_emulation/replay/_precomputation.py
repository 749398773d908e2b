"""The precomputation of each lane, from the host's kernel: far quicker than replaying it."""

from collections.abc import Iterator
from functools import lru_cache
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from ..._runtime import vector_path
from ...ciphers import LANES as KERNEL_LANES, aes_layers, precompute
from ...gadgets.bitsliced_aes import N_ROUNDS, round_keys
from ...images import Image
from ._machine import LANES

if TYPE_CHECKING:
    from ._reference import Setting

_round_keys = lru_cache(maxsize=4)(round_keys)


def host_can_precompute(image: Image) -> bool:
    """Not for edited sources or biased masks, of which the kernel knows nothing."""
    is_stock = image.parameters.keys() - {"barriers"} == {"expansions"}
    return image.scheme == "aes-precomputed" and is_stock


class HostPrecomputation:
    """What the firmware would leave in `precomputed_words`, as far as the window reads it."""

    def __init__(self, setting: "Setting") -> None:
        self._setting, self._n_rounds = setting, N_ROUNDS if setting.window == "all" else 1
        n_words = aes_layers().n_words(setting.image.n_shares, self._n_rounds)
        width = KERNEL_LANES
        self._words = np.zeros((LANES // width, n_words, width), np.uint16)

    def fill(self, first_stream: int, n_lanes: int) -> Iterator[None]:
        """Compute the first `n_lanes`, and pause between lots so that the caller can stop."""
        setting, layers, width = self._setting, aes_layers(), KERNEL_LANES
        working = layers.working_memory(setting.image.n_shares, width)
        for first in range(0, n_lanes, width):
            precompute(
                vector_path(),
                setting.image.n_shares,
                layers.tables,
                _round_keys(setting.key),
                b"" if setting.masks == "off" else setting.seed,
                first_stream + first,
                self._n_rounds == 1,
                working,
                self._words[first // width],
            )
            yield

    def in_pairs(self) -> NDArray[np.uint32]:
        """A row for each word of the chip's RAM, and a column for each lane."""
        halves: Any = self._words.transpose(1, 0, 2).reshape(-1, 2, LANES).astype(np.uint32)
        return halves[:, 0] | halves[:, 1] << 16
