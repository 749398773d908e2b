"""Explorers and pictures for wire shuffling."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from ..charts.parts.explorer import Choice, Explorer, Slider
from ..charts.parts.marks import caption, captioned, coloured, log_axis, titled
from ..charts.parts.style import BLUE, INK, RED, WIDTH
from ..charts.shuffling import DUMMY_GREY, costs_chart, costs_frame, scores_chart, slots_chart
from ..shuffling import AdaptiveGame, ProbingGame, StatefulRun, parameters

_GAMES_SHOWN = 20


def game_explorer() -> Explorer:
    """Twenty rounds of the probing game, for a choice of slots and probes."""

    @cache
    def positions(width: int) -> list[int]:
        game = ProbingGame(width, 1, seed=width)
        return [game.play([]).position for _ in range(_GAMES_SHOWN)]

    def play(width: int, n_probes: int, first: int) -> pd.DataFrame:
        probed = {(first + k) % width for k in range(n_probes)}
        n_won = sum(position in probed for position in positions(width))
        rows = [("probed" if s in probed else "free", s, 0) for s in range(width)]
        rows += [
            ("hit" if position in probed else "missed", position, game)
            for game, position in enumerate(positions(width), start=1)
        ]
        text = f"You won {n_won} of {_GAMES_SHOWN}. In the long run: {len(probed)} in {width}."
        return captioned(pd.DataFrame(rows, columns=["kind", "slot", "game"]), text)

    def of_kind(*kinds: str) -> alt.Chart:
        return alt.Chart().transform_filter(alt.FieldOneOfPredicate(field="kind", oneOf=kinds))

    slot = alt.X("slot:O", title="Slot", axis=alt.Axis(labelAngle=0, labelFontSize=10))
    fills = alt.Scale(domain=["probed", "free"], range=["#f7d9b0", DUMMY_GREY])
    outcomes = ["hit", "missed"]
    slots = of_kind("probed", "free").encode(slot, alt.Fill("kind:N", title="Slot", scale=fills))
    signals = of_kind(*outcomes).encode(
        slot,
        alt.Y("game:O", title="Game"),
        alt.Stroke("kind:N", title="Signal").scale(domain=outcomes, range=[RED, BLUE]),
        alt.Shape("kind:N", title="Signal").scale(domain=outcomes, range=["diamond", "circle"]),
    )
    chart = titled(
        slots.mark_rect(stroke="white").properties(width=WIDTH, height=300)
        + signals.mark_point(size=70, opacity=1, strokeWidth=2.5)
        + caption(0, -12),
        "Your probes against twenty runs of one gate",
        "Simulated",
        "The slots of a gate, those that are probed, and the signal's in twenty runs.",
    )
    controls: dict[str, Slider | Choice] = {
        "width": Choice("Slots, ℓ", [4, 8, 16, 32], start=16),
        "n_probes": Slider("Probes, t", 1, 8, 1, start=3),
        "first": Slider("First probed slot", 0, 28, 1, start=4, static_step=4),
    }
    return Explorer(controls, play, chart)


def calculator() -> Explorer:
    """k, ℓ and the cost of one AND gadget, for a number of probes and a failure probability."""

    def calculate(n_probes: int, bits: int) -> pd.DataFrame:
        return costs_frame(parameters(n_probes, 2.0**-bits))

    controls = {
        "n_probes": Slider("Probes, t", 500, 30_000, 20, start=10_000, static_step=500),
        "bits": Slider("Failure: 2 to the minus", 16, 128, 1, start=80, static_step=16),
    }
    return Explorer(controls, calculate, costs_chart())


def memory_explorer(n_games: int = 1000) -> Explorer:
    """Two adaptive adversaries against each way to put a share away, among 64 slots."""

    @cache
    def play(n_probes: int) -> pd.DataFrame:
        memories = {
            "plain": AdaptiveGame(64, n_probes, "plain", seed=0),
            "t − 1 shifts": AdaptiveGame(64, n_probes, "shifts", n_shifts=n_probes - 1, seed=1),
            "t + 1 shifts": AdaptiveGame(64, n_probes, "shifts", seed=2),
            "network": AdaptiveGame(64, n_probes, "network", seed=3),
        }
        frames = [
            game.simulate(adversary, n_games).to_frame().assign(game=f"{name}: {adversary}")
            for name, game in memories.items()
            for adversary in ("follow", "cover")
        ]
        return pd.concat(frames)[["game", "won", "low", "high", "bound"]]

    probes = Choice("Probes in each run, t", range(1, 17), start=4, static_options=[2, 4, 8, 12])
    return Explorer({"n_probes": probes}, play, scores_chart(None, "Moving probes, on 64 slots"))


def memory_chart(run: StatefulRun, share: str) -> alt.TopLevelMixin:
    """How the first device put one share away in this run, stage by stage."""
    stages = {
        name.removeprefix(f"{share}."): values[0]
        for name, values in run.wires.items()
        if name.startswith(f"{share}.")
    }
    if not stages:
        shares = dict.fromkeys(name.rpartition(".")[0] for name in run.wires)
        raise ValueError(f"The memory has no share {share!r}. It has {', '.join(shares)}.")
    stored = stages["stored"]
    last_gate: Any = np.ma.masked_array(
        np.full(len(stored), stored.max()), np.arange(len(stored)) != stages["position"]
    )
    shown = {"last gate": last_gate} | {
        name.replace("_", " "): cells for name, cells in stages.items() if name.startswith("after")
    }
    rows = [
        (name, s, "$" if value is None else str(value), value is not None)
        for name, cells in shown.items()
        for s, value in enumerate(cells.tolist())
    ]
    frame = pd.DataFrame(rows, columns=["wire", "slot", "value", "is_signal"])
    return slots_chart(frame, f"{share} on its way into memory")


def hits_chart(hits: Mapping[str, np.typing.ArrayLike], most_withstood: int) -> alt.TopLevelMixin:
    """How often each number of gates was hit, for each way to place the probes."""
    frame = pd.concat(
        pd.Series(np.asarray(counts), name="hits")
        .value_counts(normalize=True)
        .reset_index(name="fraction")
        .assign(probes=name)
        for name, counts in hits.items()
    )
    x = alt.X("hits:Q", title="Gates hit in one execution", axis=alt.Axis(tickMinStep=1))
    base = alt.Chart(frame).encode(x, log_axis("fraction", "Fraction of executions"))
    colour = coloured("probes", hits, title="Probes")
    shape = alt.Shape("probes:N", title="Probes").scale(domain=list(hits))
    # With scales of their own, the points give one legend for both colour and shape.
    lines = alt.layer(
        base.mark_line().encode(color=colour.legend(None)),
        base.mark_point(filled=True, size=55, opacity=1).encode(color=colour, shape=shape),
    ).resolve_scale(color="independent", shape="independent")
    limit = alt.Chart(pd.DataFrame({"hits": [most_withstood + 0.5], "text": ["too many →"]}))
    rule, label = limit.mark_rule(color=INK), limit.mark_text(align="left", dx=5, color=INK)
    chart = alt.layer(lines, rule.encode(x), label.encode(x, y=alt.value(12), text="text:N"))
    description = "The distribution of the number of gates hit, for each placing of the probes."
    return titled(chart, "The same probes, placed in different ways", "Simulated", description)
