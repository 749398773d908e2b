"""The process in which a student's code runs. It is told what to run and call, and judges nothing.

Her code can change all of this, and gains nothing by it: only plain results go back.
Orders come pickled on standard input, and each reply is a line of JSON.
"""

import ast
import json
import linecache
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, partial
from types import ModuleType
from typing import Any, NoReturn

from .. import classroom
from ._function import Request, perform
from ._hints import Mistake
from ._plain import to_plain

_CELL = "<cell "
_FRAMES_SHOWN = 4


@dataclass(frozen=True)
class Lent:
    """Takes the place of a function that stays with the check."""

    number: int


class _Notebook:
    def __init__(self) -> None:
        self.orders_for, self._replies = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
        for stream in range(3):
            os.dup2(os.open(os.devnull, os.O_RDWR), stream)
        self._module = ModuleType("__main__")
        self._names = vars(self._module)
        self._statements: list[tuple[str, ast.stmt]] = []
        self._offered: dict[str, Any] = {}
        self._shell = cache(self._start_shell)

    def serve(self) -> NoReturn:
        offer = self._offer

        class Lab:
            """It has no traces, and passes on the functions that she wants checked."""

            def __init__(self, *_arguments: Any, **_keywords: Any) -> None: ...

            def check(self, name: str, function: Any) -> None:
                offer(name, function)

            def __getattr__(self, _name: str) -> NoReturn:
                raise RuntimeError("There are no traces during marking.")

        vars(classroom)["Lab"] = Lab
        sys.modules["__main__"] = self._module
        self._names.update(lab=Lab(), get_ipython=self._shell)
        self._reply({})
        while True:
            order, *arguments = pickle.load(self.orders_for)
            self._reply(getattr(self, order)(*arguments))

    def load(self, cells: list[str]) -> dict[str, Any]:
        """Split into statements, so that one that needs traces takes no other with it."""
        unread = []
        for number, source in enumerate(cells, 1):
            file = f"{_CELL}{number}>"
            try:
                try:
                    tree = ast.parse(source)
                except SyntaxError:
                    tree = ast.parse(source := self._shell().transform_cell(source))
            except (SyntaxError, ValueError, RecursionError, MemoryError):
                unread.append(number)
                continue
            linecache.cache[file] = (len(source), None, source.splitlines(True), file)
            self._statements += [(file, statement) for statement in tree.body]
        places = [f"{file[1:-1]}, line {node.lineno}" for file, node in self._statements]
        return {"places": places, "unread": unread}

    def run(self, number: int) -> dict[str, Any]:
        file, statement = self._statements[number]
        self._offered.clear()
        with suppress(BaseException):
            exec(compile(ast.Module([statement], []), file, "exec"), self._names)
        return {"offered": [*self._offered]}

    def find(self, name: str) -> dict[str, Any]:
        """Offer what has this name now."""
        self._offered = {name: self._names.get(name)}
        return {"found": callable(self._offered[name])}

    def call(self, name: str, request: Request) -> dict[str, Any]:
        def restored(argument: Any) -> Any:
            return (
                partial(self._borrow, argument.number) if isinstance(argument, Lent) else argument
            )

        try:
            return {"result": perform(name, self._offered[name], request.with_each(restored))}
        except Mistake as mistake:
            return {"hint": str(mistake)}
        except BaseException as error:
            return {"hint": _described(error)}

    def _borrow(self, number: int, /, *arguments: Any, **keywords: Any) -> Any:
        self._reply({"borrow": [number, to_plain(arguments), to_plain(keywords)]})
        result, error = pickle.load(self.orders_for)
        if error:
            raise error
        return result

    def _offer(self, name: str, function: Callable[..., Any]) -> None:
        self._offered[str(name)] = function

    def _reply(self, message: dict[str, Any]) -> None:
        self._replies.write(json.dumps(message).encode() + b"\n")
        self._replies.flush()

    def _start_shell(self) -> Any:
        """Only a notebook with magics pays for IPython."""
        from IPython.core.interactiveshell import InteractiveShell

        return InteractiveShell.instance(user_module=self._module)


def _described(error: BaseException) -> str:
    frames = [f for f in traceback.extract_tb(error.__traceback__) if f.filename.startswith(_CELL)]
    lines = [f"{frame.name}, line {frame.lineno}: {frame.line}" for frame in frames]
    lines = [*lines[-_FRAMES_SHOWN:], f"{type(error).__name__}: {error}"]
    if isinstance(error, NameError):
        lines.append("Marking runs the notebook from the top, and has no traces.")
    return "\n".join(["It stopped with an error.", *lines])


def serve() -> NoReturn:
    """Follow orders until killed."""
    _Notebook().serve()
