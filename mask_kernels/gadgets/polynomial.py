"""Gadgets on Shamir's shares: Roche and Prouff's scheme, and its starred variant.

The algorithms are numbered as in "Masking vs. Multiparty Computation". Think of each share as held
by a player, that is by a sub-circuit of its own: `register` marks what one sends to another.
"""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

from .._checks import whole_number
from ..circuits import register
from ..encodings.polynomial import Packed, Points, PolynomialEncoding, Shamir, lagrange_weights
from ..fields import AES_FIELD, GF, Element, S, as_field
from .aes import AFFINE_CONSTANT

# The S-box's matrix as a polynomial: the factors of y, y², y⁴, ..., y¹²⁸.
AFFINE_FACTORS = (0x05, 0x09, 0xF9, 0x25, 0xF4, 0x01, 0xB5, 0x8F)


def stable_sharing(order: int, n_shares: int | None = None, field: GF | int = AES_FIELD) -> Shamir:
    """Shamir's scheme on points that squaring only permutes. By default `order + 1` of them.

    >>> stable_sharing(order=1, n_shares=3)
    Shamir(order=1, points=[1, 188, 189])
    """
    field = as_field(field)
    order = whole_number(order, "order", 0, field.size - 2)
    wanted = order + 1 if n_shares is None else whole_number(n_shares, "n_shares", 1)
    points: list[Element] = []
    for orbit in sorted(_orbits(field), key=len, reverse=True):
        if len(points) + len(orbit) <= wanted:
            points += orbit
    if len(points) < wanted:
        raise ValueError(
            f"Found no {wanted} nonzero points of {field} that squaring permutes. "
            "Use a larger field, or another number of shares."
        )
    return Shamir(order=order, points=sorted(points, key=int), field=field)


def share(secret: S | int, rand: Callable[[], S], encoding: Shamir) -> list[S]:
    """Appendix A's Share: draw the d coefficients of a polynomial, and evaluate it everywhere."""
    return [value ^ secret for value in _share_zero(rand, encoding)]


def refresh(x: Sequence[S], rand: Callable[[], S], encoding: Shamir) -> list[S]:
    """Add a fresh sharing of zero. Draws d elements."""
    encoding.check_count(x)
    zero = [register(value) for value in _share_zero(rand, encoding)]
    return [register(x[j] ^ zero[j]) for j in range(len(x))]


def power(x: Sequence[S], exponent: int, encoding: Shamir) -> list[S]:
    """Raise to a power of two. The share at a point p then belongs to the player at p^exponent."""
    encoding.check_count(x)
    return [register(x[i] ** exponent) for i in senders_of(encoding, exponent)]


def multiply(a: Sequence[S], b: Sequence[S], rand: Callable[[], S], encoding: Shamir) -> list[S]:
    """Roche and Prouff's multiplication, on 2d + 1 shares. Draws d(2d + 1) elements."""
    if encoding.n_shares <= 2 * encoding.order:
        raise ValueError(
            f"A product has degree {2 * encoding.order}, which takes {2 * encoding.order + 1} "
            f"shares; {encoding} has {encoding.n_shares}. Use multiply_star, or more shares."
        )
    encoding.check_count(a)
    encoding.check_count(b)
    return _share_products(a, b, rand, encoding.points, encoding)


def extend(y: Sequence[S], rand: Callable[[], S], points: Points) -> list[S]:
    """Algorithm 1: from shares at the first len(y) of `points`, to shares at all of them.

    Each new share is a weighted sum of the old ones, and draws one mask for each of those.
    """
    old, t = points[: len(y)], list(y)
    for point in points[len(y) :]:
        weights = lagrange_weights(point.field, old, point)
        m = [rand() for _ in y]
        tmp = [register(y[i] * weights[i] ^ m[i]) for i in range(len(y))]
        total = tmp[0]
        for term in [*tmp[1:], *m]:
            total = register(total ^ term)
        t.append(total)
    return t


def multiply_star(
    a: Sequence[S], b: Sequence[S], rand: Callable[[], S], encoding: Shamir
) -> list[S]:
    """RocP*: extend d + 1 shares to 2d + 1, only to multiply them. Draws d(4d + 3) elements."""
    encoding.check_count(a)
    encoding.check_count(b)
    points = product_points(encoding)
    return _share_products(extend(a, rand, points), extend(b, rand, points), rand, points, encoding)


@lru_cache(maxsize=64)
def product_points(encoding: Shamir | Packed) -> Points:
    """The encoding's points, and the least spare ones, until they fix a product of two sharings."""
    field, wanted = encoding.field, 2 * encoding.degree + 1
    taken = {*encoding.points, *encoding.secret_points}
    points = (*encoding.points, *(field(x) for x in range(1, field.size) if x not in taken))
    if len(points) < wanted:
        raise ValueError(
            f"A product needs {wanted} points, and {field} has only {len(points)} to spare. "
            "Use a larger field or a lower order."
        )
    return points[: max(wanted, encoding.n_shares)]


def inverse(
    x: Sequence[S],
    rand: Callable[[], S],
    encoding: Shamir,
    multiply: Callable[..., list[S]] = multiply,
) -> list[S]:
    """x^254 by Rivain and Prouff's chain, with any multiplication of Shamir's shares."""
    x2 = refresh(power(x, 2, encoding), rand, encoding)
    x3 = multiply(x, x2, rand, encoding)
    x12 = refresh(power(x3, 4, encoding), rand, encoding)
    x15 = multiply(x3, x12, rand, encoding)
    x252 = multiply(power(x15, 16, encoding), x12, rand, encoding)
    return multiply(x252, x2, rand, encoding)


def affine(y: Sequence[S], rand: Callable[[], S], encoding: Shamir) -> list[S]:
    """The S-box's affine layer, as a polynomial in y. Draws d elements.

    Its terms come from different players, and a sum of only some of them is not fully masked. So
    they are added to a fresh sharing of the constant.
    """
    total = [register(value) for value in share(AFFINE_CONSTANT, rand, encoding)]
    for k, factor in enumerate(AFFINE_FACTORS):
        term = power(y, 2**k, encoding)
        total = [register(total[j] ^ term[j] * factor) for j in range(len(y))]
    return total


def _share_products(
    a: Sequence[S], b: Sequence[S], rand: Callable[[], S], points: Points, encoding: Shamir
) -> list[S]:
    """Each player shares her term of the product's value at 0, and adds up what she receives."""
    weights = lagrange_weights(encoding.field, points, encoding.field(0))
    c: list[S] = []
    for i in range(len(points)):
        sent = [register(piece) for piece in share(a[i] * b[i] * weights[i], rand, encoding)]
        c = [c[j] ^ sent[j] for j in range(len(c))] if c else sent
    return c


def _share_zero(rand: Callable[[], S], encoding: PolynomialEncoding) -> list[S]:
    if encoding.order == 0:
        raise ValueError("These gadgets need an order of at least 1.")
    r = [rand() for _ in range(encoding.order)]
    return [_weighted_sum(r, row) for row in mask_weights(encoding)]


def _weighted_sum(values: Sequence[S], weights: Sequence[Element]) -> S:
    total = values[0] * weights[0]
    for value, weight in zip(values[1:], weights[1:], strict=True):
        total = total ^ value * weight
    return total


@lru_cache(maxsize=64)
def mask_weights(encoding: PolynomialEncoding) -> tuple[Points, ...]:
    """At each point, the d polynomials Z(X)·X^k, where Z is zero just where the secrets are."""
    rows = []
    for point in encoding.points:
        vanishing = encoding.field(1)
        for hidden in encoding.secret_points:
            vanishing *= point ^ hidden
        rows.append(tuple(vanishing * point**k for k in range(encoding.order)))
    return tuple(rows)


@lru_cache(maxsize=512)
def senders_of(encoding: Shamir, exponent: int) -> tuple[int, ...]:
    """For each share of a power, the share that it is the power of."""
    if exponent < 1 or exponent & (exponent - 1):
        raise ValueError(f"Only powers of two work share by share; got the exponent {exponent}.")
    moved = [point**exponent for point in encoding.points]
    if set(moved) != set(encoding.points):
        raise ValueError(
            f"Squaring moves the shares of {encoding} to other points. Use stable_sharing."
        )
    return tuple(map(moved.index, encoding.points))


@cache
def _orbits(field: GF) -> list[Points]:
    """The nonzero elements, in the sets that squaring goes round."""
    orbits = (
        tuple(sorted({field(x) ** 2**k for k in range(field.bits)}, key=int))
        for x in range(1, field.size)
    )
    return list(dict.fromkeys(orbits))
