"""`maskbook hub`."""

import os
import sys
import tempfile
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from ..board import Member

_MOST_BOARDS = 64
_hub_option = click.option(
    "--hub",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="/srv/maskbook",
    show_default=True,
    help="The hub's own folder.",
)


@click.group()
def hub() -> None:
    """Serve a course from this Linux machine through JupyterHub, and share its boards."""
    if sys.platform != "linux":
        raise click.ClickException("A hub needs Linux. Its students need only a browser.")


@hub.command()
@click.argument("course", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--boards",
    "chips",
    metavar="CHIP[:SERIAL]",
    multiple=True,
    help="Share every attached board, as having this chip. Repeat it, with serial numbers, for "
    "boards that have another.",
)
@click.option(
    "--virtual-boards",
    "n_virtual",
    type=click.IntRange(0, _MOST_BOARDS),
    help="Share so many virtual STM32F3 boards instead, to try the queue.",
)
@_hub_option
def setup(course: Path, chips: tuple[str, ...], n_virtual: int | None, folder: Path) -> None:
    """Give each student of COURSE an account, with the book and her hand-out in it.

    Run it again after each `maskbook course make`, even while the hub runs. No password changes,
    and no notebook that a student has changed. The boards stay, unless an option names others.
    """
    from .._runtime import progress
    from ..classroom import HAND_OUT, HAND_OUTS, Hub, deliver, files_in, load, user_of
    from ._workspace import copy_notebooks

    site, enrolments = Hub(folder), load(course)
    for public in (site.folder, Path(sys.prefix).resolve()):
        if public.is_relative_to(course.resolve()):
            raise ValueError(f"{course} must be private, so it cannot hold {public}. Move it.")
    members = _members(chips, n_virtual)
    os.umask(0o022)
    site.prepare()
    # It holds the secrets, and everybody's hand-out.
    course.chmod(0o700)
    pool = site.share(members)
    with tempfile.TemporaryDirectory() as aside:
        copy_notebooks(Path(aside))
        pages = files_in(Path(aside))
    book = {name: page for name, page in pages.items() if not name.startswith((HAND_OUT, "."))}

    notes = []
    with site.enrolling(enrolments) as accounts, progress(len(accounts), "Homes", "homes") as bar:
        for name, account in accounts.items():
            whose, own = f"{account.name} ({name})", files_in(course / HAND_OUTS / name)
            if (user := user_of(account)) is None:
                notes.append(f"{whose} has been removed from this machine, and stays so.")
            elif not own:
                notes.append(f"{whose} has no hand-out. Run `maskbook course make` again.")
            else:
                files = book | {f"{HAND_OUT}/{path}": content for path, content in own.items()}
                try:
                    kept = deliver(user, files, account.placed, site.saved_traces)
                    notes += [f"{whose} has changed {path}, and keeps her own." for path in kept]
                except OSError as failure:
                    notes.append(f"{whose} did not get all her files: {failure}")
            bar.update()
    for note in notes:
        click.echo(note)
    for member in pool.members:
        click.echo(f'Board {member.serial_number}: SOURCE = "usb:{member.target}"')
    if not pool.members:
        click.echo("No boards are shared. Add --boards and their chip, if you have any.")
    click.echo(f"{len(accounts)} students. Their passwords are in {site.passwords}.")


@hub.command()
@_hub_option
def start(folder: Path) -> None:
    """Run JupyterHub, until Ctrl-C."""
    from ..classroom import Hub, serve

    serve(Hub(folder))


@hub.command()
@click.argument("out", type=click.Path(file_okay=False, path_type=Path))
@_hub_option
def collect(out: Path, folder: Path) -> None:
    """Copy every student's saved lab notebooks to the new folder OUT, for `course mark`."""
    from ..classroom import Hub, user_of, work_of

    accounts = Hub(folder).accounts()
    if out.exists():
        raise FileExistsError(f"{out} exists, and may be an earlier deadline's. Give a new folder.")
    out.mkdir(0o700, parents=True)
    n_collected = 0
    for name, account in accounts.items():
        notebooks, left_out = work_of(user) if (user := user_of(account)) else ({}, [])
        for path, content in notebooks.items():
            (out / name / path).parent.mkdir(parents=True, exist_ok=True)
            (out / name / path).write_bytes(content)
        for path in left_out:
            click.echo(f"{account.name} ({name}): left out {path!r}, a link or past the limits.")
        if not notebooks:
            click.echo(f"{account.name} ({name}) has no notebooks in her folder labs.")
        n_collected += bool(notebooks)
    click.echo(f"The work of {n_collected} of {len(accounts)} students is in {out}.")


def _members(chips: tuple[str, ...], n_virtual: int | None) -> "list[Member] | None":
    from ..board import Member, require_extra
    from ..images import target_named

    require_extra("A hub")
    from ..board import NoBoard, attached_scopes

    if n_virtual is not None:
        if chips:
            raise ValueError(
                "Give --boards or --virtual-boards: a student must know which she has."
            )
        return [Member(f"virtual-{n + 1}", "stm32f3", True) for n in range(n_virtual)]
    if not chips:
        return None
    named: dict[str, str] = {}
    for chip, _, serial in (text.partition(":") for text in chips):
        if named.setdefault(serial, name := target_named(chip.lower()).name) != name:
            raise ValueError("Give the boards of a second chip by name, as --boards CHIP:SERIAL.")
    attached = [scope.serial_number for scope in attached_scopes()]
    serials = [serial for serial in attached if serial]
    if not serials or named.keys() - {"", *serials}:
        raise NoBoard(f"Plug in the boards to share. Attached: {', '.join(serials) or 'none'}.")
    chosen = {serial: named.get(serial, named.get("")) for serial in sorted(serials)}
    return [Member(serial, chip) for serial, chip in chosen.items() if chip]
