"""The adder of Coron et al., for Tables 1 and 2 to count.

The paper only cites it, and theirs was not at hand. These are the usual gates that take the mask of
their result as an argument, put together in the order of Algorithm 12.
"""

from collections.abc import Callable
from typing import Any

from ...gadgets.arx import Shares, distances, remask


def sec_xor(x: Shares, y: Shares) -> list[Any]:
    return [(x[0] ^ y[0]) ^ y[1], x[1]]


def sec_shift(x: Shares, i: int, mask: Any) -> list[Any]:
    return [(mask ^ (x[0] << i)) ^ (x[1] << i), mask]


def sec_and(x: Shares, y: Shares, mask: Any) -> list[Any]:
    return [mask ^ (x[0] & y[0]) ^ (x[0] & y[1]) ^ (x[1] & y[0]) ^ (x[1] & y[1]), mask]


def add(x: Shares, y: Shares, rand: Callable[[], Any]) -> list[Any]:
    *loop, last = distances(x[0])
    t, u = rand(), rand()
    p = sec_xor(y, x)
    g = remask(sec_and(x, y, u), x[1])
    for i in loop:
        g = sec_xor(g, sec_and(p, sec_shift(g, i, t), u))
        p = remask(sec_and(p, sec_shift(p, i, t), u), y[1])
    g = sec_xor(g, sec_and(p, sec_shift(g, last, t), u))
    z = sec_xor(y, x)
    return [(z[0] ^ (g[0] << 1)) ^ (g[1] << 1), z[1]]
