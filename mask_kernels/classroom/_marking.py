"""From a folder of submissions to each student's marks, hints and notes."""

import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from .._runtime import progress
from ._answers import are_from, is_right, spelt
from ._autograde import autograde
from ._copies import copies
from ._course import INDEX, Enrolment
from ._notebooks import code_of, solution, student_copy
from ._owners import Doubt, Owners
from ._plan import MARKS_FOR_A_CHECK, Plan
from ._sandbox import Runner
from ._submissions import Submission, notebooks_in, read_submission

_LONGEST_CODE_SHOWN = 10_000


@dataclass
class Item:
    """A function or an answer. `marks` is None if it was not judged."""

    name: str
    marks: int | None
    out_of: int
    handed_in: str
    hint: str = ""


@dataclass
class Result:
    """One student's lab. `marks` is None if it was not marked, and `notes` are for the marker.

    A result that `is_partial` does not show what she can do, and never lowers an earlier mark.
    """

    title: str
    out_of: int
    file: str = ""
    marks: int | None = None
    is_partial: bool = False
    functions: list[Item] = field(default_factory=list)
    answers: list[Item] = field(default_factory=list)
    troubles: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Marking:
    """One run over one folder. `plans` are of all labs that were handed out."""

    def __init__(self, everyone: list[Enrolment], plans: Mapping[int, Plan]) -> None:
        #: What the marker must look into.
        self.warnings: list[str] = []
        self._everyone = {each.folder: each for each in everyone}
        self._stamps = {each.token: each.folder for each in everyone}
        self._plans = plans
        self._controlled: set[int] = set()
        self._found: dict[int, dict[str, list[Submission]]] = defaultdict(lambda: defaultdict(list))

    def collect(self, folder: Path) -> None:
        """Read every notebook, and find its student."""
        paths = [path for path in notebooks_in(folder) if path.name != INDEX]
        if not paths:
            raise FileNotFoundError(f"{folder} holds no lab's .ipynb file. Unpack any archives.")
        owners = Owners(self._everyone.values(), [plan.page for plan in self._plans.values()])
        for path in paths:
            submission, left_out = read_submission(folder, path), f"Left out {path.as_posix()!r}"
            if submission.lab is None or submission.lab not in self._plans:
                why = submission.fault or "is none of the labs that were handed out"
                self.warnings.append(f"{left_out}, which {why}.")
                continue
            solvers = self._solvers(submission, self._plans[submission.lab])
            solver = solvers[0] if len(solvers) == 1 else None
            try:
                who = owners.of(path, self._stamp(submission), solver)
            except Doubt as doubt:
                self.warnings.append(
                    f"{left_out}, {doubt}. To mark it, move it into a folder of {folder} that has "
                    "the name of its student's hand-out."
                )
            else:
                self._found[submission.lab][who].append(submission)

    def labs_found(self) -> list[int]:
        return sorted(self._found)

    def mark(
        self, labs: list[int], runner: Runner | None, seconds: int
    ) -> dict[str, dict[int, Result]]:
        """The results by student and lab. Without a runner, no code is run."""
        if others := sorted(self._found.keys() - {*labs}):
            self.warnings.append(f"Left out the notebooks of lab {', '.join(map(str, others))}.")
        due = {lab: self._found[lab] for lab in labs if lab in self._found}
        if absent := sorted(self._everyone.keys() - {who for each in due.values() for who in each}):
            self.warnings.append(f"No notebook from {', '.join(absent)}. Archives are not opened.")
        results: dict[str, dict[int, Result]] = defaultdict(dict)
        with progress(sum(map(len, due.values())), "Marking", "notebooks") as bar:
            for lab, found in due.items():
                plan = self._plans[lab]
                blank = code_of(student_copy(plan.master))
                kept = {who: _worth_marking(files, blank) for who, files in sorted(found.items())}
                code = {who: [c for each in kept[who] for c in each.code] for who in kept}
                copied = copies(code, blank, code_of(solution(plan.master)))
                for who, files in kept.items():
                    result = self._result(who, files, plan, blank, runner, seconds)
                    signs = [sign for each in files for sign in self._signs(who, each, plan)]
                    if signs := [*dict.fromkeys(signs), *filter(None, [copied.get(who)])]:
                        result.notes.append(f"COPY? {', and '.join(signs)}")
                    if signs or result.marks is None:
                        self.warnings.append(f"{who}: Lab {lab}: {'; '.join(result.notes)}.")
                    results[who][lab] = result
                    bar.update()
                self._warn_of_late_checks(plan, [results[who][lab] for who in kept])
        return results

    def _result(
        self,
        who: str,
        files: list[Submission],
        plan: Plan,
        blank: list[str],
        runner: Runner | None,
        seconds: int,
    ) -> Result:
        submission, answers = files[0], self._everyone[who].answers.get(str(plan.number))
        result = Result(plan.title, plan.full_marks, submission.path.name, is_partial=True)
        if len(files) > 1:
            paths = " and ".join(repr(each.path.as_posix()) for each in files)
            result.troubles.append("several notebooks were handed in")
            result.notes.append(f"not marked, since there are {paths}; keep one")
        elif answers is None or answers.keys() != plan.marks.keys():
            how = "never handed out" if answers is None else "handed out with another challenge"
            result.troubles = [f"not marked, since it was {how}"]
            result.notes = [*result.troubles]
        elif submission.fault or _is_untouched(submission, blank):
            result.marks = 0
            result.troubles = [f"{result.file!r} {submission.fault or 'is as it was handed out'}"]
            result.notes = [*result.troubles]
        else:
            result.is_partial = runner is None and bool(plan.checks)
            self._judge_functions(result, submission, plan, runner, seconds)
            _judge_answers(result, submission, plan, answers)
            result.marks = sum(item.marks or 0 for item in (*result.functions, *result.answers))
        return result

    def _judge_functions(
        self,
        result: Result,
        submission: Submission,
        plan: Plan,
        runner: Runner | None,
        seconds: int,
    ) -> None:
        for name in plan.checks:
            defines = re.compile(rf"(?m)^ *(?:def {name}\b|{name} *= *lambda\b)")
            code = "\n\n".join(cell for cell in submission.code if defines.search(cell))
            result.functions.append(Item(name, None, MARKS_FOR_A_CHECK, code[:_LONGEST_CODE_SHOWN]))
        if not plan.checks:
            return
        if runner is None:
            result.notes.append("the functions are not marked, since there was no sandbox")
            return
        outcome = autograde(submission.code, plan, runner, seconds)
        if any(outcome.hints.values()):
            self._control(plan, runner, seconds)
        for item in result.functions:
            item.hint = outcome.hints[item.name]
            item.marks = 0 if item.hint else item.out_of
        result.troubles += outcome.troubles
        result.notes += outcome.troubles
        if failed := [item.name for item in result.functions if item.hint]:
            result.notes.append(f"failed {', '.join(failed)}")
        for fault in dict.fromkeys(outcome.faults):
            self.warnings.append(f"A check broke on {submission.path.as_posix()!r}: {fault!r}")

    def _control(self, plan: Plan, runner: Runner, seconds: int) -> None:
        """A failed check means something only if the solution passes, here and in this time."""
        # An own lab has been tried already.
        if plan.is_own or plan.number in self._controlled:
            return
        self._controlled.add(plan.number)
        outcome = autograde(code_of(solution(plan.master)), plan, runner, seconds)
        if hint := next(filter(None, outcome.hints.values()), None):
            raise OSError(
                f"Nothing was marked, since even the solution of lab {plan.number} fails here. "
                "Raise --timeout if it was stopped, or else install the book again.\n"
                + "\n".join([*outcome.troubles, hint])
            )

    def _warn_of_late_checks(self, plan: Plan, results: list[Result]) -> None:
        items = [item for result in results for item in result.functions]
        for name in plan.checks if plan.is_own and items else ():
            if not any(item.handed_in or item.marks for item in items if item.name == name):
                self.warnings.append(
                    f"No notebook of lab {plan.number} has a function {name}. If you added it "
                    f"after they were handed out, take it out of {plan.page}, and mark again."
                )

    def _stamp(self, submission: Submission) -> str | None:
        return None if submission.token is None else self._stamps.get(submission.token, "")

    def _solvers(self, submission: Submission, plan: Plan) -> list[str]:
        """The students whose secrets it hands in."""
        given = _last_answers(submission, plan)
        return [
            who
            for who, each in (self._everyone.items() if given else ())
            if are_from(given, each.answers.get(str(plan.number), {}), plan.practice_answers)
        ]

    def _signs(self, who: str, submission: Submission, plan: Plan) -> list[str]:
        """Of copying, apart from the code."""
        solvers = [each for each in self._solvers(submission, plan) if each != who]
        signs = [f"it hands in the secret of {each}" for each in solvers]
        if (stamp := self._stamp(submission)) not in (None, who):
            signs.append(f"it is from the hand-out of {stamp or 'another course'}")
        return signs


def _is_untouched(submission: Submission, blank: list[str]) -> bool:
    return submission.is_as_stamped or (submission.code == blank and not submission.has_run)


def _worth_marking(files: list[Submission], blank: list[str]) -> list[Submission]:
    """Without second uploads of the same work, nor blank copies that came along with it."""
    worked = [each for each in files if not _is_untouched(each, blank)] or files[:1]
    return [*{repr((each.code, each.outputs, each.fault)): each for each in worked}.values()]


def _outputs(submission: Submission, plan: Plan) -> list[dict[str, str]]:
    """The first release could print the answers of the practice as if they were handed in."""
    outputs = submission.outputs.get(plan.number, [])
    like = plan.practice_answers if outputs else {}
    public = {name: spelt(answer) for name, answer in like.items()}
    return [given for given in outputs if not are_from(given, public, like)]


def _last_answers(submission: Submission, plan: Plan) -> dict[str, str]:
    return {name: text for given in _outputs(submission, plan) for name, text in given.items()}


def _judge_answers(
    result: Result, submission: Submission, plan: Plan, answers: dict[str, str]
) -> None:
    last, lost = _last_answers(submission, plan), defaultdict(list)
    # The counts of a restarted kernel begin again, so the highest need not be the latest. An
    # answer that nobody could guess stands wherever it is.
    like = plan.practice_answers
    for given in _outputs(submission, plan):
        last |= {
            name: text for name, text in given.items() if are_from({name: text}, answers, like)
        }
    for name, out_of in plan.marks.items():
        item = Item(name, 0, out_of, last.get(name, ""))
        if name not in last:
            lost["no saved output hands in"].append(name)
            item.hint = (
                "No saved output hands this in. Practice does not count: solve your own "
                "challenge, and save the notebook with its outputs."
            )
        elif is_right(last[name], answers[name], like[name]):
            item.marks = out_of
        else:
            lost["wrong"].append(name)
            item.hint = "This is not your secret. Does your method find that of the practice?"
        result.answers.append(item)
    result.notes += [f"{how} {', '.join(names)}" for how, names in lost.items()]
