"""The options of `rate`, `best`, `tournament`, `match` and `watch`."""

from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from arena.base import defaults
from arena.base.execution_options import ExecutionOptions, LocalExecutionOptions
from arena.base.option_types import (
    ChoiceOptions,
    Count,
    ExistingPaths,
    Folder,
    Names,
    NewName,
    Number,
    Positive,
    Seed,
    TrustOption,
)
from arena.entrants.options import CheckpointOptions, CommandOption, LineageOptions, PatternOption
from players.option import Option

PAIRS, PAIRS_CAP = 50, 5000
GAMES_EACH = 500
"""The approximate number of games per entrant in a round-robin for which `pairs` is not given."""
LEAGUE, RATINGS, BEST = "league", "ratings", "best"
"""The default tournament names of the commands `tournament`, `rate` and `best`."""
TOLERANCE = 15.0
"""`best` stops by default once its pick is expected to be within this many Elo of the strongest entrant."""

Openings = Literal["balanced", "dealt"]
EloBounds = Annotated[tuple[Number, Number], Meta(description="two Elo differences, ELO0 below ELO1, such as 0 and 35")]
Error = Annotated[
    Positive,
    Option("Play until the 95% confidence interval of each rating is within ±ELO.", "ELO", default=defaults.ERROR),
]
DryRun = Annotated[
    bool, Option("Only estimate the number of games and the time. A few games may be timed, but nothing is stored.")
]
_OR_THE_CAP = f"or a limit of {PAIRS_CAP} if play can stop early"


class TermOptions(TypedDict, total=False):
    """The options, such as the seed, that are stored when a tournament is first played and cannot change later."""

    seed: Annotated[
        Seed | None,
        Option("Random seed for the starting positions and the players.", if_absent="random, and then stored"),
    ]
    openings: Annotated[
        Openings | None,
        Option(
            "Starting positions: `balanced` is a book of openings that are fair to both sides, and"
            " `dealt` is random set-ups.",
            if_absent="balanced",
        ),
    ]


class PlaySetupOption(TypedDict, total=False):
    """The option that lets the players make the set-up actions themselves."""

    play_setup: Annotated[bool, Option("Start from random tiles only, and let the players make the set-up actions.")]


class PlayOptions(TermOptions, PlaySetupOption, TrustOption, ExecutionOptions, total=False):
    """The options that `tournament` and `match` share."""

    setups: Annotated[
        ExistingPaths, Option("Start the games from the set-ups or unfinished games in this SGF file or folder.")
    ]
    target_error: Annotated[
        Positive | None,
        Option("Play the most informative pairings until every 95% confidence interval is within ±ELO.", "ELO"),
    ]


class SameOpeningsOption(TypedDict, total=False):
    """The option that gives all of a tournament's pairings the same starting positions."""

    same_openings: Annotated[
        bool, Option("Give every pairing the same starting positions. The same precision then needs more games.")
    ]


class TournamentOptions(ChoiceOptions, SameOpeningsOption, PlayOptions, total=False):
    """The options of `tournament`."""

    name: Annotated[NewName, Option("Name of the tournament to start or continue.", default=LEAGUE)]
    pairs: Annotated[
        Count | None,
        Option(
            "Number of game pairs for each two entrants. A pair is two games from one position, with sides swapped.",
            if_absent=f"about {GAMES_EACH} games for each entrant, and at most {PAIRS} pairs, {_OR_THE_CAP}",
        ),
    ]
    gauntlet: Annotated[Names, Option("Play only the pairings that include this entrant.")]
    resume: Annotated[
        bool, Option("Continue the tournament --name with the entrants and amount of play that it was last given.")
    ]


class MatchOptions(PlayOptions, total=False):
    """The options of `match`."""

    pairs: Annotated[
        Count | None,
        Option(
            "Number of game pairs. A pair is two games from one position, with sides swapped.",
            if_absent=f"{PAIRS}, {_OR_THE_CAP}",
        ),
    ]
    sprt: Annotated[
        EloBounds | None,
        Option(
            "Stop the match as soon as a sequential probability ratio test (SPRT) reaches a verdict. For example, with"
            " `0 35` the verdict is `better` if the games favour a lead of 35 Elo for the first entrant, and"
            " `not-better` if they favour a lead of 0.",
            "ELO0 ELO1",
        ),
    ]
    alpha: Annotated[
        Number, Option("False-positive rate of --sprt: the chance of a wrong `better`.", "RATE", default=0.05)
    ]
    beta: Annotated[
        Number, Option("False-negative rate of --sprt: the chance of a wrong `not-better`.", "RATE", default=0.05)
    ]
    normalized: Annotated[bool, Option("Read the bounds of --sprt as normalized Elo (fishtest's nElo).")]
    equal_time: Annotated[
        bool,
        Option(
            "Time both entrants first, and adjust the second one's search budget (or else the first one's) so that"
            " they use equal CPU time."
        ),
    ]
    name: Annotated[NewName | None, Option("Name of the match.", if_absent="made from the entrants' names and --seed")]


class CurvesOption(TypedDict, total=False):
    """The option that writes Elo curves for TensorBoard after the games are played."""

    tensorboard: Annotated[
        Folder | None, Option("Write each training run's Elo curve to this folder, for TensorBoard.")
    ]


class RateOptions(ChoiceOptions, CurvesOption, TermOptions, TrustOption, ExecutionOptions, total=False):
    """The options of `rate`."""

    error: Error
    name: Annotated[NewName, Option("Name of the tournament to store the games in.", default=RATINGS)]
    minutes: Annotated[
        Positive | None,
        Option(
            "Stop after about this many minutes. To make the most of the time, rate a few evenly spaced checkpoints of"
            " each training run first, and play extra games for any that seems weaker than an earlier one.",
            "M",
        ),
    ]


class BestOptions(ChoiceOptions, TermOptions, TrustOption, ExecutionOptions, total=False):
    """The options of `best`."""

    tolerance: Annotated[
        Positive,
        Option("Stop once the chosen entrant is expected to be within ELO of the strongest.", "ELO", default=TOLERANCE),
    ]
    minutes: Annotated[
        Positive | None, Option("Stop after about this many minutes, and report the best entrant so far.", "M")
    ]
    name: Annotated[NewName, Option("Name of the tournament to store the games in.", default=BEST)]


class WatchOptions(
    CurvesOption,
    LineageOptions,
    PatternOption,
    CommandOption,
    TermOptions,
    SameOpeningsOption,
    CheckpointOptions,
    LocalExecutionOptions,
    total=False,
):
    """The options of `watch`."""

    error: Error
    pairs: Annotated[
        Count | None,
        Option("Instead of rating to --error, play this many game pairs against every checkpoint that is not retired."),
    ]
    name: Annotated[NewName | None, Option("Name of the tournament to store the games in.", if_absent=LEAGUE)]
    interval: Annotated[Positive, Option("Seconds between scans of the folder.", "SECONDS", default=1.0)]
    once: Annotated[bool, Option("Register and rate the checkpoints that are already in the folder, then stop.")]
