"""A script: copy the arrays of the MATLAB 4 to 7 files named on standard input to standard output.

SciPy's reader can crash on a damaged file and ignores Ctrl-C, so it gets a process of its own.
Each array is a line of JSON, then its bytes. A line of `null` ends a file.
"""

import json
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.io import loadmat


def _arrays(name: str, value: Any) -> Iterator[tuple[str, NDArray[Any] | None]]:
    """A structure gives its fields. Cells, and an array of structures, give a row for each."""
    if not isinstance(value, np.ndarray):
        yield name, None
    elif value.dtype.names:
        for field in value.dtype.names:
            yield from _arrays(f"{name}/{field}", value[field])
    elif value.dtype.hasobject and value.size == 1:
        yield from _arrays(name, value.item())
    elif value.dtype.hasobject:
        rows = [np.squeeze(item) for item in value.ravel()]
        is_table = len({row.shape for row in rows}) == 1 and max(value.shape) == value.size
        yield name, np.array(rows) if is_table and rows[0].dtype.kind in "iufbU" else None
    else:
        yield name, value


if __name__ == "__main__":
    output = sys.stdout.buffer
    for path in json.load(sys.stdin):
        for variable, contents in loadmat(path).items():
            for name, array in () if variable.startswith("__") else _arrays(variable, contents):
                # MATLAB keeps columns together, and a reader wants rows.
                layout = None if array is None else (array.shape, array.dtype.str)
                output.write(json.dumps([name, layout]).encode() + b"\n")
                if array is not None and array.size:
                    step = max(1, (1 << 24) * len(array) // array.nbytes)
                    for start in range(0, len(array), step):
                        output.write(array[start : start + step].tobytes())
        output.write(b"null\n")
        output.flush()
