"""The tournaments, with how far each has got."""

from dataclasses import dataclass

from arena.base.results import Result
from arena.scheduler.kinds import KINDS
from arena.scheduler.match_result import MatchResult
from records.db import games, tournaments
from records.db.database import Store
from records.db.games import SeatingCounts
from records.db.tournaments import Tournament


@dataclass(frozen=True, kw_only=True)
class TournamentInfo(Result):
    """A tournament or match, as `tournaments` lists it."""

    name: str
    kind: str
    """`tournament`, `match`, or `collection` for imported games and people's."""
    entrants: list[str]
    games: int
    due: int | None
    """How many more it takes to finish what was last asked. None if that is unknown, as until a test decides."""
    starts: str | None
    """`dealt`, `played set-up`, a book such as `balanced-1`, or a number of given set-ups."""
    seed: int | None
    verdict: str | None
    """A match's verdict on its first entrant."""
    last_activity: str | None
    """When it last got a game, in UTC."""
    running: bool


def list_tournaments(store: Store) -> list[TournamentInfo]:
    return [describe(store, tournament)[0] for tournament in tournaments.every_tournament(store)]


def describe(store: Store, tournament: Tournament) -> tuple[TournamentInfo, MatchResult | None]:
    """How a tournament stands. For a match that has a whole pair, also what `match` would say of its games."""
    counts = games.seating_counts(store, tournament.name)
    names = _entrants_of(tournament, counts)
    format = KINDS[tournament.format](tournament) if tournament.format else None
    match = format.verdict_so_far(store, names, counts) if format else None
    is_decided = bool(match and tournament.sprt and match.verdict != "undecided")
    starts = "played set-up" if tournament.play_setup else str(tournament.starts)
    info = TournamentInfo(
        name=tournament.name,
        kind=format.kind if format else "collection",
        entrants=names,
        games=sum(count.games for count in counts.values()),
        due=format.games_due(counts) if format and not is_decided else 0,
        starts=starts if format else None,
        seed=tournament.seed,
        verdict=str(match.verdict) if match else None,
        last_activity=tournament.last_played,
        running=store.is_running(tournaments.lock_name(tournament.name)),
    )
    return info, match


def _entrants_of(tournament: Tournament, counts: SeatingCounts) -> list[str]:
    """The entrants last asked for, in that order, and then by name any others that have games in it."""
    # In a match that is named `A v B`, A comes first.
    by_name = sorted({name for seats in counts for name in seats})
    played = sorted(by_name, key=lambda name: not tournament.name.startswith(f"{name} v "))
    return list(dict.fromkeys([*(tournament.plan.entrants if tournament.plan else ()), *played]))
