"""The residual tower (ResNet trunk) that all built-in architectures share.

`Tower` is the trainable form. `FoldedTower` is the form for inference on a GPU.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils.fusion import fuse_conv_bn_weights

from players.networks.layout import Layout
from referee.rules.state import Array


class Outputs(NamedTuple):
    """A network's outputs for a batch of N positions.

    Attributes:
        policy: Shape [N, 61]. The policy logits.
        value: Shape [N]. The value for the side to move.
        extra: The output of the auxiliary head, which only training uses, or None.
    """

    policy: Tensor
    value: Tensor
    extra: Tensor | None = None


class Block(nn.Module):
    """A residual block of two 3×3 convolutions with BatchNorm. It preserves the shape [N, channels, x, y]."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.conv1, self.bn1 = nn.Conv2d(channels, channels, 3, padding=1), nn.BatchNorm2d(channels)
        self.conv2, self.bn2 = nn.Conv2d(channels, channels, 3, padding=1), nn.BatchNorm2d(channels)

    def forward(self, x: Tensor) -> Tensor:
        return torch.relu_(self.bn2(self.conv2(torch.relu_(self.bn1(self.conv1(x))))) + x)


class Trainable(nn.Module):
    """The base class of trainable networks. `forward` takes the arrays from `encode`, and returns `Outputs`."""

    layout: Layout

    def encode(self, states: Array) -> tuple[Array, ...]:
        """Encode a `STATE` array [N] as the network's inputs: float32 arrays whose first axis has length N."""
        raise NotImplementedError


class Tower(Trainable):
    """A convolutional stem followed by residual blocks. Subclasses add an input encoding and heads.

    The submodules have the same names as in PathogenEngine's checkpoints. `encode` must return the input planes [N, x,
    y, planes], followed by any other inputs of the heads.

    Args:
        layout: The architecture, including the numbers of channels and blocks.
        planes: The number of input planes.
    """

    def __init__(self, layout: Layout, planes: int) -> None:
        super().__init__()
        self.layout = layout
        self.conv0, self.bn0 = (nn.Conv2d(planes, layout.channels, 3, padding=1), nn.BatchNorm2d(layout.channels))
        self.resblocks0 = nn.Sequential(*(Block(layout.channels) for _ in range(layout.blocks)))

    def heads(self, features: Tensor, *inputs: Tensor, extra: bool) -> Outputs:
        """Compute the network's outputs from the tower's features.

        Args:
            features: Shape [N, x·y, channels].
            inputs: The outputs of `encode` that follow the planes.
            extra: Whether to compute the auxiliary head too.
        """
        raise NotImplementedError

    def forward(self, planes: Tensor, *inputs: Tensor) -> Outputs:
        """Run the tower on `planes` [N, x, y, planes], then all heads. `inputs` are the other outputs of `encode`."""
        x = self.resblocks0(torch.relu_(self.bn0(self.conv0(planes.permute(0, 3, 1, 2)))))
        return self.heads(x.permute(0, 2, 3, 1).flatten(1, 2), *inputs, extra=True)


class _Layer(nn.Module):
    """A 3×3 convolution with its BatchNorm folded in, followed by an optional skip connection and a ReLU."""

    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = nn.Buffer(weight), nn.Buffer(bias)

    def forward(self, x: Tensor, skip: Tensor | None = None) -> Tensor:
        y = functional.conv2d(x, self.weight, self.bias, padding=1)
        return (y if skip is None else y.add_(skip)).relu_()


def folded_layers(tower: Tower) -> list[tuple[Tensor, Tensor]]:
    """Fold each BatchNorm of a tower into the preceding convolution.

    Returns:
        The weight [out, in, 3, 3] and bias [out] of each convolution: first the stem's, then two for each block.
    """
    pairs, layers = [(tower.conv0, tower.bn0)], []
    for block in tower.resblocks0:
        assert isinstance(block, Block)
        pairs += [(block.conv1, block.bn1), (block.conv2, block.bn2)]
    for conv, norm in pairs:
        assert norm.running_mean is not None and norm.running_var is not None
        weight, bias = fuse_conv_bn_weights(
            conv.weight, conv.bias, norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
        )
        layers.append((weight.detach(), bias.detach()))
    return layers


class FoldedTower(nn.Module):
    """An inference-only copy of a tower's stem and blocks, with BatchNorm folding and channels-last weights."""

    def __init__(self, tower: Tower, device: torch.device, dtype: torch.dtype) -> None:
        super().__init__()
        self._dtype = dtype
        self.layers = nn.ModuleList(
            _Layer(weight.to(device, dtype).contiguous(memory_format=torch.channels_last), bias.to(device, dtype))
            for weight, bias in folded_layers(tower)
        )

    def forward(self, planes: Tensor) -> Tensor:
        """Map input planes [N, x, y, planes] to float32 features [N, x·y, channels]."""
        stem, *blocks = self.layers
        x: Tensor = stem(planes.to(self._dtype).permute(0, 3, 1, 2))
        for first, second in zip(blocks[::2], blocks[1::2], strict=True):
            x = second(first(x), x)
        return x.permute(0, 2, 3, 1).flatten(1, 2).float()
