"""The set-up predictor: a residual network that predicts Doctor's win rate from the set-up alone."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from arena.base.events import Emit
from arena.base.results import Result
from arena.games.sgf_files import FoundRecord, all_records
from players.learning.data.samples import SAMPLE, batch_of
from players.networks.model import Model
from players.networks.network import Network
from players.networks.reading import read_model
from referee import ArenaError, Game
from referee.game import states_of
from referee.rules.state import Array
from referee.support.suggestions import command
from referee.types import SETUP_ACTIONS, Position


@dataclass(frozen=True)
class SetupPrediction(Result):
    """Doctor's predicted win rate on one set-up.

    Attributes:
        file: The name of the SGF record that holds the set-up.
        player: The entrant whose self-play results the predictor was trained on.
        doctor_win_rate: Doctor's predicted win rate, from 0 to 1, when `player` plays both sides.
    """

    file: str
    player: str
    doctor_win_rate: float


class Predictor:
    """A trained network that predicts Doctor's win rate on a set-up.

    Attributes:
        player: The entrant whose self-play results the network was trained on.
    """

    def __init__(self, model: Model) -> None:
        self.player = model.layout.rates_setups_for or ""
        self._network = Network(model)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Load a predictor from a file that `arena setups train` wrote.

        Raises:
            ArenaError: If the file holds a playing network instead.
        """
        model = read_model(path)
        if model.layout.rates_setups_for is None:
            raise ArenaError(
                f"{path} is a playing network, not a set-up predictor; make one with {command('setups train')}"
            )
        return cls(model)

    def win_rates(self, positions: list[Position]) -> Array:
        """Predict Doctor's win rate on each set-up, averaged over the board's eight symmetries.

        Args:
            positions: Complete set-ups, with no turns played.

        Returns:
            Shape [len(positions)], float64, from 0 to 1.
        """
        samples = samples_of(positions)
        values = [
            self._network.evaluate_states(batch_of(samples, np.full(len(samples), k)).states)[1] for k in range(8)
        ]
        return np.asarray(0.5 - np.mean(values, 0) / 2, float)  # Values are for Plague, which moves first.


def predict_setups(paths: list[Path], model: Path, emit: Emit) -> list[SetupPrediction]:
    """Predict Doctor's win rate on the set-up of each SGF record in `paths`, using the predictor file `model`.

    Raises:
        ArenaError: If `model` is not a predictor, or a record's set-up is incomplete.
    """
    predictor, found = Predictor.load(model), all_records(paths, emit)
    rates = predictor.win_rates([_setup_of(item) for item in found]).tolist()
    return [SetupPrediction(item.name, predictor.player, rate) for item, rate in zip(found, rates, strict=True)]


def _setup_of(found: FoundRecord) -> Position:
    if len(found.record.history) < SETUP_ACTIONS:
        raise ArenaError(f"{found.where}: the set-up is not complete")
    return Position(found.record.tiles, found.record.history[:SETUP_ACTIONS])


def samples_of(positions: list[Position]) -> Array:
    """Encode positions as the network's training samples, with all training targets set to zero.

    The result has shape [len(positions)] and dtype `SAMPLE`.
    """
    samples = np.zeros(len(positions), SAMPLE)
    samples["state"] = states_of(Game(p.tiles, p.history) for p in positions)
    return samples
