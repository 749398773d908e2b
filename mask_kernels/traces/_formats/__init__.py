"""One module for each file format. A reader says what a file holds, and reads no samples."""

from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from typing import Any, NamedTuple

from .._stored import Stored


class Format(NamedTuple):
    """A kind of file that stands alone and needs no hints.

    The module `name` here has `read_NAME(path)`, and perhaps `write_NAME(traces, path)`.
    """

    name: str
    is_written: bool = False
    # Whether a folder of such files is one set of traces.
    comes_in_series: bool = False

    def function(self, verb: str) -> Any:
        """Some libraries are slow to import, so only their own files wait."""
        return getattr(import_module(f".{self.name}", __name__), f"{verb}_{self.name}")


FORMATS = {
    ".trs": Format("trs", is_written=True, comes_in_series=True),
    ".trc": Format("trc", comes_in_series=True),
    **dict.fromkeys((".h5", ".hdf5", ".hdf", ".ets"), Format("hdf5")),
}


@dataclass
class Part:
    """Arrays that describe the same traces: a segment of a project, or a group of an HDF5 file.

    `unusable` gives the reason for each array that is there and cannot be read. `n_traces` is the
    count where the file states one, apart from its arrays, which may then be padded. `roles` names
    the array of each role, where the format fixes it. `file` is its name in a folder of exports.
    """

    name: str = ""
    arrays: dict[str, Stored] = field(default_factory=dict)
    unusable: dict[str, str] = field(default_factory=dict)
    n_traces: int | None = None
    roles: dict[str, str] | None = None
    file: str = ""


@dataclass
class Contents:
    """The parts of a file, in order, and what it records of its origin.

    `disabled` parts are opened only by name. `companions` are files of metadata, by role. In a
    series, only their names say that the parts belong together. A reader of text has already
    followed the `Hints`.
    """

    parts: list[Part]
    provenance: dict[str, Any] = field(default_factory=dict)
    disabled: list[Part] = field(default_factory=list)
    companions: dict[str, Path] = field(default_factory=dict)
    is_series: bool = False
    is_text: bool = False


@dataclass(frozen=True)
class Hints:
    """What the user said that a reader of text needs. `samples` is a name."""

    separator: str | None
    decimal: str | None
    header: int | None
    transpose: bool | None
    samples: str | None
    has_slice: bool
