"""`CpuNetwork`, which evaluates a built-in architecture on the CPU without torch."""

import numpy as np

from players.networks.backends.cpu.heads import Tensors, folded_layer, heads_for
from players.networks.backends.cpu.layers import Convolution, ResidualBlocks, padded
from players.networks.backends.outputs import check_finite
from players.networks.layout import Layout
from referee.rules.state import Array

_MAX_POSITIONS = 64
"""The largest batch that goes through the tower at once. Larger batches are split, as they overflow the CPU cache."""


class CpuNetwork:
    """A torch-free equivalent, in eval mode, of a built-in residual network (`Tower`).

    Args:
        layout: The architecture. Its `conventions` are ignored, so the outputs are the raw ones of the tower.
        tensors: The tower's state dict, as numpy arrays.
        precision: `fp32`, or `bf16` to run the residual blocks in 16 bits if that is faster.
    """

    def __init__(self, layout: Layout, tensors: Tensors, precision: str = "fp32") -> None:
        self.reads_setup, self.reads_order = layout.reads_setup, layout.reads_order
        self._heads = heads_for(layout, tensors)

        self._stem = Convolution(folded_layer(tensors, "conv0", "bn0"), self._heads.side, relu=True)
        layers = [
            folded_layer(tensors, f"resblocks0.{block}.conv{number}", f"resblocks0.{block}.bn{number}")
            for block in range(layout.blocks)
            for number in (1, 2)
        ]
        self._blocks = ResidualBlocks(layers, self._heads.side, precision) if layers else None

    def evaluate_states(self, states: Array) -> tuple[Array, Array]:
        """Evaluate a batch of positions.

        Args:
            states: Shape [N], dtype `STATE`.

        Returns:
            The policy logits [N, 61], and the values [N] for the side to move. Both are float32.

        Raises:
            ArenaError: If an output is NaN or infinite.
        """
        if len(states) > _MAX_POSITIONS:
            parts = map(self.evaluate_states, np.array_split(states, -(-len(states) // _MAX_POSITIONS)))
            logits, values = map(np.concatenate, zip(*parts, strict=True))
            return logits, values
        planes, *others = self._heads.encode(states)
        logits, unbounded = self._heads(self.features(planes), *others)
        # The last bit of tanh differs between machines, so compute it in float64 and round the result to float32.
        values = np.tanh(unbounded, dtype=np.float64).astype(np.float32)
        check_finite(logits, values)
        return np.ascontiguousarray(logits), values

    def rows(self, states: Array) -> Array:
        """Evaluate a `STATE` array [N], and return an array [N, 62] of each position's 61 logits and its value."""
        return np.column_stack(self.evaluate_states(states))

    def features(self, planes: Array) -> Array:
        """Run the tower, mapping input planes [N, side, side, planes] to features [N, side², padded channels]."""
        x = self._stem(padded(planes))
        if self._blocks:
            self._blocks(x)
        return x.reshape(len(x), -1, x.shape[-1])
