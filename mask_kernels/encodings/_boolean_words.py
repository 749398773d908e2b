"""Boolean shares of a word: what `Circuit.record(..., field=Words(k))` declares."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import xor
from typing import Any

from .._checks import whole_number
from ..words import Words
from .base import MAX_SHARES, Encoding


class BooleanWords(Encoding):
    """Words whose XOR is the secret. The masks are all shares but the first."""

    field: Any

    def __init__(self, n_shares: int, words: Words) -> None:
        self.n_shares = whole_number(n_shares, "n_shares", 1, MAX_SHARES)
        self.field = words

    def encode(self, secret: Any, rand: Callable[..., Any]) -> list[Any]:
        masks = [rand() for _ in range(self.n_shares - 1)]
        return [self.decode([secret, *masks]), *masks]

    def decode(self, shares: Sequence[Any]) -> Any:
        self.check_count(shares)
        return reduce(xor, self._typed(shares))

    def __repr__(self) -> str:
        return f"Boolean shares ({self.n_shares}) of {self.field}"
