"""Options that select the games to rate and control how the ratings are shown."""

from collections.abc import Mapping, Sequence
from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from arena.base.option_types import ChoiceOptions, File, Names, Number
from players.option import Option

Includable = Literal["sprt", "people", "played-setup"]
Anchors = Annotated[
    str | Sequence[str] | Mapping[str, Number], Meta(description="a name, NAME=ELO, or each name with its Elo")
]
PriorDeviation = Annotated[float, Meta(ge=0, le=1e9)]


class FitOptions(TypedDict, total=False):
    """Options of the rating fit: which games count, the anchors and the prior."""

    tournament: Annotated[Names, Option("Rate only the games of this tournament, whatever their kind.")]
    include: Annotated[
        Includable | Sequence[Includable],
        Option(
            "Also rate a kind of game that is left out by default: `people` for games with a human player, or"
            " `played-setup` for games whose players made the set-up. `sprt` games count in any case."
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
            if_absent="1000, or more if the ratings are spread very widely",
        ),
    ]


class TableOptions(FitOptions, ChoiceOptions, total=False):
    """Options of the Elo table. Hiding an entrant's row does not remove its games from the fit."""

    hide_retired: Annotated[bool, Option("Leave out the rows of retired entrants. Their games still count.")]
    by_side: Annotated[bool, Option("Also rate each entrant separately as Doctor and as Plague.")]
    cross_table: Annotated[bool, Option("Add a cross-table of each entrant's score against each opponent.")]
    best_per_generation: Annotated[bool, Option("Show only the highest-rated entrant of each generation.")]


XKey = Annotated[
    str | None,
    Option(
        "The x axis: generation, step, sims, ms_per_turn, or a numeric attribute such as hours.",
        "KEY",
        if_absent="generation or step",
    ),
]
Plot = Annotated[File | None, Option("Also save a chart to this .png, .svg or .pdf file.")]
Title = Annotated[str | None, Option("Title to write above the chart.", "TEXT")]


class CompareOptions(FitOptions, total=False):
    """Options of a comparison between groups of training runs."""

    by: Annotated[
        str | None,
        Option("Group the runs by this attribute, such as lr.", "KEY", if_absent="each run is a group of its own"),
    ]
    x: XKey
    at: Annotated[
        Annotated[float, Meta(ge=-1e300, le=1e300, description="a finite number")] | None,
        Option("Compare at this point of the x axis.", "X", if_absent="the furthest that every group has reached"),
    ]
