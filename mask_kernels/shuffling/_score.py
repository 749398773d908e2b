"""What the games share: their results, and the check of a player's probes."""

import reprlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from scipy.special import betaincinv

from .._checks import whole_number

if TYPE_CHECKING:
    import altair as alt
    import pandas as pd

MAX_GAMES = 1_000_000
_MISSED_BY_INTERVAL = 0.001


@dataclass(frozen=True, repr=False)
class Score:
    """Many simulated games, beside the most that the paper lets an adversary win."""

    name: str
    n_won: int
    n_games: int
    bound: float

    @property
    def rate(self) -> float:
        """The fraction of the games that the adversary won."""
        return self.n_won / self.n_games

    @property
    def interval(self) -> tuple[float, float]:
        """Clopper and Pearson's 99.9% interval for her chance of winning."""
        won, lost, tail = self.n_won, self.n_games - self.n_won, _MISSED_BY_INTERVAL / 2
        low = betaincinv(won, lost + 1, tail) if won else 0.0
        high = betaincinv(won + 1, lost, 1 - tail) if lost else 1.0
        return float(low), float(high)

    @property
    def beats_bound(self) -> bool:
        """Whether she won more often than the bound and luck together explain."""
        return self.interval[0] > self.bound

    def to_frame(self) -> "pd.DataFrame":
        """One row of a table."""
        import pandas as pd

        low, high = self.interval
        row = {"game": self.name, "games": self.n_games, "won": self.rate, "low": low, "high": high}
        return pd.DataFrame([row | {"bound": self.bound, "beats bound": self.beats_bound}])

    def chart(self) -> "alt.TopLevelMixin":
        """The fraction won, beside the bound."""
        from ..charts.shuffling import scores_chart

        return scores_chart(self.to_frame())

    def __repr__(self) -> str:
        verdict = "which beats" if self.beats_bound else "consistent with"
        return (
            f"{self.name}: won {self.n_won:,} of {self.n_games:,} simulated games "
            f"({self.rate:.1%}), {verdict} the bound of {self.bound:.1%}"
        )


@dataclass(frozen=True, repr=False)
class Round:
    """One game, once it is over."""

    won: bool
    #: Where the signal was, and which slots the last probes were on.
    position: int
    probes: tuple[int, ...]
    #: What every slot held. None stands for the dummy value $.
    slots: tuple[int | None, ...]

    def to_frame(self) -> "pd.DataFrame":
        """A row for each slot."""
        import pandas as pd

        rows = [
            ("", s, "$" if value is None else str(value), s == self.position, s in self.probes)
            for s, value in enumerate(self.slots)
        ]
        return pd.DataFrame(rows, columns=["wire", "slot", "value", "is_signal", "is_probed"])

    def chart(self) -> "alt.TopLevelMixin":
        """The slots, with the signal and the probes marked."""
        from ..charts.shuffling import slots_chart

        return slots_chart(self.to_frame(), repr(self))

    def __repr__(self) -> str:
        if self.won and self.position not in self.probes:
            return f"Won: a probe of the first run saw the signal. It ended in slot {self.position}"
        return f"{'Won' if self.won else 'Lost'}: the signal was in slot {self.position}"


def at_most(probes: Any, n_probes: int, example: str) -> list[Any]:
    """`probes` as a list, if the game allows that many."""
    if isinstance(probes, str) or not isinstance(probes, Iterable):
        raise TypeError(f"Give a list of probes, such as {example}; got {reprlib.repr(probes)}.")
    listed = [probe for probe, _ in zip(probes, range(n_probes + 1), strict=False)]
    if len(listed) > n_probes:
        raise ValueError(f"This game allows {n_probes} probe(s) at a time; got more.")
    return listed


def checked_slots(slots: Any, n_probes: int, width: int) -> list[int]:
    return [whole_number(s, "A slot", 0, width - 1) for s in at_most(slots, n_probes, "[0, 3]")]


def batches(n_games: int, most_at_once: int) -> list[int]:
    """The sizes in which to simulate `n_games`, so that memory stays flat."""
    n_games, step = whole_number(n_games, "n_games", 1, MAX_GAMES), max(1, most_at_once)
    return [min(step, n_games - start) for start in range(0, n_games, step)]
