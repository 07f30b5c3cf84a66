"""A residual network as a user would write it, for measuring somebody's own architecture."""

import torch
from torch import Tensor, nn

from players.networks.builtin.tower import Block
from players.networks.encoding.reference import PLANES, SIDE, SOURCES
from referee.types import ACTIONS


class PlainResNet(nn.Module):
    """It has the tower and the heads of the reference's networks, but the arena does not know that."""

    def __init__(self, blocks: int, channels: int) -> None:
        super().__init__()
        self.sources = nn.Buffer(torch.from_numpy(SOURCES).permute(2, 0, 1).contiguous())
        stem = nn.Conv2d(PLANES, channels, 3, padding=1), nn.BatchNorm2d(channels), nn.ReLU()
        self.tower = nn.Sequential(*stem, *(Block(channels) for _ in range(blocks)))
        self.policy, self.value = _head(channels, ACTIONS), _head(channels, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        features = self.tower(nn.functional.pad(observations, (0, 1), value=-1.0)[:, self.sources])
        return self.policy(features), self.value(features).tanh()


def _head(channels: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(channels, 1, 1), nn.BatchNorm2d(1), nn.ReLU(), nn.Flatten(), nn.Linear(SIDE**2, outputs)
    )
