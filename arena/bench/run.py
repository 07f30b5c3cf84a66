"""Running the chosen benchmarks, and printing their figures as they come."""

import tempfile
from dataclasses import asdict
from pathlib import Path

from arena.bench.harness import Harness
from arena.bench.rows import ROWS, USUAL
from arena.cli.output import say, show, show_json
from arena.cli.tables import show_table
from arena.errors import UsageError
from arena.execution.compiling import ensure_compiled
from arena.execution.types import RunOptions
from records.store import open_store


def show_rows() -> None:
    show_table(
        ["Row", "Usual", "Measures"], [[name, "yes" * (row in USUAL), row.__doc__] for name, row in ROWS.items()]
    )


def run_bench(names: tuple[str, ...], scale: float, options: RunOptions, as_json: bool) -> None:
    if unknown := [name for name in names if name not in ROWS]:
        raise UsageError(f"there is no row {unknown[0]!r}; the rows are {', '.join(ROWS)}")
    ensure_compiled(say)
    results = []
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder, "bench.db"), "create") as store:
        harness = Harness(store, scale, options)
        for row in [ROWS[name] for name in names] or USUAL:
            for figure in row(harness):
                results.append({"row": row.__name__} | asdict(figure))
                value = f"{figure.value:,.0f}" if figure.value >= 100 else f"{figure.value:.3g}"
                (say if as_json else show)(f"{figure.work:56} {value:>8} {figure.unit}")
    if as_json:
        show_json(results)
