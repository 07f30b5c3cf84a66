"""Rebuilding a user-defined network from its Python class and a checkpoint.

This also checks that the class and the checkpoint together fully determine the network's outputs.
"""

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
    """A custom network that was built from its class and loaded from a checkpoint.

    Attributes:
        module: The network.
        notes: Notes for the user on what was chosen while the checkpoint was read.
        code_key: A cache key that covers the class's source code, its arguments, and all state that tracing would store
            in the graph as constants.
    """

    module: nn.Module
    notes: list[str]
    code_key: Hashable


@neutral_state()
def rebuild(class_: NetworkClass, contents: Contents, key: str | None, inputs: Inputs) -> Rebuilt:
    """Build a custom network from its class, and load a checkpoint into it.

    The network is also built with other random seeds, to check that its outputs do not depend on random state that the
    checkpoint lacks.

    Args:
        class_: The class and its arguments.
        contents: The checkpoint.
        key: Which network to load if the checkpoint holds several.
        inputs: The input encoding that the network takes.

    Raises:
        ArenaError: If the checkpoint does not match the class, or does not fully determine the network's outputs.
    """
    module, source_digest = class_.build_with_digest()
    notes, other_attributes = load_weights(module, contents, key)
    first, batch = copy_for_play(module), varied_positions().first(16).batch(inputs)
    saved = first.state_dict().keys()
    unsaved = repr([(name, value) for name, value in _attributes(first) if name not in saved])
    rebuilt = Rebuilt(module, notes, (class_, class_.factory, source_digest, unsaved))
    outputs = _outputs(first, batch, 0)
    if not _are_equal(outputs, _outputs(first, batch, 1)):
        return rebuilt  # The network is not deterministic, which `validation.repeatability` reports later.
    if used := [each.path for each in other_attributes if outputs and _is_used(each, module, batch, outputs)]:
        raise ArenaError(
            f"`forward` uses {quoted(used, 3)}, which has another value in the file than in a newly built "
            f"{type(module).__name__}; set it with {option('class_args')}, or load the saved module itself by passing "
            f"{option('trust', True)} without {option('class_')}"
        )
    for seed in _OTHER_SEEDS:
        load_weights(other := class_.build(seed), contents, key)
        if not _are_equal(outputs, _outputs(other := copy_for_play(other), batch, seed)):
            theirs = dict(_attributes(other))
            drawn = [name for name, value in _attributes(first) if value != theirs.get(name)]
            raise ArenaError(
                f"{type(module).__name__} draws {quoted(drawn, 3) or 'something'} at random each time it is built, and "
                "the file lacks that value; keep the value in a persistent buffer, save the whole module, or register "
                "the module from Python"
            )
    return rebuilt


def _is_used(attribute: OtherAttribute, module: nn.Module, batch: Tensor, outputs: list[Tensor]) -> bool:
    """Return whether removing an attribute makes the module fail on `batch` [N, ...], or changes its `outputs`."""
    value = vars(attribute.layer).pop(attribute.name)
    without = _outputs(copy_for_play(module), batch, 0)
    vars(attribute.layer)[attribute.name] = value
    return not _are_equal(outputs, without)


def _outputs(module: nn.Module, batch: Tensor, seed: int) -> list[Tensor]:
    """Seed the random generators, run the module on `batch` [N, ...], and return all of its output tensors.

    If the module raises an exception, the list is empty, and `validation.checks` reports the failure later.
    """
    with suppress(Exception), torch.no_grad():
        seed_generators(seed)
        return [output.clone() for output in named_outputs(module(batch.clone())).values()]
    return []


def _are_equal(first: list[Tensor], second: list[Tensor]) -> bool:
    """Return whether the corresponding tensors of two lists have equal shapes and nearly equal values."""
    return len(first) == len(second) and all(
        a.shape == b.shape and torch.allclose(a, b, atol=1e-6, equal_nan=True)
        for a, b in zip(first, second, strict=True)
    )


def _attributes(module: nn.Module) -> Iterator[tuple[str, object]]:
    """Yield the dotted name and value of every layer's buffers and plain attributes, with arrays converted to lists."""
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
