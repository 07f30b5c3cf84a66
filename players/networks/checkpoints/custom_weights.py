"""Finding a user-defined network's weights in a checkpoint, and loading them without executing code from the file."""

import torch
from torch import Tensor, nn

from players.networks.checkpoints import limits
from players.networks.checkpoints.averages import averaged_copies
from players.networks.checkpoints.containers import reporting_damage
from players.networks.checkpoints.contents import EXTRA_STATE, PLAIN, Contents, SavedTensor
from players.networks.checkpoints.custom_state import OtherAttribute, extra_states, restore_attributes
from players.networks.checkpoints.names import is_for_training, is_trainer_state, plain_path, quoted
from players.networks.checkpoints.selection import choose_network
from referee.support.errors import ArenaError, one_line
from referee.support.suggestions import option


def load_weights(module: nn.Module, contents: Contents, key: str | None) -> tuple[list[str], list[OtherAttribute]]:
    """Load a module's parameters, buffers, extra state and attributes from a checkpoint, executing no code from it.

    Args:
        module: The newly built network, which is modified in place.
        contents: The checkpoint.
        key: Which network to load if the checkpoint holds several.

    Returns:
        Notes for the user, and the saved attributes that differ from the module's but could not be restored.

    Raises:
        ArenaError: If the checkpoint's tensors or extra state do not match the module.
    """
    state = module.state_dict(keep_vars=True)
    needed = {name: tensor for name, tensor in state.items() if isinstance(tensor, Tensor) and not _is_extra(name)}
    if not needed:
        raise ArenaError(f"{type(module).__name__} has no weights to load; check {option('class_')}")
    by_prefix = _networks_like({plain_path(name) for name in needed}, contents)
    if not by_prefix:
        holds = contents.summary()
        raise ArenaError(
            f"the file has none of {type(module).__name__}'s tensors, such as {quoted(needed, 1)} ({holds}); "
            f"check {option('class_')}"
        )
    parameters = dict(module.named_parameters())
    orders = [
        [plain_path(name) for name, each in parameters.items() if each.requires_grad or all_] for all_ in (True, False)
    ]
    tensors = {plain_path(name): tensor for name, tensor in contents.tensors.items()}
    prefix, saved, notes = choose_network(by_prefix, averaged_copies(tensors, by_prefix, orders), key)
    remedy = f"check {option('class_')} and {option('class_args')}"
    found = {id(tensor) for name, tensor in needed.items() if plain_path(name) in saved}  # Tied weights are saved once.
    missing = [name for name, tensor in needed.items() if id(tensor) not in found and "num_batches_tracked" not in name]
    if missing:
        raise ArenaError(f"{type(module).__name__} needs {quoted(missing, 3)}, which the file lacks; {remedy}")
    known = {plain_path(name) for name in (*needed, *dict(module.named_buffers()))}
    extra = [
        name
        for name, tensor in saved.items()
        if name not in known
        and (tensor.shape or "." in name or tensor.form == PLAIN)  # A top-level integer scalar is a counter.
        and not (is_for_training(name) or is_trainer_state(name) or _is_extra(name))
    ]
    if extra:
        raise ArenaError(f"the file has {quoted(extra, 3)}, which {type(module).__name__} lacks; {remedy}")
    weights = {
        name: _loaded(name, saved[plain_path(name)], needed[name], remedy)
        for name in needed
        if plain_path(name) in saved
    }
    other_attributes = restore_attributes(module, contents, prefix)
    weights |= extra_states(module, filter(_is_extra, state), contents, prefix)
    try:
        module.load_state_dict(weights, strict=False)
    except Exception as error:
        raise ArenaError(f"{type(module).__name__} cannot load its state ({one_line(error, 160)}); {remedy}") from None
    for name, buffer in list(module.named_buffers(remove_duplicate=False)):
        if name not in needed and plain_path(name) in saved:  # Pickled modules include non-persistent buffers.
            owner, _, leaf = name.rpartition(".")
            setattr(module.get_submodule(owner), leaf, _loaded(name, saved[plain_path(name)], buffer, remedy))
    return notes, other_attributes


def _is_extra(name: str) -> bool:
    """Return whether a state-dict key refers to a module's extra state, or to a tensor inside that state."""
    return EXTRA_STATE in name.split(".")


def _networks_like(names: set[str], contents: Contents) -> dict[str, dict[str, SavedTensor]]:
    """Find the networks in a checkpoint that best match a module whose tensors have these `names`.

    For example, if `names` has `fc.weight`, a saved `model.fc.weight` is one match for the prefix `model.`.

    Returns:
        The tensors under each prefix that has the most matches, keyed by the prefix and then by the rest of the name.
    """
    tensors = {plain_path(name): tensor for name, tensor in contents.tensors.items()}
    counts: dict[str, int] = {}
    for name in tensors:
        for start in (0, *(index + 1 for index, letter in enumerate(name) if letter == ".")):
            if name[start:] in names:
                counts[name[:start]] = counts.get(name[:start], 0) + 1
    best = [prefix for prefix, count in counts.items() if count == max(counts.values())]
    return {
        prefix: {
            name.removeprefix(prefix): tensor
            for name, tensor in tensors.items()
            if name.startswith(prefix)
            and not any(len(other) > len(prefix) and name.startswith(other) for other in best)
        }
        for prefix in best
    }


def _loaded(name: str, saved: SavedTensor, blank: Tensor, remedy: str) -> Tensor:
    """Load a saved tensor, checking its shape and dtype against `blank`, the module's tensor that it will replace."""
    limits.check_parameters(torch.Size(saved.shape).numel())
    if not nn.parameter.is_lazy(blank) and saved.shape != blank.shape:
        raise ArenaError(f"`{name}` has shape {list(saved.shape)}, but the class needs {list(blank.shape)}; {remedy}")
    with reporting_damage():
        tensor = saved.load()
    if blank.is_floating_point() and not tensor.is_floating_point():
        raise ArenaError(f"`{name}` is not floating-point; if the network is quantised, use its original weights")
    return tensor
