"""The multiplicative encoding, under which a power is computed share by share."""

from collections.abc import Callable, Sequence
from functools import reduce
from operator import mul
from typing import Any

from .._checks import whole_number
from ..fields import AES_FIELD, GF, as_field
from .base import MAX_SHARES, Encoding


class Multiplicative(Encoding):
    """Shares whose product is the secret. The masks, all shares but the first, are never zero.

    With `divide=True` the secret is the first share divided by the masks instead. Either way zero
    cannot be hidden: its first share is always zero.

    >>> Multiplicative(n_shares=2).decode([0x57, 0x83])
    0xc1
    """

    def __init__(self, *, n_shares: int, field: GF | int = AES_FIELD, divide: bool = False) -> None:
        self.n_shares = whole_number(n_shares, "n_shares", 1, MAX_SHARES)
        self.field = as_field(field)
        self.divide = bool(divide)
        if self.field.size == 2:
            raise ValueError("The only mask in GF(2) is 1, which hides nothing; use GF(4) or more.")

    def encode(self, secret: Any, rand: Callable[..., Any]) -> list[Any]:
        masks = [rand(nonzero=True) for _ in range(self.n_shares - 1)]
        return [self._product([secret, *masks], divide=not self.divide), *masks]

    def decode(self, shares: Sequence[Any]) -> Any:
        self.check_count(shares)
        return self._product(shares, divide=self.divide)

    def _product(self, shares: Sequence[Any], divide: bool) -> Any:
        first, *masks = self._typed(shares)
        return reduce(mul, (mask**-1 if divide else mask for mask in masks), first)

    def __repr__(self) -> str:
        options = "" if self.field == AES_FIELD else f", field={self.field}"
        options += ", divide=True" if self.divide else ""
        return f"Multiplicative(n_shares={self.n_shares}{options})"
