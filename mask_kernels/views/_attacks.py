"""Charts of key recovery and of templates."""

from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np
import pandas as pd

from ..charts.parts.peaks import WIDE
from ..charts.parts.style import BLUE, GREY, INK, RED, SKY
from ._assessment import ON_TOP, along_the_trace, levels, pair_map, traces_axis

if TYPE_CHECKING:
    from ..assessment._cpa_result import CPAResult
    from ..assessment._ranking import KeyRanking
    from ..assessment._templates import PerceivedInformation, Templates

_MAX_RANK_STEPS = 280


def guesses_chart(result: "CPAResult") -> Any:
    """For each byte, the best guess above a tick for each of the others."""
    others = np.sort(result.scores, axis=1)[:, :-1]
    rest = pd.DataFrame(
        {"byte": np.repeat(result.key_bytes, 255), "score": others.ravel().round(5)}
    )
    best = pd.DataFrame(
        {
            "byte": result.key_bytes,
            "score": result.scores.max(axis=1),
            "guess": [f"{guess:02x}" for guess in result.guesses],
        }
    )
    place: dict[str, Any] = {
        "x": alt.X("byte:O", title="Key byte", axis=alt.Axis(labelAngle=0)),
        "y": alt.Y("score:Q", title="Largest |correlation|"),
    }
    winners = alt.Chart(best).encode(
        **place, tooltip=["guess:N", alt.Tooltip("score:Q", format=".3f")]
    )
    subtitle = "The best guess of each byte, in hexadecimal, above the other 255"
    return alt.layer(
        alt.Chart(rest).mark_tick(color=GREY, opacity=0.3, size=18).encode(**place),
        levels({"What noise alone could give": [result.chance_level]}, [RED]),
        winners.mark_circle(size=70, opacity=1, color=BLUE),
        winners.mark_text(dy=-12, color=INK, font="monospace", fontSize=12).encode(text="guess:N"),
    ).properties(
        width=WIDE,
        height=240,
        title=alt.Title(f"{result._method} with {result.n_traces:,} traces", subtitle=subtitle),
        description=result.summary,
    )


def correlation_chart(result: "CPAResult", row: int) -> Any:
    """Where one byte leaks: the strongest correlation of any guess, at each sample or pair."""
    best, runner_up = np.sort(result.scores[row])[:-3:-1]
    headline = (
        f"Key byte {result.key_bytes[row]}: guess {result.guesses[row]:02x} reaches {best:.2g} at "
        f"{'pair' if result._pairs else 'sample'} {result.peaks[row]}"
    )
    if result._pairs:
        chart = pair_map(result.strongest[row], result._pairs, "|correlation|", runner_up)
    else:
        line = along_the_trace(np.abs(result.strongest[row]), "correlation", "|correlation|")
        chart = levels({"The best of any other guess": [runner_up]}, [RED]) + line
    title = alt.Title(headline, subtitle="The strongest correlation among all 256 guesses")
    return chart.properties(title=title, description=f"{headline}; the next has {runner_up:.2g}.")


def rank_chart(result: "KeyRanking") -> Any:
    steps = list(result._history)
    steps = sorted({*steps[:: len(steps) // _MAX_RANK_STEPS + 1], steps[-1]})
    ranks = pd.DataFrame([result._ranks_at(step) for step in steps], steps, result.key_bytes)
    each = ranks.rename_axis("n_traces").reset_index().melt("n_traces", None, "byte", "rank")
    lines = {"Each byte": each}
    if len(result.key_bytes) > 1:
        lines["The worst byte"] = each.groupby("n_traces", as_index=False).max().assign(byte=-1)
    frame = pd.concat([line.assign(line=name) for name, line in lines.items()])
    colours = alt.Scale(domain=list(lines), range=[SKY, INK] if len(lines) > 1 else [BLUE])
    whose = "the known key" if result._is_known else "the key found in the end"
    title = f"{result._method}: the rank of {whose}"
    return (
        alt.Chart(frame, title=alt.Title(title, subtitle="Rank 1 is the best of 256 guesses"))
        .mark_line(strokeWidth=1.5, point=len(steps) == 1)
        .encode(
            traces_axis(steps),
            alt.Y("rank:Q", title="Rank", axis=alt.Axis(values=[1, 4, 16, 64, 256])).scale(
                type="log", base=2, domain=[1, 256]
            ),
            alt.Color("line:N", scale=colours, legend=ON_TOP if len(lines) > 1 else None),
            alt.Detail("byte:N"),
            tooltip=["byte:N", "n_traces:Q", "rank:Q"],
        )
        .properties(width=WIDE, height=220, description=f"{title}, against the number of traces.")
    )


def _label_axis() -> Any:
    return alt.X("label:Q", title="Label", axis=alt.Axis(tickMinStep=1)).scale(
        nice=False, padding=15
    )


def templates_chart(templates: "Templates") -> Any:
    point = templates.points[templates.means.var(axis=0).argmax()]
    frame = templates.to_frame().query(f"sample == {point}").drop_duplicates("label")
    frame = frame.assign(low=frame["mean"] - frame["std"], high=frame["mean"] + frame["std"])
    base = alt.Chart(frame).encode(_label_axis())
    spread = base.mark_rule(color=SKY, strokeWidth=2).encode(
        alt.Y("low:Q", title="Value", scale=alt.Scale(zero=False)), alt.Y2("high:Q")
    )
    title = alt.Title(
        f"The templates at sample {point}", subtitle="Each class's mean, ± one standard deviation"
    )
    return (spread + base.mark_circle(opacity=1, size=50).encode(y="mean:Q")).properties(
        title=title, height=220, description=f"The mean of each class at sample {point}."
    )


def information_chart(result: "PerceivedInformation") -> Any:
    points = (
        alt.Chart(result.to_frame())
        .mark_circle(opacity=1, size=50)
        .encode(_label_axis(), alt.Y("bits:Q", title="Bits a trace"), tooltip=["label", "n_traces"])
    )
    headline = result.summary.splitlines()[0]
    return (levels({"Over all traces": [result.bits]}, [RED]) + points).properties(
        title=headline.removesuffix("."), height=220, description=headline
    )
