"""The options of `rate`, `tournament`, `match` and `watch`."""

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
from arena.entrants.options import CheckpointOptions, LineageOptions, PatternOption
from players.option import Option

PAIRS, PAIRS_CAP = 50, 5000
GAMES_EACH = 500
"""About how many games a round-robin gives each entrant, where it is not told how many pairs to play."""
LEAGUE, RATINGS = "league", "ratings"
"""The usual tournaments of `tournament` and of `rate`."""

Openings = Literal["balanced", "dealt"]
EloBounds = Annotated[tuple[Number, Number], Meta(description="two Elo differences, ELO0 below ELO1, such as 0 and 35")]
Error = Annotated[Positive, Option("Play until each 95% interval is within ±ELO.", "ELO", default=defaults.ERROR)]
DryRun = Annotated[bool, Option("Only estimate the games and the time, by timing a few. Nothing is stored.")]
_OR_THE_CAP = f"where play can stop early, a cap of {PAIRS_CAP}"


class TermOptions(TypedDict, total=False):
    """The terms that every kind of tournament has. Its first run stores them."""

    seed: Annotated[Seed | None, Option("Fixes the set-ups and all randomness.", if_absent="drawn, and stored")]
    openings: Annotated[
        Openings | None,
        Option("Start from the book of even openings, or from dealt set-ups.", if_absent="balanced"),
    ]


class PlaySetupOption(TypedDict, total=False):
    """For a job whose games may begin before the set-up."""

    play_setup: Annotated[bool, Option("Deal only the tiles; the players make the set-up.")]


class PlayOptions(TermOptions, PlaySetupOption, TrustOption, ExecutionOptions, total=False):
    """What `tournament` and `match` have in common."""

    setups: Annotated[ExistingPaths, Option("An SGF file or folder of set-ups or unfinished games.")]
    target_error: Annotated[
        Positive | None, Option("Play the most informative pairings until every 95% interval is within ±ELO.", "ELO")
    ]


class SameOpeningsOption(TypedDict, total=False):
    """For a job that starts tournaments of several pairings."""

    same_openings: Annotated[bool, Option("Give every pairing the same starting positions, which needs more games.")]


class TournamentOptions(ChoiceOptions, SameOpeningsOption, PlayOptions, total=False):
    """The options of `tournament`."""

    name: Annotated[NewName, Option("The tournament's name.", default=LEAGUE)]
    pairs: Annotated[
        Count | None,
        Option(
            "Pairs of games for each pairing.",
            if_absent=f"about {GAMES_EACH} games for each entrant, and at most {PAIRS} pairs; {_OR_THE_CAP}",
        ),
    ]
    gauntlet: Annotated[Names, Option("Play only this entrant's pairings.")]
    resume: Annotated[bool, Option("Play exactly what was last asked of this tournament.")]


class MatchOptions(PlayOptions, total=False):
    """The options of `match`."""

    pairs: Annotated[Count | None, Option("Pairs of games.", if_absent=f"{PAIRS}; {_OR_THE_CAP}")]
    sprt: Annotated[
        EloBounds | None, Option("Stop once a sequential test decides between these two differences.", "ELO0 ELO1")
    ]
    alpha: Annotated[Number, Option("The test's rate of a false `better`.", "RATE", default=0.05)]
    beta: Annotated[Number, Option("Its rate of a false `not-better`.", "RATE", default=0.05)]
    normalized: Annotated[bool, Option("The bounds of --sprt are in normalized Elo.")]
    equal_time: Annotated[bool, Option("Time both once, and change B's budget to take as long as A.")]
    name: Annotated[NewName | None, Option("The match's name.", if_absent="from A, B and --seed")]


class CurvesOption(TypedDict, total=False):
    """For a job that changes the ratings."""

    tensorboard: Annotated[Folder | None, Option("Write each run's Elo by step there, for TensorBoard.")]


class RateOptions(ChoiceOptions, CurvesOption, TermOptions, TrustOption, ExecutionOptions, total=False):
    """The options of `rate`."""

    error: Error
    name: Annotated[NewName, Option("The tournament that gets the games.", default=RATINGS)]


class WatchOptions(
    CurvesOption,
    LineageOptions,
    PatternOption,
    TermOptions,
    SameOpeningsOption,
    CheckpointOptions,
    LocalExecutionOptions,
    total=False,
):
    """The options of `watch`."""

    error: Error
    pairs: Annotated[Count | None, Option("Instead of --error: play this many pairs against every active network.")]
    name: Annotated[NewName | None, Option("The tournament that gets the games.", if_absent=LEAGUE)]
    interval: Annotated[Positive, Option("How often to look.", "SECONDS", default=1.0)]
    once: Annotated[bool, Option("Deal with what is there, then exit.")]
