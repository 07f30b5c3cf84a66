"""What a training run starts from: its hyperparameters, and any network that it goes on with."""

import re
import secrets
from dataclasses import asdict, dataclass, replace

import msgspec

from arena.entrants import roster
from arena.entrants.registering import check_free_name
from arena.errors import UsageError
from players.networks.model import Model, parse_model
from players.training.config import TrainConfig
from records import entrants, runs
from records.store import Store
from referee.errors import ArenaError
from referee.runtime.wording import option

_FIXED = ("blocks", "channels", "seed", "play_setup", "init", "data")
"""What a resumed run cannot change."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ConfigChoices:
    """The fields of `TrainConfig` that a caller may set. One left as None is the default, or what a resumed run had."""

    blocks: int | None = None
    channels: int | None = None
    sims: int | None = None
    batch_size: int | None = None
    learning_rate: float | None = None
    window: int | None = None
    seed: int | None = None
    play_setup: bool | None = None
    init: str | None = None
    data: tuple[str, ...] | None = None


def resolve_config(store: Store, name: str, choices: ConfigChoices, is_resumed: bool) -> TrainConfig:
    check_free_name(f"{name}-0")
    given = {key: value for key, value in asdict(choices).items() if value is not None}
    if is_resumed and (known := runs.find(store, name)):
        stored = msgspec.convert(known.settings, TrainConfig)
        for key in _FIXED:
            if given.get(key, before := getattr(stored, key)) != before:
                how = f"with {option(key, before)}" if before or key == "seed" else f"without {option(key)}"
                raise ArenaError(f"the run {name!r} was started {how}; give this one another {option('name')}")
        return replace(stored, **given)
    pattern = re.compile(re.escape(name) + r"-[0-9]+")
    if taken := [entrant.name for entrant in entrants.everyone(store) if pattern.fullmatch(entrant.name)]:
        raise ArenaError(
            f"the name {taken[0]!r} is taken, and there is no run to resume; give another {option('name')}"
        )
    if choices.init and (choices.blocks or choices.channels):
        sizes = f"{option('blocks')} and {option('channels')}"
        raise UsageError(f"{option('init')} takes its size from that network; leave out {sizes}")
    return replace(TrainConfig(seed=secrets.randbelow(10**9)), **given)


def starting_point(store: Store, config: TrainConfig) -> tuple[Model | None, int]:
    """The network to go on from, if any, and the number of the run's first generation."""
    if config.init is None:
        return None, 0
    start = roster.resolve(store, config.init)
    model = parse_model(start.weights.read(), trust=True) if start.weights else None
    if model is None or model.layout.is_program:
        raise UsageError(
            f"{config.init!r} is no residual network of the arena's or the reference's, so it cannot be trained"
        )
    return model, (start.entrant.generation or 0) + 1
