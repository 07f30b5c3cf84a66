"""The reference engine's networks: the observation as padded planes, and flat linear heads."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from players.networks.layout import Layout
from players.networks.tower import Outputs, Tower
from referee.rules.observation import observe_all
from referee.rules.state import Array
from referee.types import ACTIONS, OBSERVATION_SIZE

HEADS = {"policy": ACTIONS, "value": 1, "valid": ACTIONS, "understanding": ACTIONS}
_PLANE_WIDTHS = (6,) * 8 + (5,) * 5 + (6,) * 11
PLANES = len(_PLANE_WIDTHS)


def _sources() -> Array:
    """For each spot of [7, 7, 24], its index in the observation, or −1 for padding."""
    sources, offset = np.full((7, 7, PLANES), -1), 0
    for plane, width in enumerate(_PLANE_WIDTHS):
        sources[1 : width + 1, 1 : width + 1, plane] = offset + np.arange(width * width).reshape(width, width)
        offset += width * width
    return sources


_SOURCES = _sources()


def observations(states: Array) -> Array:
    out = np.empty((len(states), OBSERVATION_SIZE), np.uint8)
    observe_all(states, out)
    return out


class ReferenceNet(Tower):
    """The reference engine's network, with whichever of its heads the layout names."""

    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, PLANES)
        for head, channels in layout.heads.items():
            self.add_module(f"{head}_conv", nn.Conv2d(layout.channels, channels, 1))
            self.add_module(f"{head}_bn", nn.BatchNorm2d(channels))
            self.add_module(f"{head}_fc", nn.Linear(49 * channels, HEADS[head]))

    @staticmethod
    def encode(states: Array) -> tuple[Array, ...]:
        padded = np.full((len(states), OBSERVATION_SIZE + 1), -1, np.float32)
        padded[:, :-1] = observations(states)
        return (padded.take(_SOURCES, axis=1),)

    def heads(self, features: Tensor, *inputs: Tensor, extra: bool) -> Outputs:
        value = torch.tanh(self._head("value", features)).flatten()
        if "policy" not in self.layout.heads:
            return Outputs(features.new_zeros(len(features), ACTIONS), value)
        policy = self._head("policy", features)
        if self.layout.gated:
            policy = policy * self._head("understanding", features)
        return Outputs(policy, value, self._head("valid", features) if extra and "valid" in self.layout.heads else None)

    def _head(self, name: str, features: Tensor) -> Tensor:
        conv, norm, linear = (getattr(self, f"{name}_{part}") for part in ("conv", "bn", "fc"))
        planes = functional.linear(features, conv.weight.flatten(1), conv.bias).transpose(1, 2).contiguous()
        result: Tensor = linear(torch.relu(norm(planes.unsqueeze(3))).flatten(1))
        return result
