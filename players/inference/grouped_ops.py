"""Replacements for torch operations that are slow or unsupported under `torch.vmap` when the weights are batched.

The mapped dimension is the *tile*: a group of positions that are evaluated with the same network's weights.
"""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_aten = torch.ops.aten
_WIDEST = torch.complex128
"""The widest dtype. Torch copies strided tensors element by element, so a copy is fastest when viewed as this type."""


class GroupedOps(TorchFunctionMode):
    """A context manager that rewrites convolutions and batch norms into forms that `vmap` runs as a few
    large kernels.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Sequence[Any] = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        return _REPLACEMENTS.get(func, func)(*args, **(kwargs or {}))


def _conv2d(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    groups: int = 1,
) -> Tensor:
    """Compute `conv2d` as im2col and a matrix product, which `vmap` turns into one batched product for all networks.

    The arguments are those of `functional.conv2d`: `input` is [N, C, H, W], `weight` is [O, C, height, width], and the
    result is [N, O, H', W']. Strided, dilated and grouped convolutions fall back to that function.
    """
    height, width = weight.shape[2:]
    if padding == "same" and height % 2 and width % 2 and _pair(dilation) == (1, 1):
        padding = height // 2, width // 2
    is_plain = _pair(stride) == _pair(dilation) == (1, 1) and groups == 1 and input.dim() == 4
    if not is_plain or isinstance(padding, str):
        return functional.conv2d(input, weight, bias, stride, padding, dilation, groups)
    outputs: Tensor = _GroupedConvolution.apply(input.permute(0, 2, 3, 1), weight.permute(0, 2, 3, 1), _pair(padding))  # type: ignore[no-untyped-call]
    return (outputs if bias is None else outputs + bias).permute(0, 3, 1, 2)


class _GroupedConvolution(torch.autograd.Function):
    """A channels-last convolution with a custom `vmap` rule.

    The rule is needed because the convolution reinterprets a tensor as another dtype with `Tensor.view`, which older
    versions of torch cannot do under `vmap`.
    """

    @staticmethod
    def forward(images: Tensor, weight: Tensor, padding: tuple[int, int]) -> Tensor:
        """Convolve `images` [N, H, W, C] with `weight` [O, height, width, C], giving [N, H', W', O]."""
        return _convolve_tiles(images[None], weight[None], padding)[0]

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        """Save nothing, as there is no backward pass."""

    @staticmethod
    def vmap(info: Any, in_dims: Any, *arguments: Any) -> tuple[Tensor, int]:
        *tensors, padding = arguments
        images, weights = (
            tensor.expand(info.batch_size, *tensor.shape) if dim is None else tensor.movedim(dim, 0)
            for tensor, dim in zip(tensors, in_dims, strict=False)
        )
        return _convolve_tiles(images, weights, padding), 0


def _convolve_tiles(images: Tensor, weights: Tensor, padding: tuple[int, int]) -> Tensor:
    """Convolve the images of each tile (a group of positions for one network) with that network's weights.

    Args:
        images: Shape [tiles, N, H, W, C].
        weights: Shape [tiles, O, height, width, C], where O is the number of output channels.
        padding: The zero padding on each side, along H and along W.

    Returns:
        Shape [tiles, N, H', W', O].
    """
    patches = _im2col(images, weights.shape[2], weights.shape[3], padding)
    outputs: Tensor = torch.bmm(patches.flatten(1, 3), weights.flatten(2).mT).unflatten(1, patches.shape[1:4])
    return outputs


def _im2col(images: Tensor, height: int, width: int, padding: tuple[int, int]) -> Tensor:
    """Extract the input patch under the kernel at each output pixel (im2col).

    Args:
        images: Shape [tiles, N, H, W, C].
        height: The kernel's height.
        width: The kernel's width.
        padding: The zero padding on each side, along H and along W.

    Returns:
        Shape [tiles, N, H', W', height · width · C].
    """
    if (height, width, padding) == (1, 1, (0, 0)):
        return images
    dtype = images.dtype
    if images.shape[-1] * dtype.itemsize % _WIDEST.itemsize == 0:
        images = images.contiguous().view(_WIDEST)
    padded = functional.pad(images, (0, 0, padding[1], padding[1], padding[0], padding[0]))
    return padded.unfold(2, height, 1).unfold(3, width, 1).movedim(4, 6).contiguous().flatten(4).view(dtype)


def _batch_norm(
    input: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    training: bool,
    momentum: float,
    eps: float,
    cudnn_enabled: bool,
) -> Tensor:
    """Compute an inference-mode batch norm as one multiply-add, which preserves the input's memory format.

    The arguments are those of `torch.batch_norm`: `input` and the result are [N, C, ...], and the other tensors are
    [C]. In training mode, or if one of those tensors is None, this falls back to that function.
    """
    if training or running_mean is None or running_var is None or weight is None or bias is None:
        return torch.batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps, False)
    scale = weight * torch.rsqrt(running_var + eps)
    shift, per_channel = bias - running_mean * scale, (-1, *[1] * (input.dim() - 2))
    return (input * scale.view(per_channel) + shift.view(per_channel)).to(input.dtype)


def _functional_batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """Call `_batch_norm` with the argument order of `functional.batch_norm`."""
    return _batch_norm(input, weight, bias, running_mean, running_var, training, momentum, eps, False)


def _pair(value: int | Sequence[int]) -> tuple[int, int]:
    return (value, value) if isinstance(value, int) else (value[0], value[-1])


_REPLACEMENTS: dict[Callable[..., Any], Callable[..., Any]] = {
    torch.conv2d: _conv2d,
    _aten.conv2d.default: _conv2d,
    _aten.conv2d.padding: _conv2d,
    functional.batch_norm: _functional_batch_norm,
    _aten.batch_norm.default: _batch_norm,
    _aten.group_norm.default: lambda input, *rest: torch.group_norm(input.contiguous(), *rest),
    _aten.sym_size.int: Tensor.size,
    _aten.sym_numel.default: Tensor.numel,
    _aten._assert_tensor_metadata.default: lambda *_arguments, **_keywords: None,
}
