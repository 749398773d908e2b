"""Appendix A as a game: a few probes in each of a chain of refreshes."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._checks import one_of, whole_number
from .._runtime import progress
from ..circuits import Circuit
from ..circuits.gates import SOURCES
from ..gadgets.boolean import pairwise_refresh, simple_refresh
from ._score import Score, at_most, batches

_REFRESHES = {"simple": simple_refresh, "pairwise": pairwise_refresh}
MAX_SHARES = 64
MAX_REFRESHES = 64
_VALUES_AT_ONCE = 1 << 24


class RefreshGame:
    """A secret byte in `n_shares` shares is refreshed again and again, with `n_probes` in each.

    A plan is a list with the names of the probed wires of `circuit` for each refresh. By default
    there are n/4 + 2 probes, as in Appendix A.

    >>> game = RefreshGame(16, "simple")
    >>> game.play(game.attack()), RefreshGame(16, "pairwise").simulate().beats_bound
    (True, False)
    """

    def __init__(
        self,
        n_shares: int = 16,
        refresh: str = "simple",
        *,
        n_probes: int | None = None,
        seed: int | None = None,
    ) -> None:
        self.n_shares = whole_number(n_shares, "n_shares", 4, MAX_SHARES)
        self.refresh = one_of(refresh, "refresh", _REFRESHES)
        chosen = self.n_shares // 4 + 2 if n_probes is None else n_probes
        self.n_probes = whole_number(chosen, "n_probes", 3, self.n_shares - 1)
        self.circuit = Circuit.record(_REFRESHES[self.refresh], n_shares=self.n_shares, field=256)
        self._generator = np.random.default_rng(seed)

    def attack(self) -> list[list[str]]:
        """The plan of Appendix A. Our refreshes add their masks to the first share, not the last.

        Each refresh gives some more shares away. Two further probes, on the first share before and
        after it takes the masks of those known so far, carry their sum over to the next refresh.
        """
        names, running_sum = self.circuit.wire_names, [0]
        for wire, gate in enumerate(self.circuit.gates):
            if running_sum[-1] in gate.operands:
                running_sum.append(wire)
        plan, n_known = [], 0
        while self.n_shares - n_known > self.n_probes:
            new = names[n_known + 1 : n_known + self.n_probes - 1]
            n_known += len(new)
            plan.append([*new, names[0], names[running_sum[n_known]]])
        return [*plan, [*names[n_known + 1 : self.n_shares], names[0]]]

    def play(self, plan: Iterable[Iterable[str]]) -> bool:
        """Whether the probes give the secret away, however they are combined. This is exact.

        Every wire is a sum of shares and masks. So either some probes add up to the secret, which
        Gaussian elimination finds, or all of them together are independent of it.
        """
        # A sum is a set of bits, one for each first share and each mask.
        shares, n_terms = [1 << i for i in range(self.n_shares)], self.n_shares
        secret, basis = sum(shares), list[int]()

        def reduced(terms: int) -> int:
            for known in basis:
                terms = min(terms, terms ^ known)
            return terms

        for probes in self._checked(plan):
            sums = list(shares)
            for gate in self.circuit.gates[self.n_shares :]:
                if gate.op in SOURCES:
                    sums.append(1 << n_terms)
                    n_terms += 1
                else:
                    sums.append(sums[gate.operands[0]] ^ sums[gate.operands[1]])
            for wire in probes:
                basis.append(reduced(sums[wire]))
            shares = [sums[wire] for wire in self.circuit.output_wires]
        return reduced(secret) == 0

    def simulate(self, plan: Iterable[Iterable[str]] | None = None, n_games: int = 10_000) -> Score:
        """Many games, by default with `attack()`. The guess is the XOR of all that the probes saw.

        The bound is that of a blind guess, 1/256.
        """
        steps = self._checked(self.attack() if plan is None else plan)
        sizes, n_won = batches(n_games, _VALUES_AT_ONCE // len(self.circuit.gates)), 0
        with progress(n_games, "Playing", "games") as bar:
            for size in sizes:
                shares = self._generator.integers(256, size=(size, self.n_shares), dtype=np.uint8)
                secrets, guesses = np.bitwise_xor.reduce(shares, axis=1), np.zeros(size, np.uint8)
                for probes in steps:
                    seed = int(self._generator.integers(2**63))
                    run = self.circuit.evaluate(shares=[shares], seed=seed)
                    guesses ^= np.bitwise_xor.reduce(run.wires[:, probes], axis=1)
                    (shares,) = run.outputs
                n_won += int((guesses == secrets).sum())
                bar.update(size)
        return Score(f"{len(steps)} {self.refresh} refreshes", n_won, sum(sizes), 1 / 256)

    def _checked(self, plan: Any) -> list[list[int]]:
        example = '[["a[1]", "a[0]"], ["a[2]"]], with one list for each refresh'
        if isinstance(plan, str) or not isinstance(plan, Iterable):
            raise TypeError(f"A plan is a list of lists, such as {example}.")
        steps = [step for step, _ in zip(plan, range(MAX_REFRESHES + 1), strict=False)]
        if len(steps) > MAX_REFRESHES:
            raise ValueError(f"A plan covers at most {MAX_REFRESHES} refreshes.")
        return [self.circuit.wires_named(at_most(step, self.n_probes, example)) for step in steps]

    def __repr__(self) -> str:
        return f"RefreshGame({self.n_shares}, {self.refresh!r}, n_probes={self.n_probes})"
