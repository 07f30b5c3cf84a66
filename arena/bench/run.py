"""Running the chosen benchmarks."""

from collections.abc import Sequence
from dataclasses import dataclass

from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Event
from arena.base.results import Result
from arena.bench.harness import Harness
from arena.bench.rows import ROWS, USUAL
from arena.execution.compiling import ensure_compiled


@dataclass(frozen=True)
class Figure(Result):
    """One measurement of the benchmark `row`."""

    row: str
    work: str
    value: float
    unit: str


@dataclass(frozen=True, slots=True)
class Measured(Event):
    """`bench` has one more figure."""

    figure: Figure


def run_benchmarks(context: Context, names: Sequence[str], scale: float) -> list[Figure]:
    """The context's database must be a scratch one."""
    if unknown := [name for name in names if name not in ROWS]:
        raise UsageError(f"there is no row {unknown[0]!r}; the rows are {', '.join(ROWS)}")
    ensure_compiled(context.emit)
    harness, figures = Harness(context, scale), []
    for row in [ROWS[name] for name in names] or USUAL:
        for reading in row(harness):
            figures.append(Figure(row.__name__, reading.work, float(reading.value), reading.unit))
            context.emit(Measured(figures[-1]))
    return figures
