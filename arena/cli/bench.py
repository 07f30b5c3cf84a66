"""The `bench` command."""

from typing import Annotated

from arena import bench as benchmarks
from arena.base.events import Event
from arena.cli.calling import Call, command
from arena.cli.output import print_line
from arena.cli.tables import print_table
from arena.facade import Arena
from players.option import Option


@command(Arena.bench)
def bench(
    call: Call[object], *, list_: Annotated[bool, Option("List the benchmarks without running any.")] = False
) -> None:
    """Run performance benchmarks on this machine.

    ROWS are the names of the benchmarks, which --list shows. With none, the default set runs. The benchmarks use a
    temporary database, and do not touch yours.

    \b
    Examples:
      arena bench
      arena bench playouts bus --quick
    """
    if list_:
        rows = [[name, "yes" if row in benchmarks.USUAL else "", row.__doc__] for name, row in benchmarks.ROWS.items()]
        print_table(["Row", "Default", "Measures"], rows)
    else:
        call.run(on_event=_print_figure)


def _print_figure(event: Event) -> None:
    if isinstance(event, benchmarks.Measured):
        figure = event.figure
        value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
        print_line(f"{figure.work:64} {value:>8} {figure.unit}")
