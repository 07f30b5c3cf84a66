"""An auxiliary head that is attached to a custom network during training only.

A policy and a single value give little training signal. The auxiliary head reads the network's last feature map and
predicts extra targets for each cell, called *facts*: which side holds the cell at the end of the game, how close each
side is to a connection through it, and where each side can move.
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
"""The minimum number of channels in the feature map that the head reads. A narrower map cannot represent the facts."""
_MIN_DEVIATION = 0.05


class WithAuxiliaryHead(CustomNetwork):
    """A custom network with an auxiliary linear head, which predicts per-cell targets from one layer's feature map.

    Args:
        network: The custom network.
        layer: The name of the submodule whose output the head reads.
        channels: The number of channels in that output.
    """

    def __init__(self, network: CustomNetwork, layer: str, channels: int) -> None:
        super().__init__(network.module, network.layout)
        self._layer, self.facts = layer, nn.Linear(channels, _FACTS)

    def forward(self, batch: Tensor) -> Outputs:
        """Evaluate encoded positions [N, ...]. The result's `extra` is the auxiliary prediction, [N, 36, facts]."""
        maps: list[Tensor] = []
        with self.module.get_submodule(self._layer).register_forward_hook(partial(_keep_output, maps)):
            outputs = super().forward(batch)
        if not maps:  # The network may skip the layer in some passes, as with stochastic depth.
            return outputs
        board = maps[-1][:, :, -SIDE:, -SIDE:]  # Crop the leading row and column that pad a 7×7 reference layout.
        return outputs._replace(extra=self.facts(board.flatten(2).transpose(1, 2)))


def with_auxiliary_head(network: CustomNetwork) -> CustomNetwork:
    """Attach an auxiliary head to the last board-sized feature map that both the policy and the value depend on.

    If there is no such feature map, the network is returned without a head.
    """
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
    """Compute the auxiliary head's mean squared error, with each target standardized over the batch.

    Args:
        predicted: Shape [N, 36, facts]. The auxiliary head's output.
        batch: The N training samples, from which the targets are computed.
        inputs: The network's input encoding, which determines the order of the two sides in the targets.

    Returns:
        A scalar loss.
    """
    board = planes.encode(batch.states)[0].reshape(-1, CELLS, planes.BOARD_PLANES)
    # Order the two sides as the network's inputs do: Doctor first in observation-based inputs, else the mover first.
    in_order = ((batch.states["mover"] == DOCTOR) | (inputs not in INPUTS_FROM_THE_OBSERVATION))[:, None, None]
    by_side = np.where(in_order, board[:, :, _MOVERS + _OPPONENTS], board[:, :, _OPPONENTS + _MOVERS])
    territory = np.where(in_order, batch.territory[:, :, None], -batch.territory[:, :, None])
    facts = to_device(np.concatenate([by_side, board[:, :, _OF_THE_TURN], territory], 2), predicted.device)
    deviation, mean = torch.std_mean(facts, (0, 1))
    return functional.mse_loss(predicted.float(), (facts - mean) / deviation.clamp(min=_MIN_DEVIATION))


def _keep_output(outputs: list[Tensor], _layer: nn.Module, _inputs: object, output: Tensor) -> None:
    """Append a layer's output to `outputs`. This is a forward hook."""
    outputs.append(output)


def _keep_call(calls: dict[str, list[Tensor]], name: str, _layer: nn.Module, _inputs: object, output: Tensor) -> None:
    """Append a layer's output to `calls[name]`. This is a forward hook."""
    calls[name].append(output)


def _is_feature_map(output: object) -> bool:
    """Return whether `output` is a differentiable tensor [N, C, 6, 6] or [N, C, 7, 7] with enough channels for the
    head.
    """
    if not isinstance(output, Tensor) or not output.requires_grad or output.dim() != 4:
        return False
    return output.shape[1] >= _MIN_CHANNELS and output.shape[2:] in ((SIDE, SIDE), (SIDE + 1, SIDE + 1))


def _depends_on(head: Tensor, output: Tensor) -> bool:
    """Return whether the scalar `head` depends on the tensor `output` in the autograd graph."""
    return torch.autograd.grad(head, output, retain_graph=True, allow_unused=True)[0] is not None
