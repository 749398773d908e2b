"""The ciphers of `mask_kernels.cipher` as programs."""

import os
import reprlib
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._resources import ROOT
from ..ciphers import MaskedCipher, checked_name, cipher
from ._program import MAX_SHARES, USUAL_FIXED_BLOCK, Recipe, read_source
from ._sources import gather

_EVERY_BYTE = range(256)


def cipher_recipe(name: str, parameters: dict[str, Any]) -> Recipe:
    """The cipher `name`, with the parameters that `mask_kernels.cipher` takes.

    Firmware also takes `edited` and `mask_values`.
    """
    parameters = dict(parameters)
    edits = _edited_files(parameters.pop("edited", []))
    mask_values = parameters.pop("mask_values", None)
    if "seed" in parameters or "tape" in parameters:
        raise TypeError("An image holds no masks, so it takes no seed or tape. Seed the capture.")
    name = checked_name(name, parameters, ("mask_values", "edited", "compiler", "barriers"))
    recipe = _recipe_of(cipher(name, **parameters))
    if mask_values is not None:
        recipe = _with_biased_masks(recipe, mask_values)
    if not edits:
        return recipe
    used = gather(["app/main.c", "app/mask_supply.c", "schemes/mask_generator.c"], recipe)
    if edits.keys().isdisjoint(used):
        own = sorted(Path(path).name for path in used if path.startswith("schemes/"))
        raise ValueError(
            f"{name} does not use {Path(min(edits)).name}, so your edit would change nothing. "
            f"Its files are {', '.join(own)}."
        )
    edited = {"edited": sorted(Path(path).name for path in edits)}
    parameters, files = recipe.parameters | edited, recipe.files | edits
    return replace(recipe, parameters=parameters, files=files, is_readers_own=True)


def _recipe_of(chosen: MaskedCipher) -> Recipe:
    if chosen.n_shares > MAX_SHARES:
        raise ValueError(
            f"Firmware goes up to order {MAX_SHARES - 1}; got {chosen.n_shares - 1:,}. "
            "For higher orders, run mask_kernels.cipher on the host."
        )
    return Recipe(
        scheme=chosen.name,
        n_shares=chosen.n_shares,
        windows=chosen.windows,
        input_bits=b"\xff" * len(USUAL_FIXED_BLOCK),
        output_bytes=chosen.block_bytes,
        default_key=chosen.example_key,
        default_fixed=USUAL_FIXED_BLOCK,
        reference=chosen.unmasked,
        **chosen.port()._asdict(),
    )


def _with_biased_masks(recipe: Recipe, values: Any) -> Recipe:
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
        return recipe
    return replace(
        recipe,
        parameters=recipe.parameters | {"mask_values": str(range(values.start, values.stop))},
        defines=recipe.defines | {"LEAST_MASK": values.start, "N_MASK_VALUES": len(values)},
        # Each mask costs two bytes of the generator, and a product.
        most_cycles=3 * recipe.most_cycles,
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
