"""The network input encoding `planes-2`: the planes of `planes-1`, plus features from searching one turn ahead.

`turn_facts` computes the added features.

Saved networks depend on these exact values, so do not change them.
"""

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
"""The fixed weights with which the lookahead's scores are added to the policy logits and to the pre-tanh value."""


def encode(states: Array) -> tuple[Array, ...]:
    """Encode positions as `planes-2` inputs.

    Args:
        states: Shape [N], dtype `STATE`.

    Returns:
        Five float32 arrays: the board [N, 6, 6, 48], the summary [N, 30], the `cover` [N, 25, 108] and `places` [N, 25,
        14] of `planes-1`, and the per-action features [N, 61, 4].
    """
    board, summary, cover, places = planes.encode(states)
    actions, cells, position = facts.turn_facts(states)
    everywhere = np.repeat(position[:, None, _ON_EVERY_CELL], CELLS, 1)
    added = (part.reshape(len(states), 6, 6, -1) for part in (actions[:, :CELLS], cells, everywhere))
    return np.concatenate([board, *added], 3), np.concatenate([summary, position], 1), cover, places, actions


def guidance(summary: Any, actions: Any) -> tuple[Any, Any]:
    """Compute the fixed terms that `GuidedNet` adds to its outputs. The inputs may be numpy arrays or torch tensors.

    Args:
        summary: Shape [N, 30], from `encode`.
        actions: Shape [N, 61, 4], from `encode`.

    Returns:
        The term to add to the policy logits [N, 61], and the term to add to the value before its tanh [N].
    """
    best = summary[:, planes.SUMMARY + facts.BEST_LOGIT]
    return _POLICY_GUIDE * actions[:, :, facts.BELOW_BEST], _VALUE_GUIDE * best
