"""The kinds of tournament, such as a round-robin or a match.

Each kind reads the stored games, builds the format (the object that chooses the next games), and turns the outcome into
a result.
"""

from arena.scheduler.kinds.base import TournamentKind
from arena.scheduler.kinds.best import Best
from arena.scheduler.kinds.match import Match
from arena.scheduler.kinds.rating import RatingTournament, TimedRating
from arena.scheduler.kinds.round_robin import RoundRobin
from arena.scheduler.kinds.to_target import ToTarget

__all__ = ["KINDS", "Best", "Match", "RatingTournament", "RoundRobin", "TimedRating", "ToTarget", "TournamentKind"]

KINDS: dict[str, type[TournamentKind]] = {
    kind.name: kind for kind in (RoundRobin, ToTarget, RatingTournament, TimedRating, Best, Match)
}
"""The class of each kind of tournament, keyed by the name that is stored in `Tournament.format`."""
