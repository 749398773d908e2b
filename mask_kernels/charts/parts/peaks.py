"""Fewer points to draw, with every peak kept."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .style import WIDE


def peak_positions(values: NDArray[Any], n_stretches: int = WIDE) -> NDArray[np.intp]:
    """Where `values` is lowest and highest in each of `n_stretches` equal stretches, in order.

    With a stretch for each pixel, a line through these points covers what the whole line would.
    """
    if len(values) <= 2 * n_stretches:
        return np.arange(len(values))
    length = -(-len(values) // n_stretches)
    stretches = np.pad(values, (0, -len(values) % length), mode="edge").reshape(-1, length)
    starts = np.arange(len(stretches)) * length
    extremes = (starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1))
    return np.unique(np.concatenate([*extremes, [0, len(values) - 1]]))


def peak_frame(values: NDArray[Any], name: str, n_stretches: int = WIDE) -> pd.DataFrame:
    """The columns `sample` and `name`, at the `peak_positions`."""
    values = np.asarray(values, float)
    kept = peak_positions(np.nan_to_num(values), n_stretches)
    return pd.DataFrame({"sample": kept, name: values[kept]})


def peak_cells(table: NDArray[Any], n_cells: int = 64) -> dict[str, NDArray[Any]]:
    """The largest magnitude in each cell of a coarse grid, where it is, and the cell's edges."""
    tops, lefts = (np.arange(0, length, -(-length // n_cells)) for length in table.shape)
    bottoms, rights = np.append(tops[1:], table.shape[0]), np.append(lefts[1:], table.shape[1])
    cells = []
    for top, bottom in zip(tops, bottoms, strict=True):
        band = np.abs(table[top:bottom])
        highest = band.max(axis=0)
        for left, right in zip(lefts, rights, strict=True):
            column = left + highest[left:right].argmax()
            row = top + band[:, column].argmax()
            cells.append((top, bottom, left, right, row, column, highest[column]))
    names = ("top", "bottom", "left", "right", "row", "column", "magnitude")
    return dict(zip(names, map(np.array, zip(*cells, strict=True)), strict=True))


def drawable(values: NDArray[Any], least_edge: float) -> tuple[NDArray[Any], list[str]]:
    """`values` with infinities moved to just beyond the rest, and a note if there were any."""
    is_finite = np.isfinite(values)
    if is_finite.all():
        return values, []
    edge = 1.25 * max(least_edge, np.abs(values[is_finite]).max(initial=0))
    return values.clip(-edge, edge), [
        f"Infinite values, from samples without noise, are at {edge:.3g}"
    ]
