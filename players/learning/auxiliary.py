"""An auxiliary head for somebody's own network, which exists only while it trains.

A policy and one value are little to learn from. The head reads the network's last feature map, and predicts facts about
each cell from it: who holds it at the end, how near each side is to a connection through it, and where each can go.
"""

from collections import defaultdict
from contextlib import ExitStack
from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from players.learning.data.samples import Batch
from players.networks.backends.devices import to_device
from players.networks.builtin.tower import Outputs
from players.networks.custom.module import CustomNetwork
from players.networks.encoding import planes
from players.networks.encoding.grids import SIDE
from players.networks.layout import INPUTS_FROM_THE_OBSERVATION, Inputs
from players.networks.validation.trial_positions import varied_positions
from referee.rules.state import DOCTOR
from referee.types import CELLS

_MOVERS = [planes.NEARNESS, planes.URGENCY, planes.CHEAPEST]
_OPPONENTS = [planes.PER_SIDE + plane for plane in _MOVERS]
_OF_THE_TURN = [planes.IS_DOCTOR, planes.MAY_MARK, planes.LEGAL, planes.BEST, planes.REPLY, planes.MARKERS_LEFT]
_FACTS = len(_MOVERS + _OPPONENTS + _OF_THE_TURN) + 1
_MIN_CHANNELS = 16
"""A narrower feature map has no room for the facts."""
_MIN_DEVIATION = 0.05


class WithAuxiliaryHead(CustomNetwork):
    """A network whose `extra` output is the facts of each cell, [N, 36, facts], read from the layer of this name."""

    def __init__(self, network: CustomNetwork, layer: str, channels: int) -> None:
        super().__init__(network.module, network.layout)
        self._layer, self.facts = layer, nn.Linear(channels, _FACTS)

    def forward(self, batch: Tensor) -> Outputs:
        maps: list[Tensor] = []
        with self.module.get_submodule(self._layer).register_forward_hook(partial(_keep_output, maps)):
            outputs = super().forward(batch)
        if not maps:  # It skips that layer at times, as with stochastic depth.
            return outputs
        board = maps[-1][:, :, -SIDE:, -SIDE:]  # The reference's planes have their padding first.
        return outputs._replace(extra=self.facts(board.flatten(2).transpose(1, 2)))


def with_auxiliary_head(network: CustomNetwork) -> CustomNetwork:
    """The network with the head on the last feature map that all its own heads read, or as it is if it has none."""
    calls = defaultdict[str, list[Tensor]](list)
    with ExitStack() as hooks, torch.enable_grad():
        for name, layer in network.module.named_modules():
            if not isinstance(layer, torch.jit.ScriptModule):
                hooks.enter_context(layer.register_forward_hook(partial(_keep_call, calls, name)))
        outputs = network.eval()(varied_positions().first(4).batch(network.layout.inputs))
        heads = [head.sum() for head in (outputs.policy, outputs.value) if head.requires_grad]
    for name, (output, *later_calls) in reversed(calls.items()):
        if not later_calls and _is_feature_map(output) and all(_depends_on(head, output) for head in heads):
            return WithAuxiliaryHead(network, name, output.shape[1])
    return network


def facts_loss(predicted: Tensor, batch: Batch, inputs: Inputs) -> Tensor:
    """The mean squared error, with each fact scaled to a variance of 1 over the batch."""
    board = planes.encode(batch.states)[0].reshape(-1, CELLS, planes.BOARD_PLANES)
    # The facts take the sides in the same order as the inputs do: the mover first, or else Doctor.
    in_order = ((batch.states["mover"] == DOCTOR) | (inputs not in INPUTS_FROM_THE_OBSERVATION))[:, None, None]
    by_side = np.where(in_order, board[:, :, _MOVERS + _OPPONENTS], board[:, :, _OPPONENTS + _MOVERS])
    territory = np.where(in_order, batch.territory[:, :, None], -batch.territory[:, :, None])
    facts = to_device(np.concatenate([by_side, board[:, :, _OF_THE_TURN], territory], 2), predicted.device)
    deviation, mean = torch.std_mean(facts, (0, 1))
    return functional.mse_loss(predicted.float(), (facts - mean) / deviation.clamp(min=_MIN_DEVIATION))


def _keep_output(outputs: list[Tensor], _layer: nn.Module, _inputs: object, output: Tensor) -> None:
    outputs.append(output)


def _keep_call(calls: dict[str, list[Tensor]], name: str, _layer: nn.Module, _inputs: object, output: Tensor) -> None:
    calls[name].append(output)


def _is_feature_map(output: object) -> bool:
    if not isinstance(output, Tensor) or not output.requires_grad or output.dim() != 4:
        return False
    return output.shape[1] >= _MIN_CHANNELS and output.shape[2:] in ((SIDE, SIDE), (SIDE + 1, SIDE + 1))


def _depends_on(head: Tensor, output: Tensor) -> bool:
    return torch.autograd.grad(head, output, retain_graph=True, allow_unused=True)[0] is not None
