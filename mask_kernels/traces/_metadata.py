"""What goes with each trace: texts and keys as bytes, groups as 0 and 1, and anything else."""

import re
import reprlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

BYTE_FIELDS = ("plaintexts", "ciphertexts", "keys")
ROLES = (*BYTE_FIELDS, "groups")
KEY_LENGTHS = (16, 24, 32)

_HEX_DECORATION = re.compile(r"0[xX]|[\s:]")
_FIXED_SHARE = 0.1


def refuse_masked(values: Any, name: str) -> None:
    """NumPy drops a mask when it converts an array, and what was hidden would count as data."""
    rows = values if isinstance(values, list | tuple) else [values]
    if any(isinstance(row, np.ma.MaskedArray) and np.ma.is_masked(row) for row in rows):
        raise ValueError(
            f"Some of the {name} are masked (numpy.ma), and an analysis cannot skip single values. "
            "Leave out the traces or the samples that have any, as numpy.ma.compress_rows and "
            "compress_cols do, or pass the array's .data to use the hidden values too."
        )


def from_hex(text: str, name: str) -> bytes:
    """Bytes from hexadecimal, with or without 0x, spaces or colons."""
    try:
        return bytes.fromhex(_HEX_DECORATION.sub("", text))
    except ValueError:
        raise ValueError(
            f"{name} must be bytes in hexadecimal, such as '2b7e15'; got {reprlib.repr(text)}."
        ) from None


def as_bytes(values: Any, name: str) -> NDArray[np.uint8]:
    """Bytes, hexadecimal or numbers, or a list of those, as a uint8 array."""
    refuse_masked(values, name)
    if isinstance(values, str):
        values = from_hex(values, name)
    if isinstance(values, bytes | bytearray):
        return np.frombuffer(bytes(values), np.uint8)
    if isinstance(values, list | tuple) and values and isinstance(values[0], bytes | str):
        return _rows_of_bytes(values, name)
    try:
        array = np.asarray(values)
    except ValueError as ragged:
        raise ValueError(f"The {name} differ in length; each needs as many bytes.") from ragged
    if array.ndim == 0 and array.dtype.kind in "SU":
        return as_bytes(array.item(), name)
    if array.dtype.kind in "SV" and array.ndim:
        raw = np.ascontiguousarray(array).view(np.uint8).reshape(len(array), -1)
        is_hex = raw.shape[1] >= 32 and re.fullmatch(rb"[0-9a-fA-F]*", raw[:8].tobytes())
        return _rows_of_bytes(array.astype(str).ravel(), name) if is_hex else raw
    if array.dtype.kind in "OU" and array.ndim:
        return _rows_of_bytes(array.ravel(), name).reshape(len(array), -1)
    if array.dtype in (np.uint8, np.int8) and array.ndim:
        return array.view(np.uint8)
    if array.dtype.kind not in "iufb" or not array.ndim:
        raise TypeError(f"{name} must be bytes or an array of them; got {reprlib.repr(values)}.")
    wrong = ~((array >= 0) & (array <= 255) & (array == np.round(array)))
    if wrong.any():
        raise ValueError(
            f"{name} must be bytes, whole numbers from 0 to 255; row {np.argwhere(wrong)[0, 0]:,} "
            f"holds {array[wrong][0]}."
        )
    return array.astype(np.uint8)


def _rows_of_bytes(values: Any, name: str) -> NDArray[np.uint8]:
    rows = [
        from_hex(value, f"Row {row:,} of the {name}")
        if isinstance(value, str)
        else as_bytes([value] if isinstance(value, int) else value, name).tobytes()
        for row, value in enumerate(values)
    ]
    for row, value in enumerate(rows):
        if len(value) != len(rows[0]):
            raise ValueError(
                f"The {name} differ in length: {len(rows[0])} bytes in row 0, and {len(value)} in "
                f"row {row:,}. A spreadsheet may have dropped leading zeros."
            )
    return np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), len(rows[0]) if rows else 0)


def is_one_key(name: str, shape: tuple[int, ...]) -> bool:
    """Whether an array of this shape is a single key that stands for every trace."""
    is_flat = len(shape) == 1 and shape[0] in KEY_LENGTHS
    return name == "keys" and (is_flat or shape[:1] in ((), (1,)))


def per_trace(name: str, values: Any, n_traces: int) -> NDArray[Any]:
    """`values` with one row a trace, in the form that the field `name` has."""
    if name in BYTE_FIELDS:
        array = as_bytes(values, name)
        if isinstance(values, bytes | bytearray | str) or is_one_key(name, array.shape):
            array = np.broadcast_to(array.reshape(-1), (n_traces, array.size))
        elif array.ndim != 2:
            array = array.reshape(len(array), int(np.prod(array.shape[1:])))
    else:
        refuse_masked(values, name)
        array = np.asarray(values)
        if array.ndim == 0:
            array = np.broadcast_to(array, n_traces)
        if array.dtype.kind not in "iufbSU":
            array = np.array(array.tolist())
        if array.dtype.kind not in "iufbSU":
            raise TypeError(f"{name} must be numbers or text, with as many for every trace.")
    check_count(name, len(array), n_traces)
    return as_groups(array) if name == "groups" else array


def check_count(name: str, count: int, n_traces: int) -> None:
    if count != n_traces:
        raise ValueError(
            f"The counts disagree: {n_traces:,} traces, but {count:,} {name}. "
            "There must be one row for each trace."
        )


def as_groups(labels: NDArray[Any]) -> NDArray[np.uint8]:
    """Two labels as 0 and 1, with "fixed" as 0 and "random" as 1, and others in sorted order."""
    if labels.size != len(labels):
        raise ValueError(f"groups needs one label a trace; got an array of shape {labels.shape}.")
    labels = labels.reshape(-1)
    if labels.dtype.kind in "SU":
        labels = np.char.lower(np.char.strip(labels.astype(str)))
        if np.isin(labels, ["fixed", "random"]).all():
            return (labels == "random").astype(np.uint8)
    elif ((labels == 0) | (labels == 1)).all():
        return labels.astype(np.uint8, copy=False)
    elif np.isnan(labels).any():
        raise ValueError(f"The group of trace {np.isnan(labels).argmax():,} is NaN, not a label.")
    found = np.unique(labels)
    if len(found) == 1:
        raise ValueError(
            f"Every trace has the label {found.tolist()[0]!r}, so one group is empty. "
            "Label the groups 0 and 1, and include traces of both."
        )
    if len(found) > 2:
        raise ValueError(
            f"groups must hold two labels, such as 0 and 1; got {len(found):,}: "
            f"{reprlib.repr(found.tolist())}. Select the traces of two of them first."
        )
    first, second = map(str, found)
    is_reversed = re.search("(?<![a-z])(rand|rnd)", first) and not re.search("rand|rnd", second)
    is_reversed = is_reversed or ("fix" in second and "fix" not in first)
    return (labels == found[0 if is_reversed else 1]).astype(np.uint8)


def groups_from_fixed(plaintexts: NDArray[np.uint8], fixed: Any) -> NDArray[np.uint8]:
    """0 for the traces of the plaintext `fixed`, and 1 for the rest."""
    fixed = as_bytes(fixed, "fixed_plaintext").reshape(-1)
    if len(fixed) != plaintexts.shape[1]:
        raise ValueError(
            f"fixed_plaintext has {len(fixed)} bytes, and the plaintexts have "
            f"{plaintexts.shape[1]}."
        )
    groups = (plaintexts != fixed).any(axis=1)
    if groups.all():
        raise ValueError(
            f"No trace has the plaintext {fixed.tobytes().hex()}, so the fixed group is empty."
        )
    return groups.view(np.uint8)


def find_groups(inputs: NDArray[np.uint8]) -> NDArray[np.uint8] | None:
    """The groups of a fixed-versus-random set, if just one plaintext or key keeps coming back."""
    n_traces = len(inputs)
    # A fixed stride could fall in step with alternating groups.
    looked_at = np.random.default_rng(0).choice(n_traces, min(n_traces, 1000), replace=False)
    values, counts = np.unique(inputs[looked_at], axis=0, return_counts=True)
    if len(values) < 2:
        return None
    runner_up, most = np.sort(counts)[-2:]
    # Where inputs have few values, such as 16, one of them passes a tenth by chance.
    if not runner_up < max(4, _FIXED_SHARE * len(looked_at)) <= most or most < 4 * runner_up:
        return None
    return groups_from_fixed(inputs, values[counts.argmax()])
