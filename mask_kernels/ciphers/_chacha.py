"""The ChaCha20 of RFC 8439, unmasked and around each masked adder of the ARX paper."""

from typing import Any, NamedTuple, overload

import numpy as np

from .._checks import whole_number
from .._runtime import map_in_threads, progress, thread_count, vector_path
from ..gadgets import arx
from ..words import Words
from . import _chacha_kernel
from ._bytes import BYTES_LIKE, byte_array, sized_bytes
from ._gadgets import Gadget, recorded, sharewise
from ._masks import MaskSupply
from ._scheme import Bytes, MaskedCipher, Port, Scheme, check_output_size

BLOCK_BYTES = 64
ADDITIONS_PER_BLOCK = 20 * 16 + 16
MAX_COUNTER = 2**32 - 1
# A tenth of a second of work at most.
_JOB_BYTES = 8192 * BLOCK_BYTES


class _Adder(NamedTuple):
    gadget: Any
    # Of a whole block.
    random_bits: int
    # A core without Thumb-2 finds these files of firmware/schemes/ empty, and takes the C.
    assembly: tuple[str, ...]


# In the order of firmware/schemes/chacha.h.
_ADDERS = {
    "chacha20-unmasked": _Adder(None, 0, ("unmasked",)),
    "chacha20-biryukov": _Adder(arx.biryukov_add, 512, ()),
    "chacha20-threshold": _Adder(
        arx.with_fresh_guard(arx.threshold_add), 512 + 1, ("threshold", "xor_rotate")
    ),
    "chacha20-threshold-optimized": _Adder(
        arx.with_fresh_guard(arx.optimized_add), 512 + 1, ("optimized", "xor_rotate")
    ),
    "chacha20-refreshed": _Adder(
        arx.refreshed_add, 512 + 64 * ADDITIONS_PER_BLOCK, ("refreshed", "xor_rotate")
    ),
}


class MaskedChaCha20(MaskedCipher):
    """ChaCha20 on two shares, or unmasked. Each block of 64 bytes shares its whole state afresh.

    >>> from mask_kernels import cipher
    >>> chacha = cipher("chacha20-threshold", seed=0)
    >>> chacha.encrypt(bytes(32), bytes(8), nonce=bytes(12)).hex()
    '76b8e0ada0f13d90'
    """

    unmasked = "chacha20-unmasked"
    # That of RFC 8439's examples.
    example_key = bytes(range(32))
    block_bytes = BLOCK_BYTES
    windows = ("addition", "quarter-round", "round", "all")

    def __init__(self, name: str, masks: MaskSupply, /) -> None:
        self._scheme, self._adder = list(_ADDERS).index(name), _ADDERS[name]
        order = 1 if self._adder.gadget else 0
        # A guard bit takes a whole byte.
        super().__init__(name, masks, order + 1, order, -(-self._adder.random_bits // 8))

    @overload
    def encrypt(
        self, key: Any, message: bytes, *, nonce: Any, counter: int = 0, n_threads: int | None = ...
    ) -> bytes: ...
    @overload
    def encrypt(
        self, key: Any, message: Any, *, nonce: Any, counter: int = 0, n_threads: int | None = ...
    ) -> Any: ...
    def encrypt(
        self, key: Any, message: Any, *, nonce: Any, counter: int = 0, n_threads: int | None = None
    ) -> Any:
        """Encrypt or decrypt a message of any length, whose first block has this `counter`."""
        output = self._run(key, message, nonce, counter, 1, n_threads, vector_path())
        return output.tobytes() if isinstance(message, BYTES_LIKE) else output

    def encrypt_to_shares(
        self, key: Any, message: Any, *, nonce: Any, counter: int = 0, n_threads: int | None = None
    ) -> Bytes:
        """Like `encrypt`, without the unmasking: a row for each byte, a column for each share."""
        output = self._run(key, message, nonce, counter, self.n_shares, n_threads, vector_path())
        return output.reshape(-1, self.n_shares)

    def replies(self, key: bytes, inputs: Bytes) -> list[bytes]:
        """A block of key stream for each row, which holds the counter and then the nonce."""
        zeros = bytes(BLOCK_BYTES)
        return [
            self.encrypt(key, zeros, nonce=row[4:], counter=int.from_bytes(row[:4], "little"))
            for row in map(bytes, inputs)
        ]

    def port(self) -> Port:
        """The same cipher for a chip."""
        assembly = [f"schemes/chacha_{name}.S" for name in self._adder.assembly]
        return Port(
            {},
            output_shares_bytes=BLOCK_BYTES * self.n_shares,
            # The state's masks and the guard are drawn before the run.
            mask_bytes=(self.random_bytes_per_block - BLOCK_BYTES * self.order) // 4 * 4,
            most_cycles=10**7,
            sources=("app/chacha_program.c", *assembly),
            files={},
            defines={"CHACHA_SCHEME": self._scheme, **({"WITH_ASSEMBLY": 1} if assembly else {})},
        )

    def _run(
        self,
        key: Any,
        message: Any,
        nonce: Any,
        counter: int,
        width: int,
        n_threads: int | None,
        path: int,
    ) -> Bytes:
        key, nonce = _sized(key, "key", 32), _sized(nonce, "nonce", 12)
        counter = whole_number(counter, "counter", 0, MAX_COUNTER)
        n_threads = thread_count(n_threads)
        text = _checked_message(message, counter, width)
        per_block = self.random_bytes_per_block
        allowance = self._masks.set_aside(-(-len(text) // BLOCK_BYTES), per_block)
        output = np.empty(len(text) * width, np.uint8)

        def encrypt_from(start: int) -> int:
            block, part = start // BLOCK_BYTES, text[start : start + _JOB_BYTES]
            drawn = _chacha_kernel.encrypt(
                self._scheme,
                path,
                key,
                (counter + block).to_bytes(4, "little") + nonce,
                part,
                output[start * width : (start + len(part)) * width],
                allowance.seed,
                allowance.first_stream + block,
                allowance.tape[block * per_block :],
                per_block,
            )
            with self._counting:
                self.random_bytes_drawn += drawn
            return len(part)

        starts = range(0, len(text), _JOB_BYTES)
        with progress(len(text), self.name, "bytes") as bar:
            for done in map_in_threads(encrypt_from, starts, max(1, min(n_threads, len(starts)))):
                bar.update(done)
        return output

    def __repr__(self) -> str:
        shares = "2 Boolean shares" if self.order else "1 share"
        return f"<{self.name}: {shares}, {self._adder.random_bits:,} random bits a block>"


def _sized(value: Any, name: str, length: int) -> bytes:
    return sized_bytes(value, name, length, ", as in RFC 8439").tobytes()


def _checked_message(message: Any, counter: int, width: int) -> Bytes:
    if isinstance(message, str):
        raise TypeError("message must be bytes, not text. Use message.encode().")
    text = byte_array(message, "message")
    if text.ndim != 1:
        raise ValueError(
            f"message must be one row of bytes; got the shape {text.shape}. Flatten it, or "
            "encrypt each row with a nonce of its own."
        )
    room = (MAX_COUNTER + 1 - counter) * BLOCK_BYTES
    if len(text) > room:
        raise ValueError(
            f"The 32-bit counter would overflow: from counter={counter:,} there is key stream for "
            f"{room:,} bytes, and the message has {len(text):,}. Start lower, or give the rest "
            "another nonce."
        )
    check_output_size(len(text) * width, "Encrypt the message in parts, and advance the counter.")
    return text


def _gadgets(chacha: MaskedChaCha20) -> list[Gadget]:
    if (adder := _ADDERS[chacha.name].gadget) is None:
        return []
    shape: dict[str, Any] = {"n_shares": 2, "field": Words(4)}
    return [
        recorded("adder of 4 bits", adder, **shape),
        sharewise("XOR and rotation", arx.xor_rotate, distance=1, **shape),
    ]


SCHEMES = dict.fromkeys(_ADDERS, Scheme(MaskedChaCha20, _gadgets))
