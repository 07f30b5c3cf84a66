"""Training the set-up predictor on set-ups that are labelled with Doctor's win rate."""

import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from arena.base.context import Context
from arena.base.events import Emit, ProgressReporter
from arena.base.results import Result
from arena.execution.compiling import ensure_compiled
from arena.execution.devices import one_device
from arena.setups.dataset import Label, read_labels
from arena.setups.evaluating import by_playouts
from arena.setups.predictor import Predictor, samples_of
from arena.training.options import SizeOptions
from arena.training.sizes import check_size
from players.learning.config import TrainConfig
from players.learning.learner import Learner, annealed
from players.learning.memory import explaining_memory
from players.networks.backends.threads import torch_threads
from players.networks.layout import Layout
from players.networks.model import Model, new_tower
from records.files.writing import atomic_write
from records.seeds import derived_seed
from referee import ArenaError, random_setup
from referee.types import SETUP_ACTIONS

TRAINING_PLAYOUTS, HELD_OUT_PLAYOUTS = 150, 10_000
"""The random playouts per set-up for the training labels and the held-out labels. Many noisy labels teach more than a
few accurate ones, but the held-out labels must be accurate.
"""
TRAINING_SHARE, HELD_OUT_SHARE = 0.38, 0.07
"""The fractions of the time budget that are spent labelling the training set-ups and the held-out set-ups."""
MAX_EPOCHS = 25
MIN_SETUPS = 20
_RATE, _BATCH = 0.003, 256


@dataclass(frozen=True)
class PredictorQuality(Result):
    """The accuracy of a newly trained set-up predictor on held-out set-ups. Win rates are from 0 to 1.

    Attributes:
        player: The entrant whose self-play win rates it predicts, or `random` for random playouts.
        setups: The number of labelled set-ups that it was trained on.
        held_out: The number of labelled set-ups that were held out.
        error: The root mean square error of its predicted win rates.
        mean_error: The root mean square error of always predicting the training set's mean win rate.
        noise: The root mean square sampling error of the held-out labels themselves.
        explained: The fraction of the variance that it explains, 1 − (error / mean_error)².
    """

    player: str
    setups: int
    held_out: int
    error: float
    mean_error: float
    noise: float
    explained: float


@explaining_memory("blocks", "channels")
def train_predictor(
    context: Context, datasets: list[Path], out: Path, seconds: float, size: SizeOptions, seed: int
) -> PredictorQuality:
    """Train a set-up predictor, write it to a file, and measure it on held-out set-ups.

    Args:
        context: The call's event sink and execution options.
        datasets: CSV files from `arena setups evaluate`. If empty, new set-ups are labelled by random playouts.
        out: The path at which to write the predictor.
        seconds: The time budget for labelling and training together.
        size: The network's numbers of blocks and channels.
        seed: The seed of the initial weights, the batches and any new set-ups.

    Raises:
        ArenaError: If the datasets mix players, hold positions after the set-up, or have too few set-ups.
    """
    emit = context.emit
    deadline = time.monotonic() + seconds
    device = torch.device(one_device(context.settings["device"], emit))
    usual = TrainConfig()
    blocks, channels = size["blocks"] or usual.blocks, size["channels"] or usual.channels
    check_size(Layout("planes-1", blocks, channels))
    ensure_compiled(emit)
    training, held_out = _split(datasets) if datasets else _label_by_playouts(seconds, seed, context.cores, emit)
    layout = Layout("planes-1", blocks, channels, rates_setups_for=training[0].player)
    learner = Learner(new_tower(layout, seed), device, seed)
    samples = samples_of([label.position for label in training])
    samples["value"] = [1 - 2 * label.win_rate for label in training]
    rows, began, done = np.arange(len(samples)), time.monotonic(), 0.0
    most_steps = max(100, MAX_EPOCHS * len(samples) / _BATCH)
    with torch_threads(context.cores), ProgressReporter(emit, "learn", "%") as progress:
        while done < 1:
            learner.step(samples, rows, _BATCH, annealed(_RATE, done))
            done = max(learner.steps / most_steps, (time.monotonic() - began) / max(deadline - began, seconds / 4))
            progress.update(min(100, int(100 * done)), 100)
    learner.take_losses()  # Called only because it raises if training diverged.
    model = Model.of(learner.tower)
    atomic_write(out, model.to_bytes())
    return _quality(Predictor(model), training, held_out)


def _label_by_playouts(seconds: float, seed: int, workers: int, emit: Emit) -> tuple[list[Label], list[Label]]:
    """Generate set-ups, label them by random playouts, and return the training labels and the held-out labels."""
    parts = []
    for part, playouts, share in (
        ("training", TRAINING_PLAYOUTS, TRAINING_SHARE),
        ("held-out", HELD_OUT_PLAYOUTS, HELD_OUT_SHARE),
    ):
        labels: list[Label] = []
        began, part_seed = time.monotonic(), derived_seed(seed, part, bits=62)
        block = 20_000 * workers // playouts
        with ProgressReporter(emit, f"label {part} set-ups", "%") as progress:
            while (done := (time.monotonic() - began) / (share * seconds)) < 1 or len(labels) < MIN_SETUPS:
                labels += by_playouts(
                    [random_setup(part_seed, len(labels) + k) for k in range(block)], playouts, seed, workers
                )
                progress.update(min(100, int(100 * done)), 100, f"{len(labels):,} set-ups")
        parts.append(labels)
    return parts[0], parts[1]


def _split(datasets: list[Path]) -> tuple[list[Label], list[Label]]:
    """Read the datasets, and return the training labels and the held-out labels.

    A tenth of the distinct set-ups are held out. All the rows of one set-up go to the same part.
    """
    labels = [label for path in datasets for label in read_labels(path)]
    if len(players := sorted({label.player for label in labels})) > 1:
        raise ArenaError(
            f"the datasets mix players ({', '.join(players)}); give datasets that all have the same player"
        )
    if any(len(label.position.history) > SETUP_ACTIONS for label in labels):
        raise ArenaError("the datasets include mid-game positions; a predictor can be trained only on set-ups")
    setups = sorted(
        {label.position for label in labels}, key=lambda position: derived_seed(position.tiles, position.history)
    )
    if len(setups) < MIN_SETUPS:
        raise ArenaError(f"training needs at least {MIN_SETUPS} set-ups, and the datasets hold {len(setups)}")
    held = set(setups[::10])
    training = [label for label in labels if label.position not in held]
    return training, [label for label in labels if label.position in held]


def _quality(predictor: Predictor, training: list[Label], held_out: list[Label]) -> PredictorQuality:
    rates, games = np.array([(label.win_rate, label.games) for label in held_out]).T
    error = np.mean((predictor.win_rates([label.position for label in held_out]) - rates) ** 2)
    mean_error = np.mean((np.mean([label.win_rate for label in training]) - rates) ** 2)
    noise = np.mean(rates * (1 - rates) / np.maximum(games - 1, 1))
    explained = float(1 - error / max(mean_error, 1e-12))
    error, mean_error, noise = np.sqrt([error, mean_error, noise]).tolist()
    return PredictorQuality(training[0].player, len(training), len(held_out), error, mean_error, noise, explained)
