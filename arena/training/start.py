"""What a training run starts from: its hyperparameters, and any network that it goes on with."""

import re
import secrets
from dataclasses import replace
from typing import Any

import msgspec

from arena.entrants import roster
from arena.entrants.registering import check_free_name
from arena.errors import UsageError
from players.networks.model import Model, parse_model
from players.training.config import TrainConfig
from records import entrants, runs
from records.store import Store
from referee.errors import ArenaError

_FIXED = ("blocks", "channels", "seed", "play_setup", "init", "data")


def settle_recipe(store: Store, name: str, choices: dict[str, Any], is_resumed: bool) -> TrainConfig:
    """`choices` are the fields that the user gave. In a resumed run, the others stay as they were."""
    check_free_name(f"{name}-0")
    if is_resumed and (known := runs.find(store, name)):
        stored = msgspec.convert(known.settings, TrainConfig)
        for key in _FIXED:
            if choices.get(key, before := getattr(stored, key)) != before:
                flag = f"--{key.replace('_', '-')}"
                how = f"with {flag} {before}" if before or key == "seed" else f"without {flag}"
                raise ArenaError(f"the run {name!r} was started {how}; give this one another --name")
        return replace(stored, **choices)
    pattern = re.compile(re.escape(name) + r"-[0-9]+")
    if taken := [entrant.name for entrant in entrants.everyone(store) if pattern.fullmatch(entrant.name)]:
        raise ArenaError(f"the name {taken[0]!r} is taken, and there is no run to resume; give another --name")
    if "init" in choices and choices.keys() & {"blocks", "channels"}:
        raise UsageError("--init takes its size from that network; leave out --blocks and --channels")
    return replace(TrainConfig(seed=secrets.randbelow(10**9)), **choices)


def starting_point(store: Store, config: TrainConfig) -> tuple[Model | None, int]:
    """The network of `--init`, if any, and the number of the run's first generation."""
    if config.init is None:
        return None, 0
    contender = roster.resolve(store, config.init)
    model = parse_model(contender.weights.read(), trust=True) if contender.weights else None
    if model is None or model.layout.is_program:
        raise UsageError(f"--init needs a residual network, and {config.init!r} is none")
    return model, (contender.entrant.generation or 0) + 1
