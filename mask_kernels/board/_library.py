"""The `chipwhisperer` library, in surroundings of our choosing.

The virtual board is a USB device with a clock of its own, so that the library's fixed waits and
time-outs pass in its time. The library's modules therefore get stand-ins for `usb1`, `time` and
`datetime`, which act as the originals except inside `operating`.
"""

import datetime
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from types import ModuleType, SimpleNamespace
from typing import Any

import chipwhisperer
import usb1

from .._emulation import checkpoint, interrupts_held

_LONGEST_NAP = 0.05


class Surroundings:
    """The real USB ports and the real time."""

    def usb_context(self) -> Any:
        """A `usb1.USBContext`, not yet open."""
        return usb1.USBContext()

    def seconds(self) -> float:
        """Since some fixed moment."""
        # On Windows, `time.monotonic` moves in steps of 15.6 ms, which each short wait would take.
        return time.perf_counter()

    def sleep(self, seconds: float) -> None:
        """Wait, with an ear for Ctrl-C."""
        end = self.seconds() + seconds
        while (left := end - self.seconds()) > 0:
            checkpoint()
            time.sleep(min(left, _LONGEST_NAP))

    def reseed(self, entropy: int) -> None:
        """Fix whatever is random here. In the real world, nothing can be."""

    def diagnosis(self) -> str:
        """Why the target is silent, if that can be known."""
        return ""


REAL_WORLD = Surroundings()
_current: ContextVar[Surroundings | None] = ContextVar("surroundings", default=None)


def current() -> Surroundings:
    """Those of the operation under way, or else the real ones."""
    return _current.get() or REAL_WORLD


class _StandIn(SimpleNamespace):
    """`original`, but for the names given."""

    def __init__(self, original: Any, **replaced: Any) -> None:
        super().__init__(_original=original, **replaced)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._original, name)


def _sleep(seconds: float) -> None:
    (_current.get() or time).sleep(seconds)


def _now() -> datetime.datetime:
    if (surroundings := _current.get()) is None:
        return datetime.datetime.now()
    return datetime.datetime.min + datetime.timedelta(seconds=surroundings.seconds())


def _install_stand_ins() -> None:
    stand_ins: dict[ModuleType, _StandIn] = {
        usb1: _StandIn(usb1, USBContext=lambda: current().usb_context()),
        time: _StandIn(time, sleep=_sleep),
        datetime: _StandIn(datetime, datetime=_StandIn(datetime.datetime, now=_now)),
    }
    drivers = ("hardware.naeusb", "capture.scopes", "capture.targets", "capture.api.programmers")
    prefixes = tuple(f"chipwhisperer.{name}" for name in drivers)
    for name, module in list(sys.modules.items()):
        if name.startswith(prefixes):
            for original, stand_in in stand_ins.items():
                if vars(module).get(original.__name__) is original:
                    setattr(module, original.__name__, stand_in)

    # `operating` already holds Ctrl-C back, and the Nano's own way fails outside the main thread.
    nano: Any = sys.modules[chipwhisperer.scopes.CWNano.__module__]
    delayed = nano.DelayedKeyboardInterrupt
    nano.DelayedKeyboardInterrupt = lambda: nullcontext() if _current.get() else delayed()


def _is_outside_operation(_record: logging.LogRecord) -> bool:
    return _current.get() is None


_install_stand_ins()
for _logger in chipwhisperer.chipwhisperer_loggers:
    # We check for each fault that it would log, and count it, raise it or warn of it.
    _logger.handlers[0].addFilter(_is_outside_operation)


@contextmanager
def operating(surroundings: Surroundings) -> Iterator[None]:
    """Run the library in `surroundings`, with Ctrl-C held back until a safe point."""
    token = _current.set(surroundings)
    try:
        with interrupts_held():
            yield
    finally:
        _current.reset(token)
