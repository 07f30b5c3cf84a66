"""Rebuilding a saved network from its class, and making sure that the file determines what it computes."""

from collections.abc import Hashable, Iterator
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from players.networks.checkpoints.contents import Contents
from players.networks.checkpoints.custom_state import OtherAttribute
from players.networks.checkpoints.custom_weights import load_weights
from players.networks.checkpoints.names import quoted
from players.networks.custom.classes import NetworkClass
from players.networks.custom.copying import copy_for_play
from players.networks.custom.torch_state import neutral_state, seed_generators
from players.networks.layout import Inputs
from players.networks.validation.heads import named_outputs
from players.networks.validation.trial_positions import varied_positions
from referee.support.errors import ArenaError
from referee.support.suggestions import option

_OTHER_SEEDS = (1, 2)


class Rebuilt(NamedTuple):
    """A class with a checkpoint's state.

    Attributes:
        module: The network.
        notes: What was chosen in reading the checkpoint.
        code_key: Its source code, arguments and all the state that a trace would bake into the graph.
    """

    module: nn.Module
    notes: list[str]
    code_key: Hashable


@neutral_state()
def rebuild(class_: NetworkClass, contents: Contents, key: str | None, inputs: Inputs) -> Rebuilt:
    """Build the class and load the checkpoint into it. It is built with other seeds too, which must change nothing."""
    module, source_digest = class_.build_with_digest()
    notes, other_attributes = load_weights(module, contents, key)
    first, batch = copy_for_play(module), varied_positions().first(16).batch(inputs)
    saved = first.state_dict().keys()
    unsaved = repr([(name, value) for name, value in _attributes(first) if name not in saved])
    rebuilt = Rebuilt(module, notes, (class_, class_.factory, source_digest, unsaved))
    outputs = _outputs(first, batch, 0)
    if not _are_equal(outputs, _outputs(first, batch, 1)):
        return rebuilt  # It differs from itself, which a later check explains.
    if used := [each.path for each in other_attributes if outputs and _is_used(each, module, batch, outputs)]:
        raise ArenaError(
            f"it was saved with another {quoted(used, 3)} than {type(module).__name__} has, and `forward` uses that; "
            f"check {option('class_args')}, or pass {option('trust', True)} without {option('class_')}"
        )
    for seed in _OTHER_SEEDS:
        load_weights(other := class_.build(seed), contents, key)
        if not _are_equal(outputs, _outputs(other := copy_for_play(other), batch, seed)):
            theirs = dict(_attributes(other))
            drawn = [name for name, value in _attributes(first) if value != theirs.get(name)]
            raise ArenaError(
                f"{type(module).__name__} draws {quoted(drawn, 3) or 'something'} anew each time that it is built, and "
                "the file lacks it; keep it in a persistent buffer, save the whole module, or register it from Python"
            )
    return rebuilt


def _is_used(attribute: OtherAttribute, module: nn.Module, batch: Tensor, outputs: list[Tensor]) -> bool:
    """Whether the module fails, or gives other `outputs`, without this attribute."""
    value = vars(attribute.layer).pop(attribute.name)
    without = _outputs(copy_for_play(module), batch, 0)
    vars(attribute.layer)[attribute.name] = value
    return not without or not _are_equal(outputs, without)


def _outputs(module: nn.Module, batch: Tensor, seed: int) -> list[Tensor]:
    """The module's output tensors. The list is empty if the module fails, which a later check explains."""
    with suppress(Exception), torch.no_grad():
        seed_generators(seed)
        return [output.clone() for output in named_outputs(module(batch.clone())).values()]
    return []


def _are_equal(first: list[Tensor], second: list[Tensor]) -> bool:
    pairs = zip(first, second, strict=False)
    return all(a.shape == b.shape and torch.allclose(a, b, atol=1e-6, equal_nan=True) for a, b in pairs)


def _attributes(module: nn.Module) -> Iterator[tuple[str, object]]:
    """The buffers and plain attributes of every layer, in a form that `==` compares."""
    for path, layer in module.named_modules():
        for name, value in (vars(layer) | layer._buffers).items():
            if isinstance(value, Tensor | np.ndarray | list | tuple | int | float | str):
                yield f"{path}.{name}".lstrip("."), _comparable(value)


def _comparable(value: object) -> object:
    if isinstance(value, Tensor | np.ndarray):
        return value.tolist()
    if isinstance(value, list | tuple):
        return list(map(_comparable, value))
    return value if isinstance(value, int | float | str) else None
