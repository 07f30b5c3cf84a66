"""Move hints for a human player, from the alpha-beta search of the built-in `expert`."""

from dataclasses import dataclass

import numpy as np

from players.agents.builtins import EXPERT
from players.learning.selfplay.teacher import policy_and_scores
from players.tactics.alphabeta import doctor_win_chance, start_search
from players.tactics.engines import expert_engine
from referee import Game, Side

_NODES, _MARGIN, _TEMPERATURE = 60_000, 120, 30
"""The search's node budget, the score margin below the best turn within which scores are exact, and the softmax
temperature that turns scores into a policy.

The search finishes its last iteration, so it visits several times `_NODES` and takes about as long as a turn of
`expert`.
"""
_MAX_CHOICES, _MIN_SHARE = 3, 0.005


@dataclass(frozen=True, slots=True)
class Hint:
    """The suggested next actions in a position.

    Attributes:
        by: The name of the entrant whose search made the suggestion.
        choices: Up to three pairs of an action and its policy probability, the best first.
        win_chance: The probability that the side to move wins. None during the set-up, where the search can only guess
            how the set-up will be completed.
    """

    by: str
    choices: list[tuple[int, float]]
    win_chance: float | None


def hint_for(game: Game) -> Hint | None:
    """Search for the best next actions. Return None if there are fewer than two legal actions.

    The search blocks for a moment, so do not call this from a user-interface thread.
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
