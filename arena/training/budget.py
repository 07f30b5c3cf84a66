"""The budget of a training run: how its time and games are divided among generations.

This module never reads a clock. The caller passes in the run's progress as a `Spent`.
"""

import math
from dataclasses import dataclass

from arena.base import defaults
from arena.base.defaults import ERROR

GAMES = 1000
"""The default number of games per generation, used unless the run is limited by time alone."""
GENERATIONS_IN_TIME = 12
MIN_GENERATION_SECONDS = 120.0
RATING_SHARE = 1 / 6
"""The maximum fraction of a training run's time limit that is planned for rating new generations during training."""
CLOSING_SHARE = 0.1
"""The largest fraction of a run's time that goes to the closing rating, which rates all generations more precisely."""
_CLOSING_GAMES_AT_1_ELO = 400 * 30**2
"""A generous estimate of the games that one generation needs for an error of ±1 Elo. They fall with its square."""


@dataclass(frozen=True, slots=True)
class Spent:
    """The progress of a training run so far.

    Attributes:
        generations: The number of finished generations.
        seconds: The run's total elapsed time.
        games: The total number of training games played.
        seconds_before: The value of `seconds` when the current generation began.
        games_before: The value of `games` when the current generation began.
        rating_seconds: The time that the previous generation took to register and rate.
        seconds_per_rating_game: The wall-clock time of one rating game, or None if it is not known yet.
    """

    generations: int
    seconds: float
    games: int
    seconds_before: float
    games_before: int
    rating_seconds: float = 0.0
    seconds_per_rating_game: float | None = None


@dataclass(frozen=True, slots=True)
class Budget:
    """The limits of a training run, as totals over all calls that resume it. The run ends at the first
    limit reached.
    """

    minutes: float | None = None
    generations: int | None = None
    games: float | None = None
    """The number of training games per generation, before `growth` is applied."""
    pairs: int | None = None
    """Pairs of rating games per opponent for each generation. 0 disables rating; None plays until `error`
    is reached.
    """
    error: float = ERROR
    """The target half-width of each generation's 95% confidence interval, in Elo."""
    rated_sims: int = defaults.TRAINED_SIMS
    """The number of MCTS simulations with which each generation is registered."""
    growth: float = 1.0
    """The factor by which the number of games grows from one generation to the next."""

    def closing_seconds(self, spent: Spent) -> float:
        """Return the seconds available for rating all generations after the last one has been trained."""
        share = spent.seconds * CLOSING_SHARE / (1 - CLOSING_SHARE)
        return min(share, 60 * self.minutes - spent.seconds) if self.minutes else share

    def _training_seconds(self, spent: Spent) -> float:
        """Return a run's time limit in seconds, less the time reserved for rating all its generations at the end."""
        total = 60 * (self.minutes or 0)
        if self.pairs is not None:
            return total
        reserve = CLOSING_SHARE * total
        if spent.seconds_per_rating_game is not None:
            games = max(spent.generations + 1, GENERATIONS_IN_TIME + 1) * _CLOSING_GAMES_AT_1_ELO / self.error**2
            reserve = min(reserve, games * spent.seconds_per_rating_game)
        return total - reserve

    def games_due(self, generations_done: int) -> int:
        """Return the number of training games for the generation that follows `generations_done` finished ones."""
        return math.ceil((self.games or GAMES) * self.growth**generations_done)

    def run_done(self, spent: Spent, within_generation: float = 0.0) -> float:
        """Return the fraction of the run that is done. The run ends at 1 or more.

        Args:
            spent: The run's progress.
            within_generation: The fraction of the current generation that is done.
        """
        # Stop early if another generation would get less time for training than its rating takes.
        by_time = (spent.seconds + 2 * spent.rating_seconds) / self._training_seconds(spent) if self.minutes else 0.0
        by_count = (spent.generations + within_generation) / self.generations if self.generations else 0.0
        return max(by_time, by_count)

    def generation_done(self, spent: Spent, max_games: int | None = None) -> float:
        """Return the fraction of the current generation that is done. The generation ends at 1 or more.

        If `minutes` is the only limit, the run is divided into generations of equal duration.

        Args:
            spent: The run's progress.
            max_games: An additional limit on this generation's games.
        """
        only_time = self.minutes and not self.generations and not self.games
        games = min(filter(None, (None if only_time else self.games_due(spent.generations), max_games)), default=None)
        by_games = (spent.games - spent.games_before) / games if games else 0.0
        if not self.minutes:
            return by_games
        total = self._training_seconds(spent)
        end = (_generation_deadline(total, spent) if only_time else total) - spent.rating_seconds
        return max(by_games, (spent.seconds - spent.seconds_before) / max(end - spent.seconds_before, 1e-9))


def _generation_deadline(total: float, spent: Spent) -> float:
    """Return the elapsed run time, in seconds, by which the current generation should be trained and rated.

    The `total` seconds are divided into equal intervals. The deadline is the first interval boundary at least half an
    interval after the generation began, so the short first generation does not use up an interval.
    """
    affordable = total * RATING_SHARE / max(spent.rating_seconds, 1e-9) - 1
    span = total / int(max(1, min(GENERATIONS_IN_TIME, max(3, total / MIN_GENERATION_SECONDS), affordable)))
    return min(total, span * math.ceil(spent.seconds_before / span + 0.5))
