"""The teacher: an alpha-beta search that plays against itself to generate training samples.

One search scores every possible turn from a position. That gives a policy target for each decision within the turn, and
a value that does not depend on which action is then played. The games can therefore explore freely, so the network also
learns the results of bad actions, which its own tree search will later need to evaluate.

Scores are in the units of the alpha-beta evaluation, in which 256 is about one logit of win probability.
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
"""Turns that score within this margin of the best turn are scored exactly. A score of 256 is about one logit."""
TARGET_TEMPERATURE, PLAY_TEMPERATURE = 75, 50
"""The softmax temperatures, in score units, for the policy target and for sampling the action to play."""
RANDOM_ACTION_SHARE = 0.04
LAMBDA = 0.5
"""The λ of the TD(λ) value targets, applied between consecutive turns."""
_MAX_UNPROVEN, _WIN_NOW, _PER_TURN = 700, 1100, 100


@dataclass(frozen=True, slots=True)
class _Choice:
    """The record of one action chosen by the teacher, the alpha-beta search that generates training games.

    Attributes:
        turn: The turn number.
        policy: float64 [61]. The policy target.
        best_value: The value of the best action for Doctor, from −1 to 1.
        played_value: The value of the played action for Doctor, from −1 to 1.
        is_proven: Whether the search proved a win or a loss.
    """

    turn: int
    policy: Array
    best_value: float
    played_value: float
    is_proven: bool


@dataclass(frozen=True, slots=True)
class Bootstrap:
    """Value bootstrapping: mixes a network's value of the next turn into the value targets of alpha-beta training
    games.

    The alpha-beta search, called the teacher, looks a few turns ahead with a fixed evaluation function. Targets based
    on that alone could never make the network's value more accurate than the teacher's.

    Attributes:
        network: The network that evaluates the start of each next turn.
        weight: The weight of the network's value against the teacher's, from 0 to 1.
    """

    network: Evaluator
    weight: float

    def applied(self, estimates: list[SearchValues], states: Array) -> list[SearchValues]:
        """Return the estimates with the network's values mixed in.

        Only the last decision of a turn changes, and only if its result is not proven.

        Args:
            estimates: The teacher's estimates at the N decisions of a game.
            states: `STATE` [N]. The positions at those decisions.
        """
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
    """An alpha-beta player that generates training games against itself.

    Args:
        nodes: The minimum number of positions to search per turn.
        engine: `ENGINE` [1]. The evaluation and search parameters. Defaults to those of `alphabeta-N`.
        random_share: The fraction of actions that are chosen uniformly at random.
        bootstrap: If given, mixes a network's values into the value targets.
    """

    def __init__(
        self,
        nodes: int,
        engine: Array | None = None,
        random_share: float = RANDOM_ACTION_SHARE,
        bootstrap: Bootstrap | None = None,
    ) -> None:
        self._nodes, self._engine, self._random_share, self._bootstrap = nodes, engine, random_share, bootstrap

    def play(self, game: Game, seed: int, should_stop: Callable[[], bool] = lambda: False) -> PlayedGame | None:
        """Play a game to its end, and return its samples.

        Args:
            game: A position at the start of a turn or in the set-up. It is modified in place.
            seed: The random seed.
            should_stop: Polled before each move.

        Returns:
            The game's samples, or None if `should_stop` returned True first.
        """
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
    """Convert alpha-beta action scores into a softmax policy.

    The scores are first rescaled by `_rescaled_score`. On that scale a faster win is better, and so is a slower loss,
    since the opponent may overlook a long win.

    Args:
        game: The position.
        action_scores: Integers [61]. Each action's score for the side to move, or `UNSCORED`.
        temperature: The softmax temperature, in score units.

    Returns:
        The policy, float64 [61]; a list of the K legal actions that have a score; and their rescaled scores, float64
        [K].
    """
    actions = [action for action in game.legal_actions() if action_scores[action] != UNSCORED]
    scores = np.array([_rescaled_score(score, game.turn) for score in action_scores[actions].tolist()])
    policy = np.zeros(ACTIONS)
    policy[actions] = np.exp((scores - scores.max()) / temperature)
    return policy / policy.sum(), actions, scores


def _rescaled_score(score: int, turn: int) -> float:
    """Map an alpha-beta score to a bounded scale that suits a softmax.

    A heuristic score is squashed by tanh. A proven win or loss gets a magnitude that falls with the number of turns
    between `turn` and the end of the game.
    """
    if abs(score) < PROVEN:
        return _MAX_UNPROVEN * math.tanh(score / _MAX_UNPROVEN)
    turns_left = WIN - abs(score) - turn
    return math.copysign(max(_MAX_UNPROVEN - _PER_TURN, _WIN_NOW - _PER_TURN * turns_left), score)


def _choose(game: Game, action_scores: Array, random: np.random.Generator, random_share: float) -> tuple[int, _Choice]:
    """Sample the teacher's action from `action_scores` [61], and return it with the record of the decision.

    With probability `random_share` the choice is uniform. Otherwise it follows the softmax at `PLAY_TEMPERATURE`.
    """
    policy, actions, scores = policy_and_scores(game, action_scores, TARGET_TEMPERATURE)
    preference = 0.0 if random.random() < random_share else scores / PLAY_TEMPERATURE
    played = int(np.argmax(preference + random.gumbel(size=len(actions))))
    (slope, offset), sign = CHANCE_CURVE, 1 if game.to_move is Side.DOCTOR else -1
    best_value, played_value = (math.tanh((slope * sign * s + offset) / 2) for s in (scores.max(), scores[played]))
    is_proven = bool(abs(action_scores[actions].max()) > PROVEN)
    return actions[played], _Choice(game.turn, policy, best_value, played_value, is_proven)


def _estimates(choices: list[_Choice]) -> list[SearchValues]:
    """Convert the teacher's decisions into the inputs of `td_targets`.

    One search decides a whole turn, so λ is 1 within a turn and `LAMBDA` between turns. It is 0 for a proven result.
    """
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
