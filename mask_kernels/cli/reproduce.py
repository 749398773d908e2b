"""`maskbook reproduce`."""

from collections import Counter
from pathlib import Path

import click


@click.command()
@click.argument("papers", metavar="[PAPER]...", nargs=-1)
@click.option(
    "--out",
    metavar="DIR",
    required=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the files go.",
)
@click.option("--full", is_flag=True, help="Use the papers' own sizes, which takes longer.")
def reproduce(papers: tuple[str, ...], out: Path, full: bool) -> None:
    """Rebuild the figures (SVG and CSV) and scorecard.csv of each PAPER, or of all papers.

    Only files that an earlier run wrote, and that nobody has edited since, are replaced.
    """
    from ..papers import reproduce as write_results

    rows = write_results(*papers, out=out, full=full).rows
    for row in rows:
        click.echo(f"{row.verdict:<15}{row.paper}, {row.item}: {row.claim}")
    counts = Counter(row.verdict for row in rows).items()
    tally = ", ".join(f"{verdict}: {count}" for verdict, count in counts)
    click.echo(f"\n{len(rows)} claims ({tally}). The figures and scorecard.csv are in {out}.")
