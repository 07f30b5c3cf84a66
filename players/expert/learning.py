"""Floating-point training of `expert`'s NNUE, and quantisation of its weights to integers for play.

The network predicts a correction, in logits, to the linear evaluation. Its input is `WORDS` words of 36 bits each.
`players.tactics.kernels.nnue` defines the inputs and runs the quantised network.
"""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from players.expert.games import Examples
from players.tactics.kernels.nnue import CELL_WORDS, HIDDEN, NETWORK, ONE, TOKEN_WORDS, WORDS
from referee.rules.geometry import SYMMETRIES
from referee.rules.state import Array
from referee.types import ACTIONS, CELLS

BATCH_SIZE, LEARNING_RATE, WEIGHT_DECAY = 512, 0.006, 0.1
_SHARED_RATE = 0.3
"""The scale of the per-word weights. It slows their learning, because each gets a gradient from many bits at once."""


def _bits_by_symmetry() -> Array:
    """Return the indices that pick the NNUE's input features from a position's bits, under each board symmetry.

    A position is packed into `WORDS` 64-bit words, of which the network reads the low 36 bits each.

    Returns:
        Shape [8 symmetries, `WORDS` × 36]. Indices into the position's `WORDS` × 64 unpacked bits.
    """
    bits = np.tile(np.arange(CELLS), (8, WORDS, 1))
    bits[:, :CELL_WORDS] = SYMMETRIES[:, None, :CELLS]
    bits[:, CELL_WORDS : CELL_WORDS + TOKEN_WORDS, : ACTIONS - CELLS] = SYMMETRIES[:, None, CELLS:] - CELLS
    return (bits + 64 * np.arange(WORDS)[:, None]).reshape(8, -1)


_BITS = _bits_by_symmetry()


class ExpertNet(nn.Module):
    """The trainable, floating-point form of the NNUE in `players.tactics.kernels.nnue`.

    To learn from few examples, each hidden weight is factorised into the sum of two parameters: one per input bit,
    which is shared by both sides to move, and one per input word and side to move.
    """

    def __init__(self, seed: int) -> None:
        super().__init__()
        generator = torch.Generator().manual_seed(seed)
        self.by_bit = nn.Parameter(0.01 * torch.randn(WORDS * CELLS, HIDDEN, generator=generator))
        self.by_word = nn.Parameter(torch.zeros(2, WORDS, HIDDEN))
        self.hidden_bias = nn.Parameter(torch.full((2, HIDDEN), 0.3))
        self.output = nn.Parameter(0.1 * torch.randn(2, HIDDEN, generator=generator))
        self.output_bias = nn.Parameter(torch.zeros(2))

    def forward(self, inputs: Tensor, mover: int) -> Tensor:
        """Compute the correction to the linear evaluation.

        Args:
            inputs: Shape [N, `WORDS` × 36], float32. The input bits.
            mover: The side to move in all N positions: 0 for Doctor and 1 for Plague.

        Returns:
            Shape [N]. The correction for the side to move, in logits.
        """
        hidden = torch.addmm(self.hidden_bias[mover], inputs, self._hidden_weights(mover))
        return hidden.clamp(0, 1).square() @ self.output[mover] + self.output_bias[mover]

    @torch.no_grad()
    def rounded(self) -> dict[str, Array]:
        """Quantise the weights to fixed point, as integer arrays with the names and shapes of `NETWORK`'s fields."""
        hidden = torch.stack([self._hidden_weights(mover) for mover in range(2)])
        parts = hidden, self.hidden_bias, self.output, self.output_bias
        return {
            name: (ONE * part).round().numpy().astype(NETWORK[name].base)
            for name, part in zip(NETWORK.names or (), parts, strict=True)
        }

    def _hidden_weights(self, mover: int) -> Tensor:
        """Return the hidden layer's weights [`WORDS` × 36, `HIDDEN`] for one side to move."""
        shared = _SHARED_RATE * self.by_word[mover, :, None]
        return (self.by_bit.view(WORDS, CELLS, HIDDEN) + shared).flatten(0, 1)


def loss_on(net: ExpertNet, examples: Examples, rows: Array, symmetry: int) -> Tensor:
    """Compute the mean binary cross-entropy between the corrected evaluation and the target win probabilities.

    Args:
        net: The network that corrects the linear evaluation.
        examples: The training set.
        rows: Shape [B]. The indices of the examples in this batch.
        symmetry: The board symmetry to apply to the inputs, from 0 to 7.

    Returns:
        A scalar tensor.
    """
    total = torch.zeros(())
    for mover in range(2):
        own = rows[examples.movers[rows] == mover]
        bits = np.unpackbits(examples.words[own].astype("<i8").view(np.uint8), axis=1, bitorder="little")
        logits = net(torch.from_numpy(bits.take(_BITS[symmetry], 1)).float(), mover)
        logits = logits + torch.from_numpy(examples.scores[own]) / ONE
        targets = torch.from_numpy(examples.targets[own])
        total = total + functional.binary_cross_entropy_with_logits(logits, targets, reduction="sum")
    return total / len(rows)


def fit(net: ExpertNet, examples: Examples, epochs: float, seed: int) -> None:
    """Train the network in place with AdamW, cycling through the eight board symmetries as data augmentation.

    The learning rate warms up for 30 steps, and decays linearly to 0 over the last two thirds of training.
    """
    others = [parameter for parameter in net.parameters() if parameter is not net.by_bit]
    groups = [{"params": [net.by_bit], "weight_decay": WEIGHT_DECAY}, {"params": others, "weight_decay": 0.0}]
    optimiser, random = torch.optim.AdamW(groups, fused=True), np.random.default_rng(seed)
    steps = int(epochs * len(examples) / BATCH_SIZE) + 1
    for step in range(steps):
        for group in optimiser.param_groups:
            group["lr"] = LEARNING_RATE * min(1, (step + 1) / 30, 1.5 * (1 - step / steps))
        optimiser.zero_grad()
        loss_on(net, examples, random.integers(len(examples), size=BATCH_SIZE), step % 8).backward()
        optimiser.step()
