"""A course's folder: the students' secrets, and a hand-out for each that holds none of them."""

import hashlib
import re
import secrets
import shutil
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from nbformat.v4 import new_markdown_cell

from .._disk import in_turn, reading_record, replace_file, write_record
from .._runtime import progress
from ._identity import found_again, slug
from ._lab import CHECKS, challenge_in
from ._notebooks import as_bytes, is_untouched, stamped, student_copy
from ._plan import MASTERS, Plan, plan_files, plan_of
from ._roster import Student

FORMAT_VERSION = 1
SECRETS = "secrets.json"
HAND_OUTS = "hand-outs"
OWN_LABS = "labs"
INDEX = "index.ipynb"
_LONGEST_FOLDER = 48
_DEVICE_ON_WINDOWS = re.compile(r"con|prn|aux|nul|(com|lpt)\d")


@dataclass
class Enrolment:
    """`answers` has those of each lab that was handed out, under its number as text."""

    student: Student
    folder: str
    seed: str
    answers: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def token(self) -> str:
        """What her notebooks carry. Unlike her folder's name, nobody else can make it up."""
        return hashlib.sha256(f"{self.seed}, stamp".encode()).hexdigest()[:16]


def plans_of(course: Path | None, numbers: Iterable[int] = ()) -> list[Plan]:
    """Those labs, or else all. The course's own take the place of the book's."""
    folders = [course / OWN_LABS] if course else []
    files, numbers = plan_files(folders), [*numbers]
    for master in (path for folder in folders for path in folder.absolute().glob("lab*")):
        named = re.fullmatch(r"lab\D?(\d+).*\.(md|ipynb)", master.name)
        is_due = named and (not numbers or int(named[1]) in numbers)
        if is_due and master.with_suffix(".py") not in files.values():
            raise FileNotFoundError(
                f"{master} has no plan. A lab is two files with one name, such as lab-7-own.md "
                "and lab-7-own.py, and the second has a line PLAN = Plan(…)."
            )
    return [plan_of(number, folders) for number in numbers or files]


def load(course: Path) -> list[Enrolment]:
    """Everyone who has had a hand-out from this folder."""
    path = course / SECRETS
    if not path.exists():
        raise FileNotFoundError(
            f"{course} has no {SECRETS}. Give the folder that `maskbook course make` wrote."
        )
    damaged = f"{path} is damaged. Restore your copy of it: the hand-outs cannot be marked without."
    newer = f"{course} was made by a newer maskbook. Upgrade to use it."
    with reading_record(path, FORMAT_VERSION, damaged=damaged, newer=newer) as record:
        return [
            Enrolment(**each | {"student": Student(**each["student"])})
            for each in record["students"]
        ]


def make_hand_outs(
    students: list[Student],
    course: Path,
    plans: list[Plan],
    renew: bool = False,
    are_renamed: bool = False,
) -> tuple[list[Enrolment], int, list[str]]:
    """Bring the students' hand-outs up to date. Count who is new, and name the notebooks that were
    kept, of her own labs.

    Nobody's seed changes, and nobody is removed. With `renew`, the challenges are made anew.
    """
    pages = {f"{plan.page}.ipynb": student_copy(plan.master) for plan in plans}
    course.mkdir(parents=True, exist_ok=True)
    with in_turn(course / SECRETS):
        is_new = not (course / SECRETS).exists()
        if is_new and (course / HAND_OUTS).exists():
            raise FileExistsError(
                f"{course} has hand-outs and no {SECRETS}. Restore it, or choose a new folder."
            )
        everyone = [] if is_new else load(course)
        n_before, kept = len(everyone), []
        enrolled = _enrol(students, everyone, are_renamed)
        # The seeds are safe before any traces are made from them.
        _save(course, everyone)
        try:
            with progress(len(enrolled), "Hand-outs", "students") as bar:
                for enrolment in enrolled:
                    folder = course / HAND_OUTS / enrolment.folder
                    for plan in plans:
                        _add_challenge(folder, enrolment, plan, renew)
                        if not _add_page(folder, enrolment, plan, pages[f"{plan.page}.ipynb"]):
                            kept.append(f"{enrolment.folder}/{plan.page}.ipynb")
                    _place(folder / INDEX, _index(course, enrolment), enrolment)
                    bar.update()
        finally:
            _save(course, everyone)
    return enrolled, len(everyone) - n_before, kept


def _enrol(
    students: list[Student], everyone: list[Enrolment], are_renamed: bool
) -> list[Enrolment]:
    """Find each student among `everyone`, or add her."""
    places = found_again(students, [each.student for each in everyone], are_renamed)
    taken = {each.folder for each in everyone}
    enrolled = []
    for place, student in enumerate(students):
        if place in places:
            enrolment = everyone[places[place]]
            enrolment.student = student
        else:
            taken.add(folder := _free_folder(student, taken))
            everyone.append(enrolment := Enrolment(student, folder, secrets.token_hex(16)))
        enrolled.append(enrolment)
    return enrolled


def _free_folder(student: Student, taken: set[str]) -> str:
    name = slug(student.name)[: _LONGEST_FOLDER // 2]
    number = slug(student.id or student.email.partition("@")[0])
    stem = slug(f"{name} {number}"[:_LONGEST_FOLDER])
    if not stem or _DEVICE_ON_WINDOWS.fullmatch(stem):
        stem = slug(f"student {stem}")
    choices = (stem, *(f"{stem}-{n}" for n in range(2, len(taken) + 2)))
    return next(choice for choice in choices if choice not in taken)


def _add_challenge(folder: Path, enrolment: Enrolment, plan: Plan, renew: bool) -> None:
    path, lab = challenge_in(folder, plan.number), str(plan.number)
    is_there = path.exists() and lab in enrolment.answers and not renew
    # An own lab may have been edited since.
    if is_there and not plan.is_own:
        return
    traces, answers = plan.challenge(enrolment.seed) if plan.marks else (None, {})
    if enrolment.answers.get(lab) not in (None, {}, answers) and not renew:
        raise ValueError(
            f"Lab {lab}'s challenge is no longer the one that {folder} was given. Go back to that, "
            f"or add `--lab {lab} --renew` if nobody has started on it."
        )
    enrolment.answers[lab] = answers
    if is_there:
        return
    shutil.rmtree(path, ignore_errors=True)
    if traces is not None:
        path.parent.mkdir(parents=True, exist_ok=True)
        traces.save(path)


def _add_page(folder: Path, enrolment: Enrolment, plan: Plan, notebook: Any) -> bool:
    """False if an own lab's notebook is there already, and may hold work."""
    folder.mkdir(parents=True, exist_ok=True)
    for stale in (folder / CHECKS).glob(f"lab-{plan.number}-*.py"):
        stale.unlink()
    path = folder / f"{plan.page}.ipynb"
    is_placed = _place(path, notebook, enrolment)
    if not plan.is_own:
        return True
    replace_file(folder / CHECKS / plan.file.name, plan.file.read_bytes())
    return is_placed


def _place(path: Path, notebook: Any, enrolment: Enrolment) -> bool:
    """Unless that would cost anyone's work."""
    content = as_bytes(stamped(notebook, enrolment.folder, enrolment.token))
    if path.exists() and not is_untouched(path):
        return False
    if not path.exists() or path.read_bytes() != content:
        replace_file(path, content)
    return True


def _index(course: Path, enrolment: Enrolment) -> Any:
    notebook = student_copy(MASTERS / "index.md")
    files = plan_files([course / OWN_LABS]).items()
    own = [n for n, file in files if file.parent != MASTERS and str(n) in enrolment.answers]
    if own:
        plans = plans_of(course, own)
        links = "".join(f"\n- [Lab {p.number}: {p.title}]({p.page}.ipynb)" for p in plans)
        cell = new_markdown_cell(f"## Your instructor's own labs\n{links}")  # type: ignore[no-untyped-call]
        notebook.cells.append(cell)
        cell.id = "own-labs"
    return notebook


def _save(course: Path, everyone: list[Enrolment]) -> None:
    write_record(course / SECRETS, FORMAT_VERSION, {"students": [*map(asdict, everyone)]}, 0o600)
