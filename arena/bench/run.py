"""Running the chosen benchmarks."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from arena.bench.harness import Harness
from arena.bench.rows import ROWS, USUAL
from arena.errors import UsageError
from arena.events import Emit, Measured
from arena.execution.compiling import ensure_compiled
from arena.execution.types import RunOptions
from arena.results import Result
from records.store import open_store


@dataclass(frozen=True)
class Figure(Result):
    """One measurement of the benchmark `row`."""

    row: str
    work: str
    value: float
    unit: str


def run_benchmarks(names: Sequence[str], scale: float, options: RunOptions, emit: Emit) -> list[Figure]:
    if unknown := [name for name in names if name not in ROWS]:
        raise UsageError(f"there is no row {unknown[0]!r}; the rows are {', '.join(ROWS)}")
    ensure_compiled(emit)
    figures = []
    with tempfile.TemporaryDirectory() as folder, open_store(Path(folder, "bench.db"), "create") as store:
        harness = Harness(store, scale, options, emit)
        for row in [ROWS[name] for name in names] or USUAL:
            for reading in row(harness):
                figures.append(Figure(row.__name__, reading.work, float(reading.value), reading.unit))
                emit(Measured(figures[-1]))
    return figures
