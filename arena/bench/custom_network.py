"""A residual network written as a user would write it, for benchmarking custom networks."""

import torch
from torch import Tensor, nn

from players.networks.builtin.tower import Block
from players.networks.encoding.reference import PLANES, SIDE, SOURCES
from referee.types import ACTIONS


class PlainResNet(nn.Module):
    """A plain torch module with the residual tower and heads of the reference engine's networks.

    The arena does not recognise the architecture, so it treats the module as a custom network.
    """

    def __init__(self, blocks: int, channels: int) -> None:
        super().__init__()
        self.sources = nn.Buffer(torch.from_numpy(SOURCES).permute(2, 0, 1).contiguous())
        stem = nn.Conv2d(PLANES, channels, 3, padding=1), nn.BatchNorm2d(channels), nn.ReLU()
        self.tower = nn.Sequential(*stem, *(Block(channels) for _ in range(blocks)))
        self.policy, self.value = _head(channels, ACTIONS), _head(channels, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """Evaluate a batch of positions.

        Args:
            observations: Shape [batch, 809], float32. Positions in the `observation` encoding.

        Returns:
            The policy logits, of shape [batch, 61], and the values from −1 to 1, of shape [batch, 1].
        """
        features = self.tower(nn.functional.pad(observations, (0, 1), value=-1.0)[:, self.sources])
        return self.policy(features), self.value(features).tanh()


def _head(channels: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(channels, 1, 1), nn.BatchNorm2d(1), nn.ReLU(), nn.Flatten(), nn.Linear(SIDE**2, outputs)
    )
