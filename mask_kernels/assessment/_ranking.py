"""The outcome of an attack: a score for every guess of each key byte, as the traces came in."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from .._results import Result, counted
from ._aes import Intermediate, key_from_last_round
from ._known_key import KnownKey
from .moments import Reals

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

# Scores this close are a tie that rounding has broken.
_TIE = 1e-9
_RANK_BINS = 2048


class KeyRanking(Result):
    """`scores[i, guess]` is the evidence for that guess of byte `key_bytes[i]`; more is better.

    Rank 1 is the best guess, and ties count against it. Ranks are those of the known key if there
    is one, and else those of the key that was found in the end.
    """

    def __init__(
        self,
        method: str,
        intermediate: Intermediate,
        key_bytes: Sequence[int],
        history: dict[int, Reals],
        known: KnownKey,
        warnings: Sequence[str],
    ) -> None:
        self._method, self._intermediate, self._history = method, intermediate, history
        self.key_bytes = tuple(key_bytes)
        self.n_traces = max(history)
        self.scores = history[self.n_traces]
        self.guesses = self.scores.argmax(axis=1).astype(np.uint8).tobytes()
        found = self.key if self.key_bytes == tuple(range(16)) else None
        round_key, doubts = known.settled(found, intermediate)
        self.warnings, self._is_known = (*doubts, *warnings), round_key is not None
        self._ranked = [*self.guesses] if round_key is None else round_key[[*key_bytes]].tolist()

    @abstractmethod
    def _log_likelihoods(self, n_traces: int) -> Reals:
        """The scores at a checkpoint, on a scale on which bytes add up."""

    @property
    def key(self) -> bytes:
        """The best guess of each byte attacked; after the last round, the key that they lead to."""
        if not self._intermediate.is_last_round:
            return self.guesses
        if sorted(self.key_bytes) != list(range(16)):
            raise ValueError(
                "The key follows only from all 16 bytes of the last round: see .guesses."
            )
        return key_from_last_round(bytes(self.guesses[at] for at in np.argsort(self.key_bytes)))

    def _ranks_at(self, n_traces: int) -> NDArray[np.intp]:
        scores = self._history[n_traces]
        own = scores[np.arange(len(scores)), self._ranked][:, None]
        return (scores >= own - _TIE * np.abs(own)).sum(axis=1)

    @property
    def ranks(self) -> NDArray[np.intp]:
        """The rank of each byte, from 1 to 256, with all the traces."""
        return self._ranks_at(self.n_traces)

    @property
    def n_traces_needed(self) -> int | None:
        """The first checkpoint from which every byte stays at rank 1, if there is one."""
        needed = None
        for n_traces in sorted(self._history, reverse=True):
            if self._ranks_at(n_traces).max() > 1:
                break
            needed = n_traces
        return needed

    def _log2_key_rank(self, n_traces: int) -> float:
        """Count the keys at least as likely, by convolving a histogram for each byte."""
        ranks, scores = self._ranks_at(n_traces), self._log_likelihoods(n_traces)
        deficits = scores.max(axis=1, keepdims=True) - scores
        own = (np.arange(len(scores)), self._ranked)
        at_least = float(np.log2(ranks).sum())
        if deficits[own].sum() <= _TIE:
            return at_least
        bins = np.minimum(deficits / deficits[own].sum(), 2) * _RANK_BINS
        bins = bins.round().astype(int)
        length = bins[own].sum() + 1
        keys: Any = np.ones(1)
        for byte in bins:
            keys = np.convolve(keys, np.bincount(byte[byte < length]))[:length]
        return max(at_least, float(np.log2(keys.sum())))

    @property
    def evolution(self) -> "pd.DataFrame":
        """Each byte's rank at each checkpoint, and an estimate of log₂ of the whole key's rank."""
        import pandas as pd

        frames = [
            pd.DataFrame(
                {
                    "n_traces": n_traces,
                    "byte": self.key_bytes,
                    "rank": self._ranks_at(n_traces),
                    "log2_key_rank": self._log2_key_rank(n_traces),
                }
            )
            for n_traces in self._history
        ]
        return pd.concat(frames, ignore_index=True)

    def _findings(self) -> list[str]:
        is_whole = self.key_bytes == tuple(range(16))
        what = "key" if is_whole else f"key byte {', '.join(map(str, self.key_bytes))}:"
        if self._intermediate.is_last_round and not is_whole:
            what = f"last-round {what}"
        found = self.key if is_whole else self.guesses
        findings = [
            f"{self._method} on {self._intermediate.description}, with "
            f"{counted(self.n_traces, 'trace')}: {what} {found.hex()}"
        ]
        if self._is_known:
            n_right, needed = int((self.ranks == 1).sum()), self.n_traces_needed
            attacked = counted(len(self.key_bytes), "byte")
            tally = f"Against the known key, {n_right} of {attacked} ranked first"
            if needed is None:
                left = self._log2_key_rank(self.n_traces)
                findings.append(f"{tally}; about 2^{left:.0f} guesses would reach it.")
            else:
                findings.append(f"{tally}, at every step from {needed:,} traces on.")
        return findings

    def to_frame(self) -> "pd.DataFrame":
        """A row for each byte: its best guess, the runner-up, and the known byte, if any."""
        import pandas as pd

        order = np.argsort(-self.scores, axis=1, kind="stable")[:, :2]
        scores = np.take_along_axis(self.scores, order, axis=1)
        frame = pd.DataFrame(
            {
                "byte": self.key_bytes,
                "guess": order[:, 0],
                "score": scores[:, 0],
                "runner_up": order[:, 1],
                "runner_up_score": scores[:, 1],
            }
        )
        return frame.assign(known=self._ranked, rank=self.ranks) if self._is_known else frame

    def evolution_chart(self) -> "alt.TopLevelMixin":
        """The rank of each key byte against the number of traces."""
        import pandas as pd

        from ..charts.key_recovery import MAX_RANK_STEPS, rank_chart

        steps = list(self._history)
        steps = sorted({*steps[:: len(steps) // MAX_RANK_STEPS + 1], steps[-1]})
        ranks = pd.DataFrame([self._ranks_at(step) for step in steps], steps, self.key_bytes)
        whose = "the known key" if self._is_known else "the key found in the end"
        return rank_chart(ranks, f"{self._method}: the rank of {whose}")
