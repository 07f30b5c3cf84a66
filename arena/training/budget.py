"""How a run's minutes, generations and games are shared out. It reads no clock: the caller says how far the run is."""

import math
from dataclasses import dataclass

from arena.base import defaults
from arena.base.defaults import ERROR

GAMES = 1000
"""Games in a generation, when neither their number nor a time is given."""
GENERATIONS_IN_TIME = 12
MIN_GENERATION_SECONDS = 120.0
RATING_SHARE = 1 / 6
"""The most of a timed run that it plans to spend on rating each generation as it comes."""
CLOSING_SHARE = 0.1
"""The share of a run that it keeps for rating all its generations more closely at the end."""


@dataclass(frozen=True, slots=True)
class Spent:
    """What a run has used: in all, and as its present generation began."""

    generations: int
    seconds: float
    games: int
    seconds_before: float
    games_before: int
    rating_seconds: float = 0.0
    """How long the last generation took to register and rate."""


@dataclass(frozen=True, slots=True)
class Budget:
    """Totals for a run, over every call that has worked on it. It ends at whichever limit comes first."""

    minutes: float | None = None
    generations: int | None = None
    games: float | None = None
    """Games for each generation."""
    pairs: int | None = None
    """Pairs of games against each opponent that rates a generation. None leaves the games to the planner."""
    error: float = ERROR
    """The error that the planner aims at, in Elo."""
    rated_sims: int = defaults.TRAINED_SIMS
    """The simulations with which each generation is registered."""
    growth: float = 1.0
    """Each generation has this many times the games of the one before."""

    def closing_seconds(self, spent: Spent) -> float:
        """How long the closing rating may take, once the last generation is made."""
        share = spent.seconds * CLOSING_SHARE / (1 - CLOSING_SHARE)
        return min(share, 60 * self.minutes - spent.seconds) if self.minutes else share

    @property
    def _seconds(self) -> float:
        """The time of a timed run, up to its closing rating."""
        return 60 * (self.minutes or 0) * (1 - CLOSING_SHARE if self.pairs is None else 1)

    def games_due(self, generations_done: int) -> int:
        return math.ceil((self.games or GAMES) * self.growth**generations_done)

    def run_done(self, spent: Spent, within_generation: float = 0.0) -> float:
        """The share of the run that is done, where 1 or more ends it."""
        # With time for less training than rating, another generation is not worth making.
        by_time = (spent.seconds + 2 * spent.rating_seconds) / self._seconds if self.minutes else 0.0
        by_count = (spent.generations + within_generation) / self.generations if self.generations else 0.0
        return max(by_time, by_count)

    def generation_done(self, spent: Spent, max_games: int | None = None) -> float:
        """The share of the present generation that is done. Given only minutes, a run is cut into equal times."""
        only_time = self.minutes and not self.generations and not self.games
        games = min(filter(None, (None if only_time else self.games_due(spent.generations), max_games)), default=None)
        by_games = (spent.games - spent.games_before) / games if games else 0.0
        if not self.minutes:
            return by_games
        total = self._seconds
        end = (_next_mark(total, spent) if only_time else total) - spent.rating_seconds
        return max(by_games, (spent.seconds - spent.seconds_before) / max(end - spent.seconds_before, 1e-9))


def _next_mark(total: float, spent: Spent) -> float:
    """When the present generation should have been rated. The first, short one does not count as a span."""
    affordable = total * RATING_SHARE / max(spent.rating_seconds, 1e-9) - 1
    span = total / int(max(1, min(GENERATIONS_IN_TIME, max(3, total / MIN_GENERATION_SECONDS), affordable)))
    return min(total, span * math.ceil(spent.seconds_before / span + 0.5))
