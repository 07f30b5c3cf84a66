"""Matching a checkpoint's tensors to a residual tower's layers, and rejecting missing, misshapen or extra layers."""

import re

import torch
from torch import Tensor

from players.networks.builtin.tower import Tower
from players.networks.checkpoints.containers import reporting_damage
from players.networks.checkpoints.contents import INTEGER, PLAIN, OtherArchitecture, SavedTensor
from players.networks.checkpoints.names import is_for_training, is_trainer_state, quoted, words
from referee.support.errors import ArenaError

_OPTIONAL = re.compile(r"conv\d?\.bias$")
"""Matches the tensors that a checkpoint may omit: a convolution before a batch norm often has no bias."""
_COUNTERS = ("total_ops", "total_params")
"""The names of the buffers that profilers add to every layer. They are ignored."""
_ACTS_ON_VALUES = {"scale", "gain", "temperature", "shift", "offset", "mean", "std"}
"""Words in a scalar's or vector's name which suggest that `forward` uses it, so that it cannot be ignored."""


def fitted(tower: Tower, saved: dict[str, SavedTensor]) -> tuple[dict[str, Tensor], list[str]]:
    """Load the tensors that a tower needs, and check that the checkpoint has no additional layers.

    Args:
        tower: A tower on the `meta` device, which gives the expected names and shapes.
        saved: The network's saved tensors, keyed by name.

    Returns:
        The tower's floating-point state dict as float32 CPU tensors, and the names of the ignored saved tensors.

    Raises:
        OtherArchitecture: If a layer is missing, has the wrong shape, or does not belong to this tower.
        ArenaError: If a needed tensor is sparse or otherwise not plain, is not floating-point, or is not finite. Also
            if an optional tensor is missing, and one of the unused tensors may be that tensor under another name.
    """
    layout, blanks = tower.layout, tower.state_dict()
    needed = {name: tuple(blank.shape) for name, blank in blanks.items() if blank.is_floating_point()}
    left_out = [name for name in saved if name not in blanks]
    _refuse_other_layers(tower, left_out, saved)
    for name, shape in needed.items():
        tensor = saved.get(name)
        if tensor is None and not _OPTIONAL.search(name):
            raise OtherArchitecture(f"`{name}` is missing from this {layout}")
        if tensor is None:
            if unexplained := [other for other in left_out if not _is_explained(other, saved[other])]:
                raise ArenaError(
                    f"`{name}` is missing, and {quoted(unexplained[:1])} may have replaced it; "
                    "save the network's plain state dict"
                )
        elif tensor.form == INTEGER:
            raise ArenaError(f"`{name}` is not floating-point; if the network is quantised, use its original weights")
        elif tensor.form != PLAIN:
            raise ArenaError(f"`{name}` is {tensor.form}; save it as a plain floating-point tensor")
        elif tensor.shape != shape:
            raise OtherArchitecture(f"`{name}` has shape {list(tensor.shape)}, but a {layout} needs {list(shape)}")
    return {name: _loaded(name, saved.get(name), shape) for name, shape in needed.items()}, left_out


def _loaded(name: str, saved: SavedTensor | None, shape: tuple[int, ...]) -> Tensor:
    """Load a tensor of this shape as float32, and check that it is finite. Return zeros if `saved` is None."""
    tensor = torch.zeros(shape, dtype=torch.float32, device="cpu")
    if saved:
        with reporting_damage():
            tensor.copy_(saved.load())
    if not tensor.isfinite().all():
        raise ArenaError(f"`{name}` holds NaN or infinite weights; use a checkpoint from before training diverged")
    return tensor


def _is_explained(name: str, tensor: SavedTensor) -> bool:
    """Return whether an unused tensor in a checkpoint is clearly something other than a bias saved under another name.

    The result is True if the tensor's name does not contain `bias`, and the tensor is a counter, a scalar or
    training state.
    """
    is_count = tensor.form == INTEGER or name.endswith(_COUNTERS)
    return "bias" not in name and (is_count or not tensor.shape or is_for_training(name) or is_trainer_state(name))


def _refuse_other_layers(tower: Tower, left_out: list[str], saved: dict[str, SavedTensor]) -> None:
    """Raise `OtherArchitecture` if a checkpoint seems to have a layer that the built-in residual network `tower` lacks.

    `left_out` names the saved tensors that `tower` does not use. An extra weight matrix, for example, is rejected,
    whereas a loss function's class weights are allowed.
    """
    ours = tuple(f"{name}." for name, _ in tower.named_children())
    # A 1-D `weight` without a bias is taken for a loss's class weights, unless its size fits a PReLU or a norm layer.
    sizes = {1, tower.layout.channels, *tower.layout.heads.values()}
    for name in left_out:
        owner, _, leaf = name.rpartition(".")
        shape = saved[name].shape
        if leaf in _COUNTERS:
            continue
        if name.startswith(ours):
            is_layer = True
        elif is_for_training(name) or is_trainer_state(name):
            is_layer = False
        elif saved[name].form == PLAIN and (len(shape) > 1 or _ACTS_ON_VALUES.intersection(words(leaf))):
            is_layer = True
        elif not owner:
            is_layer = False
        elif leaf == "weight":
            is_layer = len(shape) != 1 or shape[0] in sizes or f"{owner}.bias" in saved
        else:
            is_layer = leaf == "num_batches_tracked"
        if is_layer:
            raise OtherArchitecture(f"{quoted([name])} is a layer or parameter that a {tower.layout} does not have")
