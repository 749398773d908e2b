"""`python -m mask_kernels.papers`: make stored runs anew, or find those that are out of date."""

import click

from ._comparison import _rows
from .arx import _images as arx_images, _widths
from .inner_product import cycles, leakage_tests
from .masking_vs_mpc import _race
from .random_probing import _images, leakage_tests as precomputed_tests
from .wire_shuffling import _timing

RUNS = {
    run.name: run
    for run in (
        _race.RUN,
        cycles.RUN,
        leakage_tests.RUN,
        arx_images.COSTS,
        arx_images.TESTS,
        _widths.RUN,
        _timing.RUN,
        _images.RUN,
        precomputed_tests.RUN,
        _rows.RUN,
    )
}


@click.command(epilog="\b\nThe runs:\n" + "\n".join(RUNS))
@click.argument("names", metavar="[RUN]...", nargs=-1, type=click.Choice([*RUNS]))
def main(names: tuple[str, ...]) -> None:
    """Make each RUN anew, in data/results/. With none, say which are out of date."""
    for name in names:
        RUNS[name].write()
        click.echo(f"Wrote {RUNS[name].folder / RUNS[name].file}.")
    faults = []
    for run in () if names else RUNS.values():
        try:
            run.check()
            click.echo(f"{run.name} is up to date.")
        except (ValueError, OSError, ModuleNotFoundError) as fault:
            faults.append(str(fault))
    if faults:
        raise click.ClickException("\n".join(faults))


if __name__ == "__main__":
    main()
