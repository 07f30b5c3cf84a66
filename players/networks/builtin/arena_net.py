"""`ArenaNet`, a residual network whose inputs are the hand-made features of the encoding `planes-1`.

The built-in player `starter` uses this architecture.
"""

import torch
from torch import Tensor, nn

from players.networks.builtin.tower import Outputs, Tower
from players.networks.encoding import planes
from players.networks.layout import Layout
from referee.rules.state import Array
from referee.types import CELLS

POOLED, HIDDEN = 64, 16


class ArenaNet(Tower):
    """A residual tower with policy, value and territory heads, for the input encoding `planes-1`.

    The policy and value heads receive globally pooled features. A turn begins with the choice of a place on the game's
    5×5 compass. The logit of each such place is computed from the features of the board cells that choosing it would
    reach, a relation that a convolution cannot work out. The territory head predicts which side holds each cell at the
    end of the game, and is used only in training.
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
        """Compute the policy logits and the pre-tanh value.

        Args:
            features: Shape [N, 36, channels]. The tower's output.
            summary: Shape [N, `summary_size`]. Global features of the position.
            cover: Shape [N, 25, 108]. For each compass place, weights over the cells that it reaches (see `planes`).
            facts: Shape [N, 25, 14]. Features of each compass place.
            by_action: Shape [N, 61, `HIDDEN`]. If given, it is added to the policy head's hidden layer.

        Returns:
            The policy logits [N, 61], and the value before its tanh [N].
        """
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
        """Apply tanh to the value, and assemble the network's `Outputs`.

        Args:
            features: Shape [N, 36, channels]. The tower's output.
            policy: Shape [N, 61]. The policy logits.
            value: Shape [N]. The value before its tanh.
            extra: Whether to include the territory head's output, of shape [N, 36].
        """
        return Outputs(policy, torch.tanh(value), _score(self.territory, features) if extra else None)


def _score(linear: nn.Linear, x: Tensor) -> Tensor:
    """Apply a linear layer that has one output, mapping shape [..., in] to [...]."""
    scores: Tensor = linear(x).squeeze(-1)
    return scores
