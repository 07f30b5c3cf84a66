"""The positions on which a network is tried before it plays.

They come from one-sided games, whose results even a weak network can see coming.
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
"""The file that `make_games()` made: a list of each game's tiles and history."""
_GAMES_FOR_EACH_WINNER = 64
_WINNERS_NODES = 300
_LEAST_LEAD = 4


@dataclass(frozen=True, slots=True)
class Positions:
    """Compiled states, and for each the result of its game for the side to move: 1 or −1."""

    states: Array
    results: Array

    @property
    def is_doctor_to_move(self) -> Array:
        found: Array = self.states["mover"] == DOCTOR
        return found

    def first(self, count: int) -> "Positions":
        return Positions(self.states[:count], self.results[:count])

    def batch(self, inputs: Inputs) -> Tensor:
        """A new float32 tensor, which a network may overwrite."""
        return torch.from_numpy(INPUTS[inputs].encode(self.states))


@cache
def varied_positions() -> Positions:
    """128 positions from every phase of a game and of a turn."""
    return _positions(
        [(game, 1 + draw(sum(game.turn_lengths), game.ply, number)) for number, game in enumerate(_games())]
    )


@cache
def decided_positions() -> Positions:
    """The start of each game's last two turns. In every four, each side is to move in one won and one lost."""
    return _positions([(game, sum(game.turn_lengths[-turns:])) for game in _games() for turns in (1, 2)])


def make_games() -> bytes:
    """Games that alpha-beta wins against random turns, with a clear lead in marked cells before the last turn.

    A lead in markers would mislead: weak networks read from that which side is to move.
    """
    doctors, plagues = (filter(None, map(partial(_one_sided_game, winner), itertools.count())) for winner in Side)
    pairs = itertools.islice(zip(doctors, plagues, strict=True), _GAMES_FOR_EACH_WINNER)
    return msgspec.msgpack.encode([(game.tiles, game.history) for pair in pairs for game in pair])


def _one_sided_game(winner: Side, number: int) -> Game | None:
    from players.tactics.alphabeta import best_turn  # Trying a network needs no search to be compiled.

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
    """One position from each finished game, which comes with the number of its last actions to take back."""
    earlier = [(Game(game.tiles, game.history[:-back]), game.winner) for game, back in games]
    states = states_of(game for game, _ in earlier)
    return Positions(states, np.array([1 if game.to_move is winner else -1 for game, winner in earlier]))
