"""A tournament's fixtures. They are a function of its stored terms and games, so there is no state to restore."""

from collections.abc import Iterator
from functools import lru_cache

from arena.execution.schedule import Fixture, Pairing, Schedule
from arena.scheduler import books
from records import entrants, games, tournaments
from records.record import GameFlags
from records.store import Store
from records.tournaments import Tournament
from referee import random_setup
from referee.types import SETUP_ACTIONS, Position


def fixture_of(tournament: Tournament, doctor: str, plague: str, number: int) -> Fixture:
    assert tournament.seed is not None and tournament.setup_seed is not None
    if tournament.book:
        start = books.opening(tournament.book, tournament.setup_seed, number)
    elif tournament.setups:
        start = tournament.setups[number % len(tournament.setups)]
    else:
        start = _drawn(tournament.setup_seed, number)
    return Fixture(doctor, plague, number, Position(start.tiles) if tournament.play_setup else start, tournament.seed)


_drawn = lru_cache(maxsize=256)(random_setup)


def flags_of(tournament: Tournament, fixture: Fixture) -> GameFlags:
    flags = GameFlags.PLAYED_SETUP if len(fixture.start.history) < SETUP_ACTIONS else GameFlags.ORDINARY
    return flags | GameFlags.SEQUENTIAL if tournament.sprt else flags


def missing_fixtures(store: Store, tournament: Tournament, pairs: dict[Pairing, int]) -> Schedule:
    """The fixtures not yet played, if each pairing is to have that many pairs."""
    tournament_id = tournaments.id_of(store, tournament.name)
    ids = {name: entrants.id_of(store, name) for name in {name for pairing in pairs for name in pairing}}

    def played(doctor: str, plague: str) -> set[int]:
        return games.played_numbers(store, tournament_id, ids[doctor], ids[plague])

    def missing(first: str, second: str, count: int) -> Iterator[Fixture]:
        seatings = [(doctor, plague, played(doctor, plague)) for doctor, plague in ((first, second), (second, first))]
        for number in range(count):
            yield from (
                fixture_of(tournament, doctor, plague, number)
                for doctor, plague, done in seatings
                if number not in done
            )

    schedule = Schedule()
    for (first, second), count in pairs.items():
        done = sum(number < count for seats in ((first, second), (second, first)) for number in played(*seats))
        schedule.add((min(first, second), max(first, second)), missing(first, second, count), 2 * count - done)
    return schedule
