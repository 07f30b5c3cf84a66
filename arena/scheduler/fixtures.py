"""Building fixtures.

A fixture is a scheduled game: two entrants, their sides, a starting position and a seed. It depends only on the
tournament's stored settings and the number of its game pair, so resuming needs no other state.
"""

from arena.execution.schedule import Fixture
from arena.execution.types import ResolvedEntrant
from arena.ratings.sprt.verdicts import doctor_points, is_unearned
from arena.scheduler.formats import GameScore
from records.db import game_writer
from records.db.tournaments import Tournament
from records.record import GameFlags, Record
from referee.types import SETUP_ACTIONS, Position


def fixture_of(tournament: Tournament, doctor: ResolvedEntrant, plague: ResolvedEntrant, number: int) -> Fixture:
    """Return the scheduled game in which these two entrants play these sides in game pair `number`."""
    assert tournament.seed is not None and tournament.setup_seed is not None
    pairing = None if tournament.same_starts else (_lasting_label(doctor), _lasting_label(plague))
    start = tournament.starts.position(tournament.setup_seed, number, pairing)
    if tournament.play_setup:
        start = Position(start.tiles)
    return Fixture(doctor.name, plague.name, number, start, tournament.seed)


def _lasting_label(entrant: ResolvedEntrant) -> str:
    """Return the label from which an entrant's starting positions are derived.

    The label must be the same in every database, so that the seed alone fixes the positions. A built-in or a checkpoint
    uses its identity (an id that holds across databases), which survives a rename. Other entrants have random
    identities, so they use their name.
    """
    return entrant.entrant.identity if entrant.is_hosted or entrant.checkpoint else entrant.name


def flags_of(tournament: Tournament, fixture: Fixture) -> GameFlags:
    """Return the flags to store with a scheduled game: whether the players make the set-up, and whether it is part of a
    sequential test (SPRT).
    """
    flags = GameFlags.PLAYED_SETUP if len(fixture.start.history) < SETUP_ACTIONS else GameFlags.ORDINARY
    return flags | GameFlags.SEQUENTIAL if tournament.sprt else flags


def score_of(record: Record) -> GameScore:
    """Return the result of a finished game, in the form that a tournament format needs to choose further games."""
    assert record.doctor.name and record.plague.name and record.number is not None
    points = doctor_points(record.outcome.winner if record.outcome else None)
    keys = game_writer.setup_key(record), game_writer.play_key(record)
    return GameScore(record.doctor.name, record.plague.name, record.number, points, *keys, is_unearned(record))
