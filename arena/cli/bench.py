"""`bench`."""

import click

from arena import bench as benchmarks, events
from arena.api import Arena
from arena.cli import options
from arena.cli.output import print_json, print_line, print_note
from arena.cli.tables import print_table


@click.command()
@click.argument("rows", nargs=-1)
@click.option("--quick", is_flag=True, help="A tenth of the work, for rougher figures.")
@click.option("--list", "only_list", is_flag=True, help="Name the rows, and measure nothing.")
@options.workers
@options.device
@options.as_json
@options.with_arena()
def bench(
    arena: Arena, rows: tuple[str, ...], quick: bool, only_list: bool, workers: int | None, device: str, as_json: bool
) -> None:
    """Measure this machine: playouts, the bus and networks.

    With no ROWS, all of the usual ones. It plays in a temporary database and leaves yours alone.

    \b
    Examples:
      arena bench
      arena bench playouts bus --quick
    """
    if only_list:
        listing = [[name, "yes" * (row in benchmarks.USUAL), row.__doc__] for name, row in benchmarks.ROWS.items()]
        print_table(["Row", "Usual", "Measures"], listing)
        return

    def print_figure(event: events.Event) -> None:
        if isinstance(event, events.Measured):
            figure = event.figure
            value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
            (print_note if as_json else print_line)(f"{figure.work:56} {value:>8} {figure.unit}")

    figures = arena.bench(*rows, quick=quick, workers=workers, device=device, on_event=print_figure)
    if as_json:
        print_json(figures)
