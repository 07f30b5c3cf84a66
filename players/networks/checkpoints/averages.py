"""Finding averaged weights, such as an exponential moving average (EMA), that a checkpoint saves without buffers."""

import re
from collections.abc import Sequence

from players.networks.checkpoints.contents import SavedTensor
from players.networks.checkpoints.names import is_trainer_state

_FIRST_OF_A_LIST = re.compile(r"((?:.*\.)?\w*(?:shadow|ema|avg|average)\w*\.)0", re.IGNORECASE)
"""Matches the path of the first item in a list of averaged parameters, such as `ema.shadow_params.0`."""

Tensors = dict[str, SavedTensor]


def averaged_copies(
    tensors: Tensors, networks: dict[str, Tensors], orders: Sequence[Sequence[str]]
) -> dict[str, Tensors]:
    """Find the averaged copies of a network's parameters, saved as dicts or as lists such as `shadow_params`.

    Args:
        tensors: All of the checkpoint's tensors, keyed by dotted path.
        networks: The tensors of each complete network in the checkpoint, keyed by path prefix and then by name.
        orders: The candidate lists of parameter names that an averaged copy may hold, each in the order of
            `parameters()`.

    Returns:
        The parameters of each averaged copy, keyed by its path prefix and then by their names in the network.
    """
    found: dict[str, Tensors] = {}
    for names in filter(None, orders):
        for prefix, paths in (_by_name(tensors, names) | _by_position(tensors, len(names))).items():
            parameters = {name: tensors[path] for name, path in zip(names, paths, strict=True)}
            if prefix not in networks and any(_fits(parameters, network) for network in networks.values()):
                found.setdefault(prefix, parameters)
    return found


def _fits(parameters: Tensors, network: Tensors) -> bool:
    return all(name in network and tensor.shape == network[name].shape for name, tensor in parameters.items())


def _by_name(tensors: Tensors, names: Sequence[str]) -> dict[str, list[str]]:
    """Find the dicts in a checkpoint that hold a tensor for each of the parameter names in `names`.

    Returns:
        The full names of each dict's tensors, keyed by their prefix, as in `{"ema.": ["ema.conv0.weight", ...]}`.
    """
    prefixes = (path.removesuffix(names[0]) for path in tensors if path.endswith(f".{names[0]}"))
    candidates = {prefix: [prefix + name for name in names] for prefix in prefixes if not is_trainer_state(prefix)}
    return {prefix: paths for prefix, paths in candidates.items() if all(path in tensors for path in paths)}


def _by_position(tensors: Tensors, count: int) -> dict[str, list[str]]:
    """Find the lists in a checkpoint that hold exactly `count` averaged parameters, such as an EMA's `shadow_params`.

    Returns:
        The full names of each list's tensors, keyed by their prefix, as in `{"ema.": ["ema.0", "ema.1", ...]}`.
    """
    prefixes = (item[1] for item in map(_FIRST_OF_A_LIST.fullmatch, tensors) if item)
    candidates = {prefix: [f"{prefix}{index}" for index in range(count)] for prefix in prefixes}
    return {
        prefix: paths
        for prefix, paths in candidates.items()
        if all(path in tensors for path in paths) and f"{prefix}{count}" not in tensors
    }
