"""The bitsliced AES of the random-probing paper, whose two phases can be called apart."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._checks import whole_number
from .._runtime import thread_count
from .._single_use import SingleUse
from ..fields import GF
from ..gadgets import bitsliced_aes, compilers, random_probing
from . import _precomputed_kernel
from ._aes import AES, Report, checked_blocks, checked_key
from ._bytes import BYTES_LIKE
from ._gadgets import Gadget, sharewise
from ._masks import Allowance, MaskSupply
from ._precomputed_layers import aes_layers
from ._precomputed_source import layers_in_c
from ._scheme import MAX_OUTPUT_BYTES, Bytes, Port, Scheme

MAX_EXPANSIONS = 3
# A few hundredths of a second of work, unless one block is more.
_MASK_BYTES_A_JOB = 1 << 23
_ONLINE_BLOCKS_A_JOB = 1024
# Far above what the generator and the gadgets take.
_MOST_CYCLES_A_MASK_BYTE = 400


@cache
def _mask_words(expansions: int) -> int:
    """With the inputs' masks. Counting in the expanded gadgets would take longer than a block."""
    # What an addition or a copy draws, and a multiplication: the matrix N of section 3.5.
    add = multiply = 0
    n_shares = 1
    for _ in range(expansions):
        add, multiply = 21 * add + 6 * n_shares, 9 * multiply + 72 * add + 18 * n_shares
        n_shares *= 3
    plain = bitsliced_aes.circuit()
    counts = plain.count()
    return (
        len(plain.inputs) * n_shares
        + (counts.additions + counts.copies) * add
        + counts.multiplications * (multiply + 9 * add + 2 * n_shares)
        + (counts.scalings + counts.shifts + counts.nots) * add // 2
    )


class PrecomputedAES(AES):
    """AES-128 on `n_shares` masks and a public share. `encrypt` runs both phases."""

    def __init__(self, name: str, masks: MaskSupply, /, expansions: int = 1) -> None:
        self.expansions = whole_number(expansions, "expansions", 1, MAX_EXPANSIONS)
        n_shares = 3**self.expansions
        super().__init__(name, masks, n_shares, n_shares - 1, 2 * _mask_words(self.expansions))
        self._layers = aes_layers()

    @property
    def precomputed_bytes_per_block(self) -> int:
        """What the precomputation of one block leaves in memory for its online phase."""
        return 2 * self._layers.n_words(self.n_shares)

    def precompute(
        self, key: Any, n_blocks: int = 1, *, n_threads: int | None = None
    ) -> "PrecomputedBlocks":
        """Do all the work for `n_blocks` future plaintexts that can be done without them.

        >>> from mask_kernels import cipher
        >>> ready = cipher("aes-precomputed", seed=0).precompute(bytes(16))
        >>> ready.encrypt(bytes(16)).hex(), ready.n_left
        ('66e94bd4ef8a2c3b884cfa59ca342b2e', 0)
        """
        key, n_threads = checked_key(key), thread_count(n_threads)
        most = MAX_OUTPUT_BYTES // self.precomputed_bytes_per_block
        n_blocks = whole_number(n_blocks, "n_blocks", 1, most)
        words = np.empty((n_blocks, self._layers.n_words(self.n_shares)), np.uint16)
        self._each_lot(key, n_blocks, n_threads, words.__setitem__)
        return PrecomputedBlocks(self, words)

    def encrypt_to_shares(
        self, key: Any, plaintexts: Any, *, n_threads: int | None = None
    ) -> Bytes:
        """Like `encrypt`, with one more axis: a byte's `n_shares` masks, then its public share."""
        return self._run(key, plaintexts, self.n_shares + 1, n_threads)

    def port(self) -> Port:
        """The same cipher for a chip."""
        return Port(
            {"expansions": self.expansions},
            output_shares_bytes=16 * (self.n_shares + 1),
            mask_bytes=0,
            most_cycles=_MOST_CYCLES_A_MASK_BYTE * self.random_bytes_per_block,
            sources=("app/precomputed_program.c", "schemes/aes_precomputed.c"),
            files={"made/layers.c": layers_in_c(self._layers).encode()},
            defines={
                "WITH_PRECOMPUTATION": 1,
                "N_PRODUCTS": bitsliced_aes.N_ROUNDS * self._layers.products_a_round,
                "N_SLOTS": self._layers.n_slots,
            },
            has_precomputation=True,
        )

    def _encrypt_into(self, output: Bytes, key: Bytes, blocks: Bytes, n_threads: int) -> None:
        def finish(rows: slice, words: NDArray[np.uint16]) -> None:
            self._run_online(words, blocks[rows], output[rows])

        self._each_lot(key, len(blocks), n_threads, finish)

    def _each_lot(
        self,
        key: Bytes,
        n_blocks: int,
        n_threads: int,
        use: Callable[[slice, NDArray[np.uint16]], None],
    ) -> None:
        """Precompute a few blocks at a time, and pass each lot to `use`."""

        def work(rows: slice, masks: Allowance, report: Report) -> int:
            size = rows.stop - rows.start
            words = np.empty((size, self._layers.n_words(self.n_shares)), np.uint16)
            drawn = _precomputed_kernel.precompute(
                self.n_shares,
                self._layers.tables,
                bitsliced_aes.sbox_table(),
                key,
                masks.seed or bytes(32),
                masks.first_stream,
                np.frombuffer(masks.tape, np.uint8).reshape(size, len(masks.tape) // size),
                self._layers.working_memory(self.n_shares),
                words,
                lambda: report(0),
            )
            use(rows, words)
            return drawn

        step = max(1, _MASK_BYTES_A_JOB // self.random_bytes_per_block)
        self._each_job(work, n_blocks, step, n_threads)

    def _run_online(self, words: NDArray[np.uint16], blocks: Bytes, output: Bytes) -> None:
        _precomputed_kernel.run_online(self.n_shares, self._layers.tables, words, blocks, output)

    def __repr__(self) -> str:
        return (
            f"<{self.name}: {self.n_shares} shares and a public one, "
            f"{self.random_bytes_per_block:,} random bytes a block>"
        )


class PrecomputedBlocks(SingleUse):
    """The precomputations of `n_left` blocks under one key. Each block wipes the one it uses."""

    def __init__(self, aes: PrecomputedAES, words: NDArray[np.uint16]) -> None:
        super().__init__(len(words))
        self._aes, self._words = aes, words

    def encrypt(self, plaintexts: Any) -> Any:
        """The online phase of each block: bytes give bytes, an (N, 16) array the same."""
        ciphertexts = self._run(plaintexts, 1)[..., 0]
        return ciphertexts.tobytes() if isinstance(plaintexts, BYTES_LIKE) else ciphertexts

    def encrypt_to_shares(self, plaintexts: Any) -> Bytes:
        """Like `encrypt`, with one more axis: a byte's masks, then its public share."""
        return self._run(plaintexts, self._aes.n_shares + 1)

    def _run(self, plaintexts: Any, width: int) -> Bytes:
        given = checked_blocks(plaintexts)
        blocks = given.reshape(-1, 16)
        output = np.empty((len(blocks), 16 * width), np.uint8)
        words = self._words[self._spend(len(blocks))]
        for start in range(0, len(blocks), _ONLINE_BLOCKS_A_JOB):
            rows = slice(start, start + _ONLINE_BLOCKS_A_JOB)
            self._aes._run_online(words[rows], blocks[rows], output[rows])
            words[rows] = 0
        return output.reshape(*given.shape, width)

    def __repr__(self) -> str:
        return f"<Precomputation of {self._aes.name}: good for {self.n_left:,} block(s)>"


def _gadgets(aes: PrecomputedAES) -> list[Gadget]:
    """On one bit of a word. The verifier counts the public share as a share like any other."""
    parts: Any = compilers.expanded_parts(random_probing.Parts(), GF(2), 3, aes.expansions)
    terms, n = random_probing.submultiply, aes.n_shares + 1
    return [
        Gadget("product", parts.multiply),
        sharewise("terms with a public share", terms, 2, n, parts=parts),
        Gadget("sum", parts.add),
        Gadget("copy", parts.copy),
        Gadget("refresh", parts.refresh),
        Gadget("refresh in advance", parts.prepare_linear),
    ]


# A campaign at 27 shares would take hours.
_COMPARED = ({"expansions": 1}, {"expansions": 2})
SCHEMES = {"aes-precomputed": Scheme(PrecomputedAES, _gadgets, _COMPARED)}
