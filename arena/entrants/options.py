"""The options that make an entrant of a checkpoint, and those for entrants that arrive from elsewhere."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, TypedDict, Unpack

from msgspec import Meta

from arena.base import defaults
from arena.base.option_types import Check, Name, NewName, Whole
from arena.base.parameters import only
from arena.base.run_options import Reporting
from players.networks.options import ReadOptions
from players.search.settings import MAX_SIMULATIONS
from referee.runtime.options import Option


def _check_different(ports: tuple[int, int]) -> None:
    if ports[0] == ports[1]:
        raise ValueError(ports)


Precision = Literal["fp32", "bf16", "int8"]
Sims = Annotated[int, Meta(ge=0, le=MAX_SIMULATIONS)]
_Port = Annotated[int, Meta(ge=1, le=65535)]
Ports = Annotated[
    tuple[_Port, _Port], Meta(description="two different ports, Doctor's and Plague's"), Check(_check_different)
]


class SearchOptions(TypedDict, total=False):
    """How a network plays. Its strength depends on these."""

    sims: Annotated[Sims, Option("Simulations for each decision; 0 plays the policy alone.", default=defaults.SIMS)]
    precision: Annotated[
        Precision,
        Option("int8 is faster on any CPU, and bf16 on hardware that has it.", default="fp32"),
    ]


class ModelOptions(SearchOptions, ReadOptions):
    """How to read a model, and how it plays."""


class CheckpointOptions(ModelOptions, total=False):
    """The same, for files that may hold several networks."""

    key: Annotated[Name | None, Option("Which network to take from a file that holds several.")]


class NamingOptions(TypedDict, total=False):
    """What to call a new entrant."""

    name: Annotated[NewName | None, Option("The entrant's name.", if_absent="from the path")]
    generation: Annotated[Whole | None, Option("Its generation.", if_absent="from the name or the path")]


class RegisterOptions(NamingOptions, CheckpointOptions, Reporting):
    """The options of `register`."""


def register_options(**given: Unpack[RegisterOptions]) -> RegisterOptions:
    """These, with the defaults of the others."""
    return only(RegisterOptions, given)


class NamesakeOptions(TypedDict, total=False):
    """What to do where an arriving entrant has the name of another one here."""

    map: Annotated[
        Name | Sequence[Name] | Mapping[str, str],
        Option("Their entrant OLD is NEW here; if NEW is one of ours, the two are one player.", "OLD=NEW"),
    ]
    prefix: Annotated[str | None, Option("Put this before each of their names that clashes with one here.", "TEXT")]
