"""Transitions in what is no local variable: attributes, globals, closures and deep containers."""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from types import CodeType, FrameType, FunctionType, MemberDescriptorType, ModuleType
from typing import Any

import numpy as np

from .wire import Builder, Wire

_PACKAGE = __name__.partition(".")[0] + "."
_PLAIN = frozenset([int, bool, float, str, bytes, range, type(None), ModuleType])
# Looking costs (gates) x (entries). Past this, the circuit's transitions are unknown.
_MOST_ENTRIES_SEEN = 1_000_000
#: A namespace or container, and the names or indices in it with their values.
Entries = tuple[Any, Iterable[tuple[Hashable, Any]]]


class Stores:
    """What each such place held at the last look. It names no wire."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        # The container is kept, so that no other gets its id.
        self._held: dict[tuple[int, Hashable], tuple[int, Any]] = {}
        self._seen: set[int] = set()
        self._entries_left: float = _MOST_ENTRIES_SEEN

    @property
    def saw_every_store(self) -> bool:
        return self._entries_left > 0

    def overwrites(
        self, values: list[Any], frames: list[FrameType], is_new: Callable[[int], bool]
    ) -> dict[int, int]:
        """For each new wire in reach of `values` or of the frames' globals, what it replaced."""
        own = [frame for frame in frames if not _is_ours(frame.f_globals.get("__name__"))]
        modules = {frame.f_globals.get("__name__") for frame in own}
        waiting = [_globals_of(frame.f_code, frame.f_globals) for frame in own]
        waiting.append((None, enumerate(values)))
        visited, found, wires = set(), {}, set()
        while waiting and self.saw_every_store:
            holder, entries = waiting.pop()
            for key, value in entries:
                if type(value) is Wire:
                    if value.builder is self._builder:
                        place, wire = (id(holder), key), value.index
                        if place in self._held and wire not in self._seen and is_new(wire):
                            found[wire] = self._held[place][0]
                        self._held[place] = wire, holder
                        self._entries_left -= 1
                        wires.add(wire)
                elif may_hold_wires(value) and id(value) not in visited:
                    visited.add(id(value))
                    waiting += self._inside(value, modules)
        self._seen |= wires
        return found

    def _inside(self, value: Any, modules: set[Any]) -> Iterator[Entries]:
        if isinstance(value, FunctionType | type) and value.__module__ not in modules:
            return
        self._entries_left -= 1
        if isinstance(value, np.ndarray):
            if value.dtype == object:
                yield value, enumerate(value.flat)
        elif isinstance(value, list | tuple | deque | dict):
            self._entries_left -= len(value) / 50
            entries = value.values() if isinstance(value, dict) else value
            if not _PLAIN.issuperset(map(type, entries)):
                yield value, value.items() if isinstance(value, dict) else enumerate(value)
        elif isinstance(value, FunctionType):
            yield _globals_of(value.__code__, value.__globals__)
            yield from ((cell, _read(cell, ["cell_contents"])) for cell in value.__closure__ or ())
        else:
            members = (item for base in type(value).__mro__ for item in vars(base).items())
            slots = [n for n, m in members if type(m) is MemberDescriptorType and n[:2] != "__"]
            yield value, [*getattr(value, "__dict__", {}).items(), *_read(value, slots)]


def may_hold_wires(value: Any) -> bool:
    """Whether `value` is neither plain data nor an object of this package."""
    return type(value) not in _PLAIN and not _is_ours(type(value).__module__)


def _is_ours(module: Any) -> bool:
    return str(module).startswith(_PACKAGE)


def _globals_of(code: CodeType, namespace: Mapping[str, Any]) -> Entries:
    return namespace, [(name, namespace[name]) for name in code.co_names if name in namespace]


def _read(holder: Any, names: list[str]) -> Iterator[tuple[str, Any]]:
    for name in names:
        try:
            yield name, getattr(holder, name)
        except (AttributeError, ValueError):  # Not yet assigned.
            continue
