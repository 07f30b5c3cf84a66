"""Fixtures, which are scheduled games, and the queue of those that have not been started.

A *pairing* is two entrants that meet. A *pair* is two of their games from one position, with the sides swapped.
"""

from collections import Counter, deque
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from records.seeds import derived_seed
from referee.types import Position, Side

Pairing = tuple[str, str]


def pairing_of(first: str, second: str) -> Pairing:
    """Return two entrants' names in sorted order, which is how a schedule identifies their pairing."""
    return (first, second) if first < second else (second, first)


@dataclass(frozen=True, slots=True)
class Fixture:
    """A game to be played, with everything that determines its course.

    Attributes:
        doctor, plague: The entrants' names.
        number: The number of the pair within its pairing.
        start: The starting position.
        seed: The tournament's seed.
        one_turn: Whether to stop after the first turn, as for a puzzle.
        seat_seeds: Doctor's and Plague's seeds, when a stored game is replayed. They cannot be derived again, because
            the players may have been renamed since.
    """

    doctor: str
    plague: str
    number: int
    start: Position
    seed: int
    one_turn: bool = False
    seat_seeds: tuple[int, int] | None = None

    @property
    def pairing(self) -> Pairing:
        return pairing_of(self.doctor, self.plague)

    def seat_seed(self, side: Side) -> int:
        if self.seat_seeds:
            return self.seat_seeds[side is Side.PLAGUE]
        return derived_seed(self.seed, self.doctor, self.plague, self.number, side)


@dataclass(slots=True)
class _Portion:
    """The queued games (fixtures) of one pairing of entrants at one priority level (wave)."""

    sources: deque[Iterator[Fixture]] = field(default_factory=deque)
    count: int = 0


class Schedule:
    """A queue of fixtures, grouped by pairing. Fixtures are created lazily, so a long tournament needs no extra memory.

    Each fixture belongs to a *wave*, a numbered priority level. All fixtures of one wave are due before any fixture of
    the next wave, which keeps the pairings at about the same stage.
    """

    def __init__(self, fixtures: Iterable[Fixture] = ()) -> None:
        self._waves: list[dict[Pairing, _Portion]] = []
        self._counts: Counter[Pairing] = Counter()
        self._total = 0
        self._withdrawn: set[str] = set()
        for fixture in fixtures:
            self.add(fixture.pairing, [fixture], 1)

    def __len__(self) -> int:
        return self._total

    def __contains__(self, pairing: Pairing) -> bool:
        return pairing in self._counts

    @property
    def counts(self) -> Mapping[Pairing, int]:
        """The number of queued fixtures of each pairing."""
        return self._counts

    @property
    def first_wave(self) -> Collection[Pairing]:
        """The pairings of the earliest wave that has queued fixtures."""
        return next((wave for wave in self._waves if wave), ())

    def pairings(self) -> Iterator[Pairing]:
        """Yield the pairings that have queued fixtures, in the order in which they are due."""
        seen: set[Pairing] = set()
        for wave in self._waves:
            for pairing in wave:
                if pairing not in seen:
                    seen.add(pairing)
                    yield pairing
            if len(seen) == len(self._counts):
                return

    def due_now(self, pairing: Pairing) -> int:
        """Return the number of fixtures in a pairing's earliest wave."""
        return self._first_wave_of(pairing)[pairing].count if pairing in self else 0

    def add(self, pairing: Pairing, fixtures: Iterable[Fixture], count: int, wave: int = 0) -> None:
        """Queue `count` fixtures of one pairing in the given wave. `fixtures` is consumed lazily."""
        if count and self._withdrawn.isdisjoint(pairing):
            self._waves += [{} for _ in range(wave + 1 - len(self._waves))]
            portion = self._waves[wave].setdefault(pairing, _Portion())
            portion.sources.append(iter(fixtures))
            portion.count += count
            self._counts[pairing] += count
            self._total += count

    def put_back(self, fixture: Fixture) -> None:
        """Queue a fixture again, ahead of the other fixtures of its pairing."""
        self.add(fixture.pairing, [fixture], 1)
        if fixture.pairing in self:
            self._waves[0][fixture.pairing].sources.rotate()

    def take(self, pairing: Pairing) -> Fixture:
        """Remove and return a pairing's next fixture."""
        wave = self._first_wave_of(pairing)
        portion = wave[pairing]
        while (fixture := next(portion.sources[0], None)) is None:
            portion.sources.popleft()
        portion.count -= 1
        self._counts[pairing] -= 1
        self._total -= 1
        if not portion.count:
            del wave[pairing]
        if not self._counts[pairing]:
            del self._counts[pairing]
        return fixture

    def work(self, seconds_per_game: Mapping[str, float]) -> float:
        """Return the estimated CPU seconds of all queued fixtures. See `work_of`."""
        return work_of(self._counts, seconds_per_game)

    def withdraw(self, name: str) -> None:
        """Drop all of an entrant's fixtures, including any that are added later."""
        self._withdrawn.add(name)
        for pairing in [pairing for pairing in self._counts if name in pairing]:
            self._total -= self._counts.pop(pairing)
            for wave in self._waves:
                wave.pop(pairing, None)

    def _first_wave_of(self, pairing: Pairing) -> dict[Pairing, _Portion]:
        return next(wave for wave in self._waves if pairing in wave)


def work_of(games: Mapping[Pairing, int], seconds_per_game: Mapping[str, float]) -> float:
    """Return the estimated CPU seconds of some games.

    Args:
        games: The number of games of each pairing.
        seconds_per_game: The CPU seconds that each entrant needs for its side of one game.
    """
    return sum(count * (seconds_per_game[first] + seconds_per_game[second]) for (first, second), count in games.items())
