"""A tournament's terms: fixing them the first time, holding later runs to them, and the fixtures they give."""

import secrets
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from arena.execution.schedule import Fixture, Pairing, Schedule, derived_seed
from records import entrants, games, tournaments
from records.record import GameFlags
from records.store import Store
from records.tournaments import SprtBounds, Tournament
from referee import ArenaError, random_setup
from referee.types import SETUP_ACTIONS, Position


@dataclass(frozen=True, slots=True)
class TournamentSpec:
    """What was asked for. Whatever is left out is taken from the stored tournament."""

    name: str
    seed: int | None = None
    setups: tuple[Position, ...] | None = None
    play_setup: bool = False
    sprt: SprtBounds | None = None
    is_match: bool = False
    """A match has set-ups of its own, unlike those of any tournament with the same seed."""


def get_or_create(store: Store, request: TournamentSpec) -> Tournament:
    with store.transaction():
        stored = tournaments.find(store, request.name)
        if stored is None or stored.seed is None:
            seed = secrets.randbelow(10**9) if request.seed is None else request.seed
            setup_seed = derived_seed(seed, request.name, bits=63) if request.is_match else seed
            stored = Tournament(request.name, seed, setup_seed, request.setups, request.play_setup)
        elif differences := list(_differences(stored, request)):
            raise ArenaError(
                f"{request.name!r} was started with {' and '.join(differences)}; give this one another --name"
            )
        tournament = replace(stored, sprt=stored.sprt or request.sprt)
        tournaments.save(store, tournament)
    return tournament


def _differences(stored: Tournament, request: TournamentSpec) -> Iterator[str]:
    if request.is_match != (stored.setup_seed != stored.seed):
        yield "`arena tournament`" if request.is_match else "`arena match`"
    if request.seed not in (None, stored.seed):
        yield f"seed {stored.seed}, not {request.seed}"
    if request.setups not in (None, stored.setups):
        yield (
            f"other set-ups ({len(stored.setups)} from files)"
            if stored.setups
            else "set-ups drawn from its seed, not --setups"
        )
    if request.play_setup and not stored.play_setup:
        yield "dealt set-ups, not --play-setup"
    if stored.sprt and request.sprt not in (None, stored.sprt):
        yield f"the bounds {stored.sprt}"


def fixture_of(tournament: Tournament, doctor: str, plague: str, number: int) -> Fixture:
    assert tournament.seed is not None and tournament.setup_seed is not None
    setups = tournament.setups
    start = setups[number % len(setups)] if setups else _drawn(tournament.setup_seed, number)
    return Fixture(doctor, plague, number, Position(start.tiles) if tournament.play_setup else start, tournament.seed)


_drawn = lru_cache(maxsize=256)(random_setup)


def kind_of(tournament: Tournament, fixture: Fixture) -> GameFlags:
    kind = GameFlags.PLAYED_SETUP if len(fixture.start.history) < SETUP_ACTIONS else GameFlags.ORDINARY
    return kind | GameFlags.SEQUENTIAL if tournament.sprt else kind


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
