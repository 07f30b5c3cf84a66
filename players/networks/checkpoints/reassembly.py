"""Putting together the parameters that torch's utilities store in parts, as torch does in eval mode."""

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
    """Weight norm's `dim`, which the magnitude's shape gives away. −1 is torch's code for the whole tensor."""
    shapes = [tuple(size if axis == dim else 1 for axis, size in enumerate(weight)) for dim in range(len(weight))]
    return shapes.index(magnitude) if magnitude in shapes else None if magnitude else -1


def _weight_norm(direction: Tensor, magnitude: Tensor) -> Tensor:
    dim = _norm_dimension(tuple(direction.shape), tuple(magnitude.shape))
    assert dim is not None
    return torch._weight_norm(direction, magnitude, dim)


def _fits_weight_norm(direction: _Shape, magnitude: _Shape) -> bool:
    return _norm_dimension(direction, magnitude) is not None


def _spectral_norm(weight: Tensor, u: Tensor, v: Tensor) -> Tensor:
    return weight / torch.dot(u, torch.mv(weight.reshape(len(weight), -1), v))


def _fits_spectral_norm(weight: _Shape, u: _Shape, v: _Shape) -> bool:
    return (u, v) == (weight[:1], (math.prod(weight[1:]),))


@dataclass(frozen=True, slots=True)
class _Scheme:
    """One way of storing a parameter in parts. The first part has the parameter's own shape."""

    name: str
    parts: tuple[str, ...]
    """The parts' names within the layer, with `{}` for the parameter's."""
    fits: Callable[..., bool]
    combine: Callable[..., Tensor]


_IN = "parametrizations.{}."
_SCHEMES = (
    _Scheme("pruning", ("{}_orig", "{}_mask"), tuple.__eq__, torch.mul),
    _Scheme("spectral norm", ("{}_orig", "{}_u", "{}_v"), _fits_spectral_norm, _spectral_norm),
    _Scheme("spectral norm", (f"{_IN}original", f"{_IN}0._u", f"{_IN}0._v"), _fits_spectral_norm, _spectral_norm),
    _Scheme("weight norm", ("{}_v", "{}_g"), _fits_weight_norm, _weight_norm),
    _Scheme("weight norm", (f"{_IN}original1", f"{_IN}original0"), _fits_weight_norm, _weight_norm),
)
_PARAMETERS = ("weight_v", "weight_g", "weight_orig", "weight", "bias")
"""Parts come first, since a part can itself be pruned."""


def reassembled(saved: dict[str, SavedTensor]) -> tuple[dict[str, SavedTensor], list[str]]:
    """The tensors with each set of parts replaced by its parameter, and notes that say so."""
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
    loaded = [part.load() for part in parts]
    dtype = torch.promote_types(loaded[0].dtype, torch.float32)
    return scheme.combine(*(tensor.to(dtype).contiguous() for tensor in loaded))
