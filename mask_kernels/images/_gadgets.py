"""A reader's own gadget as a program: a recorded circuit, or her C and assembly files."""

import os
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, islice
from pathlib import Path
from typing import Any

from .._checks import whole_number
from .._resources import ROOT
from ..circuits import Circuit, common_encoding, innermost_first
from ..circuits.gates import dtype_of
from ..circuits.ports import boolean, decode, encode, n_secrets
from ..encodings import Encoding
from ..words import Words
from ._program import MAX_SHARES, Recipe, read_source
from ._protocol import MOST_REPLY_BYTES, MOST_REQUEST_BYTES

_TEMPLATE_ADVICE = "mask_kernels.images.write_template writes one to edit."
_MOST_CYCLES = 50_000_000
_MAX_RANDOMS = 1 << 16
_INCLUDE = re.compile(rb'^\s*(?:#\s*include|\.include|\.incbin)\s*"([^"/\\\n]+)"', re.MULTILINE)
_EMITTED_BARRIER = re.compile(r"^ *__asm__ volatile\(.*\n", re.MULTILINE)


def write_template(path: str | os.PathLike[str]) -> Path:
    """Write a working gadget to start from: in C if `path` ends in `.c`, in assembly for `.S`.

    A file that is already there is left as it is, so a cell that calls this can be run again.
    """
    path = Path(path).expanduser()
    if path.suffix not in (".c", ".S"):
        raise ValueError(f"A template is a .c or a .S file; got {path.name!r}.")
    if not path.exists():
        text = (ROOT / "firmware" / "own" / f"template{path.suffix}").read_text(encoding="utf-8")
        path.write_text(text, encoding="utf-8")
    return path


def circuit_recipe(circuit: Circuit, barriers: bool) -> Recipe:
    """The circuit's emitted C, between the sharing and the unmasking of its encodings."""
    inputs, outputs = (
        [port.encoding for port in ports] for ports in (circuit.inputs, circuit.outputs)
    )
    recipe = _around_gadget(circuit.name, inputs, outputs)
    element = dtype_of(circuit.field)
    places = [
        f"{array} + {start}"
        for array, encodings in (("out", outputs), ("in", inputs))
        for start in accumulate((encoding.n_shares for encoding in encodings[:-1]), initial=0)
    ]
    emitted = circuit.to_c("circuit")
    source = (emitted if barriers else _EMITTED_BARRIER.sub("", emitted)) + (
        f"\nvoid run_circuit({element}_t *out, const {element}_t *in, mask_source *masks)\n"
        f"{{\n    circuit({', '.join(places)}, masks);\n}}\n"
    )
    return replace(
        recipe,
        mask_bytes=circuit.count().randoms * element.itemsize,
        files=recipe.files | {"made/circuit.c": source.encode()},
        defines=recipe.defines | ({"DRAWS_NONZERO": 1} if _draws_nonzero(circuit) else {}),
    )


def source_recipe(
    paths: Sequence[Path],
    *,
    inputs: int | None = None,
    outputs: int = 1,
    randoms: int | None = None,
    n_shares: int | None = None,
    field: Any = None,
    encoding: Encoding | None = None,
    **unknown: Any,
) -> Recipe:
    """Files that define the function of `firmware/own/gadget.h`."""
    files = _read_with_headers(paths)
    if unknown or inputs is None or randoms is None:
        problem = f"There is no parameter {min(unknown)!r}. " if unknown else ""
        raise TypeError(
            f"{problem}Say what the gadget in {paths[0].name} takes, as in "
            "inputs=2, n_shares=2, randoms=1. You may add outputs=, and field= or encoding=."
        )
    if field is None and encoding is None:
        field = Words(32)
    encoding = common_encoding(n_shares, field, encoding)
    if encoding.field.bits > 32:
        raise ValueError("A share of your own gadget has at most 32 bits; split wider words.")
    shape = {
        "inputs": whole_number(inputs, "inputs", 1, MOST_REQUEST_BYTES),
        "outputs": whole_number(outputs, "outputs", 1, MOST_REPLY_BYTES),
        "randoms": whole_number(randoms, "randoms", 0, _MAX_RANDOMS),
    }
    recipe = _around_gadget(paths[0].name, [encoding] * inputs, [encoding] * outputs)
    return replace(
        recipe,
        parameters=recipe.parameters | shape,
        files=recipe.files | files,
        defines=recipe.defines | {f"N_{name.upper()}": count for name, count in shape.items()},
    )


def _read_with_headers(paths: Sequence[Path]) -> dict[str, bytes]:
    """The files and the neighbours that they include, so that an edit to any makes a new image."""
    found: dict[str, Path] = {}
    files = {}
    waiting = list(paths)
    for path in waiting:
        if path.name in found:
            if found[path.name].resolve() != path.resolve():
                raise ValueError(f"Two of the files are called {path.name}. Rename one.")
            continue
        found[path.name] = path
        files[f"yours/{path.name}"] = text = read_source(path, _TEMPLATE_ADVICE)
        included = (path.parent / os.fsdecode(name) for name in _INCLUDE.findall(text))
        waiting += [neighbour for neighbour in included if neighbour.is_file()]
    return files


def _around_gadget(name: str, inputs: list[Encoding], outputs: list[Encoding]) -> Recipe:
    """All of a gadget's recipe but the gadget."""
    domain = inputs[0].field
    element = dtype_of(domain)
    n_shares = max(encoding.n_shares for encoding in (*inputs, *outputs))
    if n_shares > MAX_SHARES:
        raise ValueError(f"Firmware goes up to {MAX_SHARES} shares; got {n_shares:,}.")
    values_in, values_out = (sum(map(n_secrets, side)) for side in (inputs, outputs))
    shares_in, shares_out = (sum(e.n_shares for e in side) for side in (inputs, outputs))
    for side, count, most in (
        ("inputs", values_in, MOST_REQUEST_BYTES),
        ("outputs", values_out, MOST_REPLY_BYTES),
    ):
        if count * element.itemsize > most:
            raise ValueError(
                f"The {side} of {name} take {count * element.itemsize:,} bytes, and one message "
                f"holds {most}. Use fewer, or put bits side by side in Words."
            )

    def share_inputs(values: list[Any], rand: Callable[..., Any]) -> list[Any]:
        left = iter(values)
        return [s for e in inputs for s in encode(e, [*islice(left, n_secrets(e))], rand)]

    def unmask_outputs(shares: list[Any]) -> list[Any]:
        left = iter(shares)
        return [value for e in outputs for value in decode(e, [*islice(left, e.n_shares)])]

    # To the recorder, a Boolean sharing is just a list of that length.
    sharing = Circuit.record(
        share_inputs, [boolean(values_in, domain)], outputs=[boolean(shares_in, domain)]
    )
    unmasking = Circuit.record(
        unmask_outputs, [boolean(shares_out, domain)], outputs=[boolean(values_out, domain)]
    )
    ones = domain.size - 1
    return Recipe(
        scheme=name,
        parameters={"n_shares": n_shares, "field": str(domain)},
        windows=("gadget", "all"),
        n_shares=n_shares,
        input_bits=ones.to_bytes(element.itemsize, "little") * values_in,
        output_bytes=values_out * element.itemsize,
        default_fixed=bytes(values_in * element.itemsize),
        is_readers_own=True,
        output_shares_bytes=shares_out * element.itemsize,
        most_cycles=_MOST_CYCLES,
        sources=("app/gadget_program.c",),
        files={f"made/{p.name}.c": p.to_c(p.name).encode() for p in (sharing, unmasking)},
        defines={
            "ELEMENT": f"{element}_t",
            "ELEMENT_ONES": f"{ones:#x}u",
            "N_INPUT_SHARES": shares_in,
            "DRAWS_NONZERO": int(_draws_nonzero(sharing)),
        },
    )


def _draws_nonzero(circuit: Circuit) -> bool:
    return any(gate.op == "nonzero" for each in innermost_first(circuit) for gate in each.gates)
