"""The encoding `planes-2`: `planes-1`, and the facts of `turn_facts`. Saved networks depend on every number here."""

from typing import Any

import numpy as np

from players.networks.encoding import planes
from players.tactics.kernels import turn_facts as facts
from referee.rules.state import Array
from referee.types import CELLS

_ON_EVERY_CELL = [facts.BEST, facts.WINS, facts.ALL_LOSE, facts.TURN]
BOARD_PLANES = planes.BOARD_PLANES + facts.ACTION_FACTS + facts.CELL_FACTS + len(_ON_EVERY_CELL)
SUMMARY, ACTION_FACTS = planes.SUMMARY + facts.POSITION_FACTS, facts.ACTION_FACTS
_POLICY_GUIDE, _VALUE_GUIDE = 2.0, 0.5
"""How much the scores of the turn count in the outputs before anything is learnt."""


def encode(states: Array) -> tuple[Array, ...]:
    """The inputs of `planes-1` with more planes and a longer summary, and then the facts of each action."""
    board, summary, cover, places = planes.encode(states)
    actions, cells, position = facts.turn_facts(states)
    everywhere = np.repeat(position[:, None, _ON_EVERY_CELL], CELLS, 1)
    added = (part.reshape(len(states), 6, 6, -1) for part in (actions[:, :CELLS], cells, everywhere))
    return np.concatenate([board, *added], 3), np.concatenate([summary, position], 1), cover, places, actions


def guidance(summary: Any, actions: Any) -> tuple[Any, Any]:
    """What is added to a network's logits, and to its value before the tanh. It takes arrays or tensors."""
    best = summary[:, planes.SUMMARY + facts.BEST_LOGIT]
    return _POLICY_GUIDE * actions[:, :, facts.BELOW_BEST], _VALUE_GUIDE * best
