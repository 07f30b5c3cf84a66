"""What a run of a tournament returns."""

from dataclasses import dataclass, field

from arena.base.results import OMIT_IF_NONE, Result
from arena.ratings.planning.goal import Obstacle


@dataclass(frozen=True, kw_only=True)
class TournamentResult(Result):
    """What one run of a tournament did. `Arena.elo` gives the ratings."""

    tournament: str
    seed: int
    played: int
    """The games that this run played."""
    total: int
    """The games that the tournament has now."""
    seconds: float
    withdrawn: list[str]
    """Entrants that kept crashing. Their remaining games were not played."""
    reached: bool | None = field(default=None, metadata=OMIT_IF_NONE)
    """With a target error, whether every interval came within it."""
    unreached: dict[str, Obstacle] | None = field(default=None, metadata=OMIT_IF_NONE)
    """The entrants whose intervals did not, if any, each with the reason."""


@dataclass(frozen=True)
class Estimate(Result):
    """What a dry run expects the real one to take."""

    games: int
    seconds: float
