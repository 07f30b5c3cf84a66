"""A match between two entrants, of fixed length or as a sequential test."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from arena import defaults
from arena.cli.output import say
from arena.execution.schedule import Schedule
from arena.ratings.fit import Games
from arena.ratings.sprt import SequentialTest, Verdict, thresholds
from arena.ratings.table import Rating, Table
from arena.scheduler.fixtures import missing_fixtures
from arena.scheduler.formats import play_to_target, say_if_reused
from arena.scheduler.session import Session
from records import games, tournaments
from records.games import StoredGame
from records.record import Record
from referee.errors import ArenaError
from referee.types import FORFEITS, Side


@dataclass(frozen=True, slots=True)
class SideResult:
    score: float
    mean_turns_to_win: float | None


@dataclass(frozen=True, slots=True)
class MatchResult:
    """Scores, ratings and pair counts are the first entrant's."""

    score: float
    rating: Rating
    superiority: float
    verdict: Verdict
    test: SequentialTest
    sides: dict[str, dict[Side, SideResult]]
    repeats: int
    forfeits: int
    voids: int


def match_name(first: str, second: str, seed: int | None, play_setup: bool) -> str:
    return f"{first} v {second}" + (f" seed {seed}" if seed is not None else "") + " played set-up" * play_setup


def play_match(session: Session, pairs: int | None, target: float | None) -> MatchResult:
    (first, second), tournament = session.contenders, session.tournament
    test = SequentialTest(tournament.sprt)
    pairs = pairs or (defaults.PAIRS_CAP if tournament.sprt or target else defaults.PAIRS)
    which = games.Filter(tournaments=(tournament.name,), players=(first, second), fixtures_only=True)

    def count(number: int | None, doctor: str | None, winner: str | None, key: int) -> None:
        assert number is not None
        for_doctor = _doctor_points(winner)
        test.add(number, for_doctor if doctor == first else 2 - for_doctor, (doctor, key))

    def on_game(record: Record) -> None:
        count(
            record.number, record.doctor.name, record.outcome.winner if record.outcome else None, games.play_key(record)
        )

    if target:
        if tournament.sprt:
            raise ArenaError(f"{tournament.name!r} is a sequential test; give --target-error another --name")
        play_to_target(session, [(first, second)], target, pairs, anchor=second)
    for game in games.select(session.store, which, with_sgf=False):
        count(game.number, game.doctor, game.winner, game.play_key)
    if test.verdict is Verdict.UNDECIDED and not target:
        say_if_reused(session, pairs)
        schedule = missing_fixtures(session.store, tournament, {(first, second): pairs})
        if tournament.sprt is None:
            session.play(schedule, on_game)
        else:
            say(f"Testing {tournament.sprt}, for at most {pairs:,} pairs.")
            _play_until_decided(session, schedule, test, on_game)
    counted = [
        game for game in games.select(session.store, which, with_sgf=False) if (game.number or 0) < test.next_number
    ]
    if not counted:
        raise ArenaError(f"no pair of games was finished, as {' and '.join(session.withdrawn)} was withdrawn")
    return _result(first, second, counted, test, sum(tournaments.voids(session.store, which.tournaments).values()))


def _play_until_decided(
    session: Session, schedule: Schedule, test: SequentialTest, on_game: Callable[[Record], None]
) -> None:
    assert test.bounds is not None
    (lower, upper), released, newest = thresholds(test.bounds), Schedule(), -1

    def is_decided() -> bool:
        """Also lets more pairs start. Those that run far ahead of the count would mostly be wasted."""
        nonlocal newest
        while len(schedule) and newest < test.next_number + max(session.lead, test.next_number // 2):
            fixture = schedule.take(next(iter(schedule.pairings())))
            released.add(fixture.pairing, [fixture], 1)
            newest = fixture.number
        return test.verdict is not Verdict.UNDECIDED

    is_decided()
    session.play(released, on_game, is_decided, lambda: f"LLR {test.ratio:+.2f} in ({lower:.2f}, {upper:.2f})")


def _doctor_points(winner: str | None) -> int:
    return 1 if winner is None else 2 * (winner == Side.DOCTOR)


def _result(first: str, second: str, counted: list[StoredGame], test: SequentialTest, voids: int) -> MatchResult:
    distinct = list({(game.doctor, game.play_key): game for game in counted}.values())
    doctor = np.array([game.doctor == second for game in distinct], int)
    scores = np.array([_doctor_points(game.winner) / 2 for game in distinct])
    setups = np.unique([game.setup_key for game in distinct], return_inverse=True)[1]
    table = Table([first, second], Games(2, doctor, 1 - doctor, scores, setups), anchor=second)
    row = next(row for row in table.rows if row.name == first)
    by_interval = (
        Verdict.BETTER if row.rating.low > 0 else Verdict.NOT_BETTER if row.rating.high < 0 else Verdict.UNDECIDED
    )
    return MatchResult(
        score=row.score,
        rating=row.rating,
        superiority=float(table.difference(first, second).chance_positive[0]),
        verdict=test.verdict if test.bounds else by_interval,
        test=test,
        sides={name: {side: _side_result(name, side, distinct) for side in Side} for name in (first, second)},
        repeats=len(counted) - len(distinct),
        forfeits=sum(game.reason in FORFEITS for game in distinct),
        voids=voids,
    )


def _side_result(name: str, side: Side, played: list[StoredGame]) -> SideResult:
    own = [game for game in played if getattr(game, side) == name]
    turns = [game.turns for game in own if game.winner == side]
    draws = sum(game.winner is None for game in own)
    return SideResult((len(turns) + draws / 2) / len(own), fmean(turns) if turns else None)
