"""`maskbook assess`: a summary and a chart for a file of traces."""

import re
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

Command = TypeVar("Command", bound=Callable[..., Any])

_CHART_SUFFIXES = (".svg", ".png", ".pdf")


def _place(_context: Any, _option: Any, text: str | None) -> Any:
    """START:STOP as a slice, and NAME:START:STOP as a name and a slice. Other text is kept."""
    match = re.fullmatch(r"(?:([^:]+):)?(\d*):(\d*)", text or "")
    if match is None:
        return text
    run = slice(*(int(bound) if bound else None for bound in match.groups()[1:]))
    return (match[1], run) if match[1] else run


def _run(context: Any, option: Any, text: str | None) -> slice | None:
    run = _place(context, option, text)
    if run is not None and not isinstance(run, slice):
        raise click.BadParameter(f"expected START:STOP, such as 1000:2000; got {text!r}.")
    return run


def _header(_context: Any, _option: Any, text: str | None) -> int | None:
    if text is not None and not re.fullmatch(r"(?i)none|[0-9]{1,18}", text):
        raise click.BadParameter(f"expected a line's number, such as 1, or none; got {text!r}.")
    return None if text is None else text.isdigit() and int(text)


def _chart_path(_context: Any, _option: Any, path: Path | None) -> Path | None:
    if path is not None and path.suffix.lower() not in _CHART_SUFFIXES:
        raise click.BadParameter(f"the name must end in one of {', '.join(_CHART_SUFFIXES)}.")
    if path is not None and not path.parent.is_dir():
        raise click.BadParameter(f"there is no folder {path.parent}.")
    return path


def _hint(name: str) -> Callable[[Command], Command]:
    text = f"Where the {name} are: a name, START:STOP of each trace's data, or both as NAME:0:16."
    return click.option(f"--{name}", callback=_place, metavar="PLACE", help=text)


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--test",
    type=click.Choice(["ttest", "bivariate", "snr", "cpa"], case_sensitive=False),
    help="By default, a t-test if the traces have groups, and else CPA.",
)
@click.option("--order", default=1, help="1 to 4 for a t-test; 1 or 2 for CPA.", show_default=True)
@click.option("--intermediate", default="sbox", help="What CPA predicts.", show_default=True)
@click.option("--labels", default="plaintexts", help="The SNR's field.", show_default=True)
@click.option("--window", callback=_run, metavar="START:STOP", help="Assess only these samples.")
@click.option("--align", callback=_run, metavar="START:STOP", help="Align on these samples first.")
@click.option("--max-shift", type=int, help="How far aligning may move a trace.")
@_hint("samples")
@_hint("plaintexts")
@_hint("ciphertexts")
@_hint("keys")
@_hint("groups")
@click.option("--fixed-plaintext", metavar="HEX", help="Make groups from this plaintext.")
@click.option("--part", help="One of several sets in the file, such as 'attack'.")
@click.option("--n-traces", type=int, help="Use only the first traces.")
@click.option("--transpose/--no-transpose", default=None, help="Whether each trace is a column.")
@click.option(
    "--blank",
    type=click.Choice(["skip", "keep"], case_sensitive=False),
    help="What to do with traces of nothing but zeros. By default they are refused.",
)
@click.option("--separator", metavar="MARK", help="Between a table's cells: ';', 'tab', 'space'...")
@click.option("--decimal", type=click.Choice([".", ","]), help="A table's decimal mark.")
@click.option("--header", callback=_header, metavar="LINE", help="The header's line, or 'none'.")
@click.option("--memory-mb", default=512, help="The memory budget.", show_default=True)
@click.option(
    "--chart",
    type=click.Path(dir_okay=False, path_type=Path),
    callback=_chart_path,
    help="An .svg, .png or .pdf file to draw in. By default, FILE-TEST.svg in this folder.",
)
def assess(
    file: Path,
    test: str | None,
    order: int,
    intermediate: str,
    labels: str,
    window: slice | None,
    align: slice | None,
    max_shift: int | None,
    memory_mb: int,
    chart: Path | None,
    **hints: Any,
) -> None:
    """Assess the traces in FILE: print a summary, and draw a chart."""
    from .. import assessment
    from ..traces import open_traces

    if max_shift is not None and align is None:
        raise click.UsageError("--max-shift needs --align, to say which samples to align on.")
    if order != 1 and test in ("bivariate", "snr"):
        raise click.UsageError(f"--order is for a t-test or CPA; --test {test} has none to choose.")
    try:
        with warnings.catch_warnings(record=True, action="always", category=UserWarning) as notes:
            traces = open_traces(file, **hints)
        click.echo(traces)
        for note in notes:
            click.echo(_in_options(str(note.message)))
        if align is not None:
            traces = traces.align(align, max_shift=max_shift)
        if window is not None:
            traces = traces[:, window]
            click.echo(f"Samples are counted from the window's start, {window.start or 0:,}.")
        if test is None:
            has_texts = traces.plaintexts is not None or traces.ciphertexts is not None
            if traces.groups is None and not has_texts:
                raise ValueError(
                    "A t-test needs groups and CPA needs plaintexts, and these traces have "
                    "neither. Say where they are with --groups or --plaintexts."
                )
            test = "cpa" if traces.groups is None else "ttest"
        tests: dict[str, tuple[Any, dict[str, Any]]] = {
            "ttest": (assessment.ttest, {"order": order}),
            "bivariate": (assessment.bivariate_ttest, {}),
            "snr": (assessment.snr, {"labels": labels}),
            "cpa": (assessment.cpa, {"order": order, "intermediate": intermediate}),
        }
        function, options = tests[test]
        # The summary repeats every warning.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            result = function(traces, memory_mb=memory_mb, **options)
    except ValueError as error:
        raise ValueError(_in_options(str(error))) from error
    click.echo(f"\n{result.summary}\n")

    chart = chart or _unless_anothers(Path(f"{file.resolve().stem}-{test}.svg"))
    result.chart().save(chart, format=chart.suffix[1:].lower())
    click.echo(f"The chart is in {chart}.")


def _unless_anothers(chart: Path) -> Path:
    """An earlier run's chart begins as Vega's do. Other programs, and editors, write otherwise."""
    if chart.is_file() and not re.match(rb'<svg [^>]*class="marks"|\Z', chart.read_bytes()):
        raise FileExistsError(f"{chart} is not from assess, so it stays. Name a file with --chart.")
    return chart


def _in_options(message: str) -> str:
    """An error's advice, with Python's keywords spelt as this command's options."""
    message = re.sub(r"two windows with between=.*, or to one with", "a window with", message)
    message = message.replace("traces[:, start:stop]", "--window START:STOP")
    message = re.sub(r"slice\((\d+), (?:(\d+)|None)\)", r"\1:\2", message)
    message = message.replace("transpose=True", "--transpose")
    message = message.replace("transpose=False", "--no-transpose")
    message = message.replace("header=False", "--header none")
    message = message.replace("Tell open_traces", "Say").replace(
        "raise memory_mb", "raise --memory-mb"
    )
    message = message.replace(" to open_traces or to traces.with_metadata", "")
    keywords = "samples|plaintexts|ciphertexts|keys|groups|fixed_plaintext|part|n_traces|memory_mb"
    keywords += "|blank|separator|decimal|header"
    return re.sub(
        rf"\b({keywords})=(['\d]?)",
        lambda match: f"--{match[1].replace('_', '-')} {match[2]}".rstrip(),
        message,
    )
