"""The results of playing a tournament, and of a dry run."""

from dataclasses import dataclass, field

from arena.base.results import OMIT_IF_NONE, Result
from arena.ratings.planning.goal import Obstacle


@dataclass(frozen=True, kw_only=True)
class TournamentResult(Result):
    """The summary of one call of `rate` or `tournament`. `Arena.elo` gives the ratings.

    Attributes:
        tournament: The tournament's name.
        seed: The tournament's seed, which was drawn at random if none was given.
        played: The number of games that this call played.
        total: The number of games that the tournament now has.
        seconds: The wall-clock duration of the call.
        withdrawn: The entrants that kept crashing. Their remaining games were not played.
        reached: Whether every confidence interval came within the target error. None if there was no target.
        unreached: The entrants whose intervals did not, each with the reason. None if there are none.
    """

    tournament: str
    seed: int
    played: int
    total: int
    seconds: float
    withdrawn: list[str]
    reached: bool | None = field(default=None, metadata=OMIT_IF_NONE)
    unreached: dict[str, Obstacle] | None = field(default=None, metadata=OMIT_IF_NONE)


@dataclass(frozen=True)
class Estimate(Result):
    """The number of games and the time that `--dry-run` predicts.

    Attributes:
        games: The expected number of games.
        seconds: The expected wall-clock time, including the start of the processes.
    """

    games: int
    seconds: float
