"""Let wires leak at random, and see how often a gadget fails."""

from bisect import bisect_left
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .._checks import whole_number
from ..circuits import Circuit
from ..circuits.ports import privacy_order
from ._clock import Clock
from ._failures import probabilities
from ._oracle import Oracle
from ._random import leaking_circuit, wires_by_value
from ._system import System

if TYPE_CHECKING:
    import pandas as pd

MAX_SAMPLES = 10**9
_CONFIDENCE = 0.95


class Leaks:
    """The values of a circuit that can leak, and what a set of them gives away."""

    def __init__(self, circuit: Circuit, clock: Clock) -> None:
        self.flat = leaking_circuit(circuit)
        weights = wires_by_value(self.flat)
        self.values, self.n_wires = np.array([*weights.items()], np.intp).reshape(-1, 2).T
        self._oracle = Oracle(System(self.flat), "linear", clock)
        allowances = (privacy_order(port.encoding) for port in self.flat.inputs)
        self._limits = [*zip(self._oracle.system.input_masks(), allowances, strict=True)]

    def draw(self, generator: np.random.Generator) -> NDArray[np.float64]:
        """For each value, the least p at which one of its wires leaks in one execution."""
        return 1 - generator.random(len(self.values)) ** (1 / self.n_wires)

    def needed(self, leaked: NDArray[np.bool_]) -> int:
        """Bit k says that simulating these values takes input share k."""
        return self._oracle.eliminator.need(self.values[leaked].tolist())

    def fails(self, leaked: NDArray[np.bool_]) -> bool:
        needed = self.needed(leaked)
        return any((needed & shares).bit_count() > most for shares, most in self._limits)


def sample_failures(
    circuit: Circuit, p: ArrayLike, n_samples: int = 10_000, *, seed: int | None = None
) -> "pd.DataFrame":
    """Let each wire leak with probability `p`, and count the runs that fail as "rp" defines it.

    There is a row for each p, with the `rate` of failure and its 95% interval, `low` to `high`.
    All rows come from the same runs, so the rate never falls as p rises. Where randoms enter
    products, a run that does not fail may be counted, as in `random_probing`.

    >>> wire = Circuit.record(lambda a: [~a[0]], n_shares=1)
    >>> sample_failures(wire, [0, 0.25, 1], seed=0)["rate"].round(2).tolist()
    [0.0, 0.25, 1.0]
    """
    import pandas as pd
    from scipy.special import betaincinv

    rates = probabilities(p).ravel()
    n_samples = whole_number(n_samples, "n_samples", 1, MAX_SAMPLES)
    generator, levels = np.random.default_rng(seed), np.unique(rates)
    first_failures = np.zeros(len(levels) + 1, np.int64)
    with Clock(None, "Sampling failures") as clock:
        leaks = Leaks(circuit, clock)

        def first_failure(onsets: NDArray[np.float64]) -> int:
            return bisect_left(levels, True, key=lambda level: leaks.fails(onsets <= level))

        for _ in range(n_samples):
            first_failures[first_failure(leaks.draw(generator))] += 1
            clock.tick(1)
    failed = first_failures.cumsum()[np.searchsorted(levels, rates)]
    # Clopper and Pearson's interval, which holds even with no failure at all.
    tail, passed = (1 - _CONFIDENCE) / 2, n_samples - failed
    low = np.nan_to_num(betaincinv(failed, passed + 1, tail), nan=0)
    high = np.nan_to_num(betaincinv(failed + 1, passed, 1 - tail), nan=1)
    return pd.DataFrame(
        {"p": rates, "failures": failed, "rate": failed / n_samples, "low": low, "high": high}
    )
