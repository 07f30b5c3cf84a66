"""The network architecture of PathogenEngine, the game's existing implementation (the *reference engine*).

It is a residual tower over padded 7×7 planes, with fully connected heads.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from players.networks.builtin.tower import Outputs, Tower
from players.networks.encoding import reference
from players.networks.layout import Layout
from referee.rules.state import Array
from referee.types import ACTIONS

HEADS = {"policy": ACTIONS, "value": 1, "valid": ACTIONS, "understanding": ACTIONS}


class ReferenceNet(Tower):
    """PathogenEngine's residual network. It has only the heads that are listed in `layout.heads`."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, reference.PLANES)
        for head, channels in layout.heads.items():
            self.add_module(f"{head}_conv", nn.Conv2d(layout.channels, channels, 1))
            self.add_module(f"{head}_bn", nn.BatchNorm2d(channels))
            self.add_module(f"{head}_fc", nn.Linear(reference.SIDE**2 * channels, HEADS[head]))

    def encode(self, states: Array) -> tuple[Array, ...]:
        return reference.encode(states)

    def heads(self, features: Tensor, *inputs: Tensor, extra: bool) -> Outputs:
        value = torch.tanh(self._head("value", features)).flatten()
        if "policy" not in self.layout.heads:
            return Outputs(features.new_zeros(len(features), ACTIONS), value)
        policy = self._head("policy", features)
        if self.layout.gated:
            policy = policy * self._head("understanding", features)
        return Outputs(policy, value, self._head("valid", features) if extra and "valid" in self.layout.heads else None)

    def _head(self, name: str, features: Tensor) -> Tensor:
        """Apply one head (1×1 convolution, BatchNorm, ReLU, linear): [N, 49, channels] → [N, `HEADS[name]`]."""
        conv, norm, linear = (getattr(self, f"{name}_{part}") for part in ("conv", "bn", "fc"))
        planes = functional.linear(features, conv.weight.flatten(1), conv.bias).transpose(1, 2).contiguous()
        result: Tensor = linear(torch.relu(norm(planes.unsqueeze(3))).flatten(1))
        return result
