"""The heads of the built-in architectures. Each mirrors a torch module, and tests hold it to that."""

from collections.abc import Mapping
from typing import Protocol

import numpy as np

from players.networks.backends.cpu.layers import Affine, Linear, matrix_products
from players.networks.encoding import grids, planes, reference
from players.networks.layout import Layout
from referee.rules.state import Array
from referee.types import ACTIONS, CELLS

Tensors = Mapping[str, Array]
"""A network's weights, by their names in torch."""
_NORM_EPSILON = 1e-5


class CpuHeads(Protocol):
    """An architecture's encoding, and the layers that follow its tower. Its planes are `side` × `side`."""

    side: int

    def encode(self, states: Array) -> tuple[Array, ...]:
        """The planes, and then whatever else the heads take."""

    def __call__(self, features: Array, *inputs: Array) -> tuple[Array, Array]:
        """The logits, and the value before its tanh."""


def heads_for(layout: Layout, tensors: Tensors) -> CpuHeads:
    if layout.encoding == "reference":
        return ReferenceHeads(layout, tensors)
    return (GuidedHeads if layout.encoding == "planes-2" else ArenaHeads)(layout, tensors)


def folded_layer(tensors: Tensors, layer: str, norm: str) -> Affine:
    """The named layer, with the named batch norm folded into it."""
    statistics = (tensors[f"{norm}.{part}"] for part in ("running_mean", "running_var", "weight", "bias"))
    mean, variance, scale, shift = statistics
    return Affine.named(tensors, layer).then_norm(mean, variance, scale, shift, _NORM_EPSILON)


class ReferenceHeads:
    """The heads of `ReferenceNet`, without torch."""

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
        convolution, linear = self._layers[name]
        by_channel = convolution(features)[:, :, : self._layout.heads[name]].swapaxes(1, 2)
        return linear(by_channel.reshape(len(features), -1))


class ArenaHeads:
    """The heads of `ArenaNet`, without torch."""

    side = grids.SIDE

    def __init__(self, layout: Layout, tensors: Tensors) -> None:
        def linear(name: str, relu: bool = False) -> Linear:
            return Linear(Affine.named(tensors, name), relu=relu)

        self._channels = layout.channels
        self._pool, self._context = linear("pool", relu=True), linear("context")
        self._value_hidden, self._value = linear("value_hidden", relu=True), linear("value")
        self._cell_hidden, self._cell = linear("cell_hidden"), linear("cell")
        self._cover, self._place_facts, self._place = linear("cover"), linear("place_facts"), linear("place")

    def encode(self, states: Array) -> tuple[Array, ...]:
        return planes.encode(states)

    def __call__(self, features: Array, *inputs: Array) -> tuple[Array, Array]:
        summary, cover, facts = inputs
        return self._logits(features, summary, cover, facts, None)

    def _logits(
        self, features: Array, summary: Array, cover: Array, facts: Array, by_action: Array | None
    ) -> tuple[Array, Array]:
        mean, largest = (pooled[:, : self._channels] for pooled in (features.sum(1) / CELLS, features.max(1)))
        pooled = self._pool(np.concatenate([mean, largest, summary], 1))
        context = self._context(pooled).reshape(len(features), 2, 1, -1)
        cells, places = self._cell_hidden(features), self._place_facts(facts)
        places += matrix_products(cover, self._cover(features))
        cells += context[:, 0]
        places += context[:, 1]
        if by_action is not None:
            cells += by_action[:, :CELLS]
            places += by_action[:, CELLS:]
        scores = self._cell(np.maximum(cells, 0, out=cells)), self._place(np.maximum(places, 0, out=places))
        return np.concatenate([part[:, :, 0] for part in scores], 1), self._value(self._value_hidden(pooled))[:, 0]


class GuidedHeads(ArenaHeads):
    """The heads of `GuidedNet`, without torch."""

    def __init__(self, layout: Layout, tensors: Tensors) -> None:
        from players.networks.encoding import guided  # Only this architecture needs the tactics' kernels.

        super().__init__(layout, tensors)
        self._guided, self._action_facts = guided, Linear(Affine.named(tensors, "action_facts"))

    def encode(self, states: Array) -> tuple[Array, ...]:
        return self._guided.encode(states)

    def __call__(self, features: Array, *inputs: Array) -> tuple[Array, Array]:
        summary, cover, facts, actions = inputs
        policy, value = self._logits(features, summary, cover, facts, self._action_facts(actions))
        for_policy, for_value = self._guided.guidance(summary, actions)
        return policy + for_policy, value + for_value
