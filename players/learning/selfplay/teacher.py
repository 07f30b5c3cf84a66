"""Games of alpha-beta against itself, as samples.

One search scores every turn of a position. That gives a policy for each decision within the turn, and a value that does
not depend on which action is then played. So the games can explore freely, and a network also learns what bad
actions lead to, which its own search will ask about.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from players.learning.data.samples import PlayedGame
from players.learning.targets import SearchValues
from players.search.search import Evaluator
from players.search.shortcuts import only_action
from players.tactics.alphabeta import start_search
from players.tactics.kernels.action_scores import UNSCORED
from players.tactics.kernels.alphabeta import PROVEN, WIN
from players.tactics.weights import CHANCE_CURVE
from referee import Game, Side
from referee.rules.state import STATE, Array
from referee.types import ACTIONS

MARGIN = 200
"""How far below the best a turn is still scored exactly. 256 is about one logit."""
TARGET_TEMPERATURE, PLAY_TEMPERATURE = 75, 50
RANDOM_ACTION_SHARE = 0.04
LAMBDA = 0.5
"""The λ of TD(λ), from one turn to the next."""
_MAX_UNPROVEN, _WIN_NOW, _PER_TURN = 700, 1100, 100


@dataclass(frozen=True, slots=True)
class _Choice:
    """One decision of the teacher's. The values are Doctor's, from −1 to 1."""

    turn: int
    policy: Array
    best_value: float
    played_value: float
    is_proven: bool


@dataclass(frozen=True, slots=True)
class Bootstrap:
    """Mixes a network's value of each next turn, with this `weight`, into the value targets of the teacher's games.

    The teacher sees a few turns ahead, and judges what it finds by a fixed evaluation. Targets that rested on that
    alone could never teach more than it knows.
    """

    network: Evaluator
    weight: float

    def applied(self, estimates: list[SearchValues], states: Array) -> list[SearchValues]:
        """New estimates for the decisions in these states. Only those that end an undecided turn change."""
        ends_turn = np.array([estimate.trace == LAMBDA for estimate in estimates[:-1]], bool)
        if not len(ends := np.flatnonzero(ends_turn & (states["turn"][1:] > 0))):
            return estimates
        following, estimates = states.take(ends + 1), list(estimates)
        for_doctor = self.network.evaluate_states(following)[1] * (1 - 2 * following["mover"])
        for index, value in zip(ends.tolist(), for_doctor.tolist(), strict=True):
            best, played, trace = estimates[index]
            estimates[index] = SearchValues(best + (1 - trace) * self.weight * (value - played), played, trace)
        return estimates


class Teacher:
    """Plays games, searching at least `nodes` positions a turn, by default with the engine of `alphabeta-N`."""

    def __init__(
        self,
        nodes: int,
        engine: Array | None = None,
        random_share: float = RANDOM_ACTION_SHARE,
        bootstrap: Bootstrap | None = None,
    ) -> None:
        self._nodes, self._engine, self._random_share, self._bootstrap = nodes, engine, random_share, bootstrap

    def play(self, game: Game, seed: int, should_stop: Callable[[], bool] = lambda: False) -> PlayedGame | None:
        """Play `game` to its end from the start of a turn, or from the set-up. None if stopped before that."""
        random, states, choices = np.random.default_rng(seed), bytearray(), list[_Choice]()
        while not game.is_over:
            if should_stop():
                return None
            search, turn, ply = start_search(game, seed, self._nodes, self._engine), game.turn, game.ply
            search.score_turns(MARGIN)
            while game.ply == ply or not game.move_ends_since(turn):
                state = game.state()
                if (action := only_action(state, True)) < 0:
                    action, choice = _choose(game, search.action_scores(game), random, self._random_share)
                    states += state.tobytes()
                    choices.append(choice)
                game.play(action)
        estimates = _estimates(choices)
        if self._bootstrap:
            estimates = self._bootstrap.applied(estimates, np.frombuffer(states, STATE))
        return PlayedGame.of(game, bytes(states), [choice.policy for choice in choices], estimates)


def policy_and_scores(game: Game, action_scores: Array, temperature: float) -> tuple[Array, list[int], Array]:
    """A policy over the 61 actions; then the legal actions that have a score, and those scores on one even scale.

    On it a quicker win is better, and so is a slower loss, since an opponent may well overlook a long one.
    """
    actions = [action for action in game.legal_actions() if action_scores[action] != UNSCORED]
    scores = np.array([_on_even_scale(score, game.turn) for score in action_scores[actions].tolist()])
    policy = np.zeros(ACTIONS)
    policy[actions] = np.exp((scores - scores.max()) / temperature)
    return policy / policy.sum(), actions, scores


def _on_even_scale(score: int, turn: int) -> float:
    if abs(score) < PROVEN:
        return _MAX_UNPROVEN * math.tanh(score / _MAX_UNPROVEN)
    turns_left = WIN - abs(score) - turn
    return math.copysign(max(_MAX_UNPROVEN - _PER_TURN, _WIN_NOW - _PER_TURN * turns_left), score)


def _choose(game: Game, action_scores: Array, random: np.random.Generator, random_share: float) -> tuple[int, _Choice]:
    policy, actions, scores = policy_and_scores(game, action_scores, TARGET_TEMPERATURE)
    preference = 0.0 if random.random() < random_share else scores / PLAY_TEMPERATURE
    played = int(np.argmax(preference + random.gumbel(size=len(actions))))
    (slope, offset), sign = CHANCE_CURVE, 1 if game.to_move is Side.DOCTOR else -1
    best_value, played_value = (math.tanh((slope * sign * s + offset) / 2) for s in (scores.max(), scores[played]))
    is_proven = bool(abs(action_scores[actions].max()) > PROVEN)
    return actions[played], _Choice(game.turn, policy, best_value, played_value, is_proven)


def _estimates(choices: list[_Choice]) -> list[SearchValues]:
    """The choices as TD(λ) takes them. One search decides a whole turn, so λ applies only between turns."""
    estimates = []
    for choice, following in zip_longest(choices, choices[1:]):
        if choice.is_proven:
            trace = 0.0
        elif following and following.turn == choice.turn:
            trace = 1.0
        else:
            trace = LAMBDA
        estimates.append(SearchValues(choice.best_value, choice.played_value, trace))
    return estimates
