"""`maskbook slides`."""

from pathlib import Path

import click


@click.command()
@click.argument("numbers", metavar="[WEEK]...", nargs=-1, type=int)
@click.option(
    "--out",
    metavar="DIR",
    default="slides",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the files go.",
)
def slides(numbers: tuple[int, ...], out: Path) -> None:
    """Cut the slides of each WEEK of the course, or of all weeks, from its chapters.

    A week is one HTML file, which needs neither Python nor a network.
    """
    from ..classroom import weeks, write_slides

    known = {week.number: week for week in weeks()}
    if unknown := set(numbers) - known.keys():
        raise ValueError(f"The weeks are {min(known)} to {max(known)}; got {min(unknown)}.")
    chosen = [known[number] for number in dict.fromkeys(numbers or known)]
    click.echo("Running the chapters takes about a minute for each week.")
    for path in write_slides(chosen, out):
        click.echo(f"Wrote {path}")
    click.echo("Open one in a browser. Space goes on, F fills the screen, and S shows your notes.")
