"""The long runs in `data/results/`: how each is described, made, written, read and checked."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from .._disk import replacing
from .._resources import ROOT
from .._runtime import map_in_threads, progress, thread_count
from ._claims import Evidence
from ._fingerprints import digest

FORMAT_VERSION = 2
Job = tuple[Any, ...]


@dataclass
class StoredRun:
    """The results of `make(*job)` for each of `jobs`, kept in `file`.

    A result is what JSON can hold. In a `.npz` it may also have arrays, kept to three digits.
    `made_by` quickly gives, part by part, whatever decides the results: machine code, say, or the
    outcome of a small seeded job. `tools` gives the versions of the programs that the jobs need.
    """

    file: str
    evidence: Evidence
    make: Callable[..., Any]
    jobs: Sequence[Job]
    made_by: Callable[[], dict[str, Any]]
    tools: Callable[[], dict[str, str]] = dict
    in_threads: bool = False
    folder: Path = ROOT / "data" / "results"
    _fresh: dict[str, Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def name(self) -> str:
        return self.file.rpartition(".")[0]

    @property
    def command(self) -> str:
        return f"python -m mask_kernels.papers {self.name}"

    def result(self, *job: Any, full: bool = False) -> Any:
        """One job's result: from the file, or with `full` made anew, once in a process."""
        label = _label(job)
        if full and label not in self._fresh:
            self._fresh[label] = self.make(*job)
        results = self._fresh if full else self.stored["results"]
        if label not in results:
            raise ValueError(f"{self.file} has no result for {label}. Run: {self.command}")
        return results[label]

    def results(self, full: bool = False) -> list[Any]:
        """Every job's result, in order."""
        results, n_threads = [], thread_count(None) if full and self.in_threads else 1
        each = map_in_threads(lambda job: self.result(*job, full=full), self.jobs, n_threads)
        with progress(len(self.jobs), self.name, "jobs") as bar:
            for result in each:
                results.append(result)
                bar.update()
        return results

    def fingerprint(self) -> dict[str, str]:
        """Of what would make the run today."""
        parts = {"the list of jobs": sorted(map(_label, self.jobs))} | self.made_by()
        return {part: digest(value) for part, value in parts.items()}

    def check(self) -> None:
        """Raise a ValueError if what made the file has changed since."""
        then, now = self.stored["fingerprint"], self.fingerprint()
        if changed := [part for part in then | now if then.get(part) != now.get(part)]:
            raise ValueError(
                f"The stored run {self.name} is out of date. Changed: {'; '.join(changed)}. "
                f"Make it anew with: {self.command}"
            )

    def write(self) -> None:
        """Make every job anew, and then replace the file in one step."""
        header = {
            "format_version": FORMAT_VERSION,
            "command": self.command,
            "evidence": self.evidence,
            "versions": {"mask-kernels": version("mask-kernels")} | self.tools(),
            "fingerprint": self.fingerprint(),
        }
        arrays: dict[str, Any] = {}

        def set_aside(array: Any) -> dict[str, str]:
            arrays[name := f"array_{len(arrays)}"] = array.astype(np.float16)
            return {"array": name}

        path = self.folder / self.file
        default = set_aside if path.suffix == ".npz" else None
        # A line for each job, so that a diff shows which results moved.
        lines = ",\n".join(
            f"  {json.dumps(_label(job))}: {json.dumps(result, default=default)}"
            for job, result in zip(self.jobs, self.results(full=True), strict=True)
        )
        opening = json.dumps(header, indent=1).removesuffix("\n}")
        text = f'{opening},\n "results": {{\n{lines}\n }}\n}}\n'.encode()
        with replacing(path) as file:
            if default:
                np.savez_compressed(file, header=text, **arrays)
            else:
                file.write(text)
        vars(self).pop("stored", None)

    @cached_property
    def stored(self) -> dict[str, Any]:
        """All that `write` wrote."""
        path = self.folder / self.file
        if path.suffix == ".npz":
            with np.load(path) as file:

                def with_arrays(entry: dict[str, Any]) -> Any:
                    return file[entry["array"]].astype(np.float32) if "array" in entry else entry

                stored = json.loads(file["header"].item(), object_hook=with_arrays)
        else:
            stored = json.loads(path.read_bytes())
        if stored.get("format_version") != FORMAT_VERSION:
            raise ValueError(f"{path} is from another release. Run: {self.command}")
        return dict(stored)


def _label(job: Job) -> str:
    return ", ".join(map(str, job))
