"""`CpuNetwork`: a built-in architecture, as the search evaluates it on a CPU."""

import numpy as np

from players.networks.backends.cpu.heads import Tensors, heads_for, folded_layer
from players.networks.backends.cpu.layers import Convolution, padded
from players.networks.backends.outputs import check_finite
from players.networks.layout import Layout
from referee.rules.state import Array

_MAX_POSITIONS = 64
"""How many positions go through the tower together. More would only overflow the cache."""


class CpuNetwork:
    """Computes what the `Tower` of this layout does in eval mode, from its tensors. It ignores `conventions`."""

    def __init__(self, layout: Layout, tensors: Tensors) -> None:
        self.reads_setup, self.reads_order = layout.reads_setup, layout.reads_order
        self._heads = heads_for(layout, tensors)

        def convolution(block: str, number: int) -> Convolution:
            layer = folded_layer(tensors, f"{block}conv{number}", f"{block}bn{number}")
            return Convolution(layer, self._heads.side, relu=True)

        self._stem = convolution("", 0)
        blocks = (f"resblocks0.{number}." for number in range(layout.blocks))
        self._blocks = [(convolution(block, 1), convolution(block, 2)) for block in blocks]

    def evaluate_states(self, states: Array) -> tuple[Array, Array]:
        """Logits [N, 61], and values [N] for the side to move."""
        if len(states) > _MAX_POSITIONS:
            parts = map(self.evaluate_states, np.array_split(states, -(-len(states) // _MAX_POSITIONS)))
            logits, values = map(np.concatenate, zip(*parts, strict=True))
            return logits, values
        planes, *others = self._heads.encode(states)
        logits, unbounded = self._heads(self.features(planes), *others)
        # Machines differ in the last bit of a tanh, so it is taken in float64 and that bit is rounded away.
        values = np.tanh(unbounded, dtype=np.float64).astype(np.float32)
        check_finite(logits, values)
        return np.ascontiguousarray(logits), values

    def rows(self, states: Array) -> Array:
        """Return the logits and values as output rows [N, 62]."""
        return np.column_stack(self.evaluate_states(states))

    def features(self, planes: Array) -> Array:
        """The tower's output, [N, cells, padded channels]."""
        x = self._stem(padded(planes))
        hidden = np.empty_like(x)
        for first, second in self._blocks:
            second(first(x, out=hidden), skip=x, out=x)
        return x.reshape(len(x), -1, x.shape[-1])
