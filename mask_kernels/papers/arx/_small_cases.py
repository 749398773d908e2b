"""Cases small enough to work out in full: an addition of bytes, one AND, and one probe."""

from collections import Counter
from collections.abc import Callable
from functools import cache
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from ...circuits import Circuit
from ...gadgets import arx
from ...words import Words

PROBED_BITS = 16
AND_GATES: dict[str, Callable[[Any, Any, Any], Any]] = {
    "no refresh": lambda x, y, _: [x[0] & y[0] ^ x[1] & y[1], x[0] & y[1] ^ x[1] & y[0]],
    "a fresh bit m": arx.sec_and,
    "the secret y as m": lambda x, y, _: arx.sec_and(x, y, y[0] ^ y[1]),
    "the formula of Algorithm 9": lambda x, y, _: arx.sec_and_opt(x, y),
}


def carry_steps(x: int, y: int) -> list[tuple[int, int, int]]:
    """Algorithm 1 on two bytes: how far each step looks down, and g and p after it."""
    steps = [(0, x & y, x ^ y)]
    for i in arx.distances(Words(8)(x)):
        _, g, p = steps[-1]
        steps.append((i, p & (g << i) ^ g, p & (p << i)))
    return steps


def output_sharings(gate: str) -> pd.DataFrame:
    """How often each sharing comes out of a one-bit AND, for each secret and for all together."""
    counts: Counter[tuple[str, str]] = Counter()
    bits = [Words(1)(0), Words(1)(1)]
    for x, y, x_mask, y_mask, m in product(bits, repeat=5):
        z0, z1 = AND_GATES[gate]([x ^ x_mask, x_mask], [y ^ y_mask, y_mask], m)
        for secrets in (f"x = {int(x)}, y = {int(y)}", "all together"):
            counts[secrets, f"({int(z0)}, {int(z1)})"] += 1
    frame = pd.DataFrame([(*key, n) for key, n in counts.items()], columns=["secrets", "z", "n"])
    return frame.assign(share=frame["n"] / frame.groupby("secrets")["n"].transform("sum"))


@cache
def product_weights(term: int, n_ones: int) -> pd.DataFrame:
    """The exact law of the weight of Algorithm 5's s[term], if p ends in `n_ones` ones."""

    def gadget(p: Any, rand: Any) -> Any:
        return arx.sec_and_shift(p, rand() & 1, 1)

    circuit = Circuit.record(gadget, n_shares=2, field=Words(PROBED_BITS))
    p, masks = (1 << n_ones) - 1, np.arange(1 << PROBED_BITS)
    run = circuit.evaluate(shares=[np.stack([masks ^ p, masks], axis=1)], seed=0)
    words = np.ascontiguousarray(run[f"sec_and_shift.s[{term}]"])
    weights = np.unpackbits(words.view(np.uint8)).reshape(len(masks), -1).sum(axis=1, dtype=int)
    return pd.DataFrame(
        {
            "secret": f"p = 0x{p:04x}: mean {weights.mean():.2f}, variance {weights.var():.2f}",
            "weight": range(PROBED_BITS),
            "probability": np.bincount(weights, minlength=PROBED_BITS) / len(masks),
        }
    )
