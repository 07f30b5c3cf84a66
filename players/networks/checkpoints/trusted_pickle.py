"""Unpickling a whole saved module. This runs whatever code the file names, so it is only for a trusted file."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO

import torch
from torch import nn

from players.networks.checkpoints.selection import choose_prefix
from players.networks.checkpoints.unpickling import entries
from players.networks.custom.classes import importing_from
from players.networks.custom.quiet import quietly
from referee.support.errors import ArenaError, one_line
from referee.support.suggestions import option

_MAX_DEPTH = 4
"""How many nested dicts and lists are searched for a module."""


def unpickled_module(file: IO[bytes], key: str | None) -> tuple[nn.Module, list[str]]:
    """The module that `torch.save` wrote, alone or in a dict, and notes."""
    try:
        with importing_from(Path.cwd()), quietly(), torch.random.fork_rng([]):
            saved = torch.load(file, map_location="cpu", weights_only=False)
    except Exception as error:
        raise ArenaError(
            f"its module cannot be rebuilt ({one_line(error, 120)}); say where its class is with "
            f"{option('class_', 'MODULE:NAME')}"
        ) from None
    modules = {prefix: module for prefix, module in _modules_in(saved, "", 0) if any(True for _ in module.parameters())}
    if not modules:
        raise ArenaError("it holds no module with weights, either alone or in a dict")
    prefix, notes = choose_prefix(dict.fromkeys(modules, False), key)
    return modules[prefix], notes


def _modules_in(thing: object, prefix: str, depth: int) -> Iterator[tuple[str, nn.Module]]:
    if isinstance(thing, nn.Module):
        yield prefix, thing
    elif depth < _MAX_DEPTH:
        for name, part in entries(thing):
            yield from _modules_in(part, f"{prefix}{name}.", depth + 1)
