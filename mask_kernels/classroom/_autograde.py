"""The checks run here, and a student's code in a process of its own, which they only question."""

import json
import pickle
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import psutil

from ._function import Function, Request
from ._hints import Mistake, unreadable
from ._plain import MAX_BYTES, from_plain
from ._plan import Plan, fault_in
from ._sandbox import Runner
from ._worker import Lent

MAX_MEMORY_GB = 4
MAX_PROCESSES = 64
#: A notebook is stopped at most this often, and has this many times the time of one step.
MOST_STOPS = 8
# Her own calls of a check count too, but a guess must not get many tries.
_TRIES_ON_THE_WAY = 2
_LONGEST_HINT = 2000
_WATCH_SECONDS = 0.1


@dataclass
class Outcome:
    """The hint of each check, empty if it passed; what had to be stopped; and checks that broke."""

    hints: dict[str, str] = field(default_factory=dict)
    troubles: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)


class _Stopped(BaseException):
    """The process is gone, for the reason given. No check may catch this."""


def autograde(cells: list[str], plan: Plan, runner: Runner, seconds: int) -> Outcome:
    """Run the cells, and judge each function where she checks it and, failing that, at the end.

    What hangs or kills the process is left out, and the notebook runs again without it.
    """
    judge = _Judge(cells, plan, seconds)
    for _ in range(MOST_STOPS):
        with _started(runner) as worker:
            try:
                judge.work_through(worker)
                break
            except _Stopped as reason:
                judge.leave_out(str(reason))
        if time.monotonic() > judge.due:
            break
    hints = judge.outcome.hints
    judge.outcome.hints = {n: hints.get(n, "Marking did not get this far.") for n in plan.checks}
    return judge.outcome


class _Judge:
    """What is known of one notebook, across the restarts of its process."""

    def __init__(self, cells: list[str], plan: Plan, seconds: int) -> None:
        self.outcome, self.due = Outcome(), time.monotonic() + MOST_STOPS * seconds
        self._cells, self._plan, self._seconds = cells, plan, seconds
        self._left_out: set[int] = set()
        self._done: set[tuple[int | None, str]] = set()
        self._tries: Counter[str] = Counter()
        # The statement that is running, or the name of the check, and how to speak of it.
        self._step: tuple[int | str | None, str] = (None, "")

    def work_through(self, worker: "_Worker") -> None:
        self._begin(worker, None, "the notebook")
        loaded = worker.ask("load", self._cells)
        for number, place in enumerate(loaded["places"]):
            if number not in self._left_out and self._open():
                self._begin(worker, number, place)
                for name in worker.ask("run", number).get("offered", ()):
                    is_due = name in self._open() and (number, name) not in self._done
                    if is_due and self._tries[name] < _TRIES_ON_THE_WAY:
                        self._tries[name] += 1
                        self._done.add((number, name))
                        self._judge(worker, name)
        for name in self._open():
            if (None, name) in self._done:
                continue
            self._done.add((None, name))
            self._begin(worker, name, name)
            if worker.ask("find", name).get("found"):
                self._judge(worker, name)
            else:
                unread = "".join(f" Code cell {n} is not Python." for n in loaded["unread"][:3])
                self.outcome.hints.setdefault(name, f"There is no function `{name}`.{unread}")

    def leave_out(self, reason: str) -> None:
        step, label = self._step
        self.outcome.troubles.append(f"{label} {reason}")
        if isinstance(step, int):
            self._left_out.add(step)
        elif step is None:
            self.due = 0
        else:
            self.outcome.hints[step] = f"It {reason}."
            self._done.add((None, step))

    def _open(self) -> list[str]:
        return [name for name in self._plan.checks if self.outcome.hints.get(name) != ""]

    def _begin(self, worker: "_Worker", step: int | str | None, label: str) -> None:
        if time.monotonic() > self.due:
            self._step = (None, "the notebook")
            raise _Stopped(f"was still running after {MOST_STOPS * self._seconds} s")
        self._step = (step, label)
        worker.allow(self._seconds)

    def _judge(self, worker: "_Worker", name: str) -> None:
        self._begin(worker, name, name)
        function, hint = Function(name, lambda request: worker.call(name, request)), ""
        try:
            self._plan.checks[name](function, np.random.default_rng())
        except AssertionError as mistake:
            hint = str(mistake) or "The result is not the right one."
        except Exception as error:
            hint = str(unreadable(name, error))
            self.outcome.faults.append(fault_in(self._plan.file, error)[:_LONGEST_HINT])
        self.outcome.hints[name] = hint[:_LONGEST_HINT]


class _Worker:
    """Our end of the pipes to `_worker`, and the watch on what it takes."""

    def __init__(self, process: Any) -> None:
        self._process = process
        self._allowed = self._left = float("inf")
        self._is_waiting = False
        self._reason = ""

    def allow(self, seconds: int) -> None:
        """The time for all the replies from now on. What a check takes itself is not counted."""
        self._allowed = self._left = seconds

    def ask(self, *order: Any) -> dict[str, Any]:
        message = pickle.dumps(order) if order else b""
        self._is_waiting = True
        try:
            self._process.stdin.write(message)
            self._process.stdin.flush()
            reply = json.loads(self._process.stdout.readline(MAX_BYTES))
        except (OSError, ValueError, RecursionError):
            reply = None
        self._is_waiting = False
        is_reply = isinstance(reply, dict) and isinstance(reply.get("offered", []), list)
        if self._reason or not is_reply:
            raise _Stopped(self._reason or "ended its process")
        return reply

    def call(self, name: str, request: Request) -> Any:
        lent: list[Callable[..., Any]] = []

        def sent(argument: Any) -> Any:
            # Fields and circuits can be called too, but they are data.
            if not callable(argument) or type(argument).__module__.startswith("mask_kernels."):
                return argument
            lent.append(argument)
            return Lent(len(lent) - 1)

        reply = self.ask("call", name, request.with_each(sent))
        while "borrow" in reply:
            answer: tuple[Any, Exception | None]
            try:
                number, arguments, keywords = from_plain(reply["borrow"])
                answer = (lent[number](*arguments, **keywords), None)
            except Mistake as mistake:
                answer = (None, mistake)
            except Exception as error:
                answer = (None, ValueError(str(error)))
            reply = self.ask(*answer)
        if "result" not in reply:
            raise Mistake(str(reply.get("hint")))
        return reply["result"]

    def watch(self, is_over: threading.Event) -> None:
        """End the process and its children when they take too much, or are no longer needed."""
        family: set[psutil.Process] = set()
        then, used_before, is_last = time.monotonic(), 0.0, False
        while not (is_last or self._reason):
            is_last = is_over.wait(_WATCH_SECONDS)
            living, n_bytes, used, is_computing = [], 0, 0.0, False
            with suppress(psutil.Error):
                first = psutil.Process(self._process.pid)
                family.update(living := [first, *first.children(recursive=True)])
            for process in living:
                with suppress(psutil.Error):
                    n_bytes += process.memory_info().rss
                    used += sum(process.cpu_times()[:4])
                    is_computing |= process.status() == psutil.STATUS_RUNNING
            now = time.monotonic()
            if self._is_waiting:
                # Waiting for a core of a busy computer is not her doing.
                self._left -= (
                    min(abs(used - used_before), now - then) if is_computing else now - then
                )
            then, used_before = now, used
            if n_bytes > MAX_MEMORY_GB * 2**30:
                self._reason = f"took over {MAX_MEMORY_GB} GB of memory"
            elif len(living) > MAX_PROCESSES:
                self._reason = f"started over {MAX_PROCESSES} processes"
            elif self._left < 0:
                self._reason = f"was stopped after {self._allowed} s"
        for process in family:
            with suppress(psutil.Error):
                process.kill()


@contextmanager
def _started(runner: Runner) -> Iterator[_Worker]:
    with runner.start(f"from {__package__}._worker import serve; serve()") as process:
        worker, is_over = _Worker(process), threading.Event()
        watcher = threading.Thread(target=worker.watch, args=[is_over])
        watcher.start()
        try:
            try:
                worker.ask()
            except _Stopped:
                # None of her code has run, so this must not cost her marks.
                process.kill()
                cause = process.communicate()[1].decode(errors="replace")[-_LONGEST_HINT:]
                raise OSError(f"The Python for the students' code did not start. {cause}") from None
            yield worker
        finally:
            is_over.set()
            watcher.join()
