"""Writing each training run's Elo curve for TensorBoard, to appear beside the user's own loss curves."""

from contextlib import suppress
from itertools import pairwise
from pathlib import Path

from arena import ratings
from arena.base.tensorboard import Scalar, append_scalars
from records.db.database import Store
from records.files.writing import file_name


def write_elo_curves(store: Store, folder: Path) -> None:
    """Write each training run's Elo curve to `FOLDER/RUN/elo`.

    The whole curve replaces the one written before, since new games change earlier ratings too.
    """
    with suppress(ratings.NoGames):
        standings = ratings.rate(store, ratings.Scope())
        rows = [row for row in ratings.generations_of(standings.table, standings.lineages) if row.run]
        for run, own in ratings.rows_by_run(rows).items():
            scalars = [
                Scalar(tag, step, value)
                for row, step in zip(own, _steps(own), strict=True)
                for tag, value in (("elo", row.elo), ("elo/low", row.low), ("elo/high", row.high))
                if row.elo is not None and value is not None
            ]
            append_scalars(folder / file_name(run or "") / "elo", scalars, purge_step=0)


def _steps(rows: "list[ratings.Generation]") -> list[int]:
    """Return each checkpoint's step on TensorBoard's x-axis, which must be strictly increasing.

    The run's own steps are used if they increase. Failing that, its generations are used. If neither increases, as when
    the step restarts in each generation, the steps are accumulated across generations.
    """
    for numbers in ([row.step for row in rows], [row.generation for row in rows]):
        known = [number for number in numbers if number is not None]
        if len(known) == len(rows) and all(before < after for before, after in pairwise(known)):
            return known
    steps = [rows[0].step or 0]
    for before, row in pairwise(rows):
        since = (before.step or 0) if before.generation == row.generation else 0
        steps.append(steps[-1] + max(1, (row.step or 0) - since))
    return steps
