"""The options that make an entrant of a checkpoint, and those for entrants that arrive from elsewhere."""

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
    """How a network plays. Its strength depends on these."""

    sims: Annotated[
        Sims | None,
        Option(
            "Simulations for each decision; 0 plays the policy alone.", if_absent=f"{defaults.SIMS}, or as exported"
        ),
    ]
    precision: Annotated[
        Precision | None,
        Option("bf16 is faster on a GPU. On a CPU, fp32 is the fastest.", if_absent="fp32 or as exported"),
    ]


class TuningOptions(TypedDict, total=False):
    """The constants of a network's search. They are part of an entrant's identity."""

    exploration: Annotated[
        _Constant | None, Option("PUCT's exploration constant.", "C", if_absent=f"{_USUAL.c_puct:g}")
    ]
    temperature: Annotated[
        _Constant | None, Option("Draw actions by their visits to the power 1/T.", "T", if_absent="0, the most visited")
    ]
    fpu: Annotated[
        Annotated[float, Meta(ge=-10, le=10)] | None,
        Option("First-play urgency: the bonus of an untried action.", "VALUE", if_absent=f"{_USUAL.fpu:g}"),
    ]
    noise: Annotated[
        Annotated[float, Meta(ge=0, le=2)] | None,
        Option("The noise on the root's logits.", "SCALE", if_absent=f"{_USUAL.noise:g}"),
    ]


class ModelOptions(SearchOptions, ReadOptions):
    """How to read a model, and how it plays."""


class CheckpointOptions(ModelOptions, TuningOptions, total=False):
    """How to read a checkpoint, which may hold several networks, and how it plays and searches."""

    key: Annotated[Name | None, Option("Which network to take from a file that holds several.")]


class NamingOptions(TypedDict, total=False):
    """What to call a new entrant."""

    name: Annotated[NewName | None, Option("The entrant's name.", if_absent="from the path")]
    generation: Annotated[Whole | None, Option("Its generation.", if_absent="from the name or the path")]


class LineageOptions(TypedDict, total=False):
    """Where an entrant stands among the others, for where its path does not tell, or tells it wrongly."""

    run: Annotated[NewName | None, Option("Its training run.", "RUN")]
    step: Annotated[Annotated[int, Meta(ge=0, le=10**12)] | None, Option("Its step within its generation.")]
    parent: Annotated[Name | None, Option("The entrant that it was trained from.")]
    tag: Annotated[NewName | Sequence[NewName], Option("Give it this tag.", "TAG")]


class PatternOption(TypedDict, total=False):
    """How to read the paths of checkpoints."""

    pattern: Annotated[
        Name | None,
        Option(
            "Read paths by a pattern such as '{run}/lr{lr}/step_{step}.pt', and leave out files that do not match.",
            "PATTERN",
            if_absent="inferred from the paths",
        ),
    ]


class RegisterOptions(NamingOptions, LineageOptions, PatternOption, CheckpointOptions, Reporting, total=False):
    """The options of `register`."""

    last_step: Annotated[bool, Option("Of each generation of each run, take only the last step.")]


def register_options(**given: Unpack[RegisterOptions]) -> RegisterOptions:
    """The given options, with the defaults of the others."""
    return only(RegisterOptions, given)


class NamesakeOptions(TypedDict, total=False):
    """What to do where an arriving entrant has the name of another one here."""

    map: Annotated[
        Name | Sequence[Name] | Mapping[str, str],
        Option("Their entrant OLD is NEW here; if NEW is one of ours, the two are one player.", "OLD=NEW"),
    ]
    prefix: Annotated[str | None, Option("Put this before each of their names that clashes with one here.", "TEXT")]
