"""Ctrl-C at points of our choosing.

Raised at a random point, KeyboardInterrupt is lost: ctypes drops it at the entry to one of
Unicorn's callbacks, and `chipwhisperer` has bare `except:` clauses in its busiest loops.
"""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_pressed = threading.Event()


def _note_press(_number: int, _frame: FrameType | None) -> None:
    _pressed.set()


def checkpoint() -> None:
    """Raise KeyboardInterrupt if Ctrl-C is being held back."""
    if _pressed.is_set() and threading.current_thread() is threading.main_thread():
        raise KeyboardInterrupt


@contextmanager
def interrupts_held() -> Iterator[None]:
    """Hold Ctrl-C back until the next `checkpoint`, or the end of the block."""
    is_main = threading.current_thread() is threading.main_thread()
    if not is_main or signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        yield
        return
    signal.signal(signal.SIGINT, _note_press)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        if _pressed.is_set():
            _pressed.clear()
            raise KeyboardInterrupt from None
