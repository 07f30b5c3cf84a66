"""Fixtures, and the queue of those still to play."""

import hashlib
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

from referee.types import Position, Side

Pairing = tuple[str, str]


def derived_seed(*parts: object, bits: int = 32) -> int:
    """A seed that depends on just these parts, and is the same on every machine."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8], "big") >> (64 - bits)


@dataclass(frozen=True, slots=True)
class Fixture:
    """A game that is due, with all that decides how it goes."""

    doctor: str
    plague: str
    number: int
    start: Position
    seed: int
    """The tournament's."""
    one_turn: bool = False
    """Whether only the first turn is played, as in a puzzle."""
    seat_seeds: tuple[int, int] | None = None
    """Doctor's and Plague's, for playing a stored game again. Its players may have had other names then."""

    @property
    def pairing(self) -> Pairing:
        return (self.doctor, self.plague) if self.doctor < self.plague else (self.plague, self.doctor)

    def seat_seed(self, side: Side) -> int:
        if self.seat_seeds:
            return self.seat_seeds[side is Side.PLAGUE]
        return derived_seed(self.seed, self.doctor, self.plague, self.number, side)


class Schedule:
    """Fixtures by pairing, made only as they are taken, so that a long tournament needs no more memory."""

    def __init__(self, fixtures: Iterable[Fixture] = ()) -> None:
        self._sources: dict[Pairing, deque[Iterator[Fixture]]] = {}
        self._counts: dict[Pairing, int] = {}
        self._total = 0
        self._withdrawn: set[str] = set()
        for fixture in fixtures:
            self.add(fixture.pairing, [fixture], 1)

    def __len__(self) -> int:
        return self._total

    def __contains__(self, pairing: Pairing) -> bool:
        return pairing in self._counts

    def pairings(self) -> Iterable[Pairing]:
        return self._counts.keys()

    def count(self, pairing: Pairing) -> int:
        return self._counts[pairing]

    def add(self, pairing: Pairing, fixtures: Iterable[Fixture], count: int) -> None:
        if count and self._withdrawn.isdisjoint(pairing):
            self._sources.setdefault(pairing, deque()).append(iter(fixtures))
            self._counts[pairing] = self._counts.get(pairing, 0) + count
            self._total += count

    def put_back(self, fixture: Fixture) -> None:
        """Queue a fixture again, as the next of its pairing to be taken."""
        self.add(fixture.pairing, [fixture], 1)
        if fixture.pairing in self:
            self._sources[fixture.pairing].rotate()

    def take(self, pairing: Pairing) -> Fixture:
        sources = self._sources[pairing]
        while (fixture := next(sources[0], None)) is None:
            sources.popleft()
        self._total -= 1
        self._counts[pairing] -= 1
        if not self._counts[pairing]:
            del self._counts[pairing], self._sources[pairing]
        return fixture

    def work(self, seconds_per_game: Mapping[str, float]) -> float:
        """The CPU seconds that all its fixtures need, given each entrant's for its side of a game."""
        return sum(
            n * (seconds_per_game[first] + seconds_per_game[second]) for (first, second), n in self._counts.items()
        )

    def withdraw(self, name: str) -> None:
        """Drop this entrant's fixtures, and any that are added later."""
        self._withdrawn.add(name)
        for pairing in [pairing for pairing in self._counts if name in pairing]:
            self._total -= self._counts.pop(pairing)
            del self._sources[pairing]
