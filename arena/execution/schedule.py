"""Fixtures, and the queue of those still to play."""

from collections import Counter, deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from records.seeds import derived_seed
from referee.types import Position, Side

Pairing = tuple[str, str]


def pairing_of(first: str, second: str) -> Pairing:
    """Two entrants in the one order that a schedule knows them by."""
    return (first, second) if first < second else (second, first)


@dataclass(frozen=True, slots=True)
class Fixture:
    """A game that is due, with all that decides how it goes."""

    doctor: str
    plague: str
    number: int
    start: Position
    seed: int
    """The tournament's seed."""
    one_turn: bool = False
    """Whether only the first turn is played, as in a puzzle."""
    seat_seeds: tuple[int, int] | None = None
    """Doctor's and Plague's seeds, for playing a stored game again. Its players may have had other names then."""

    @property
    def pairing(self) -> Pairing:
        return pairing_of(self.doctor, self.plague)

    def seat_seed(self, side: Side) -> int:
        if self.seat_seeds:
            return self.seat_seeds[side is Side.PLAGUE]
        return derived_seed(self.seed, self.doctor, self.plague, self.number, side)


@dataclass(slots=True)
class _Portion:
    """The fixtures of one pairing in one wave."""

    sources: deque[Iterator[Fixture]] = field(default_factory=deque)
    count: int = 0


class Schedule:
    """Fixtures by pairing, made only as they are taken, so that a long tournament needs no more memory.

    They are queued in waves. A pairing's fixtures of one wave come before anybody's of the next, which keeps all
    pairings about equally far along.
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
        """How many fixtures each pairing has."""
        return self._counts

    def pairings(self) -> Iterator[Pairing]:
        """Those that have fixtures, in the order in which they are due."""
        seen: set[Pairing] = set()
        for wave in self._waves:
            for pairing in wave:
                if pairing not in seen:
                    seen.add(pairing)
                    yield pairing
            if len(seen) == len(self._counts):
                return

    def due_now(self, pairing: Pairing) -> int:
        """How many of its fixtures to take before it is the other pairings' turn."""
        return self._first_wave_of(pairing)[pairing].count if pairing in self else 0

    def add(self, pairing: Pairing, fixtures: Iterable[Fixture], count: int, wave: int = 0) -> None:
        if count and self._withdrawn.isdisjoint(pairing):
            self._waves += [{} for _ in range(wave + 1 - len(self._waves))]
            portion = self._waves[wave].setdefault(pairing, _Portion())
            portion.sources.append(iter(fixtures))
            portion.count += count
            self._counts[pairing] += count
            self._total += count

    def put_back(self, fixture: Fixture) -> None:
        """Queue a fixture again, as the next of its pairing to be taken."""
        self.add(fixture.pairing, [fixture], 1)
        if fixture.pairing in self:
            self._waves[0][fixture.pairing].sources.rotate()

    def take(self, pairing: Pairing) -> Fixture:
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
        return work_of(self._counts, seconds_per_game)

    def withdraw(self, name: str) -> None:
        """Drop this entrant's fixtures, and any that are added later."""
        self._withdrawn.add(name)
        for pairing in [pairing for pairing in self._counts if name in pairing]:
            self._total -= self._counts.pop(pairing)
            for wave in self._waves:
                wave.pop(pairing, None)

    def _first_wave_of(self, pairing: Pairing) -> dict[Pairing, _Portion]:
        return next(wave for wave in self._waves if pairing in wave)


def work_of(games: Mapping[Pairing, int], seconds_per_game: Mapping[str, float]) -> float:
    """The CPU seconds that so many games of each pairing need, given each entrant's for its side of a game."""
    return sum(count * (seconds_per_game[first] + seconds_per_game[second]) for (first, second), count in games.items())
