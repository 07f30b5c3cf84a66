"""What `expert` makes of a position."""

from dataclasses import dataclass

import numpy as np

from players.agents.builtins import EXPERT
from players.learning.selfplay.teacher import policy_and_scores
from players.tactics.alphabeta import doctor_win_chance, start_search
from players.tactics.engines import expert_engine
from referee import Game, Side

_NODES, _MARGIN, _TEMPERATURE = 60_000, 120, 30
"""The search finishes its iteration, and so uses several times `_NODES`: about as long as a turn of `expert`."""
_MAX_CHOICES, _MIN_SHARE = 3, 0.005


@dataclass(frozen=True, slots=True)
class Hint:
    """The actions that `by` likes best, each with its share of the preference, and the mover's chance of winning."""

    by: str
    choices: list[tuple[int, float]]
    win_chance: float | None
    """None during the set-up, where the search has only guesses at how it will end."""


def hint_for(game: Game) -> Hint | None:
    """The next actions to suggest.

    None where there is only one choice. It takes a moment, so call it away from a screen's thread.
    """
    if len(game.legal_actions()) < 2:
        return None
    search = start_search(game, 0, _NODES, expert_engine())
    search.score_turns(_MARGIN)
    scores = search.action_scores(game)
    policy, actions, _ = policy_and_scores(game, scores, _TEMPERATURE)
    best = np.argsort(-policy, kind="stable")[:_MAX_CHOICES].tolist()
    choices = [(action, float(policy[action])) for action in best if policy[action] >= _MIN_SHARE]
    if game.turn == 0:
        return Hint(EXPERT.name, choices, None)
    chance = doctor_win_chance(int(scores[actions].max()), game.to_move)
    return Hint(EXPERT.name, choices, chance if game.to_move is Side.DOCTOR else 1 - chance)
