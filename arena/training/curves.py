"""Logging of a training run's losses, to the database and optionally to TensorBoard."""

from pathlib import Path

from arena.base.tensorboard import summary_writer
from players.learning.trainer import TrainMetrics
from records.db import runs
from records.db.database import Store
from records.files.writing import file_name


class LossWriter:
    """Writes a run's losses after each training round to the database, and to TensorBoard if a folder is given."""

    def __init__(self, store: Store, run: str, tensorboard: Path | None) -> None:
        self._store, self._run = store, run
        self._writer = summary_writer(tensorboard / file_name(run)) if tensorboard else None

    def add(self, metrics: TrainMetrics, generation: int, games: int, seconds: float) -> None:
        losses = [
            runs.Loss(metrics.step, head, generation, games, seconds, loss, metrics.held_out.get(head))
            for head, loss in metrics.training.items()
        ]
        runs.add_losses(self._store, self._run, losses)
        if self._writer is not None:
            for part, by_head in (("training", metrics.training), ("held_out", metrics.held_out)):
                for head, loss in by_head.items():
                    self._writer.add_scalar(f"{head}/{part}", loss, metrics.step)
            self._writer.flush()
