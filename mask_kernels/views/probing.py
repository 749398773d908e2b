"""What probes see: an explorer in which the reader places them, and the charts of results."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING, Any

import altair as alt
import numpy as np
import pandas as pd

from ..charts.parts.explorer import Choice, Explorer
from ..charts.parts.style import BLUE, GREY, INK, ORANGE, powers_of_ten
from ..circuits import Circuit
from ..probing import observe
from ..probing._system import flat_circuit
from ._circuits import circuit_chart, gate_canvas
from ._probed import having, ringed, verdict

if TYPE_CHECKING:
    from ..probing._failures import Failures
    from ..probing._observe import Observation

__all__ = ["probe_explorer"]

_NOWHERE = "(nowhere)"
_MOST_CELLS = 4_096
_MOST_LABELLED_OUTCOMES = 16


def probe_explorer(circuit: Circuit, probes: Sequence[str], *, model: str = "value") -> Explorer:
    """The circuit, a menu for each probe, and the exact distribution of what they see together.

    The probes start on the wires named in `probes`, one to four. It suits GF(2) and GF(4).
    """
    flat = flat_circuit(circuit)
    start = [flat.wire_names[wire] for wire in flat._find(probes)]
    if not 1 <= len(start) <= 4:
        raise ValueError(f"Name one to four wires for the probes to start on; got {len(start)}.")
    drawing, canvas = circuit_chart(flat, ()), gate_canvas(flat)
    positions = {name: canvas.at(wire) for wire, name in enumerate(flat.wire_names)}

    @cache
    def rows(placed: frozenset[str]) -> pd.DataFrame:
        headline: dict[str, Any] = {"text": "Place a probe.", "leaks": False}
        cells = []
        if placed:
            seen = observe(flat, placed, model=model)
            cells = _cells(seen).to_dict("records")
            names = ", ".join(seen.secret_names)
            headline = {"text": "Every row is the same: the probes learn nothing.", "leaks": False}
            if seen.distance:
                amount = f"{seen.bits:.2g} bit{'s' if seen.bits > 1 else ''}"
                text = f"The rows differ: the probes learn {amount} about {names}."
                headline = {"text": text, "leaks": True}
            cells.append({"caption": f"Values of ( {' ,  '.join(seen.wires)} )"})
        marks = [positions[name] for name in sorted(placed)]
        columns = ["x", "y", "text", "leaks", "caption", "secret", "outcome", "probability"]
        return pd.DataFrame([headline, *marks, *cells], columns=columns)

    chart = alt.vconcat(
        verdict("leaks"),
        _map(having("probability"), is_labelled=True).properties(width=420, height=64),
        ringed(drawing, canvas),
        spacing=8,
        description=f"The circuit of {flat.name} with probes on it, and what they see.",
    )
    options = [_NOWHERE, *flat.wire_names]
    controls = {
        f"probe_{k}": Choice(f"Probe {k}", options, name) for k, name in enumerate(start, 1)
    }
    return Explorer(controls, lambda **placed: rows(frozenset(placed.values()) - {_NOWHERE}), chart)


def _cells(observation: "Observation") -> pd.DataFrame:
    if observation.probabilities.size > _MOST_CELLS:
        raise ValueError(
            f"{observation.probabilities.size:,} probabilities are too many to draw; the limit is "
            f"{_MOST_CELLS:,}. Use a smaller field or fewer secrets."
        )
    return observation.to_frame()


def _map(
    cells: alt.Chart, is_labelled: bool, secret: str = "Secret", outcome: str | None = None
) -> alt.LayerChart:
    cells = cells.encode(
        x=alt.X(
            "outcome:N", sort=None, title=outcome, axis=alt.Axis(labelAngle=0, labelOverlap=True)
        ),
        y=alt.Y("secret:N", sort=None, title=secret),
        tooltip=["secret:N", "outcome:N", "probability:Q"],
    )
    # Pale enough throughout for dark figures to stay legible on it.
    shade = alt.Scale(range=["#ffffff", "#56B4E9"], domainMin=0, interpolate="rgb")
    legend = None if is_labelled else alt.Legend(title="Probability")
    layers = [
        cells.mark_rect(stroke="#dddddd").encode(
            fill=alt.Fill("probability:Q", scale=shade, legend=legend)
        )
    ]
    if is_labelled:
        figures = alt.Text("probability:Q", format=".3~f")
        layers.append(cells.mark_text(color=INK, fontSize=11).encode(text=figures))
    return alt.LayerChart(layer=layers)


def observation_chart(observation: "Observation") -> alt.LayerChart:
    """A row of probabilities for each case of the secrets."""
    n_secrets, n_outcomes = observation.probabilities.shape
    is_labelled = n_outcomes <= _MOST_LABELLED_OUTCOMES and n_secrets <= _MOST_LABELLED_OUTCOMES
    secret = f"Secret {', '.join(observation.secret_names)}"
    outcome = f"Values of ( {' ,  '.join(observation.wires)} )"
    return _map(alt.Chart(_cells(observation)), is_labelled, secret, outcome).properties(
        width=min(max(70 * n_outcomes, 280), 580),
        height=min(30 * n_secrets, 360),
        description=f"The probability of each outcome, for each secret. {observation}.",
    )


def failure_chart(failures: "Failures") -> alt.Chart:
    """The two bounds beside the line f(p) = p, below which a gadget is worth using."""
    p = np.logspace(-4, -0.5, 120)
    curves = {
        "guaranteed": failures.failure_bound(p),
        "optimistic": failures.failure_bound(p, optimistic=True),
        "f(p) = p": p,
    }
    frame = pd.DataFrame({"p": p} | curves).melt("p", var_name="bound", value_name="f")
    names = list(curves)
    return (
        alt.Chart(frame[(frame["f"] > 0) & (frame["f"] <= 1)])
        .mark_line()
        .encode(
            x=alt.X(
                "p:Q",
                scale=alt.Scale(type="log", nice=False),
                axis=powers_of_ten("Leakage probability p"),
            ),
            y=alt.Y(
                "f:Q", scale=alt.Scale(type="log"), axis=powers_of_ten("Bound on failure, f(p)")
            ),
            color=alt.Color(
                "bound:N", title=None, scale=alt.Scale(domain=names, range=[BLUE, ORANGE, GREY])
            ),
            strokeDash=alt.StrokeDash(
                "bound:N", title=None, scale=alt.Scale(domain=names, range=[[1, 0], [8, 3], [2, 2]])
            ),
        )
        .properties(
            title=f"{failures.notion.upper()} of {failures.circuit.name}",
            description="Bounds on the probability of failure, against that of leakage.",
        )
    )
