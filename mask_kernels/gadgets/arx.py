"""Addition on two Boolean shares, after "Efficient Side-Channel Protections of ARX Ciphers".

A sharing is a list of two `Words(k)`, for any k. The guard `u` is a word that holds 0 or 1. The
numbers of the algorithms are the paper's. Algorithms 12 to 15 are wrong as printed, and are
repaired here; `as_printed=True` leaves them as they were.
"""

from collections.abc import Callable, Sequence
from typing import Any

Shares = Sequence[Any]
Adder = Callable[[Shares, Shares], list[Any]]
GuardedAdder = Callable[[Shares, Shares, Any], tuple[list[Any], Any]]


def distances(word: Any) -> list[int]:
    """The shifts 1, 2, 4, ... of the n steps that an adder of this word's size takes."""
    if not hasattr(word, "field"):
        raise TypeError(f"An adder needs the size of its words: write Words(32)({word!r}).")
    n = max((word.field.bits - 2).bit_length(), 1)
    return [2**i for i in range(n)]


def kogge_stone_add(x: Any, y: Any) -> Any:
    """Algorithm 1: x + y, on plain words.

    >>> from mask_kernels import Words
    >>> kogge_stone_add(Words(8)(0x7F), Words(8)(0x01))
    0x80
    """
    *loop, last = distances(x)
    g = x & y
    p = x ^ y
    for i in loop:
        g = (p & (g << i)) ^ g
        p = p & (p << i)
    g = (p & (g << last)) ^ g
    return x ^ y ^ (g << 1)


def kogge_stone_subtract(x: Any, y: Any) -> Any:
    """Algorithm 2: x - y on plain words, as x + ~y with a carry into bit 0."""
    *loop, last = distances(x)
    y = ~y
    g = x & y
    p = x ^ y
    g = g ^ (p & 1)
    for i in loop:
        g = (p & (g << i)) ^ g
        p = p & (p << i)
    g = (p & (g << last)) ^ g
    return x ^ y ^ (g << 1) ^ 1


def sec_xor(x: Shares, y: Shares) -> list[Any]:
    """x ^ y, share by share."""
    return [x[0] ^ y[0], x[1] ^ y[1]]


def sec_shift(x: Shares, i: int) -> list[Any]:
    """x << i, share by share."""
    return [x[0] << i, x[1] << i]


def refresh_mask(x: Shares, u: Any) -> Any:
    """Each bit borrows its mask from the bit above it. The top bit has the guard."""
    if isinstance(u, Sequence):
        raise TypeError("The guard is one word, not a sharing. Record with_fresh_guard(gadget).")
    return (x[0] >> 1) ^ (u << (x[0].field.bits - 1))


def remask(x: Shares, mask: Any) -> list[Any]:
    """The same secret under `mask`, which goes on before the old mask comes off."""
    return [(x[0] ^ mask) ^ x[1], mask]


def sec_and(x: Shares, y: Shares, u: Any) -> list[Any]:
    """Algorithm 3: x & y."""
    m = refresh_mask(x, u)
    s = [x[0] & y[0], x[0] & y[1], x[1] & y[0], x[1] & y[1]]
    t = [s[0] ^ m, s[1] ^ m]
    return [t[0] ^ s[2], t[1] ^ s[3]]


def sec_and_xor(x: Shares, y: Shares, u: Shares) -> list[Any]:
    """Algorithm 4: (x & y) ^ u. Here u is a sharing, and its shares do the refreshing."""
    s = [x[0] & y[0], x[0] & y[1], x[1] & y[0], x[1] & y[1]]
    t = [s[0] ^ u[0], s[1] ^ u[1]]
    return [t[0] ^ s[2], t[1] ^ s[3]]


def sec_and_shift(x: Shares, u: Any, i: int) -> list[Any]:
    """Algorithm 5: x & (x << i). A probe on the whole word s[1] or s[2] leaks."""
    m = refresh_mask(x, u)
    y = [x[0] << i, x[1] << i]
    s = [x[0] & y[0], x[0] & y[1], x[1] & y[0], x[1] & y[1]]
    t = [s[0] ^ m, s[1] ^ m]
    return [t[0] ^ s[2], t[1] ^ s[3]]


def sec_and_shift_xor(x: Shares, y: Shares, i: int) -> list[Any]:
    """Algorithm 6: (x & (y << i)) ^ y."""
    v = [y[0] << i, y[1] << i]
    s = [x[0] & v[0], x[0] & v[1], x[1] & v[0], x[1] & v[1]]
    t = [s[0] ^ y[0], s[1] ^ y[1]]
    return [t[0] ^ s[2], t[1] ^ s[3]]


def propagates(x: Shares, y: Shares, u: Any) -> list[Any]:
    """Algorithm 7: each bit is the AND of the 2^(n-1) bits of x ^ y from there down."""
    *loop, _ = distances(x[0])
    p = sec_xor(x, y)
    for i in loop:
        v = p[0] & 1
        p = sec_and_shift(p, u, i)
        u = v
    return p


def threshold_add(x: Shares, y: Shares, u: Any) -> tuple[list[Any], Any]:
    """Algorithm 8: x + y, and the guard for the next addition."""
    *loop, last = distances(x[0])
    v = x[0] & 1
    g = sec_and(x, y, u)
    p = sec_xor(x, y)
    u = v
    for i in loop:
        v = p[0] & 1
        g = sec_and_shift_xor(p, g, i)
        p = sec_and_shift(p, u, i)
        u = v
    g = sec_and_shift_xor(p, g, last)
    z = [x[0] ^ y[0] ^ (g[0] << 1), x[1] ^ y[1] ^ (g[1] << 1)]
    return z, u


def sec_and_opt(x: Shares, y: Shares) -> list[Any]:
    """Algorithm 9: x & y with no refresh mask, by the formula of Biryukov et al."""
    not_y1 = ~y[1]
    s = [x[0] & y[0], x[0] | not_y1, x[1] & y[0], x[1] | not_y1]
    return [s[0] ^ s[1], s[2] ^ s[3]]


def sec_and_shift_opt(x: Shares, i: int) -> list[Any]:
    """Algorithm 10: x & (x << i). A probe on the whole word s[1] or s[2] leaks."""
    y = [x[0] << i, x[1] << i]
    not_y1 = ~y[1]
    s = [x[0] & y[0], x[0] | not_y1, x[1] & y[0], x[1] | not_y1]
    return [s[0] ^ s[1], s[2] ^ s[3]]


def optimized_add(x: Shares, y: Shares, u: Any) -> tuple[list[Any], Any]:
    """Algorithm 11: x + y with a single refresh, and the guard for the next addition."""
    *loop, last = distances(x[0])
    m = refresh_mask(x, u)
    g = sec_and_opt(x, y)
    p = sec_xor(x, y)
    g = [g[0] ^ m, g[1] ^ m]
    u = x[0] & 1
    for i in loop:
        g = sec_and_shift_xor(p, g, i)
        p = sec_and_shift_opt(p, i)
    g = sec_and_shift_xor(p, g, last)
    z = [x[0] ^ y[0] ^ (g[0] << 1), x[1] ^ y[1] ^ (g[1] << 1)]
    return z, u


def refreshed_add(x: Shares, y: Shares, rand: Callable[[], Any]) -> list[Any]:
    """Algorithm 11, repaired with two fresh words so that no probe on a word leaks.

    `m` frees the sum's mask from those of x and y. `r` parts the shifted copy of p from p.
    """
    *loop, last = distances(x[0])
    m = rand()
    r = rand()
    g = sec_and_opt(x, y)
    p = sec_xor(x, y)
    g = [g[0] ^ m, g[1] ^ m]
    for i in loop:
        g = sec_and_shift_xor(p, g, i)
        h = [(p[0] << i) ^ r, (p[1] << i) ^ r]
        p = sec_and_opt(p, h)
    g = sec_and_shift_xor(p, g, last)
    return [x[0] ^ y[0] ^ (g[0] << 1), x[1] ^ y[1] ^ (g[1] << 1)]


def biryukov_add(x: Shares, y: Shares, *, as_printed: bool = False) -> list[Any]:
    """Algorithm 12: x + y with no randomness.

    As printed, it never adds the carries to z. Nor does p start under the mask y[1] alone, and
    then the first remasking of p lays bits bare.
    """
    *loop, last = distances(x[0])
    p = sec_xor(x, y) if as_printed else [(y[0] ^ x[0]) ^ x[1], y[1]]
    g = remask(sec_and_opt(x, y), x[1])
    for i in loop:
        g = sec_xor(g, sec_and_opt(p, sec_shift(g, i)))
        h = remask(sec_shift(p, i), x[1])
        p = remask(sec_and_opt(p, h), y[1])
    g = sec_xor(g, sec_and_opt(p, sec_shift(g, last)))
    z = sec_xor(y, x)
    return z if as_printed else sec_xor(z, sec_shift(g, 1))


def biryukov_subtract(x: Shares, y: Shares, *, as_printed: bool = False) -> list[Any]:
    """Algorithm 13: x - y, around the repaired Algorithm 12. As printed, odd x go wrong."""
    *loop, last = distances(x[0])
    y = [y[0], ~y[1]]
    p = [(y[0] ^ x[0]) ^ x[1], y[1]]
    g = remask(sec_and_opt(x, y), x[1])
    c = y if as_printed else p
    g = [(g[0] ^ (c[0] & 1)) ^ (c[1] & 1), g[1]]
    for i in loop:
        g = sec_xor(g, sec_and_opt(p, sec_shift(g, i)))
        h = remask(sec_shift(p, i), x[1])
        p = remask(sec_and_opt(p, h), y[1])
    g = sec_xor(g, sec_and_opt(p, sec_shift(g, last)))
    z = sec_xor(sec_xor(y, x), sec_shift(g, 1))
    return [z[0] ^ 1, z[1]]


def threshold_subtract(
    x: Shares, y: Shares, u: Any, *, as_printed: bool = False
) -> tuple[list[Any], Any]:
    """Algorithm 14: x - y, and the next guard. As printed, it is wrong for every odd x."""
    *loop, last = distances(x[0])
    v = x[0] & 1
    y = [y[0], ~y[1]]
    g = sec_and(x, y, u)
    p = sec_xor(x, y)
    c = y if as_printed else p
    g = [g[0] ^ (c[0] & 1), g[1] ^ (c[1] & 1)]
    u = v
    for i in loop:
        v = p[0] & 1
        g = sec_and_shift_xor(p, g, i)
        p = sec_and_shift(p, u, i)
        u = v
    g = sec_and_shift_xor(p, g, last)
    z = [x[0] ^ y[0] ^ (g[0] << 1), x[1] ^ y[1] ^ (g[1] << 1)]
    return [z[0] ^ 1, z[1]], u


def optimized_subtract(
    x: Shares, y: Shares, u: Any, *, as_printed: bool = False
) -> tuple[list[Any], Any]:
    """Algorithm 15: x - y, and the next guard. As printed, it is wrong for every odd x."""
    *loop, last = distances(x[0])
    m = refresh_mask(x, u)
    y = [y[0], ~y[1]]
    g = sec_and_opt(x, y)
    p = sec_xor(x, y)
    g = [g[0] ^ m, g[1] ^ m]
    c = y if as_printed else p
    g = [g[0] ^ (c[0] & 1), g[1] ^ (c[1] & 1)]
    u = x[0] & 1
    for i in loop:
        g = sec_and_shift_xor(p, g, i)
        p = sec_and_shift_opt(p, i)
    g = sec_and_shift_xor(p, g, last)
    z = [x[0] ^ y[0] ^ (g[0] << 1), x[1] ^ y[1] ^ (g[1] << 1)]
    return [z[0] ^ 1, z[1]], u


def chained(adder: GuardedAdder, u: Any) -> Adder:
    """`add(x, y)`, whose first call takes the guard `u`, and each later one that of the last."""

    def add(x: Shares, y: Shares) -> list[Any]:
        nonlocal u
        z, u = adder(x, y, u)
        return z

    return add


def with_fresh_guard(adder: GuardedAdder) -> Callable[..., list[Any]]:
    """The gadget `(x, y, rand)` that draws its guard, as `Circuit.record` expects.

    >>> from mask_kernels import Circuit, Words
    >>> circuit = Circuit.record(with_fresh_guard(threshold_add), n_shares=2, field=Words(8))
    >>> int(circuit.evaluate([200], [100]).decoded[0][0])
    44
    """

    def gadget(x: Shares, y: Shares, rand: Callable[[], Any]) -> list[Any]:
        u = rand() & 1
        z, _ = adder(x, y, u)
        return z

    gadget.__name__ = getattr(adder, "__name__", "adder")
    return gadget


def xor_rotate(x: Shares, y: Shares, distance: int) -> list[Any]:
    return [share.rotate_left(distance) for share in sec_xor(x, y)]


def quarter_round(a: Shares, b: Shares, c: Shares, d: Shares, add: Adder) -> list[list[Any]]:
    """ChaCha's quarter round on four sharings, around any masked `add(x, y)`."""
    a = add(a, b)
    d = xor_rotate(d, a, 16)
    c = add(c, d)
    b = xor_rotate(b, c, 12)
    a = add(a, b)
    d = xor_rotate(d, a, 8)
    c = add(c, d)
    b = xor_rotate(b, c, 7)
    return [a, b, c, d]


def chacha_round(state: Sequence[Shares], number: int, add: Adder) -> list[Shares]:
    """Four quarter rounds: on the columns if `number` is even, and else on the diagonals."""
    mixed = list(state)
    for column in range(4):
        places = [4 * row + (column + row * (number % 2)) % 4 for row in range(4)]
        a, b, c, d = (mixed[place] for place in places)
        for place, shares in zip(places, quarter_round(a, b, c, d, add), strict=True):
            mixed[place] = shares
    return mixed


def chacha20_block(state: Sequence[Shares], add: Adder) -> list[list[Any]]:
    """From 16 shared words of state to 16 of key stream, as in RFC 8439. It adds 336 times."""
    mixed = list(state)
    for number in range(20):
        mixed = chacha_round(mixed, number, add)
    return [add(x, y) for x, y in zip(mixed, state, strict=True)]
