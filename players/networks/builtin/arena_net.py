"""The arena's own network over the encoding `planes-1`, which `starter` has."""

import torch
from torch import Tensor, nn

from players.networks.builtin.tower import Outputs, Tower
from players.networks.encoding import planes
from players.networks.layout import Layout
from referee.rules.state import Array
from referee.types import CELLS

POOLED, HIDDEN = 64, 16


class ArenaNet(Tower):
    """The tower with the arena's own policy, value and territory heads.

    The policy and value heads get features pooled over the whole board. A compass place is scored from the features
    of the cells that it would reach, which a convolution cannot work out for itself. The territory head, which only
    training reads, predicts who holds each cell at the end.
    """

    board_planes, summary_size = planes.BOARD_PLANES, planes.SUMMARY

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, self.board_planes)
        self.pool = nn.Linear(2 * layout.channels + self.summary_size, POOLED)
        self.context = nn.Linear(POOLED, 2 * HIDDEN)
        self.value_hidden, self.value = nn.Linear(POOLED, POOLED // 2), nn.Linear(POOLED // 2, 1)
        self.cell_hidden, self.cell = nn.Linear(layout.channels, HIDDEN), nn.Linear(HIDDEN, 1)
        self.cover = nn.Linear(layout.channels, planes.COVERS * HIDDEN)
        self.place_facts, self.place = nn.Linear(planes.PLACE_FACTS, HIDDEN), nn.Linear(HIDDEN, 1)
        self.territory = nn.Linear(layout.channels, 1)

    def encode(self, states: Array) -> tuple[Array, ...]:
        return planes.encode(states)

    def heads(self, features: Tensor, *inputs: Tensor, extra: bool) -> Outputs:
        summary, cover, facts = inputs
        return self.outputs(features, *self.logits(features, summary, cover, facts), extra)

    def logits(
        self, features: Tensor, summary: Tensor, cover: Tensor, facts: Tensor, by_action: Tensor | None = None
    ) -> tuple[Tensor, Tensor]:
        """The policy, and the value before its tanh. `by_action` [N, 61, `HIDDEN`] joins the policy's hidden layer."""
        pooled = self.pool(torch.cat([features.mean(1), features.amax(1), summary], 1)).relu_()
        value = _score(self.value, self.value_hidden(pooled).relu_())
        for_cells, for_places = self.context(pooled).unsqueeze(1).chunk(2, 2)
        if by_action is not None:
            for_cells, for_places = for_cells + by_action[:, :CELLS], for_places + by_action[:, CELLS:]
        cells = _score(self.cell, (self.cell_hidden(features) + for_cells).relu_())
        covered = torch.baddbmm(self.place_facts(facts), cover, self.cover(features).view(len(features), -1, HIDDEN))
        places = _score(self.place, (covered + for_places).relu_())
        return torch.cat([cells, places], 1), value

    def outputs(self, features: Tensor, policy: Tensor, value: Tensor, extra: bool) -> Outputs:
        return Outputs(policy, torch.tanh(value), _score(self.territory, features) if extra else None)


def _score(linear: nn.Linear, x: Tensor) -> Tensor:
    scores: Tensor = linear(x).squeeze(-1)
    return scores
