"""The options that say which games to rate, and how to show the ratings."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from arena.base.option_types import ChoiceOptions, Names, Number
from players.option import Option

Includable = Literal["sprt", "people", "played-setup"]
Anchors = Annotated[
    str | Sequence[str] | Mapping[str, Number], Meta(description="a name, NAME=ELO, or each name with its Elo")
]
PriorDeviation = Annotated[float, Meta(ge=0, le=1e9)]


class FitOptions(TypedDict, total=False):
    """Which games to rate, and on what scale."""

    tournament: Annotated[Names, Option("Only this tournament.")]
    include: Annotated[
        Includable | Sequence[Includable],
        Option("Also rate games of this kind. Those of `sprt` always count, and --tournament takes all of its own."),
    ]
    exclude: Annotated[Names, Option("Leave out this entrant or tournament.")]
    anchor: Annotated[
        Anchors | None,
        Option("Fix this entrant at 0 or at ELO, and give intervals of the difference from it.", "NAME[=ELO]"),
    ]
    prior: Annotated[
        PriorDeviation | None,
        Option("The prior's sd; 0 for none.", "ELO", if_absent="1000, or wider if the field needs it"),
    ]


class TableOptions(FitOptions, ChoiceOptions, total=False):
    """The options of the Elo table. The games of entrants that it does not show still count."""

    hide_retired: Annotated[bool, Option("Leave out the rows of retired entrants. Their games still count.")]
    by_side: Annotated[bool, Option("Rate each entrant as Doctor and as Plague.")]
    cross_table: Annotated[bool, Option("Add everyone's score against everyone.")]
    best_per_generation: Annotated[bool, Option("Only the top entrant of each generation.")]
