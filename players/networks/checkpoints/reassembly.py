"""Recombining parameters that torch's pruning, weight norm and spectral norm save as several tensors.

Each parameter is computed as torch computes it in eval mode.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from players.networks.checkpoints.contents import INTEGER, PLAIN, SavedTensor
from players.networks.checkpoints.names import quoted
from referee.support.errors import ArenaError

_Shape = tuple[int, ...]


def _norm_dimension(weight: _Shape, magnitude: _Shape) -> int | None:
    """Infer weight norm's `dim` argument from the shapes of the weight and of its magnitude.

    Returns:
        The dimension, or −1 (torch's code for a norm over the whole tensor), or None if the shapes do not match.
    """
    shapes = [tuple(size if axis == dim else 1 for axis, size in enumerate(weight)) for dim in range(len(weight))]
    return shapes.index(magnitude) if magnitude in shapes else None if magnitude else -1


def _weight_norm(direction: Tensor, magnitude: Tensor) -> Tensor:
    """Compute `magnitude * direction / norm(direction)`. The result has the shape of `direction`."""
    dim = _norm_dimension(tuple(direction.shape), tuple(magnitude.shape))
    assert dim is not None
    return torch._weight_norm(direction, magnitude, dim)


def _fits_weight_norm(direction: _Shape, magnitude: _Shape) -> bool:
    return _norm_dimension(direction, magnitude) is not None


def _spectral_norm(weight: Tensor, u: Tensor, v: Tensor) -> Tensor:
    """Divide a weight [out, ...] by its spectral norm, estimated from the singular vectors `u` [out] and `v` [rest]."""
    return weight / torch.dot(u, torch.mv(weight.reshape(len(weight), -1), v))


def _fits_spectral_norm(weight: _Shape, u: _Shape, v: _Shape) -> bool:
    return (u, v) == (weight[:1], (math.prod(weight[1:]),))


@dataclass(frozen=True, slots=True)
class _Scheme:
    """One of torch's ways of saving a parameter as several tensors, the first of which has the parameter's shape."""

    name: str
    parts: tuple[str, ...]
    """The names of the tensors that replace the parameter. `{}` is the parameter's name, as in `{}_orig`."""
    fits: Callable[..., bool]
    """A function that takes the shapes of the parts, and returns whether they are consistent with this scheme."""
    combine: Callable[..., Tensor]
    """A function that takes the parts, and returns the parameter."""


_IN = "parametrizations.{}."
_SCHEMES = (
    _Scheme("pruning", ("{}_orig", "{}_mask"), tuple.__eq__, torch.mul),
    _Scheme("spectral norm", ("{}_orig", "{}_u", "{}_v"), _fits_spectral_norm, _spectral_norm),
    _Scheme("spectral norm", (f"{_IN}original", f"{_IN}0._u", f"{_IN}0._v"), _fits_spectral_norm, _spectral_norm),
    _Scheme("weight norm", ("{}_v", "{}_g"), _fits_weight_norm, _weight_norm),
    _Scheme("weight norm", (f"{_IN}original1", f"{_IN}original0"), _fits_weight_norm, _weight_norm),
)
_PARAMETERS = ("weight_v", "weight_g", "weight_orig", "weight", "bias")
"""The names of the parameters that may have been saved as several tensors, in the order in which they are rebuilt.

The order matters if techniques are combined. For example, weight norm splits `weight` into `weight_v` and `weight_g`,
and pruning can split `weight_v` again. `weight_v` must then be rebuilt first.
"""


def reassembled(saved: dict[str, SavedTensor]) -> tuple[dict[str, SavedTensor], list[str]]:
    """Replace the parts that pruning, weight norm or spectral norm saved with the parameters that they define.

    Args:
        saved: A network's saved tensors, keyed by name.

    Returns:
        The tensors after the replacement, and notes for the user that list the recombined parameters.

    Raises:
        ArenaError: If a tensor belongs to any other parametrization.
    """
    tensors = dict(saved)
    done: dict[str, list[str]] = {}
    for layer in dict.fromkeys(
        name.partition(".parametrizations.")[0] if ".parametrizations." in name else name.rpartition(".")[0]
        for name in saved
    ):
        for parameter in _PARAMETERS:
            for scheme in _SCHEMES:
                whole, names = f"{layer}.{parameter}", [f"{layer}.{part.format(parameter)}" for part in scheme.parts]
                parts = [tensors[name] for name in names if name in tensors and tensors[name].form in (PLAIN, INTEGER)]
                if len(parts) == len(names) and whole not in tensors and scheme.fits(*(part.shape for part in parts)):
                    for name in names:
                        del tensors[name]
                    tensors[whole] = SavedTensor(parts[0].shape, partial(_combine, scheme, parts), parts[0].form)
                    done.setdefault(scheme.name, []).append(whole)
    if left := [name for name in tensors if ".parametrizations." in name]:
        raise ArenaError(
            f"{quoted(left[:1])} belongs to a parametrization whose formula is not in the file; "
            "call `torch.nn.utils.parametrize.remove_parametrizations` before saving"
        )
    return tensors, [
        f"reassembled {quoted(names, 3)} from the parts that torch's {how} stores" for how, names in done.items()
    ]


def _combine(scheme: _Scheme, parts: list[SavedTensor]) -> Tensor:
    """Load a parameter's parts and combine them in at least float32. The result has the shape of the first part."""
    loaded = [part.load() for part in parts]
    dtype = torch.promote_types(loaded[0].dtype, torch.float32)
    return scheme.combine(*(tensor.to(dtype).contiguous() for tensor in loaded))
