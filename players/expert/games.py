"""Alpha-beta games, kept as examples for the network."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np

from players.tactics.alphabeta import best_turn
from players.tactics.alphabeta_kernel import PROVEN, WIN
from players.tactics.network import ONE, WORDS, write_inputs
from players.tactics.routes import route_table
from players.tactics.sampling import draw, random_turn
from players.tactics.state import SEARCH_STATE, search_state
from players.tactics.weights import WEIGHTS
from players.training.openings import BALANCED_SHARE, starting_position
from referee.rules.state import Array

RANDOM_TURN_ONE_IN = 12
"""A search also meets the positions that bad turns lead to, so some turns are random."""
LAMBDA = 0.6
"""A target is the search's chance now, blended with the next turn's target by this much: TD(λ)."""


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
    """A position in which the side to move wins at once is left out, as the search never asks for its evaluation."""
    game = starting_position(seed, BALANCED_SHARE, play_setup=False)
    table, raw_states, searched = route_table(game.tiles), bytearray(), []
    while not game.is_over and (result := best_turn(game, seed, nodes, engine)).score != WIN - game.turn:
        is_random = draw(RANDOM_TURN_ONE_IN, seed, game.turn) == 0
        raw_states += search_state(game).tobytes()
        searched.append((result.score, is_random))
        game = game.after_move(bytes(random_turn(game, seed) if is_random else result.actions))
    states = np.frombuffer(raw_states, SEARCH_STATE)
    words, scores = np.empty((len(states), WORDS), np.int64), np.empty(len(states), np.int64)
    write_inputs(table, states, WEIGHTS, words, scores)
    return Examples(words, scores, states["mover"].astype(np.int64), _targets(searched))


def _targets(searched: list[tuple[int, bool]]) -> Array:
    """What follows a random turn, or a proof, says nothing about the position before it."""
    targets: list[float] = []
    for score, is_random in reversed(searched):
        chance = (1 + np.tanh(score / ONE / 2)) / 2
        follows_on = targets and not is_random and abs(score) < PROVEN
        targets.append((1 - LAMBDA) * chance + LAMBDA * (1 - targets[-1]) if follows_on else chance)
    return np.array(targets[::-1], np.float32)
