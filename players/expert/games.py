"""Alpha-beta games, kept as examples for the network."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from players.learning.selfplay.openings import BALANCED_SHARE, starting_position
from players.learning.targets import SearchValues, td_targets
from players.tactics.alphabeta import best_turn
from players.tactics.kernels.alphabeta import PROVEN, WIN
from players.tactics.kernels.nnue import ONE, WORDS, write_inputs
from players.tactics.kernels.routes import route_table
from players.tactics.kernels.state import SEARCH_STATE, search_state
from players.tactics.sampling import draw, random_turn
from players.tactics.weights import WEIGHTS
from referee import Side
from referee.rules.state import Array

RANDOM_TURN_ONE_IN = 12
"""How rarely a turn is random. Some must be, as a search also meets the positions that bad turns lead to."""
LAMBDA = 0.6
"""The λ of TD(λ), from one turn to the next."""


@dataclass(frozen=True, slots=True)
class Examples:
    """N starts of turns: the network's inputs, the weighted sum, the side to move, and that side's target chance."""

    words: Array
    scores: Array
    movers: Array
    targets: Array

    def __len__(self) -> int:
        return len(self.targets)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def play_game(seed: int, nodes: int, engine: Array) -> Examples:
    """One game's examples. A position with a win at once is left out, as the search never asks for its evaluation."""
    game = starting_position(seed, BALANCED_SHARE, play_setup=False)
    table, raw_states, estimates = route_table(game.tiles), bytearray(), []
    while not game.is_over and (result := best_turn(game, seed, nodes, engine)).score != WIN - game.turn:
        is_random = draw(RANDOM_TURN_ONE_IN, seed, game.turn) == 0
        raw_states += search_state(game).tobytes()
        estimates.append(_estimate(result.score, game.to_move is Side.DOCTOR, is_random))
        game = game.after_move(bytes(random_turn(game, seed) if is_random else result.actions))
    states = np.frombuffer(raw_states, SEARCH_STATE)
    words, scores = np.empty((len(states), WORDS), np.int64), np.empty(len(states), np.int64)
    write_inputs(table, states, WEIGHTS, words, scores)
    movers = states["mover"].astype(np.int64)
    return Examples(words, scores, movers, _target_chances(estimates, movers))


def _estimate(score: int, is_doctor: bool, is_random: bool) -> SearchValues:
    """A search's score as TD(λ) takes it. What follows a random turn, or a proof, says nothing about this position."""
    value = np.tanh((score if is_doctor else -score) / ONE / 2)
    return SearchValues(value, value, 0.0 if is_random or abs(score) >= PROVEN else LAMBDA)


def _target_chances(estimates: list[SearchValues], movers: Array) -> Array:
    """Each mover's target chance. The last search stands in for the result, which may have come of a random turn."""
    targets = td_targets(estimates, estimates[-1].played_value) if estimates else []
    chances: Array = (1 + (1 - 2 * movers) * np.array(targets)) / 2
    return chances.astype(np.float32)
