"""An instructor's own labs: a draft to start from, and a trial before anyone depends on one."""

import re
import shutil
from pathlib import Path

import numpy as np

from ._autograde import autograde
from ._notebooks import code_of, solution, student_copy
from ._plan import MASTERS, Plan, plan_files
from ._sandbox import Runner

_STARTER = MASTERS / "_starter" / "lab-7-own"
_CHECKED = re.compile(r"""^[^#\n]*\blab\.check\(\s*["'](\w+)["']""", re.M)
_OPENED = re.compile(r"\bLab\( *(\d+)")
_SHORTEST_SECRET = 4


def draft_lab(folder: Path, number: int) -> list[Path]:
    """Copy the book's lab of that number to `folder`, or else a small one that works."""
    files = plan_files([folder])
    if number in files and files[number].parent != MASTERS:
        raise FileExistsError(f"{files[number]} is your lab {number} already.")
    ours = files.get(number, _STARTER)
    page = ours.stem if number in files else f"lab-{number}-own"
    master, plan = folder / f"{page}.md", folder / f"{page}.py"
    if master.exists():
        raise FileExistsError(f"{master} exists. Move it away first.")
    folder.mkdir(parents=True, exist_ok=True)
    text = ours.with_suffix(".md").read_text("utf-8")
    if number not in files:
        text = re.sub(r"\bLab([ (])7\b", rf"Lab\g<1>{number}", text)
    master.write_text(text, "utf-8")
    shutil.copyfile(ours.with_suffix(".py"), plan)
    return [master, plan]


def try_out(plan: Plan, runner: Runner, seconds: int) -> None:
    """Refuse a lab in which a right answer would fail, a blank one pass, or a secret show."""
    master, file = plan.master.name, plan.file.name
    solved, blank = code_of(solution(plan.master)), code_of(student_copy(plan.master))
    text = "\n".join(solved)
    if {*_OPENED.findall(text)} != {str(plan.number)}:
        raise ValueError(f"{master} must open its lab with lab = Lab({plan.number}, SOURCE).")
    checked = {*_CHECKED.findall(text)}
    if unknown := sorted(checked - plan.checks.keys()):
        raise ValueError(f"{master} checks {unknown[0]}, which is not among the checks of {file}.")
    if unasked := sorted(plan.checks.keys() - checked):
        name = unasked[0]
        raise ValueError(f'{file} marks {name}, but {master} has no lab.check("{name}", {name}).')
    if plan.checks:
        outcome = autograde(solved, plan, runner, seconds)
        for name, hint in outcome.hints.items():
            if hint:
                raise ValueError(
                    f"The solution in {master} fails the check of {name}, as every student would:\n"
                    + "\n".join(outcome.faults[:1] or [hint])
                )
        for name, hint in autograde(blank, plan, runner, seconds).hints.items():
            if not hint:
                raise ValueError(
                    f"The student copy of {master} passes the check of {name} as it is. Put the "
                    "answer between ### BEGIN SOLUTION and ### END SOLUTION, and have the check "
                    "raise Mistake for a wrong one."
                )
    if plan.marks:
        _try_challenge(plan, text)


def _try_challenge(plan: Plan, code: str) -> None:
    file = plan.file.name
    if "lab.hand_in(" not in code:
        raise ValueError(f"{file} has a challenge, but {plan.master.name} has no lab.hand_in(…).")
    (traces, first), (_, again), *others = map(plan.challenge, "aabcdefgh")
    if first != again:
        raise ValueError(f"In {file}, simulate must draw all its secrets from its first generator.")
    for name, text in first.items():
        if all(answers[name] == text for _, answers in others):
            raise ValueError(
                f"In {file}, every student has the same {name}. Draw it from the first generator."
            )
        like = plan.practice_answers[name]
        if isinstance(like, bytes) and len(like) >= _SHORTEST_SECRET:
            for column in traces.metadata:
                if bytes.fromhex(text) in np.asarray(traces[column]).tobytes():
                    raise ValueError(f"In {file}, the traces give {name} away in their {column}.")
