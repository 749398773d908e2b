"""Algorithms 1 to 12 of "Random Probing Security with Precomputation".

Algorithm 13, the refresh, is `boolean.pairwise_refresh`. A gadget whose name ends in `_p` takes
one share more than the others: the last, which is public. It is built from `parts`, so the same
lines serve for any base gadgets, expanded any number of times.
"""

from collections.abc import Callable, Sequence
from functools import reduce
from itertools import combinations
from operator import xor
from typing import Any, NamedTuple

from ..fields import S
from .aes import add as add_shares
from .boolean import pairwise_refresh

refresh = pairwise_refresh


def add(a: Sequence[S], b: Sequence[S], rand: Callable[[], S]) -> list[S]:
    """Algorithm 10, Add1: refresh both inputs, then add share by share."""
    e = refresh(a, rand)
    f = refresh(b, rand)
    return add_shares(e, f)


def copy(a: Sequence[S], rand: Callable[[], S]) -> tuple[list[S], list[S]]:
    """Algorithm 11, Copy1: two fresh sharings of the same secret."""
    return refresh(a, rand), refresh(a, rand)


def multiply(a: Sequence[S], b: Sequence[S], rand: Callable[[], S]) -> list[S]:
    """Algorithm 12, Mul1. Each share of a meets a sharing of b of its own."""
    n = range(len(a))
    fresh = [refresh(b, rand) for _ in n]
    r = [[rand() for _ in n] for _ in n]
    p = [[a[i] * fresh[i][j] ^ r[i][j] for j in n] for i in n]
    # Line 5 is printed with row n of p for every share. Share i needs row i.
    v = [reduce(xor, p[i]) for i in n]
    x = [reduce(xor, [r[j][i] for j in n]) for i in n]
    return add_shares(v, x)


def linear(
    a: Sequence[S],
    rand: Callable[[], S],
    function: Callable[[S], S],
    refresh: Callable[..., list[S]] = refresh,
) -> list[S]:
    """Algorithm 9, Lin: a linear `function` on each share, then a refresh."""
    return refresh([function(share) for share in a], rand)


def refresh_fo(a: Sequence[S], rand: Callable[[], S]) -> list[S]:
    """Algorithm 7: build a sharing of zero first, so that each share of a is touched once."""
    zero: list[Any] = [0] * len(a)
    for i, j in combinations(range(len(a)), 2):
        r = rand()
        zero[i] = zero[i] ^ r
        zero[j] = zero[j] ^ r
    return add_shares(a, zero)


def _refresh_fo_twice(a: Sequence[S], rand: Callable[[], S]) -> list[S]:
    return refresh_fo(refresh_fo(a, rand), rand)


class Parts(NamedTuple):
    """What the gadgets with a public share are built from: functions, or recorded circuits.

    The defaults are the paper's, not expanded. The last two are the precomputation phases of
    Algorithms 5 and 6.
    """

    add: Callable[..., Any] = add
    copy: Callable[..., Any] = copy
    multiply: Callable[..., Any] = multiply
    refresh: Callable[..., Any] = refresh
    prepare_add: Callable[..., Any] = _refresh_fo_twice
    prepare_linear: Callable[..., Any] = refresh_fo


_BASE = Parts()


def add_fo(a: Sequence[S], b: Sequence[S], rand: Callable[[], S], parts: Parts = _BASE) -> list[S]:
    """Algorithm 5: all the refreshing is done on a, in advance, since b comes late."""
    stored = parts.prepare_add(a, rand)
    return add_shares(b, stored)


def linear_fo(a: Sequence[S], rand: Callable[[], S], e: Any, parts: Parts = _BASE) -> list[S]:
    """Algorithm 6: refresh in advance, and multiply by the public value e once it is known."""
    stored = parts.prepare_linear(a, rand)
    return [share * e for share in stored]


def add_p(a: Sequence[S], b: Sequence[S], rand: Callable[[], S], parts: Parts = _BASE) -> list[S]:
    """Algorithm 1: the public shares are simply added."""
    return [*parts.add(a[:-1], b[:-1], rand), a[-1] ^ b[-1]]


def copy_p(a: Sequence[S], rand: Callable[[], S], parts: Parts = _BASE) -> tuple[list[S], list[S]]:
    """Algorithm 2: both copies keep the public share."""
    b, c = parts.copy(a[:-1], rand)
    return [*b, a[-1]], [*c, a[-1]]


def linear_p(
    a: Sequence[S], rand: Callable[[], S], function: Callable[[S], S], parts: Parts = _BASE
) -> list[S]:
    """Algorithm 8. `function` must be linear: a constant goes on one share, not on all."""
    return [*linear(a[:-1], rand, function, parts.refresh), function(a[-1])]


def submultiply(
    a: Sequence[S], b: Sequence[S], rand: Callable[[], S], parts: Parts = _BASE
) -> list[S]:
    """Algorithm 4: the terms of a·b that hold a public share, masked by r1 + r2."""
    (*a, a_public), (*b, b_public) = a, b
    r1 = [rand() for _ in a]
    r2 = [rand() for _ in b]
    r1, r1_again = parts.copy(r1, rand)
    r2, r2_again = parts.copy(r2, rand)
    t = parts.add(r1_again, r2_again, rand)
    e = linear_fo(a, rand, b_public, parts)
    f = add_fo(r1, e, rand, parts)
    g = linear_fo(b, rand, a_public, parts)
    h = add_fo(r2, g, rand, parts)
    return [*t, reduce(xor, add_shares(f, h)) ^ a_public * b_public]


def multiply_p(
    a: Sequence[S], b: Sequence[S], rand: Callable[[], S], parts: Parts = _BASE
) -> list[S]:
    """Algorithm 3: the product of the masks, plus the terms that hold a public share."""
    a1, a2 = parts.copy(a[:-1], rand)
    b1, b2 = parts.copy(b[:-1], rand)
    product = parts.multiply(a1, b1, rand)
    *t, public = submultiply([*a2, a[-1]], [*b2, b[-1]], rand, parts)
    return [*parts.add(t, product, rand), public]
