"""Riscure's `.trs` files. `trsfile` handles the header; the records move in whole blocks."""

import json
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import trsfile
from numpy.typing import NDArray
from trsfile import Header, SampleCoding
from trsfile.engine.trs import TrsEngine
from trsfile.parametermap import TraceParameterDefinitionMap
from trsfile.traceparameter import ParameterType

from ..._runtime import progress
from .._files import File, library_errors
from .._samples import Samples
from .._set import Traces
from .._store import as_json, converted_exactly
from .._stored import InFile, Stored
from . import Contents, Part

_PARAMETER_TYPES = {
    ParameterType.BYTE: "u1",
    ParameterType.SHORT: "<i2",
    ParameterType.INT: "<i4",
    ParameterType.LONG: "<i8",
    ParameterType.FLOAT: "<f4",
    ParameterType.DOUBLE: "<f8",
    ParameterType.BOOL: "?",
}
_STANDARD_NAMES = {
    "plaintexts": "INPUT",
    "ciphertexts": "OUTPUT",
    "keys": "KEY",
    "groups": "TVLA:SET_INDEX",
}
_SETTINGS = ("DESCRIPTION", "LABEL_X", "LABEL_Y", "SCALE_X", "SCALE_Y", "ACQUISITION_DEVICE_ID")
_MAX_DATA_BYTES = 0x7FFF


def _read_header(path: Path) -> tuple[dict[Any, Any], int]:
    """The header's entries, and the offset of the first trace."""
    # Made in two steps to keep the header of a file of the wrong length, which the library
    # refuses without saying by how much.
    engine = TrsEngine.__new__(TrsEngine)
    with library_errors(path.name):
        try:
            engine.__init__(path, "r", ignore_unknown_tags=True)
        except OSError:
            if engine.trace_length is None:
                raise
        finally:
            if hasattr(engine, "read_only"):
                engine.close()
    return engine.headers, engine.traceblock_offset


def read_trs(path: Path) -> Contents:
    file = File(path)
    if file.head(16).count(0) == 16:
        raise ValueError(f"{path.name} begins with zeros, not with a header. It is damaged.")
    header, first = _read_header(path)
    n_traces, n_samples = header[Header.NUMBER_TRACES], header[Header.NUMBER_SAMPLES]
    n_title, n_data = header.get(Header.TITLE_SPACE, 0), header.get(Header.LENGTH_DATA, 0)
    if min(n_traces, n_title, n_data) < 0 or n_samples < 1:
        raise ValueError(
            f"The header of {path.name} claims {n_traces:,} traces of {n_samples:,} samples, "
            "so it is damaged."
        )
    dtype = np.dtype(header[Header.SAMPLE_CODING].format).newbyteorder("<")
    stride = n_title + n_data + n_samples * dtype.itemsize
    if file.size > first + n_traces * stride:
        raise ValueError(
            f"The counts disagree: the header of {path.name} claims {n_traces:,} traces, and the "
            f"file has room for {(file.size - first) / stride:,.1f}. Its writer may not have "
            "closed it."
        )

    def field(shape: tuple[int, ...], kind: Any, offset: int) -> InFile:
        return InFile(file, (n_traces, *shape), kind, first + offset, stride)

    arrays: dict[str, Stored] = {"samples": field((n_samples,), dtype, n_title + n_data)}
    if n_title:
        arrays["titles"] = field((), f"S{n_title}", 0)
    places = {
        name: (definition.param_type, definition.offset, definition.length)
        for name, definition in header.get(Header.TRACE_PARAMETER_DEFINITIONS, {}).items()
        if name != "LEGACY_DATA"
    }
    if n_data and not places:
        arrays["data"] = field((n_data,), "u1", n_title)
    for name in ("INPUT", "OUTPUT", "KEY"):
        offset, length = (header.get(Header[f"{name}_{what}"], 0) for what in ("OFFSET", "LENGTH"))
        places.setdefault(name, (ParameterType.BYTE, offset, length))
    for name, (kind, offset, length) in places.items():
        if length <= 0:
            continue
        if not 0 <= offset <= n_data - length * kind.byte_size:
            raise ValueError(f"{path.name} is damaged: {name} lies outside a trace's data.")
        if kind is ParameterType.STRING:
            stored = field((), f"S{length}", n_title + offset)
        else:
            stored = field((length,) * (length > 1), _PARAMETER_TYPES[kind], n_title + offset)
        arrays.setdefault(name, stored)
    settings = {name.lower(): header[Header[name]] for name in _SETTINGS if Header[name] in header}
    # `write_trs` puts the provenance there.
    with suppress(KeyError, ValueError, TypeError, RecursionError):
        settings |= json.loads(settings["description"]) | {}
        del settings["description"]
    return Contents([Part(arrays=arrays)], settings)


def _as_parameter(name: str, values: NDArray[Any]) -> tuple[Any, NDArray[Any]]:
    """The narrowest of the format's types that holds `values`, and a row of it for each trace."""
    if values.dtype.kind in "SU":
        text = np.char.encode(values.astype(str), "utf-8")
        return ParameterType.STRING, text.view(np.uint8).reshape(len(values), -1)
    if name == "groups":
        values = values.astype(np.int16)
    fitting = [kind for kind, code in _PARAMETER_TYPES.items() if values.dtype == code] or [
        kind for kind, code in _PARAMETER_TYPES.items() if np.can_cast(values.dtype, code)
    ]
    # A 64-bit mask keeps its bits, which a double would round.
    kind = ParameterType.LONG if values.dtype == np.uint64 or not fitting else fitting[0]
    return kind, values.reshape(len(values), -1).astype(_PARAMETER_TYPES[kind], order="C")


def _check_rounding(samples: Samples, error: NDArray[np.float64]) -> None:
    """Refuse a rounding that is not far below the differences between traces."""
    low, high = np.full((2, samples.shape[1]), np.nan)
    for _, block in samples.blocks():
        low, high = np.fmin(low, np.fmin.reduce(block)), np.fmax(high, np.fmax.reduce(block))
    spread = np.nan_to_num(high - low)
    # Among a few traces, some samples agree closely by chance.
    allowed = np.maximum(spread, np.median(spread)) / 1000
    if (lost := np.isinf(error) | ((error > allowed) & (spread > 0))).any():
        raise ValueError(
            f"A .trs file's 32-bit floats would blur sample {lost.argmax():,}, which varies by "
            f"{spread[lost][0]:.3g} around {high[lost][0]:.3g}. Save as .zarr, or subtract the "
            "offset first."
        )


def write_trs(traces: Traces, path: Path) -> None:
    samples = traces.table
    codings = [coding for coding in SampleCoding if np.can_cast(samples.dtype, coding.format)]
    coding = next(iter(codings), SampleCoding.INT)
    if samples.dtype.kind == "f":
        coding = SampleCoding.FLOAT
    dtype = np.dtype(coding.format).newbyteorder("<")

    fields, definitions = dict(traces.metadata), TraceParameterDefinitionMap()
    columns = []
    if "titles" in fields:
        kind, titles = _as_parameter("titles", fields["titles"])
        if kind is ParameterType.STRING and titles.shape[1] < 256:
            columns.append(titles)
            del fields["titles"]
    n_title = sum(column.shape[1] for column in columns)
    for name, values in fields.items():
        kind, table = _as_parameter(name, values)
        definitions.append(_STANDARD_NAMES.get(name, name), kind, table.shape[1])
        columns.append(table.view(np.uint8))
    if definitions.get_total_size() > _MAX_DATA_BYTES:
        raise ValueError(
            f"A .trs file holds {_MAX_DATA_BYTES:,} bytes of metadata a trace, and these traces "
            f"have {definitions.get_total_size():,}. Save them as .zarr."
        )
    header = {
        Header.NUMBER_TRACES: len(traces),
        Header.NUMBER_SAMPLES: traces.n_samples,
        Header.SAMPLE_CODING: coding,
        Header.TITLE_SPACE: n_title,
        Header.LENGTH_DATA: definitions.get_total_size(),
        Header.DESCRIPTION: json.dumps(as_json(traces.provenance)),
        Header.TRACE_PARAMETER_DEFINITIONS: definitions,
    }
    # Through a memory map, a full disk would be a crash and not an error.
    trsfile.open(path, "x", headers=header, use_mmap=False).close()

    error = np.zeros(traces.n_samples)
    with path.open("ab") as stream, progress(len(traces), f"Writing {path.name}", "traces") as bar:
        for start, block in samples.blocks():
            converted = converted_exactly(block, dtype)
            if converted is None and not coding.is_float:
                raise ValueError("These integers do not fit a .trs file's 32 bits. Save as .zarr.")
            if converted is None:
                with np.errstate(over="ignore", invalid="ignore"):
                    converted = block.astype(dtype)
                    error = np.fmax(error, np.fmax.reduce(np.abs(converted - block)))
            rows = [column[start : start + len(block)] for column in columns]
            record = np.hstack([*rows, np.ascontiguousarray(converted).view(np.uint8)])
            stream.write(np.ascontiguousarray(record).data)
            bar.update(len(block))
    if error.any():
        _check_rounding(samples, error)
        warnings.warn(
            f"{path.name} holds the samples rounded to 32-bit floats, the widest that .trs has. "
            "A .zarr store keeps every digit.",
            stacklevel=4,
        )
