"""Drawings of circuits, gate by gate or call by call, and charts of their counts and values."""

from collections.abc import Collection, Mapping
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple

import altair as alt
import pandas as pd

from ..charts.parts.layers import Layout, lay_out
from ..charts.parts.style import BLUE, GREEN, GREY, INK, ORANGE, RED
from ..circuits._gates import Gate

if TYPE_CHECKING:
    from ..circuits import Circuit
    from ..circuits._evaluate import Evaluation

Layers = alt.LayerChart | alt.FacetChart
MAX_NODES = 200
_MOST_EXECUTIONS_DRAWN = 20
_WIDEST = 640
_SYMBOLS = {"xor": "+", "mul": "×", "and": "&", "or": "|", "not": "¬", "left": "«", "right": "»"}
_SYMBOLS |= {"rotate": "↺", "plus": "⊞", "minus": "⊟", "pow": "xⁿ", "lookup": "T", "assign": "="}
_SYMBOLS |= {"register": "R", "random": "$", "nonzero": "$*", "input": "", "constant": "c"}
_COLOURS = {"input": BLUE, "random": ORANGE, "internal": GREY, "output": GREEN}


class Canvas:
    """A layout in pixels."""

    def __init__(self, layout: Layout, node_width: float, row_height: float) -> None:
        self._layout, self._row_height = layout, row_height
        ends = [x for *_, start, end in layout.segments for x in (start, end)]
        span = max(*ends, *(x for x, _ in layout.nodes.values()), 0) + 1
        self._step = max(min(1.5 * node_width, _WIDEST / span), node_width)
        self.width = span * self._step
        self.height = (max(row for _, row in layout.nodes.values()) + 1) * row_height

    def at(self, node: int) -> dict[str, float]:
        return self._point(*self._layout.nodes[node])

    def _point(self, across: float, down: float) -> dict[str, float]:
        x, y = (across + 0.5) * self._step, (down + 0.5) * self._row_height
        return {"x": round(x, 1), "y": round(y, 1)}

    def layer(self, rows: list[dict[str, Any]] | None = None) -> alt.Chart:
        """A chart of rows that have an x and a y in pixels."""
        chart = alt.Chart() if rows is None else alt.Chart(alt.InlineData(rows))
        return chart.encode(x=alt.X("x:Q", scale=None), y=alt.Y("y:Q", scale=None))

    def edges(self, marked: Collection[int] = ()) -> alt.Chart:
        """Those that lead to a marked node, however indirectly, stand out."""
        upstream = set(marked)
        for segment in sorted(self._layout.segments, key=lambda segment: -segment.source):
            upstream |= {segment.source} if segment.readers & upstream else set()
        ordered = sorted(self._layout.segments, key=lambda s: bool(s.readers & upstream))
        rows = [
            self._point(x, row + part) | {"edge": edge, "feeds": bool(readers & upstream)}
            for edge, (_, readers, row, start, end) in enumerate(ordered)
            for x, part in ((start, 0), (start, 0.4), (end, 0.6), (end, 1))
        ]
        return (
            self.layer(rows)
            .mark_line(interpolate="basis", aria=False)
            .encode(
                detail="edge:N",
                order="y:Q",
                stroke=alt.condition("datum.feeds", alt.value(RED), alt.value("#b4b4b4")),
                strokeWidth=alt.condition("datum.feeds", alt.value(2.2), alt.value(1.2)),
            )
        )


def _check_size(n_nodes: int, what: str, advice: str) -> None:
    if n_nodes > MAX_NODES:
        raise ValueError(
            f"{n_nodes:,} {what} are too many to draw; the limit is {MAX_NODES}. {advice}"
        )


def gate_canvas(flat: "Circuit") -> Canvas:
    """Where each gate of a flat circuit goes."""
    operands = {wire: gate.operands for wire, gate in enumerate(flat._gates)}
    layout = lay_out(operands, range(flat._n_input_wires), flat._output_wires)
    return Canvas(layout, node_width=38, row_height=54)


def circuit_chart(circuit: "Circuit", marked: Collection[int]) -> Layers:
    """Each gate as a circle, from the inputs at the top to the outputs at the bottom."""
    _check_size(circuit._tally.n_flat_gates, "gates", "Use blocks=True, or fewer shares.")
    flat = circuit.flatten()
    canvas = gate_canvas(flat)
    ends = {w: f"{p.name}[{i}]" for p in flat.outputs for i, w in enumerate(p.wires)}
    rows = []
    for wire, (gate, about) in enumerate(
        zip(flat._gates, flat.to_frame().to_dict("records"), strict=True)
    ):
        is_named = about["role"] in ("input", "random") or wire in marked
        label = gate.name if wire in marked else gate.name.rpartition(".")[2]
        rows.append(
            {str(key): value for key, value in about.items()}
            | canvas.at(wire)
            | {"symbol": _symbol(gate), "marked": wire in marked}
            | {"label": label if is_named else ends.get(wire, ""), "is_last": wire in ends}
        )
    nodes = canvas.layer(rows).encode(tooltip=["wire:N", "formula:N", "line:N"])
    roles = alt.Scale(domain=list(_COLOURS), range=list(_COLOURS.values()))
    legend = alt.Legend(title=None, orient="bottom", symbolFillColor="white", symbolSize=110)
    circles = nodes.mark_point(size=400, opacity=1, strokeWidth=2).encode(
        stroke=alt.Stroke("role:N", scale=roles, legend=legend),
        fill=alt.condition("datum.marked", alt.value(RED), alt.value("white")),
    )
    symbols = nodes.mark_text(fontSize=13, dy=1).encode(
        text="symbol:N", color=alt.condition("datum.marked", alt.value("white"), alt.value(INK))
    )
    text: dict[str, Any] = {"fontSize": 11, "dy": alt.ExprRef("datum.is_last ? 19 : -18")}
    halos = nodes.mark_text(stroke="white", strokeWidth=4, strokeJoin="round", aria=False, **text)
    labels = nodes.mark_text(**text).encode(
        color=alt.condition("datum.marked", alt.value(RED), alt.value(INK))
    )
    probed = (
        f", with {', '.join(flat._gates[wire].name for wire in marked)} marked" if marked else ""
    )
    layers = canvas.edges(marked), circles, symbols, halos.encode(text="label:N")
    return alt.layer(*layers, labels.encode(text="label:N")).properties(
        width=canvas.width,
        height=canvas.height,
        description=f"The circuit of {flat.name}, inputs at the top{probed}.",
    )


def _symbol(gate: Gate) -> str:
    return "·c" if gate.op == "mul" and len(gate.operands) == 1 else _SYMBOLS[gate.op]


class Block(NamedTuple):
    """An input, an output, one call, or a run of gates between calls."""

    label: str
    role: str
    #: The blocks that it reads, by position.
    sources: list[int]
    #: The variables in which it leaves what other blocks read.
    result: str
    wires: list[int]


def blocks_of(circuit: "Circuit") -> list[Block]:
    """The calls that the gadget itself makes, whether of functions or of circuits."""
    gates = circuit._gates

    def call_of(wire: int) -> str:
        gate = gates[gates[wire].operands[0]] if gates[wire].op == "result" else gates[wire]
        return gate.block or (gate.name if gate.op == "call" else "")

    groups = [(port.name, "input", list(port.wires)) for port in circuit.inputs]
    for call, run in groupby(range(circuit._n_input_wires, len(gates)), key=call_of):
        wires = list(run)
        groups.append((call or f"{len(wires)} gates", "internal", wires))
    owner = {wire: position for position, (*_, wires) in enumerate(groups) for wire in wires}
    reads = [[k for wire in wires for k in gates[wire].operands] for *_, wires in groups]
    groups += [(port.name, "output", []) for port in circuit.outputs]
    reads += [list(port.wires) for port in circuit.outputs]
    passed_on = {k for position, read in enumerate(reads) for k in read if owner[k] != position}
    ports = {port.name for port in (*circuit.inputs, *circuit.outputs)}
    blocks = []
    for position, ((label, role, wires), read) in enumerate(zip(groups, reads, strict=True)):
        stems = (gates[wire].name.partition("[")[0] for wire in wires if wire in passed_on)
        result = ", ".join(sorted({stem for stem in stems if stem.isidentifier()} - ports)[:2])
        sources = sorted({owner[wire] for wire in read} - {position})
        blocks.append(Block(label, role, sources, result, wires))
    return blocks


def block_chart(
    circuit: "Circuit",
    marked: Collection[int] = (),
    captions: Mapping[str, tuple[str, str]] | None = None,
) -> Layers:
    """A box for each call. `captions` replaces a call's label and the name of its result."""
    # Marks are wires of the flat circuit; without them, a large one need not be written out.
    blocks = blocks_of(circuit.flatten() if marked else circuit)
    _check_size(len(blocks), "calls", "Draw one of the parts.")
    ends = {
        r: [k for k, block in enumerate(blocks) if block.role == r] for r in ("input", "output")
    }
    layout = lay_out(dict(enumerate(b.sources for b in blocks)), ends["input"], ends["output"])
    texts = [(captions or {}).get(block.label, (block.label, block.result)) for block in blocks]
    box = 20 + 6.6 * max(len(label) for label, _ in texts)
    canvas = Canvas(layout, node_width=box + 16, row_height=62)
    rows = [
        canvas.at(position)
        | {
            "label": label,
            "result": result,
            "half": box / 2 if block.role == "internal" else 10 + 3.3 * len(label),
        }
        | {"colour": RED if set(marked) & set(block.wires) else _COLOURS[block.role]}
        for position, (block, (label, result)) in enumerate(zip(blocks, texts, strict=True))
    ]
    nodes = canvas.layer(rows)
    boxes = (
        nodes.transform_calculate(
            left="datum.x - datum.half",
            right="datum.x + datum.half",
            top="datum.y - 13",
            bottom="datum.y + 13",
        )
        .mark_rect(fill="white", cornerRadius=5, strokeWidth=2)
        .encode(
            x=alt.X("left:Q", scale=None),
            x2="right:Q",
            y=alt.Y("top:Q", scale=None),
            y2="bottom:Q",
            stroke=alt.Stroke("colour:N", scale=None),
        )
    )
    labels = nodes.mark_text(fontSize=12, color=INK, dy=1).encode(text="label:N")
    beside: dict[str, Any] = {"fontSize": 15, "align": "left", "dx": alt.ExprRef("datum.half + 6")}
    results = nodes.mark_text(color=BLUE, **beside).encode(text="result:N")
    return alt.layer(canvas.edges(), boxes, labels, results).properties(
        width=canvas.width,
        height=canvas.height,
        description=f"The calls that {circuit.name} makes, inputs at the top.",
    )


def counts_chart(counts: pd.DataFrame) -> Layers:
    """A labelled bar for each kind of gate."""
    bars = alt.Chart(counts).encode(x=alt.X("count:Q"), y=alt.Y("kind:N", sort=None, title=None))
    numbers = bars.mark_text(align="left", dx=4, color=INK).encode(
        text=alt.Text("count:Q", format=",")
    )
    return alt.layer(bars.mark_bar(), numbers).properties(
        description="The number of gates of each kind, and of copies, randoms and wires."
    )


def weights_chart(evaluation: "Evaluation") -> alt.Chart:
    """A row for each of the first executions, and a column for each wire."""
    names = evaluation.circuit.wire_names
    _check_size(len(names), "wires", "Chart some columns of hamming_weights() instead.")
    weights = pd.DataFrame(
        evaluation.hamming_weights()[:_MOST_EXECUTIONS_DRAWN], columns=list(names)
    )
    cells = weights.rename_axis(index="execution", columns="wire").stack()
    return (
        alt.Chart(pd.Series(cells, name="weight").reset_index())
        .mark_rect()
        .encode(
            x=alt.X("wire:N", sort=None, title=None),
            y=alt.Y("execution:O"),
            color=alt.Color("weight:Q", title="Hamming weight", scale=alt.Scale(scheme="blues")),
            tooltip=["wire:N", "execution:O", "weight:Q"],
        )
        .properties(
            width=min(16 * len(names), 560),
            height=12 * len(weights),
            description="The Hamming weight of each wire in the first executions.",
        )
    )
