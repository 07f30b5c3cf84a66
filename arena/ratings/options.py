"""Options that select the games to rate and control how the ratings are shown."""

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
    """Options of the rating fit: which games count, the anchors and the prior."""

    tournament: Annotated[Names, Option("Rate only the games of this tournament.")]
    include: Annotated[
        Includable | Sequence[Includable],
        Option(
            "Also rate games of this kind. `sprt` games always count, as does every kind in a tournament named with"
            " --tournament."
        ),
    ]
    exclude: Annotated[Names, Option("Leave out the games of this entrant or tournament.")]
    anchor: Annotated[
        Anchors | None,
        Option("Fix this entrant's rating at ELO (0 if omitted), and measure intervals relative to it.", "NAME[=ELO]"),
    ]
    prior: Annotated[
        PriorDeviation | None,
        Option(
            "Standard deviation of the Gaussian prior on the ratings, or 0 for no prior.",
            "ELO",
            if_absent="1000, or wider if that would shrink the ratings",
        ),
    ]


class TableOptions(FitOptions, ChoiceOptions, total=False):
    """Options of the Elo table. Hiding an entrant's row does not remove its games from the fit."""

    hide_retired: Annotated[bool, Option("Leave out the rows of retired entrants. Their games still count.")]
    by_side: Annotated[bool, Option("Also rate each entrant separately as Doctor and as Plague.")]
    cross_table: Annotated[bool, Option("Add a cross-table of each entrant's score against each opponent.")]
    best_per_generation: Annotated[bool, Option("Show only the highest-rated entrant of each generation.")]
