"""The test positions on which a network is validated before it plays.

They come from one-sided games, whose results even a weak network can predict.
"""

import itertools
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor

from players.networks.encoding.inputs import INPUTS
from players.networks.layout import Inputs
from players.tactics.sampling import draw, random_turn
from referee import Game, Side, random_setup
from referee.game import states_of
from referee.rules.state import DOCTOR, Array

SHIPPED_GAMES = Path(__file__).with_name("one_sided_games.msgpack")
"""The bundled output of `make_games()`: a msgpack list of each game's tiles and action history."""
_GAMES_FOR_EACH_WINNER = 64
_WINNERS_NODES = 300
_LEAST_LEAD = 4


@dataclass(frozen=True, slots=True)
class Positions:
    """A set of positions from finished games, with the results of those games.

    Attributes:
        states: Shape [N]. The game states.
        results: Shape [N]. 1 if the side to move went on to win, and −1 otherwise.
    """

    states: Array
    results: Array

    @property
    def is_doctor_to_move(self) -> Array:
        """A boolean array [N] that is true where Doctor is the side to move."""
        found: Array = self.states["mover"] == DOCTOR
        return found

    def first(self, count: int) -> "Positions":
        return Positions(self.states[:count], self.results[:count])

    def batch(self, inputs: Inputs) -> Tensor:
        """Encode the positions as a new float32 tensor [N, ...], which a network may safely modify in place."""
        return torch.from_numpy(INPUTS[inputs].encode(self.states))


@cache
def varied_positions() -> Positions:
    """Return 128 positions, one from each bundled game, that cover every phase of a game and of a turn."""
    return _positions(
        [(game, 1 + draw(sum(game.turn_lengths), game.ply, number)) for number, game in enumerate(_games())]
    )


@cache
def decided_positions() -> Positions:
    """Return the positions at the start of each bundled game's last two turns, where the result is easy to predict.

    In each consecutive group of four positions, each side is to move in one won position and one lost position.
    """
    return _positions([(game, sum(game.turn_lengths[-turns:])) for game in _games() for turns in (1, 2)])


def make_games() -> bytes:
    """Generate the contents of `SHIPPED_GAMES`: games in which alpha-beta search beats a random player.

    In each game, the winner has a clear lead before the last turn. The lead is counted in cells that hold a side's
    markers, not in markers, of which a cell can hold several. A lead in markers would be misleading, because weak
    networks infer the side to move from the marker counts.
    """
    doctors, plagues = (filter(None, map(partial(_one_sided_game, winner), itertools.count())) for winner in Side)
    pairs = itertools.islice(zip(doctors, plagues, strict=True), _GAMES_FOR_EACH_WINNER)
    return msgspec.msgpack.encode([(game.tiles, game.history) for pair in pairs for game in pair])


def _one_sided_game(winner: Side, number: int) -> Game | None:
    """Play a game between alpha-beta search, which takes the side `winner`, and a random player.

    `number` seeds the set-up and both players. Return the game if `winner` wins and led by at least `_LEAST_LEAD`
    marked cells before the last turn. Otherwise return None.
    """
    from players.tactics.alphabeta import best_turn  # Imported late, so that validation compiles no search.

    setup = random_setup(0, number)
    game, lead = Game(setup.tiles, setup.history), 0
    while not game.is_over:
        doctors_lead = int(np.sign(game.state()["markers"]).sum())
        lead = doctors_lead if winner is Side.DOCTOR else -doctors_lead
        is_winners_turn = game.to_move is winner
        game.play_move(
            best_turn(game, number, _WINNERS_NODES).actions if is_winners_turn else random_turn(game, number)
        )
    return game if game.winner is winner and lead >= _LEAST_LEAD else None


@cache
def _games() -> list[Game]:
    return [Game(tiles, history) for tiles, history in msgspec.msgpack.decode(SHIPPED_GAMES.read_bytes())]


def _positions(games: list[tuple[Game, int]]) -> Positions:
    """Take one position from each (finished game, count) pair, by undoing the game's last `count` actions."""
    earlier = [(Game(game.tiles, game.history[:-back]), game.winner) for game, back in games]
    states = states_of(game for game, _ in earlier)
    return Positions(states, np.array([1 if game.to_move is winner else -1 for game, winner in earlier]))
