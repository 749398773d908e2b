"""The ciphers of `mask_kernels.cipher` as programs."""

import os
import reprlib
from dataclasses import replace
from importlib import import_module
from pathlib import Path
from typing import Any

from .._resources import ROOT
from ..ciphers import cipher
from ..ciphers._catalogue import FAMILY_OF, checked_name
from ._program import Program, read_source
from ._sources import gather

_EVERY_BYTE = range(256)


def cipher_program(name: str, parameters: dict[str, Any]) -> Program:
    """The cipher `name`, with the parameters that `mask_kernels.cipher` takes.

    Firmware also takes `edited` and `mask_values`.
    """
    parameters = dict(parameters)
    edits = _edited_files(parameters.pop("edited", []))
    mask_values = parameters.pop("mask_values", None)
    if "seed" in parameters or "tape" in parameters:
        raise TypeError("An image holds no masks, so it takes no seed or tape. Seed the capture.")
    name = checked_name(name, parameters, ("mask_values", "edited", "compiler", "barriers"))
    family = import_module(f"._families.{FAMILY_OF[name]}", __package__)
    program: Program = family.program(cipher(name, **parameters))
    if mask_values is not None:
        program = _with_biased_masks(program, mask_values)
    if not edits:
        return program
    used = gather(["app/main.c", "app/mask_supply.c", "schemes/mask_generator.c"], program)
    if edits.keys().isdisjoint(used):
        own = sorted(Path(path).name for path in used if path.startswith("schemes/"))
        raise ValueError(
            f"{name} does not use {Path(min(edits)).name}, so your edit would change nothing. "
            f"Its files are {', '.join(own)}."
        )
    edited = {"edited": sorted(Path(path).name for path in edits)}
    return replace(program, parameters=program.parameters | edited, files=program.files | edits)


def _with_biased_masks(program: Program, values: Any) -> Program:
    # With one value alone, code that waits for a nonzero mask might never end.
    if not (
        isinstance(values, range)
        and values.step == 1
        and 0 <= values.start < values.stop - 1 < len(_EVERY_BYTE)
    ):
        raise ValueError(
            "In firmware, mask_values must be a range of two or more bytes in steps of 1, such as "
            f"range(16, 256); got {reprlib.repr(values)}."
        )
    if values == _EVERY_BYTE:
        return program
    return replace(
        program,
        parameters=program.parameters | {"mask_values": str(range(values.start, values.stop))},
        defines=program.defines | {"LEAST_MASK": values.start, "N_MASK_VALUES": len(values)},
        # Each mask costs two bytes of the generator, and a product.
        most_cycles=3 * program.most_cycles,
    )


def _edited_files(edited: Any) -> dict[str, bytes]:
    """A reader's copies of files of `firmware/schemes/`, under the paths that they replace."""
    # The tables come from the host, so an edit to the file that computes them would do nothing.
    known = sorted(
        path.name for path in (ROOT / "firmware" / "schemes").iterdir() if path.name != "gf256.c"
    )
    files = {}
    for entry in edited if isinstance(edited, list | tuple) else [edited]:
        if not isinstance(entry, str | os.PathLike) or Path(entry).name not in known:
            raise ValueError(
                f"edited takes your copies of the cipher's files, under their own names: "
                f"{', '.join(known)}. Got {reprlib.repr(entry)}."
            )
        path = Path(entry).expanduser()
        if f"schemes/{path.name}" in files:
            raise ValueError(f"edited lists two files called {path.name}. Give one.")
        files[f"schemes/{path.name}"] = read_source(path, "Copy it from image.folder / 'schemes'.")
    return files
