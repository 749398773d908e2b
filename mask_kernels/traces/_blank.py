"""Rows of zeros, which a capture leaves where it made room for a trace and never wrote one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from .._runtime import progress
from ._samples import Samples
from ._stored import Stored

# A shorter trace of small whole numbers can be all zeros by chance.
_LEAST_SAMPLES = 16
_GLANCE = 64


def blank_rows(samples: Samples) -> NDArray[np.bool_]:
    """Which traces are all zeros. Only those that begin with zeros are read to their end."""
    blank = np.full(len(samples), samples.shape[1] >= _LEAST_SAMPLES)
    for columns in (slice(_GLANCE), slice(_GLANCE, None)):
        suspects = np.flatnonzero(blank)
        with progress(len(suspects), "Looking for blank traces", "traces") as bar:
            for start, block in samples.select(suspects, columns).blocks():
                blank[suspects[start : start + len(block)]] = ~block.any(axis=1)
                bar.update(len(block))
    return blank


class Written(Stored):
    """A file's samples, which refuse to pass a blank row off as a trace."""

    def __init__(self, table: Stored, label: str) -> None:
        super().__init__(label, table.shape, table.dtype)
        self._table, self.reach = table, table.reach

    def read(self, rows: slice, columns: slice) -> NDArray[Any]:
        block = self._table.read(rows, columns)
        suspects = np.flatnonzero(block[:, :1] == 0)
        suspects = rows.start + suspects[~block[suspects].any(axis=1)]
        if len(suspects) and (blank := blank_rows(Samples.of(self._table).select(suspects))).any():
            raise ValueError(
                f"Trace {suspects[blank][0]:,} of {self.label} is blank: all its samples are "
                "zero, as in a row that was never written. Open the file with blank='skip' to "
                "leave out every such row, or with blank='keep' if they are real traces."
            )
        return block
