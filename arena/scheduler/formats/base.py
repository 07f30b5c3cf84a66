"""The interface between a tournament format and the loop that plays its games.

A *format* decides which games to play and when to stop. A *fixture* is one scheduled game, a *pairing* is two entrants
that meet, and a *pair* is two of their games from one position, with the sides swapped.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass
from typing import NamedTuple, Self

from arena.execution.schedule import Pairing

PlayedNumbers = Mapping[Pairing, Set[int]]
"""For each (Doctor, Plague), the numbers of the game pairs whose game with those sides is already stored."""


class GameScore(NamedTuple):
    """The result of one scheduled game, as it is reported to a tournament format.

    Attributes:
        doctor, plague: The entrants' names.
        number: The number of the pair within its pairing.
        half_points: Doctor's score: 2 for a win, 1 for a draw and 0 for a loss.
        start_key: A hash of the starting position.
        play_key: A hash of the whole game, which is equal for identical games.
        is_unearned: Whether the winner won by a forfeit rather than by play.
    """

    doctor: str
    plague: str
    number: int
    half_points: int
    start_key: int
    play_key: int
    is_unearned: bool = False


@dataclass(frozen=True, slots=True)
class FixtureBlock:
    """Consecutive game pairs to be played between two entrants, without the games that are already stored.

    Attributes:
        pairing: The two entrants. The first one is Doctor in the first game of each pair.
        numbers: The numbers of the pairs.
        wave: The block's priority. All games of one wave are started before any of a higher wave.
        stored: The pair numbers to skip with the first entrant as Doctor, and with the second as Doctor.
    """

    pairing: Pairing
    numbers: range
    wave: int = 0
    stored: tuple[Set[int], Set[int]] = (frozenset(), frozenset())

    @classmethod
    def missing(cls, pairing: Pairing, numbers: range, played: PlayedNumbers, wave: int = 0) -> Self:
        """Return the games that two entrants still have to play.

        Args:
            pairing: The two entrants.
            numbers: The numbers of the game pairs that are wanted.
            played: The pair numbers that are already stored, keyed by (Doctor, Plague). Those games are skipped.
            wave: The games' priority. A lower wave starts first.
        """
        nothing = frozenset[int]()
        return cls(pairing, numbers, wave, (played.get(pairing, nothing), played.get(pairing[::-1], nothing)))

    def __len__(self) -> int:
        """Return the number of games."""
        # Either side of each intersection can have millions of numbers, so iterate over the smaller.
        by_size = (sorted((self.numbers, stored), key=len) for stored in self.stored)
        return 2 * len(self.numbers) - sum(number in larger for smaller, larger in by_size for number in smaller)

    def __iter__(self) -> Iterator[tuple[str, str, int]]:
        """Yield the Doctor, the Plague and the pair number of each game."""
        for number in self.numbers:
            for (doctor, plague), stored in zip((self.pairing, self.pairing[::-1]), self.stored, strict=True):
                if number not in stored:
                    yield doctor, plague, number


class Capacity(NamedTuple):
    """The sizes that guide how many games a tournament format schedules at once.

    Attributes:
        pairs: How many pairs must be in progress or queued to keep the executor busy. It depends only on the settings,
            or on a cluster's number of threads.
        games_in_time: How many more games fit into the call's time limit, beyond those already handed out.
    """

    pairs: int
    games_in_time: float = math.inf


class Format(ABC):
    """The rule for which games a tournament plays next, and when it stops.

    The fixtures (scheduled games) that count towards a format's outcome must not depend on the order in which results
    arrive. Short games finish first, so that order would bias the ratings, and it differs between two calls with the
    same seed.

    Attributes:
        status: A few words on how far the format has got, for the progress bar.
        can_stop_early: Whether `games_later` is an upper limit rather than an expectation.
        is_estimate: Whether `games_later` is a forecast rather than an exact count.
        purpose: If it is a forecast, the words that complete "Playing about 100 games, to … 5 entrants".
    """

    status = ""
    can_stop_early = False
    is_estimate = False
    purpose = "rate"

    @property
    @abstractmethod
    def is_done(self) -> bool:
        """Whether play should stop. Any games that are still in progress are then abandoned."""

    @property
    @abstractmethod
    def can_plan(self) -> bool:
        """Whether anything has happened that may let `next_fixtures` schedule more games. This must be cheap to
        evaluate.
        """

    @abstractmethod
    def next_fixtures(self, capacity: Capacity) -> list[FixtureBlock]:
        """Return further fixtures (scheduled games) to play, if there are any yet. This may take seconds."""

    @abstractmethod
    def add_result(self, score: GameScore) -> None:
        """Record the result of a game that `next_fixtures` returned."""

    @abstractmethod
    def withdraw(self, name: str) -> None:
        """Stop waiting for an entrant that keeps crashing. Its unfinished games will not be played."""

    def set_absent(self, names: Set[str]) -> None:  # noqa: B027 - most formats never wait for a particular result
        """Record which remote players are not connected. Their games stay queued until they join."""

    @property
    def games_later(self) -> Mapping[Pairing, int]:
        """The number of further games expected for each pairing, beyond those already scheduled."""
        return {}

    def standing(self) -> list[str] | None:
        """Return lines to show under the progress bar, or None to show the leading rows of the Elo table."""
        return None
