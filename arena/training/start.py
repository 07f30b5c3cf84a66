"""Setting up a training run: resolving its hyperparameters, and building its initial network."""

import re
from dataclasses import dataclass, field, replace
from typing import Any, Self

import msgspec
import torch

from arena.base.defaults import seed_or_drawn
from arena.base.errors import UsageError, wrong_usage
from arena.base.option_types import as_paths
from arena.base.parameters import only
from arena.entrants import roster
from arena.entrants.registration.names import check_free_name
from arena.training.options import Hyperparameters, TrainOptions
from arena.training.sizes import check_size
from players.learning.auxiliary import with_auxiliary_head
from players.learning.config import NEW_CLASS_SETTINGS, TrainConfig
from players.learning.trainer import first_tower
from players.networks.builtin.tower import Trainable
from players.networks.checkpoints.contents import Contents, SavedTensor
from players.networks.custom.classes import NetworkClass
from players.networks.custom.exported_model import ExportedModel
from players.networks.custom.module import CustomNetwork
from players.networks.custom.rebuilding import rebuild
from players.networks.layout import Layout
from players.networks.model import Model
from players.networks.options import OutputOptions, ReadOptions, check_read_options, network_class
from players.networks.reading import parse_model
from players.networks.validation.checks import checked
from records.db import entrants, runs
from records.db.database import Store
from records.trust import StoredCode
from referee.support.errors import ArenaError
from referee.support.suggestions import option

_FIXED = ("blocks", "channels", "encoding", "seed", "play_setup", "init", "data", "class_args", "inputs")
"""The hyperparameters that cannot be changed when a run is resumed."""


@dataclass(frozen=True, slots=True)
class ConfigChoices:
    """The training settings that a caller gave explicitly.

    Attributes:
        settings: Values for fields of `TrainConfig`, by name.
        class_: The class of a custom network, or None.
        outputs: The options that say how to interpret the custom network's outputs.
    """

    settings: dict[str, Any]
    class_: NetworkClass | None = None
    outputs: ReadOptions = field(default_factory=ReadOptions)

    @classmethod
    def of(cls, options: TrainOptions) -> Self:
        data = tuple(str(path.resolve()) for path in as_paths(options["data"]))
        given = {**only(Hyperparameters, options), "data": data or None, "play_setup": options["play_setup"] or None}
        given["inputs"] = options["inputs"]
        with wrong_usage():
            check_read_options(outputs := only(ReadOptions, only(OutputOptions, options)))
            settings = {name: value for name, value in given.items() if value is not None}
            return cls(settings, network_class(options), outputs)


def resolve_config(store: Store, name: str, choices: ConfigChoices, is_resumed: bool) -> TrainConfig:
    """Return a run's hyperparameters: the caller's choices over the defaults, or over a resumed run's stored values.

    Raises:
        UsageError: If the options conflict with each other.
        ArenaError: If the choices would change a fixed hyperparameter of a resumed run, or a new run's name is taken.
    """
    check_free_name(f"{name}-0")
    given, class_ = dict(choices.settings), choices.class_
    if class_:
        given |= {"network_class": class_.source, "class_args": class_.arguments}
    if is_resumed and (known := runs.find(store, name)):
        stored = msgspec.convert(known.settings, TrainConfig)
        if class_ and not stored.network_class:
            raise ArenaError(
                f"the run {name!r} was started without {option('class_')}; "
                f"to start a new run, give another {option('name')}"
            )
        for key in _FIXED:
            if given.get(key, before := getattr(stored, key)) != before:
                how = f"with {option(key, before)}" if before or key == "seed" else f"without {option(key)}"
                raise ArenaError(
                    f"the run {name!r} was started {how}; to start a new run, give another {option('name')}"
                )
        return replace(stored, **given)
    if own := runs.generations(store, name):
        remedy = f"start a new run with {option('init', own[-1].name)} and another {option('name')}"
        raise ArenaError(f"the run {name!r} has no checkpoint to resume from; {remedy}")
    pattern = re.compile(re.escape(name) + r"-[0-9]+")
    if taken := [entrant.name for entrant in entrants.everyone(store) if pattern.fullmatch(entrant.name)]:
        raise ArenaError(
            f"the new run would need the name {taken[0]!r}, which another entrant has; give another {option('name')}"
        )
    if ("init" in given or class_) and ("blocks" in given or "channels" in given):
        sizes = f"{option('blocks')} and {option('channels')}"
        raise UsageError(f"{option('class_' if class_ else 'init')} determines the network's size; leave out {sizes}")
    if class_ and "encoding" in given:
        raise UsageError(f"{option('encoding')} is for the built-in network; for a custom one, use {option('inputs')}")
    if "init" in given and "encoding" in given:
        raise UsageError(f"{option('init')} determines the input encoding; leave out {option('encoding')}")
    if "inputs" in given and not class_:
        raise UsageError(
            f"{option('inputs')} requires {option('class_')}; for the built-in network, use {option('encoding')}"
        )
    if class_ and "init" in given:
        given.setdefault("inputs", _model_of(store, given["init"]).layout.inputs)
    is_new = "init" not in given
    usual = {"seed": seed_or_drawn(), "teacher": is_new} | (NEW_CLASS_SETTINGS if class_ and is_new else {})
    return msgspec.convert(usual | given, TrainConfig)


def first_network(store: Store, name: str, config: TrainConfig, choices: ConfigChoices, is_resumed: bool) -> Trainable:
    """Build the network that a run starts with.

    For a resumed run only the architecture matters, because the weights are then loaded from the checkpoint.
    """
    own = runs.generations(store, name) if is_resumed else []
    source = own[-1].name if own else config.init
    if config.network_class is None:
        if given := [name for name, value in choices.outputs.items() if value is not None and value is not False]:
            raise UsageError(f"{option(given[0])} requires {option('class_')}")
        start = _model_of(store, source) if source else None
        if start and start.layout.is_exported:
            raise UsageError(
                f"{source!r} is a {start.layout}, which cannot be trained; pass its class with {option('class_')}"
            )
        if start is None:
            check_size(Layout(config.encoding, config.blocks, config.channels, reads_setup=config.play_setup))
        return first_tower(config, start)
    class_ = choices.class_ or NetworkClass(config.network_class, config.class_args or "{}")
    code = StoredCode.of_class(class_.source, class_.arguments)
    if choices.class_:
        store.consent.remember(code)
    store.consent.require({name: [code]})
    module = class_.build(config.seed)
    if config.init and not is_resumed:
        contents = _contents_of(_model_of(store, config.init))
        try:
            module = rebuild(class_, contents, None, config.inputs).module
        except ArenaError as error:
            raise ArenaError(f"{config.init}: {error}") from None
    model = Model.of(module)
    if own:  # A resumed run keeps its earlier choice of which outputs are the policy and the value.
        model = replace(model, layout=_model_of(store, own[-1].name).layout, is_settled=True)
    # Validate now, so that a network that cannot play is rejected before any training.
    layout = checked(model, {**choices.outputs, "inputs": config.inputs}).layout
    network = CustomNetwork(module.float(), layout)
    return with_auxiliary_head(network) if config.auxiliary_head else network


def _model_of(store: Store, name: str) -> Model:
    if (file := roster.resolve(store, name).weights) is None:
        raise UsageError(f"{name!r} is not a network, so it cannot be trained")
    return parse_model(file.read(), trust=True)


def _contents_of(model: Model) -> Contents:
    """Return a model's tensors as checkpoint `Contents`, so that they can be loaded into a custom network's class."""
    loaded = ExportedModel(model, torch.device("cpu")).call if model.layout.can_run_code else None
    tensors = loaded.state_dict() if isinstance(loaded, torch.nn.Module) else model.tensors
    return Contents({name: SavedTensor(tuple(tensor.shape), tensor.clone) for name, tensor in tensors.items()})
