"""The network that `arena train` makes, over the encoding `planes-2`: `planes-1`, and the facts of `turn_facts`."""

import numpy as np
import torch
from torch import Tensor, nn

from players.networks.arena_net import HIDDEN, ArenaNet
from players.networks.encoding import planes
from players.networks.layout import Layout
from players.networks.tower import Outputs
from players.tactics import turn_facts as facts
from referee.rules.state import Array
from referee.types import CELLS

_ON_EVERY_CELL = [facts.BEST, facts.WINS, facts.ALL_LOSE, facts.TURN]
_POLICY_GUIDE, _VALUE_GUIDE = 2.0, 0.5
"""How much the scores of the turn count in the outputs before anything is learnt."""


class GuidedNet(ArenaNet):
    """`ArenaNet` that is also told how each way to finish the turn evaluates, and learns corrections to that."""

    board_planes = planes.BOARD_PLANES + facts.ACTION_FACTS + facts.CELL_FACTS + len(_ON_EVERY_CELL)
    summary_size = planes.SUMMARY + facts.POSITION_FACTS

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout)
        self.action_facts = nn.Linear(facts.ACTION_FACTS, HIDDEN)

    @staticmethod
    def encode(states: Array) -> tuple[Array, ...]:
        board, summary, cover, places = planes.encode(states)
        actions, cells, position = facts.turn_facts(states)
        everywhere = np.repeat(position[:, None, _ON_EVERY_CELL], CELLS, 1)
        added = (part.reshape(len(states), 6, 6, -1) for part in (actions[:, :CELLS], cells, everywhere))
        return np.concatenate([board, *added], 3), np.concatenate([summary, position], 1), cover, places, actions

    def heads(self, features: Tensor, *inputs: Tensor, extra: bool) -> Outputs:
        summary, cover, places, actions = inputs
        policy, value = self.logits(features, summary, cover, places, self.action_facts(actions))
        policy = torch.add(policy, actions[:, :, facts.BELOW_BEST], alpha=_POLICY_GUIDE)
        value = torch.add(value, summary[:, planes.SUMMARY + facts.BEST_LOGIT], alpha=_VALUE_GUIDE)
        return self.outputs(features, policy, value, extra)
