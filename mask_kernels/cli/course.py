"""`maskbook course`."""

from pathlib import Path

import click

_LAB = click.IntRange(1, 99)
_SECONDS = 30
_FOLDER = click.Path(file_okay=False, path_type=Path)
_EXISTING_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)
_labs_option = click.option(
    "--lab",
    "labs",
    metavar="N",
    multiple=True,
    type=_LAB,
    callback=lambda _context, _option, labs: sorted(set(labs)),
    help="Only this lab. Repeat it for several.",
)


@click.group()
def course() -> None:
    """Teach the labs: rehearse them, add your own, make hand-outs, and mark."""


@course.command()
@click.argument("board")
@click.option(
    "--out",
    metavar="DIR",
    type=_FOLDER,
    default="saved-traces",
    show_default=True,
    help="Where the traces and the report go.",
)
@click.option(
    "--course", "folder", metavar="COURSE", type=_EXISTING_FOLDER, help="With its own labs."
)
@_labs_option
def rehearse(board: str, out: Path, folder: Path | None, labs: list[int]) -> None:
    """Take the labs' captures, say what differs from the book, and save them for the class.

    BOARD is "usb:" and your chip, as in usb:stm32f3, or "virtual". The chip is erased and flashed.
    After an interruption, the same command carries on.
    """
    from ..classroom import REPORT, Finding, Source, plans_of, rehearse as findings_of, write_report

    if not (plans := [plan for plan in plans_of(folder, labs) if plan.captures]):
        raise click.UsageError("There are no captures to rehearse.")
    source, *_ = (Source.of(board, plan) for plan in plans)
    if source.kind == "saved":
        raise click.UsageError('A rehearsal needs a board: "virtual", or "usb:" and your chip.')
    findings: list[Finding] = []
    for plan in plans:
        click.secho(f"Lab {plan.number}: {plan.title}", bold=True)
        for found in findings_of(plan, Source.of(board, plan), out):
            findings.append(found)
            verdict = click.style("DIFFERS", "red") if found.differs else "agrees "
            place = f"[{found.capture}] " if found.capture else ""
            click.echo(f"  {verdict} {place}{found.question}: {found.board}; book: {found.book}")
        write_report(findings, source, out)
    n_differing = sum(found.differs for found in findings)
    click.echo(
        f"{n_differing} of {len(findings)} findings differ from the book, on {source}. "
        f"The traces and {REPORT} are in {out}."
    )


@course.command()
@click.argument("folder", metavar="COURSE", type=_FOLDER)
@click.argument("number", metavar="N", type=_LAB)
def draft(folder: Path, number: int) -> None:
    """Start a lab of your own in COURSE/labs.

    For N from 1 to 6 it is a copy of the book's lab, and takes its place in this course. For any
    other N it is a small lab that works, to be rewritten.
    """
    from ..classroom import OWN_LABS, draft_lab

    master, plan = draft_lab(folder / OWN_LABS, number)
    click.echo(
        f"{master} is the notebook, with its solutions.\n"
        f"{plan} has its checks, captures and challenge.\n"
        "Edit both. `maskbook course make` tries them before it hands them out."
    )


@course.command()
@click.argument("roster", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("folder", metavar="COURSE", type=_FOLDER)
@_labs_option
@click.option("--renamed", is_flag=True, help="An id with another name now is the same student.")
@click.option("--renew", is_flag=True, help="Replace the challenges of --lab, and their answers.")
def make(roster: Path, folder: Path, labs: list[int], renamed: bool, renew: bool) -> None:
    """Make a hand-out, with its own keys and traces, for each student of ROSTER.

    ROSTER is a workbook (.xlsx), or CSV in UTF-8, with a header such as: name, id, email. Running
    this again adds new students and labs to the folder COURSE, and changes nobody's secrets.
    """
    from ..classroom import (
        HAND_OUTS,
        SECRETS,
        NoSandbox,
        Runner,
        make_hand_outs,
        plans_of,
        read_roster,
        sandbox,
        try_out,
    )

    if renew and not labs:
        raise click.UsageError("Say with --lab which challenge to renew.")
    students, plans = read_roster(roster), plans_of(folder, labs)
    if own := [plan for plan in plans if plan.is_own]:
        try:
            runner = sandbox([folder])
        except NoSandbox:
            # The code is her own. The sandbox would only show what it lacks in marking.
            runner = Runner()
        for plan in own:
            try_out(plan, runner, _SECONDS)
            click.echo(f"Tried {plan.page}, which has {plan.full_marks} marks.")
    enrolled, n_new, kept = make_hand_outs(students, folder, plans, renew, renamed)
    for each in enrolled:
        click.echo(f"{each.folder}  {each.student.name}")
    for name in kept:
        _warn(f"Kept {name}, which may hold work. To replace it, delete it and run this again.")
    click.echo(
        f"Students: {len(enrolled)}, of whom {n_new} new. Their hand-outs are in "
        f"{folder / HAND_OUTS}. Give each student only their own.\n"
        f"{folder / SECRETS} holds the answers. Keep it to yourself, and keep a copy."
    )


@course.command()
@click.argument("folder", metavar="COURSE", type=_EXISTING_FOLDER)
@click.argument("submissions", type=_EXISTING_FOLDER)
@click.option(
    "--out",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    default="marks.csv",
    show_default=True,
    help="Where the marks go. Other labs' marks and your own edits stay.",
)
@click.option(
    "--timeout",
    metavar="SECONDS",
    type=click.IntRange(1, 3600),
    default=_SECONDS,
    show_default=True,
    help="For one statement or check.",
)
@click.option(
    "--no-sandbox", is_flag=True, help="Run the students' code with YOUR RIGHTS, in no sandbox."
)
@_labs_option
def mark(
    folder: Path, submissions: Path, out: Path, timeout: int, no_sandbox: bool, labs: list[int]
) -> None:
    """Mark the notebooks in the folder SUBMISSIONS, and write each student's feedback.

    The students' code runs in bubblewrap. Without that, only the challenges are marked.
    """
    from ..classroom import Gradebook, Marking, NoSandbox, Runner, load, plans_of, sandbox, try_out

    everyone, book = load(folder), Gradebook(out)
    handed_out = {int(lab) for each in everyone for lab in each.answers}
    # A lab that is still being written must not stand in the way.
    plans = {plan.number: plan for plan in plans_of(folder, sorted({*labs, *handed_out}))}
    marking = Marking(everyone, plans)
    marking.collect(submissions)
    runner = None
    if no_sandbox:
        runner = Runner()
        _warn("The students' code runs with your rights, in no sandbox.")
    else:
        try:
            runner = sandbox([folder, submissions, book.path, book.record, book.feedback])
        except NoSandbox as reason:
            marking.warnings.append(
                f"ONLY THE CHALLENGES ARE MARKED. No code was run, since {reason}. For the "
                "functions, mark again on Linux with bubblewrap 0.8 or later (`sudo apt install "
                "bubblewrap`). Or add --no-sandbox, which lets the students' code do all that you "
                "can."
            )
    labs = labs or [*plans]
    for lab in marking.labs_found():
        if runner and lab in labs and plans[lab].is_own:
            try_out(plans[lab], runner, max(timeout, _SECONDS))
    results = marking.mark(labs, runner, timeout)
    for warning in [*book.enter(everyone, results), *marking.warnings]:
        _warn(warning)
    n_marked = sum(each.marks is not None for labs in results.values() for each in labs.values())
    pages = f", and each student's feedback in {book.feedback}" if results else ""
    click.echo(f"Notebooks marked: {n_marked}. The marks are in {out}{pages}.")


def _warn(message: str) -> None:
    click.secho(message, fg="yellow", err=True)
