"""`bench`."""

from pathlib import Path
from typing import Any

import click

from arena.cli import options


@click.command()
@click.argument("rows", nargs=-1)
@click.option("--quick", is_flag=True, help="A tenth of the work, for rougher figures.")
@click.option("--list", "only_list", is_flag=True, help="Name the rows, and measure nothing.")
@options.workers
@options.device
@options.as_json
@options.db
def bench(rows: tuple[str, ...], quick: bool, only_list: bool, as_json: bool, db: Path, **given: Any) -> None:
    """Measure this machine: playouts, the bus and networks.

    With no ROWS, all of the usual ones. It plays in a temporary database and leaves yours alone.

    \b
    Examples:
      arena bench
      arena bench playouts bus --quick
    """
    from arena.bench.run import run_bench, show_rows

    if only_list:
        show_rows()
    else:
        run_bench(rows, 0.1 if quick else 1.0, options.conditions_from(given), as_json)
