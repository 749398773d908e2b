"""Shares as the values of a random polynomial: Shamir's scheme, and its packed form."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, reduce
from operator import xor
from typing import Any

from .._checks import whole_number
from ..fields import AES_FIELD, GF, Element, as_field
from .base import Encoding
from .inner_product import _elements

Points = tuple[Element, ...]


@lru_cache(maxsize=64)
def _barycentric_weights(field: GF, points: Points) -> Points:
    weights = []
    for point in points:
        product = 1
        for other in points:
            product = field.products.item(product, (point.value ^ other.value) or 1)
        weights.append(field(product) ** -1)
    return tuple(weights)


@lru_cache(maxsize=4096)
def lagrange_weights(field: GF, points: Points, at: Element) -> Points:
    """What each value is multiplied by, to evaluate at a point that is not among `points`."""
    vanishing = reduce(lambda product, point: product * (at ^ point), points, field(1))
    weights = zip(points, _barycentric_weights(field, points), strict=True)
    return tuple(vanishing * weight / (at ^ point) for point, weight in weights)


def interpolate(points: Sequence[Element], values: Sequence[Any], at: Element) -> Any:
    """The value at `at` of the polynomial of least degree that takes `values` at `points`.

    >>> field = GF(256)
    >>> interpolate([field(1), field(2)], [field(3), field(6)], at=field(4))  # on the line y = 3x
    0x0c
    """
    if at in points:
        return values[list(points).index(at)]
    terms = zip(values, lagrange_weights(at.field, tuple(points), at), strict=True)
    return reduce(xor, (value * weight for value, weight in terms))


class PolynomialEncoding(Encoding):
    """A polynomial through the secrets and `order` masks, which are the first `order` shares."""

    def __init__(
        self,
        order: int,
        n_secrets: int,
        n_shares: int | None,
        points: Iterable[int | Element] | None,
        secret_points: Iterable[int | Element] | None,
        field: GF | int,
    ) -> None:
        self.field = field = as_field(field)
        self.order = whole_number(order, "order", 0, field.size)
        self.n_secrets = whole_number(n_secrets, "n_secrets", 1, field.size)
        least = self.order + self.n_secrets
        given = None if points is None else _elements(points, "points", field, field.size)
        if n_shares is None:
            n_shares = least if given is None else len(given)
        self.n_shares = whole_number(n_shares, "n_shares", 1)
        if self.n_shares < least:
            raise ValueError(
                f"A polynomial with {self.order} masks and {self.n_secrets} secrets needs at least "
                f"{least} shares; got {self.n_shares}."
            )
        if self.n_shares + self.n_secrets > field.size:
            raise ValueError(
                f"{self.n_shares} shares and {self.n_secrets} secrets each need a point of their "
                f"own, and {field} has only {field.size}. Use a larger field or a lower order."
            )
        if given is not None and len(given) != self.n_shares:
            raise ValueError(f"Expected {self.n_shares} points, one a share; got {len(given)}.")

        hidden: Points = ()
        if secret_points is not None:
            hidden = _elements(secret_points, "secret_points", field, field.size)
            if len(hidden) != self.n_secrets:
                raise ValueError(f"Expected {self.n_secrets} secret_points; got {len(hidden)}.")
        spare = [field(x) for x in (*range(1, field.size), 0) if x not in (*(given or ()), *hidden)]
        self.points = given or tuple(spare[: self.n_shares])
        self.secret_points = hidden or tuple(x for x in spare if x not in self.points)[:n_secrets]
        every = (*self.points, *self.secret_points)
        if repeated := [x for x in every if every.count(x) > 1]:
            raise ValueError(
                f"The point {int(repeated[0])} is used twice. Each share needs its own, apart from "
                f"the secrets', which are at {[*map(int, self.secret_points)]}."
            )

    @property
    def degree(self) -> int:
        """The degree of the polynomial."""
        return self.order + self.n_secrets - 1

    def _encode(self, secrets: Sequence[Any], rand: Callable[..., Any]) -> list[Any]:
        known = (*self.secret_points, *self.points[: self.order])
        values = self._typed([*secrets, *(rand() for _ in range(self.order))])
        return [interpolate(known, values, point) for point in self.points]

    def _values_at(self, shares: Sequence[Any], points: Points) -> list[Any]:
        """From the first `degree + 1` shares, which fix the polynomial."""
        self.check_count(shares)
        enough = self.degree + 1
        values = self._typed(shares[:enough])
        return [interpolate(self.points[:enough], values, point) for point in points]

    def syndrome(self, shares: Sequence[Any]) -> list[Any]:
        """All zero exactly when the spare shares lie on the same polynomial as the others."""
        expected = self._values_at(shares, self.points[self.degree + 1 :])
        return [*map(xor, expected, shares[self.degree + 1 :])]

    def _options(self) -> str:
        field = "" if self.field == AES_FIELD else f", field={self.field}"
        return f"points={[*map(int, self.points)]}{field}"


class Shamir(PolynomialEncoding):
    """The values at `points` of a random polynomial of degree `order`, whose value at 0 is secret.

    Any `order` shares are uniform, and one more gives the secret. By default there are `order + 1`
    shares, at the points 1, 2, 3, ...; a multiplication share by share needs `2 * order + 1`.

    >>> Shamir(order=1, n_shares=3).decode([5 ^ 3, 5 ^ 6, 5 ^ 5])  # y = 5 + 3x
    0x05
    """

    def __init__(
        self,
        *,
        order: int,
        n_shares: int | None = None,
        points: Iterable[int | Element] | None = None,
        field: GF | int = AES_FIELD,
    ) -> None:
        super().__init__(order, 1, n_shares, points, [0], field)

    def encode(self, secret: Any, rand: Callable[..., Any]) -> list[Any]:
        return self._encode([secret], rand)

    def decode(self, shares: Sequence[Any]) -> Any:
        return self._values_at(shares, self.secret_points)[0]

    def __repr__(self) -> str:
        return f"Shamir(order={self.order}, {self._options()})"


class Packed(PolynomialEncoding):
    """One polynomial that holds a list of `n_secrets` secrets, at `secret_points`.

    Any `order` shares are uniform. By default there are `order + n_secrets` shares, at the points
    1, 2, 3, ..., and the secrets sit at the points that follow.

    >>> from mask_kernels.fields import Randomness
    >>> packed = Packed(order=2, n_secrets=3)
    >>> packed.decode(packed.encode([7, 8, 9], Randomness(seed=0)))
    [0x07, 0x08, 0x09]
    """

    def __init__(
        self,
        *,
        order: int,
        n_secrets: int,
        n_shares: int | None = None,
        points: Iterable[int | Element] | None = None,
        secret_points: Iterable[int | Element] | None = None,
        field: GF | int = AES_FIELD,
    ) -> None:
        super().__init__(order, n_secrets, n_shares, points, secret_points, field)

    def encode(self, secret: Any, rand: Callable[..., Any]) -> list[Any]:
        if not hasattr(secret, "__len__") or len(secret) != self.n_secrets:
            got = len(secret) if hasattr(secret, "__len__") else "a single value"
            raise ValueError(f"Expected a list of {self.n_secrets} secrets; got {got}.")
        return self._encode(secret, rand)

    def decode(self, shares: Sequence[Any]) -> list[Any]:
        return self._values_at(shares, self.secret_points)

    def __repr__(self) -> str:
        return (
            f"Packed(order={self.order}, n_secrets={self.n_secrets}, "
            f"secret_points={[*map(int, self.secret_points)]}, {self._options()})"
        )
