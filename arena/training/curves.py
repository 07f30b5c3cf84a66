"""Logging of a training run's losses, to the database and optionally to TensorBoard."""

from pathlib import Path

from arena.base.tensorboard import Scalar, append_scalars, check_installed
from players.learning.trainer import TrainMetrics
from records.db import runs
from records.db.database import Store
from records.files.writing import check_writable, file_name


class LossWriter:
    """Writes a run's losses after each training round to the database, and to TensorBoard if a folder is given."""

    def __init__(self, store: Store, run: str, tensorboard: Path | None) -> None:
        self._store, self._run = store, run
        self._folder = tensorboard / file_name(run) if tensorboard else None
        self._has_written = False
        if self._folder:
            check_installed()
            check_writable(self._folder / "events")

    def add(self, metrics: TrainMetrics, generation: int, games: int, seconds: float) -> None:
        losses = [
            runs.Loss(metrics.step, head, generation, games, seconds, loss, metrics.held_out.get(head))
            for head, loss in metrics.training.items()
        ]
        runs.add_losses(self._store, self._run, losses)
        if self._folder:
            scalars = [
                Scalar(f"{head}/{part}", metrics.step, loss)
                for part, by_head in (("training", metrics.training), ("held_out", metrics.held_out))
                for head, loss in by_head.items()
            ]
            # A resumed run repeats the steps after its checkpoint, so it supersedes their points.
            append_scalars(self._folder, scalars, purge_step=None if self._has_written else metrics.step)
            self._has_written = True
