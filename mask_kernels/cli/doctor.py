"""`maskbook doctor`."""

import json
import textwrap
from pathlib import Path

import click


@click.command()
@click.option(
    "--target",
    metavar="CHIP",
    help="The real board's chip, such as stm32f3 or xmega. It is erased.",
)
@click.option("--serial-number", metavar="NUMBER", help="The scope to use, if there are several.")
@click.option(
    "--report",
    "report_path",
    type=click.Path(dir_okay=False, path_type=Path),
    default="maskbook-doctor.json",
    show_default=True,
    help="Where to save the report.",
)
def doctor(target: str | None, serial_number: str | None, report_path: Path) -> None:
    """Check the installation, USB, flashing and a known leak.

    Without --target, nothing is sent to a real board's chip. Having no board is then no failure.
    """
    from ..board import FORMAT, examine, report
    from ..images import target_named

    chip = None if target is None else target_named(target).name
    if not report_path.absolute().parent.is_dir():
        raise FileNotFoundError(f"There is no folder {report_path.parent} for the report.")
    if report_path.is_file():
        with report_path.open("rb") as earlier:
            start = earlier.read(100)
        if start and FORMAT.encode() not in start:
            raise FileExistsError(f"{report_path} is not a doctor's report. Give another --report.")
    checks = []
    for check in examine(chip, serial_number):
        checks.append(check)
        colour = "red" if check.is_failure else "green" if check.outcome == "ok" else "yellow"
        click.echo(f"{check.name}: {click.style(check.outcome, fg=colour, bold=True)}")
        for paragraph in check.advice.splitlines():
            # An indented line is one to copy, and stays whole.
            width = len(paragraph) if paragraph.startswith(" ") else 88
            click.echo(
                textwrap.indent(textwrap.fill(paragraph, width, break_on_hyphens=False), "    ")
            )
    report_path.write_text(json.dumps(report(checks)) + "\n", encoding="utf-8")
    click.echo(f"The report is in {report_path}.")
    if any(check.is_failure for check in checks):
        raise SystemExit(1)
