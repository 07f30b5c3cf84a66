"""Loading a whole pickled module. This executes any code that the file refers to, so the file must be trusted."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import torch
from torch import nn

from players.networks.checkpoints.selection import choose_prefix
from players.networks.checkpoints.unpickling import entries
from players.networks.custom.classes import importing_from
from players.networks.custom.torch_state import quietly
from referee.support.errors import ArenaError, one_line
from referee.support.suggestions import option

_MAX_DEPTH = 4
"""The number of levels of nested dicts and lists that are searched for a module."""


def unpickled_module(file: IO[bytes], key: str | None) -> tuple[nn.Module, list[str]]:
    """Load a module that `torch.save` wrote, either alone or inside dicts and lists. This executes code from the file.

    Args:
        file: The open checkpoint.
        key: Which module to take if the file holds several.

    Returns:
        The module on the CPU, and notes for the user.
    """
    try:
        with importing_from(Path.cwd()), quietly(), torch.random.fork_rng([]):
            saved = torch.load(file, map_location="cpu", weights_only=False)
    except Exception as error:
        raise ArenaError(
            f"the pickled module cannot be loaded ({one_line(error, 120)}); say where its class is with "
            f"{option('class_', 'MODULE:NAME')}"
        ) from None
    modules = {prefix: module for prefix, module in _modules_in(saved, "", 0) if any(True for _ in module.parameters())}
    if not modules:
        raise ArenaError("the file holds no module with weights, either alone or in a dict")
    prefix, notes = choose_prefix(dict.fromkeys(modules, False), key)
    return modules[prefix], notes


def _modules_in(thing: object, prefix: str, depth: int) -> Iterator[tuple[str, nn.Module]]:
    if isinstance(thing, nn.Module):
        yield prefix, thing
    elif depth < _MAX_DEPTH:
        for name, part in entries(thing):
            yield from _modules_in(part, f"{prefix}{name}.", depth + 1)
