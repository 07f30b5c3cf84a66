"""The entry point that runs the chosen benchmarks, with its result and event types."""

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
    """One measurement from `Arena.bench`.

    Attributes:
        row: The name of the benchmark.
        work: A description of what was measured.
        value: The measured value.
        unit: The unit of `value`, such as `games/s`.
    """

    row: str
    work: str
    value: float
    unit: str


@dataclass(frozen=True, slots=True)
class Measured(Event):
    """The event that `Arena.bench` emits after each measurement.

    Attributes:
        figure: The new measurement.
    """

    figure: Figure


def run_benchmarks(context: Context, names: Sequence[str], scale: float) -> list[Figure]:
    """Run benchmarks, and emit `Measured` for each measurement.

    Args:
        context: The call's context. Its database must be a scratch one, since the benchmarks write to it.
        names: The benchmarks to run. If empty, those in `USUAL` run.
        scale: A factor on the amount of work. 1 is the full size.

    Returns:
        All the measurements, in order.

    Raises:
        UsageError: If a name is not in `ROWS`.
    """
    if unknown := [name for name in names if name not in ROWS]:
        raise UsageError(f"there is no benchmark named {unknown[0]!r}; the benchmarks are {', '.join(ROWS)}")
    ensure_compiled(context.emit)
    harness, figures = Harness(context, scale), []
    for row in [ROWS[name] for name in names] or USUAL:
        for reading in row(harness):
            figures.append(Figure(row.__name__, reading.work, float(reading.value), reading.unit))
            context.emit(Measured(figures[-1]))
    return figures
