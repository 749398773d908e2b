"""A campaign's jobs on threads or on a Dask cluster. Either way, the parts come back in order."""

import threading
from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import CancelledError
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any
from uuid import uuid4

from .._runtime import map_in_threads
from ..images import packed, unpacked
from ._engine import Engine, Part, Watcher
from ._plan import Fallback, Plan

Parts = Generator[Part, None, None]


def on_threads(plan: Plan, jobs: Iterable[range], watch: Watcher, n_threads: int) -> Parts:
    """A job stops within a moment of the generator being closed."""
    engine, stopping = Engine(plan), threading.Event()

    def watch_or_stop(n_finished: int, fallback: Fallback | None) -> None:
        if stopping.is_set():
            raise CancelledError
        if n_finished or fallback:
            watch(n_finished, fallback)

    yield from map_in_threads(lambda job: engine.run(job, watch_or_stop), jobs, n_threads, stopping)


@dataclass(frozen=True)
class _Parcel:
    """A plan with its image's files, since a worker need share no disk with the client."""

    name: str
    plan: Plan = field(compare=False)
    image: bytes = field(compare=False)


@lru_cache(maxsize=2)
def _engine_of(parcel: _Parcel) -> Engine:
    experiment = parcel.plan.experiment
    setting = replace(experiment.setting, image=unpacked(parcel.image))
    return Engine(replace(parcel.plan, experiment=replace(experiment, setting=setting)))


def _run_job(parcel: _Parcel, start: int, stop: int) -> Part:
    return _engine_of(parcel).run(range(start, stop), lambda *_: None)


def on_cluster(plan: Plan, jobs: Iterable[range], watch: Watcher, client: Any) -> Parts:
    """Each job carries all that it needs, so the scheduler can repeat any that a worker loses."""
    parcel = _Parcel(uuid4().hex, plan, packed(plan.experiment.setting.image))
    under_way: deque[Any] = deque()

    def oldest() -> Part:
        part: Part = under_way[0].result()
        under_way.popleft()
        watch(int(part.sums.counts.sum()), part.fallback)
        return part

    try:
        for job in jobs:
            key = f"campaign-{parcel.name}-{job.start}"
            under_way.append(client.submit(_run_job, parcel, job.start, job.stop, key=key))
            # Asked each time, since workers come and go.
            while len(under_way) > 2 * max(1, sum(client.nthreads().values())):
                yield oldest()
        while under_way:
            yield oldest()
    finally:
        for future in under_way:
            future.release()
