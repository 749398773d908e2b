"""ChipWhisperer's projects up to release 6: a `.cwp` file that lists segments of `.npy` files."""

import configparser
import json
import posixpath
import re
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib import format as npy

from ..._runtime import progress
from .._files import Folder, library_errors
from .._set import Traces
from .._store import as_json
from . import Contents, Part
from .npy import add_npy, npy_names

_SEGMENT_TRACES = 10_000
# Ours, beside the folder of segments, where the library does not look.
_PROVENANCE, _PROVENANCE_VERSION = "provenance.json", 1
_FILE_NAMES = {"plaintexts": "textin", "ciphertexts": "textout", "keys": "keylist"}
_SETTINGS = ("date", "targetHW", "targetSW", "scopeName", "scopeSampleRate", "notes")


def _section(folder: Folder, name: str, section: str) -> configparser.SectionProxy:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(folder.file(name).text())
        return parser[section]
    except (configparser.Error, KeyError):
        raise ValueError(
            f"{name} has no readable [{section}] section, so it is truncated, damaged or not "
            "ChipWhisperer's."
        ) from None


def _check_companion(folder: Folder, name: str, project: str) -> None:
    if not folder.has(name):
        raise FileNotFoundError(
            f"{project} needs its companion file {name}, which is missing. Copy the project's "
            "whole _data folder along with the .cwp file."
        )


def read_cwp(folder: Folder, project: str) -> Contents:
    listing = _section(folder, project, "Trace Management")
    contents = Contents([])
    enabled: dict[str, Part] = {}
    for entry, relative in listing.items():
        number = entry.removeprefix("tracefile")
        if number == entry:
            continue
        relative = relative.strip("\"'").replace("\\", "/")
        config = posixpath.normpath(posixpath.join(posixpath.dirname(project), relative))
        if listing.get(f"enabled{number}", "").strip("\"'").lower() in ("false", "0", "no", "off"):
            try:
                contents.disabled.append(_segment(folder, project, config, number)[0])
            except (ValueError, FileNotFoundError) as problem:
                contents.disabled.append(Part(number, unusable={"samples": str(problem)}))
            continue
        part, prefix, settings = _segment(folder, project, config, number)
        # The library can list a segment again when it saves a project twice.
        if part.n_traces and part.n_traces > (enabled.get(prefix, Part()).n_traces or 0):
            enabled[prefix] = part
            contents.provenance |= settings
    contents.parts = list(enabled.values())
    contents.disabled = [part for part in contents.disabled if part.n_traces != 0]
    if not contents.parts and not contents.disabled:
        raise ValueError(f"{project} lists no segment with traces in it.")
    kept = posixpath.join(posixpath.dirname(posixpath.dirname(config)), _PROVENANCE)
    if folder.has(kept):
        contents.provenance |= _provenance(folder, kept)
    return contents


def _segment(
    folder: Folder, project: str, config: str, number: str
) -> tuple[Part, str, dict[str, str]]:
    """Its arrays, what their files' names begin with, and its settings."""
    _check_companion(folder, config, project)
    settings = _section(folder, config, "Trace Config")
    if not re.fullmatch("[0-9]{1,18}", settings.get("numTraces", "")) or "prefix" not in settings:
        raise ValueError(f"{config} is truncated or damaged: it lacks numTraces or prefix.")
    part, home = Part(number, n_traces=int(settings["numTraces"])), posixpath.dirname(config)
    prefix = posixpath.join(home, settings["prefix"].strip("\"'"))
    if not part.n_traces:
        return part, prefix, {}
    for required in ("traces", "textin", "textout"):
        _check_companion(folder, f"{prefix}{required}.npy", project)
    for name in npy_names(folder.names(home)):
        field = name.removeprefix(prefix)[: -len(".npy")]
        # A digit next would make it a file of segment 10 and not of segment 1.
        if name.startswith(prefix) and field[:1].isalpha() and field != "knownkey":
            add_npy(part, field, folder.file(name))
    if "keylist" not in part.arrays and folder.has(f"{prefix}knownkey.npy"):
        add_npy(part, "knownkey", folder.file(f"{prefix}knownkey.npy"))
    part.arrays = {name: array for name, array in part.arrays.items() if array.width}
    values = {name: settings.get(name, "").strip("\"'") for name in _SETTINGS}
    return part, prefix, {k: v for k, v in values.items() if v not in ("", "0", "unknown")}


def _provenance(folder: Folder, name: str) -> dict[str, Any]:
    with library_errors(name):
        record = json.loads(folder.file(name).text())
        version, provenance = int(record["format_version"]), dict(record["provenance"])
    if version > _PROVENANCE_VERSION:
        raise ValueError(f"{name} has format version {version}. Upgrade mask-kernels to open it.")
    return provenance


def write_cwp(traces: Traces, path: Path) -> None:
    if re.search(r"[#,\"'\\\x00-\x1f]|^\s", path.name):
        raise ValueError(
            f"ChipWhisperer cannot open a project named {path.name!r}. Leave out commas, quotes, "
            "backslashes and #."
        )
    home = path.with_name(f"{path.stem}_data") / "traces"
    home.mkdir(parents=True)
    record = {"format_version": _PROVENANCE_VERSION, "provenance": as_json(traces.provenance)}
    home.with_name(_PROVENANCE).write_text(json.dumps(record), encoding="utf-8")
    # The library insists on both texts, so one that is unknown gets rows of no bytes.
    fields: dict[str, Any] = dict.fromkeys(("textin", "textout"), np.empty((len(traces), 0), "u1"))
    for name, values in traces.metadata.items():
        file_name = _FILE_NAMES.get(name) or re.sub(r"\W", "_", name)
        is_taken = name not in _FILE_NAMES and file_name in (*fields, "traces", "knownkey")
        if is_taken or not file_name[:1].isalpha():
            file_name = f"field_{file_name}_{len(fields)}"
        fields[file_name] = values

    listing = ["[Trace Management]"]
    with progress(len(traces), f"Writing {path.name}", "traces") as bar:
        for number, start in enumerate(range(0, len(traces), _SEGMENT_TRACES)):
            rows, prefix = slice(start, start + _SEGMENT_TRACES), f"segment{number}_"
            samples = traces.table.select(rows)
            with (home / f"{prefix}traces.npy").open("wb") as stream:
                descr = npy.dtype_to_descr(samples.dtype)
                header = {"descr": descr, "fortran_order": False, "shape": samples.shape}
                npy.write_array_header_1_0(stream, header)
                for _, block in samples.blocks():
                    stream.write(np.ascontiguousarray(block).data)
                    bar.update(len(block))
            for name, values in fields.items():
                np.save(home / f"{prefix}{name}.npy", values[rows], allow_pickle=False)
            if traces.keys is not None:
                np.save(home / f"{prefix}knownkey.npy", traces.keys[start])
            (home / f"config_{prefix}.cfg").write_text(
                f"[Trace Config]\nformat = native\nnumTraces = {len(samples)}\n"
                f"numPoints = {traces.n_samples}\ndate = {datetime.now():%Y-%m-%d %H:%M:%S}\n"
                f"prefix = {prefix}\n",
                encoding="utf-8",
            )
            listing.append(f"tracefile{number} = {home.parent.name}/traces/config_{prefix}.cfg")
            listing.append(f"enabled{number} = True")
    listing += ["[ChipWhisperer]", "[[General Settings]]", "Project File Version = 1.00", ""]
    path.write_text("\n".join(listing), encoding="utf-8")
