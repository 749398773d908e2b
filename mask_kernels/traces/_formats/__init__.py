"""One module for each file format. A reader says what a file holds, and reads no samples."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .._stored import Stored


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
