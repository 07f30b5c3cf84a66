"""Restoring the saved state of a custom (user-defined) network, other than its parameters and buffers.

That state is the result of `get_extra_state()`, and the attributes of a module that was pickled whole.
"""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from torch import nn

from players.networks.checkpoints.containers import reporting_damage
from players.networks.checkpoints.contents import EXTRA_STATE, Contents, NotPlainData, SavedModule
from players.networks.checkpoints.names import is_for_training, is_trainer_state, plain_path, quoted
from players.networks.checkpoints.unpickling import StandIn, is_pickle_of
from referee.support.errors import ArenaError
from referee.support.suggestions import option

_DEVICE_OR_DTYPE = re.compile(r"(cuda|mps|xpu|xla)(:[0-9]+)?|torch\.(device|b?float[0-9]+)")
_BASE_ATTRIBUTES = vars(nn.Module()).keys()
"""The names of the attributes that every `nn.Module` has, such as its dicts of parameters and hooks."""


class OtherAttribute(NamedTuple):
    """A layer attribute whose saved value differs from its current value, and cannot be restored without running code.

    Attributes:
        layer: The layer in the newly built network.
        name: The attribute's name.
        path: The attribute's dotted path from the root of the network.
    """

    layer: nn.Module
    name: str
    path: str


def extra_states(module: nn.Module, needed: Iterable[str], contents: Contents, prefix: str) -> dict[str, Any]:
    """Load the values that a checkpoint holds for a module's `set_extra_state` methods.

    Args:
        module: The network that is being loaded.
        needed: The extra-state keys of the module's state dict.
        contents: The checkpoint.
        prefix: The network's path prefix within the checkpoint.

    Returns:
        The saved values, keyed by state-dict key.

    Raises:
        ArenaError: If extra state is missing, is not plain data, or has no counterpart in the module.
    """
    saved, pickled = _under(prefix, contents.extra_states), _under(prefix, contents.modules)
    states, kind, remedy = {}, type(module).__name__, f"check {option('class_')}"
    for name in needed:
        if load := saved.pop(plain_path(name), None):
            try:
                with reporting_damage():
                    states[name] = load()
            except NotPlainData as error:
                raise ArenaError(
                    f"{quoted([name])} holds {error}, which cannot be read without running code; save only numbers, "
                    "text and tensors there, or register the module from Python"
                ) from None
        elif plain_path(name).removesuffix(EXTRA_STATE) not in pickled:  # Pickled modules keep it as attributes.
            raise ArenaError(f"{kind} needs {quoted([name])}, which the file lacks; {remedy}")
    parts = {name.partition(".")[0] for name in map(plain_path, module.state_dict())} | {EXTRA_STATE}
    left = [name for name in saved if not (is_for_training(name) or is_trainer_state(name))]
    if unused := [name for name in left if name.partition(".")[0] in parts]:
        raise ArenaError(f"the file has {quoted(unused, 3)}, which {kind} has no `set_extra_state` for; {remedy}")
    return states


def restore_attributes(module: nn.Module, contents: Contents, prefix: str) -> list[OtherAttribute]:
    """Copy the plain-data attributes of a whole pickled module to the matching layers of `module`.

    This does nothing if the checkpoint holds only a state dict.

    Args:
        module: The network that is being loaded.
        contents: The checkpoint.
        prefix: The network's path prefix within the checkpoint.

    Returns:
        The attributes that are not plain data, and so were not restored, and that differ from their saved values.
    """
    saved, others = _under(prefix, contents.modules), []
    layers = {plain_path(f"{name}." if name else ""): layer for name, layer in module.named_modules()}
    for path, layer in layers.items():
        if path in saved and not is_for_training(path):
            others += _restore_layer(path, layer, saved[path])
    return others


def _restore_layer(path: str, layer: nn.Module, saved: SavedModule) -> list[OtherAttribute]:
    """Restore one layer's plain-data attributes, and return the differing attributes that could not be restored."""
    kind, ours = saved.kind.rpartition(".")[2], type(layer)
    is_torchs = ours.__module__.startswith("torch.nn.")
    if kind != ours.__name__ and not layer.state_dict():
        raise ArenaError(
            f"{quoted([path.rstrip('.')])} is a {quoted([kind])} in the file, but a `{ours.__name__}` in the "
            f"class; check {option('class_')} and {option('class_args')}"
        )
    if kind != ours.__name__ and saved.kind.startswith("torch.nn.") and is_torchs:
        return []  # A different torch layer with compatible tensors, such as `SyncBatchNorm` for `BatchNorm2d`.
    registered, others = {*layer._parameters, *layer._buffers, *layer._modules}, []
    for name in sorted(saved.attributes.keys() - _BASE_ATTRIBUTES - registered):
        value = saved.attributes[name]
        if (is_torchs and name.startswith("_")) or _is_device_or_dtype(value):
            continue  # Skip torch's private caches of the layer's tensors, and the training device and dtype.
        try:
            with reporting_damage():
                vars(layer)[name] = saved.load(value)
        except NotPlainData as error:
            if ours.get_extra_state is not nn.Module.get_extra_state:
                raise ArenaError(
                    f"{quoted([path + name])} holds {error}, which may be extra state and cannot be read without "
                    f"running code; save the state dict, or pass {option('trust', True)} without {option('class_')}"
                ) from None
            if name in vars(layer) and not is_pickle_of(value, vars(layer)[name]):
                others.append(OtherAttribute(layer, name, path + name))
    return others


def _is_device_or_dtype(value: object) -> bool:
    name = value.name if isinstance(value, StandIn) else value
    return isinstance(name, str) and bool(_DEVICE_OR_DTYPE.fullmatch(name))


def _under(prefix: str, by_path: dict[str, Any]) -> dict[str, Any]:
    """Select the entries whose dotted name starts with `prefix`, and remove that prefix from their keys.

    Components that wrappers add are removed too. For example, with the prefix `model.`, the key `model._orig_mod.head.`
    becomes `head.`. If a wrapper and the module inside it end up with the same key, the inner module is kept.
    """
    paths = ((plain_path(path), path) for path in sorted(by_path, key=len))
    return {plain.removeprefix(prefix): by_path[path] for plain, path in paths if plain.startswith(prefix)}
