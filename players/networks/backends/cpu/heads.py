"""Torch-free CPU implementations of the policy and value heads of the built-in network architectures.

Tests compare each implementation with its torch module.
"""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from players.networks.backends.cpu.head_kernel import arena_heads
from players.networks.backends.cpu.layers import Affine, Linear, scratch
from players.networks.backends.cpu.matmul import PANEL
from players.networks.encoding import grids, planes, reference
from players.networks.layout import Layout
from referee.rules.state import Array
from referee.types import ACTIONS, CELLS

Tensors = Mapping[str, Array]
"""A network's weights as numpy arrays, keyed by their names in the torch `state_dict`."""
_NORM_EPSILON = 1e-5
_ARENA_LAYERS = ("pool", "context", "value_hidden", "value", "cell_hidden", "cell", "cover", "place_facts", "place")
"""The linear layers of `ArenaNet`'s heads, in the order in which `arena_heads` takes them."""


class CpuHeads(Protocol):
    """The parts of a CPU network that depend on its architecture: the input encoding and the heads.

    Attributes:
        side: The width and height of the input planes.
    """

    side: int

    def encode(self, states: Array) -> tuple[Array, ...]:
        """Encode a `STATE` array [N] as input planes [N, side, side, planes], followed by the heads' other inputs."""

    def __call__(self, features: Array, *inputs: Array) -> tuple[Array, Array]:
        """Run the heads.

        Args:
            features: Shape [N, side², padded channels]. The tower's output.
            inputs: The outputs of `encode` that follow the planes.

        Returns:
            The policy logits [N, 61], and the value before its tanh [N].
        """


def heads_for(layout: Layout, tensors: Tensors) -> CpuHeads:
    if layout.encoding == "reference":
        return ReferenceHeads(layout, tensors)
    return (GuidedHeads if layout.encoding == "planes-2" else ArenaHeads)(layout, tensors)


def folded_layer(tensors: Tensors, layer: str, norm: str) -> Affine:
    """Return the weight and bias of the layer named `layer`, with the BatchNorm named `norm` folded in."""
    statistics = (tensors[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
    mean, variance, scale, shift = statistics
    return Affine.named(tensors, layer).fold_batch_norm(mean, variance, scale, shift, _NORM_EPSILON)


class ReferenceHeads:
    """The input encoding and heads of `ReferenceNet`, implemented without torch."""

    side = reference.SIDE

    def __init__(self, layout: Layout, tensors: Tensors) -> None:
        self._layout = layout
        self._layers = {
            head: (
                Linear(folded_layer(tensors, f"{head}_conv", f"{head}_bn"), relu=True),
                Linear(Affine.named(tensors, f"{head}_fc")),
            )
            for head in layout.heads
        }

    def encode(self, states: Array) -> tuple[Array, ...]:
        return reference.encode(states)

    def __call__(self, features: Array, *inputs: Array) -> tuple[Array, Array]:
        value = self._head("value", features)[:, 0]
        if "policy" not in self._layers:
            return np.zeros((len(features), ACTIONS), np.float32), value
        policy = self._head("policy", features)
        if self._layout.gated:
            policy *= self._head("understanding", features)
        return policy[:, :ACTIONS], value

    def _head(self, name: str, features: Array) -> Array:
        """Apply one head, mapping features [N, 49, padded channels] to [N, padded outputs]."""
        convolution, linear = self._layers[name]
        by_channel = convolution(features)[:, :, : self._layout.heads[name]].swapaxes(1, 2)
        return linear(by_channel.reshape(len(features), -1))


class ArenaHeads:
    """The input encoding and heads of `ArenaNet`, implemented without torch."""

    side = grids.SIDE

    def __init__(self, layout: Layout, tensors: Tensors) -> None:
        layers = {name: Linear(Affine.named(tensors, name)) for name in _ARENA_LAYERS}
        self._channels = layout.channels
        self._weights = [array for layer in layers.values() for array in (layer.weights, layer.bias)]
        widths = (len(layers[name].bias) for name in ("pool", "context", "value_hidden"))
        self._work_per_position = layers["pool"].weights.shape[1] + sum(widths)
        self._work_per_batch = CELLS * (2 * PANEL + len(layers["cover"].bias))

    def encode(self, states: Array) -> tuple[Array, ...]:
        return planes.encode(states)

    def __call__(self, features: Array, *inputs: Array) -> tuple[Array, Array]:
        summary, cover, facts = inputs
        return self._logits(features, summary, cover, facts, None)

    def _logits(
        self, features: Array, summary: Array, cover: Array, facts: Array, by_action: Array | None
    ) -> tuple[Array, Array]:
        """Return the policy logits [N, 61] and the pre-tanh value [N]. See `ArenaNet.logits` for the arguments."""
        count = len(features)
        logits, values = np.empty((count, ACTIONS), np.float32), np.empty(count, np.float32)
        extra = np.empty((count, 0), np.float32) if by_action is None else by_action.reshape(count, -1)
        work = scratch.at_least(count * self._work_per_position + self._work_per_batch)
        arena_heads(features, self._channels, summary, cover, facts, extra, work, logits, values, *self._weights)
        return logits, values


class GuidedHeads(ArenaHeads):
    """The input encoding and heads of `GuidedNet`, implemented without torch."""

    def __init__(self, layout: Layout, tensors: Tensors) -> None:
        from players.networks.encoding import guided  # Imported here because it loads the tactics kernels.

        super().__init__(layout, tensors)
        self._guided, self._action_facts = guided, Linear(Affine.named(tensors, "action_facts"))

    def encode(self, states: Array) -> tuple[Array, ...]:
        return self._guided.encode(states)

    def __call__(self, features: Array, *inputs: Array) -> tuple[Array, Array]:
        summary, cover, facts, actions = inputs
        policy, value = self._logits(features, summary, cover, facts, self._action_facts(actions))
        for_policy, for_value = self._guided.guidance(summary, actions)
        return policy + for_policy, value + for_value
