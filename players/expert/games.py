"""Generation of training examples for `expert`'s network, from alpha-beta self-play with TD(λ) targets."""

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
"""On average, one self-play turn in this many is random.

A search also evaluates the positions that follow bad turns, so the training data must include some.
"""
LAMBDA = 0.6
"""The λ of TD(λ), applied once per turn."""


@dataclass(frozen=True, slots=True)
class Examples:
    """Training examples for N positions, each at the start of a turn.

    Attributes:
        words: Shape [N, `WORDS`], int64. The network's binary inputs, packed 36 to a word.
        scores: Shape [N], int64. The linear evaluation for the side to move, in 256ths of a logit.
        movers: Shape [N], int64. The side to move: 0 for Doctor and 1 for Plague.
        targets: Shape [N], float32. The target win probability of the side to move.
    """

    words: Array
    scores: Array
    movers: Array
    targets: Array

    def __len__(self) -> int:
        return len(self.targets)

    @classmethod
    def joined(cls, parts: list[Self]) -> Self:
        """Concatenate several sets of examples."""
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))


def play_game(seed: int, nodes: int, engine: Array) -> Examples:
    """Play one self-play game, and return its training examples.

    The game stops at a position where the side to move can win immediately. That position is left out, because the
    search never uses the evaluation of such a position.

    Args:
        seed: The seed for the starting position, the searches and the random turns.
        nodes: The search budget per turn, in evaluated positions.
        engine: Shape [1], dtype `ENGINE`. The search settings for both sides.
    """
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
    """Convert the mover's search score to a value for Doctor, from −1 to 1, and choose this turn's λ for TD(λ).

    λ is the weight of later positions in this position's training target. It is 0 if the turn was played at random or
    the search proved a win or a loss, because later positions then add no information about this one.
    """
    value = np.tanh((score if is_doctor else -score) / ONE / 2)
    return SearchValues(value, value, 0.0 if is_random or abs(score) >= PROVEN else LAMBDA)


def _target_chances(estimates: list[SearchValues], movers: Array) -> Array:
    """Compute the TD(λ) targets of one game, as win probabilities for the side to move.

    The last search's value is used instead of the game's result, which a random turn may have caused.

    Args:
        estimates: The search values of the game's N positions, in order.
        movers: Shape [N]. The side to move in each: 0 for Doctor and 1 for Plague.

    Returns:
        Shape [N], float32.
    """
    targets = td_targets(estimates, estimates[-1].played_value) if estimates else []
    chances: Array = (1 + (1 - 2 * movers) * np.array(targets)) / 2
    return chances.astype(np.float32)
