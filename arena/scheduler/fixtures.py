"""A tournament's fixtures. They are a function of its stored terms and games, so there is no state to restore."""

import math
from collections.abc import Iterator, Mapping
from itertools import pairwise

from arena.execution.schedule import Fixture, Pairing, Schedule, pairing_of
from arena.execution.types import ResolvedEntrant, ResolvedEntrants
from records.db import games
from records.db.database import Store
from records.db.tournaments import Tournament
from records.record import GameFlags
from referee.types import SETUP_ACTIONS, Position

_WAVE_GROWTH = 1.15
"""Each wave takes the pairs this much further than the one before, so no pairing is ever far ahead of another."""


def fixture_of(tournament: Tournament, doctor: ResolvedEntrant, plague: ResolvedEntrant, number: int) -> Fixture:
    assert tournament.seed is not None and tournament.setup_seed is not None
    pairing = None if tournament.same_starts else (_lasting_label(doctor), _lasting_label(plague))
    start = tournament.starts.position(tournament.setup_seed, number, pairing)
    if tournament.play_setup:
        start = Position(start.tiles)
    return Fixture(doctor.name, plague.name, number, start, tournament.seed)


def _lasting_label(entrant: ResolvedEntrant) -> str:
    """What an entrant's starting positions depend on. It must be the same in any database, for the seed to fix them.

    That is the identity of a built-in or a network, which a rename does not change. Any other entrant's identity is
    drawn at random, so its name is used.
    """
    return entrant.entrant.identity if entrant.is_hosted else entrant.name


def flags_of(tournament: Tournament, fixture: Fixture) -> GameFlags:
    flags = GameFlags.PLAYED_SETUP if len(fixture.start.history) < SETUP_ACTIONS else GameFlags.ORDINARY
    return flags | GameFlags.SEQUENTIAL if tournament.sprt else flags


def missing_fixtures(
    store: Store, tournament: Tournament, entrants: ResolvedEntrants, pairs: Mapping[Pairing, int], *, in_waves: bool
) -> Schedule:
    """The fixtures not yet played, if each pairing is to have that many pairs.

    With `in_waves` all pairings go on side by side. Otherwise each is finished before the next, in the order given.
    """

    def missing(seatings: dict[Pairing, set[int]], numbers: range) -> Iterator[Fixture]:
        for number in numbers:
            for (doctor, plague), played in seatings.items():
                if number not in played:
                    yield fixture_of(tournament, entrants[doctor], entrants[plague], number)

    schedule, played_numbers = Schedule(), games.played_numbers(store, tournament.name, pairs)
    for (first, second), count in pairs.items():
        seatings = {seats: played_numbers[seats] for seats in ((first, second), (second, first))}
        for wave, numbers in enumerate(_waves(count) if in_waves else [range(count)]):
            due = sum(len(numbers) - sum(number in numbers for number in played) for played in seatings.values())
            schedule.add(pairing_of(first, second), missing(seatings, numbers), due, wave)
    return schedule


def _waves(pairs: int) -> list[range]:
    """The pairs' numbers, wave by wave."""
    ends = [0]
    while ends[-1] < pairs:
        ends.append(min(pairs, max(ends[-1] + 1, math.floor(_WAVE_GROWTH * ends[-1]))))
    return [range(first, last) for first, last in pairwise(ends)]
