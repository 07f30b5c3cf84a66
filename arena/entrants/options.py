"""Options for registering a checkpoint as an entrant, and for naming the incoming entrants of a merge or an import."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, TypedDict, Unpack

from msgspec import Meta

from arena.base import defaults
from arena.base.execution_options import Reporting
from arena.base.option_types import Check, Name, NewName, Whole
from arena.base.parameters import only
from players.networks.options import ReadOptions
from players.option import Option
from players.search.settings import MAX_SIMULATIONS, network_settings, newest_search_version


def _check_different(ports: tuple[int, int]) -> None:
    if ports[0] == ports[1]:
        raise ValueError(ports)


Precision = Literal["fp32", "bf16", "int8"]
Sims = Annotated[int, Meta(ge=0, le=MAX_SIMULATIONS)]
_Constant = Annotated[float, Meta(ge=0, le=100)]
_USUAL = network_settings(0, newest_search_version())
_Port = Annotated[int, Meta(ge=1, le=65535)]
Ports = Annotated[
    tuple[_Port, _Port], Meta(description="two different ports, Doctor's and Plague's"), Check(_check_different)
]


class SearchOptions(TypedDict, total=False):
    """Options that set a network's search budget and numeric precision. Both affect its strength."""

    sims: Annotated[
        Sims | None,
        Option(
            "Tree-search simulations per decision. With 0, the network plays from its policy head without searching.",
            if_absent=f"the value in an exported file, or else {defaults.SIMS}",
        ),
    ]
    precision: Annotated[
        Precision | None,
        Option(
            "Numeric precision of the network. bf16 uses 16 bits: it is faster on a GPU, and for wide networks on x86.",
            if_absent="the value in an exported file, or else fp32",
        ),
    ]


class TuningOptions(TypedDict, total=False):
    """Options that set the constants of a network's tree search. Different values make a different entrant."""

    exploration: Annotated[
        _Constant | None,
        Option("Exploration constant (c_puct) of the PUCT tree search.", "C", if_absent=f"{_USUAL.c_puct:g}"),
    ]
    temperature: Annotated[
        _Constant | None,
        Option(
            "Sample each action in proportion to its visit count raised to the power 1/T.",
            "T",
            if_absent="0, which plays the most visited action",
        ),
    ]
    fpu: Annotated[
        Annotated[float, Meta(ge=-10, le=10)] | None,
        Option(
            "First-play urgency: the bonus that the search adds to the value of an unvisited action.",
            "VALUE",
            if_absent=f"{_USUAL.fpu:g}",
        ),
    ]
    noise: Annotated[
        Annotated[float, Meta(ge=0, le=2)] | None,
        Option(
            "Scale of the Gumbel noise added to the policy logits at the root of the search.",
            "SCALE",
            if_absent=f"{_USUAL.noise:g}",
        ),
    ]


class ModelOptions(SearchOptions, ReadOptions):
    """Options for loading a model, plus its search budget and numeric precision."""


class CheckpointOptions(ModelOptions, TuningOptions, total=False):
    """Options for loading one network from a checkpoint file, plus all its search settings."""

    key: Annotated[Name | None, Option("Key of the network to load, if the checkpoint file holds several networks.")]


class NamingOptions(TypedDict, total=False):
    """Options that set a new entrant's name and generation."""

    name: Annotated[NewName | None, Option("Name of the new entrant.", if_absent="derived from the path")]
    generation: Annotated[
        Whole | None, Option("Generation number of the entrant.", if_absent="read from the name or the path")
    ]


class LineageOptions(TypedDict, total=False):
    """Options that set an entrant's training run, step, parent and tags.

    These options override what is inferred from the checkpoint's path.
    """

    run: Annotated[NewName | None, Option("Name of the training run that the entrant belongs to.", "RUN")]
    step: Annotated[
        Annotated[int, Meta(ge=0, le=10**12)] | None, Option("Training step of the entrant within its generation.")
    ]
    parent: Annotated[Name | None, Option("Name of the entrant that this entrant was trained from.")]
    tag: Annotated[NewName | Sequence[NewName], Option("Add this tag to the entrant.", "TAG")]


class PatternOption(TypedDict, total=False):
    """The option that says how to read runs, generations and steps from checkpoint paths."""

    pattern: Annotated[
        Name | None,
        Option(
            "Pattern for reading each checkpoint's run, generation, step and attributes from its path, such as "
            "'{run}/lr{lr}/step_{step}.pt'. Files that do not match are skipped.",
            "PATTERN",
            if_absent="inferred from the paths",
        ),
    ]


class CommandOption(TypedDict, total=False):
    """The `command` option, which makes an outside program choose the moves instead of the arena's own search."""

    command: Annotated[
        str | list[str] | None,
        Option(
            "Command that starts an outside program as a player; it is run without a shell. "
            "If checkpoints are given, each becomes a "
            "separate entrant, and {path} in the command is replaced by the path of the arena's copy of that "
            "checkpoint."
        ),
    ]


class RegisterOptions(
    NamingOptions, LineageOptions, PatternOption, CommandOption, CheckpointOptions, Reporting, total=False
):
    """The options of `register`."""

    last_step: Annotated[
        bool, Option("Register only the checkpoint with the highest step in each generation of each run.")
    ]


def register_options(**given: Unpack[RegisterOptions]) -> RegisterOptions:
    """Return the given registration options, with every other option set to its default."""
    return only(RegisterOptions, given)


class NamesakeOptions(TypedDict, total=False):
    """Options that resolve name clashes between the incoming entrants of a merge or an import and existing entrants."""

    map: Annotated[
        Name | Sequence[Name] | Mapping[str, str],
        Option(
            "Store the incoming entrant OLD under the name NEW. If NEW already exists in this database, the two are "
            "treated as the same player.",
            "OLD=NEW",
        ),
    ]
    prefix: Annotated[
        str | None,
        Option("Prefix to add to each incoming entrant's name that is already taken in this database.", "TEXT"),
    ]
