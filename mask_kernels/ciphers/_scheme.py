"""What every scheme gives: a cipher on the host, its C for a chip, and its gadgets."""

import textwrap
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ._gadgets import Gadget
from ._masks import MaskSupply

MAX_OUTPUT_BYTES = 2**32
Bytes = NDArray[np.uint8]


class Port(NamedTuple):
    """A cipher as an implementation of `firmware/app/program.h`.

    `parameters` make the same cipher again. The rest is as in an image's `Recipe`.
    """

    parameters: dict[str, Any]
    output_shares_bytes: int
    mask_bytes: int
    most_cycles: int
    sources: tuple[str, ...]
    files: dict[str, bytes]
    defines: dict[str, str | int]
    has_precomputation: bool = False


class MaskedCipher(ABC):
    """What `mask_kernels.cipher` returns. It is for study, and protects nothing on this computer.

    `order` is the number of probes that the encoding withstands. `random_bytes_per_block` is how
    much of a tape one block needs, and `random_bytes_drawn` what the kernel has counted.
    """

    # The cipher that gives the same outputs without masks.
    unmasked: ClassVar[str]
    example_key: ClassVar[bytes]
    block_bytes: ClassVar[int]
    # The parts that its firmware can raise the trigger for, from the shortest.
    windows: ClassVar[tuple[str, ...]]

    def __init__(
        self, name: str, masks: MaskSupply, n_shares: int, order: int, random_bytes: int
    ) -> None:
        self.name, self.n_shares, self.order = name, n_shares, order
        self.random_bytes_per_block = random_bytes
        self.random_bytes_drawn = 0
        self._masks = masks
        self._counting = threading.Lock()

    @abstractmethod
    def encrypt(self, *key_and_text: Any, **options: Any) -> Any:
        """Bytes for bytes, and an array for an array."""

    @abstractmethod
    def encrypt_to_shares(self, *key_and_text: Any, **options: Any) -> Bytes:
        """Like `encrypt`, without the unmasking: the result has one more axis, for the shares."""

    @abstractmethod
    def replies(self, key: bytes, inputs: Bytes) -> list[bytes]:
        """What its firmware should answer to each row of 16 bytes."""

    @abstractmethod
    def port(self) -> Port:
        """The same cipher for a chip."""


class Scheme(NamedTuple):
    """All that the host, the firmware and the comparison know of one name.

    `make` takes that name, the masks, and then the cipher's own parameters. `gadgets` records
    those of a cipher that it made, the non-linear ones first. `settings` are the parameters of
    each row in the comparison.
    """

    make: Callable[..., MaskedCipher]
    gadgets: Callable[[Any], list[Gadget]]
    settings: Sequence[dict[str, int]] = ({},)


def three_orders(**others: int) -> list[dict[str, int]]:
    """The usual `settings` of a scheme that has an order to choose."""
    return [{"order": order} | others for order in (1, 2, 3)]


def check_output_size(n_bytes: int, advice: str) -> None:
    if n_bytes > MAX_OUTPUT_BYTES:
        raise ValueError(
            f"The result would take {n_bytes:,} bytes, past the limit of "
            f"{MAX_OUTPUT_BYTES:,}. {advice}"
        )


def c_constant(declaration: str, entries: Iterable[int]) -> str:
    """A table that the host computed, as C."""
    return f"\nconst {declaration} = {{\n{textwrap.fill(', '.join(map(str, entries)), 100)}\n}};\n"
