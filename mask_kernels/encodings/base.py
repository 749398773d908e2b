"""What every encoding offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

from ..fields import GF

MAX_SHARES = 16_384


class Encoding(ABC):
    """A randomised map from a secret in `field` to `n_shares` shares."""

    field: GF
    n_shares: int

    @abstractmethod
    def encode(self, secret: Any, rand: Callable[..., Any]) -> list[Any]:
        """Split `secret` into shares, with masks drawn from `rand`."""

    @abstractmethod
    def decode(self, shares: Sequence[Any]) -> Any:
        """The secret that `shares` stand for."""

    def check_count(self, shares: Sequence[Any]) -> None:
        if len(shares) != self.n_shares:
            raise ValueError(f"{self} has {self.n_shares} shares; got {len(shares)}.")

    def _typed(self, values: Sequence[Any]) -> list[Any]:
        """Plain ints as values of the field. Elements, words and wires stay as they are."""
        return [self.field(int(v)) if isinstance(v, Integral) else v for v in values]

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other) and vars(self) == vars(other)

    def __hash__(self) -> int:
        return hash((type(self), self.field, self.n_shares))
