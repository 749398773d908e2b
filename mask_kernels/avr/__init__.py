"""Cycle counts on the papers' own chip: an ATmega644P, compiled by avr-gcc and run in simavr."""

from ._build import Build, build
from ._run import DoesNotFit, Part, Run
from ._sboxes import tables as tables, with_assembly as with_assembly, with_plain_c as with_plain_c
from ._tools import tool_versions

__all__ = ["Build", "DoesNotFit", "Part", "Run", "build", "tool_versions"]
