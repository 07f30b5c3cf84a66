"""The `tournaments` command: listing the tournaments and their progress."""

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
    """A summary of a tournament or match, as listed by `tournaments`.

    Attributes:
        name: The tournament's name.
        kind: `tournament`, `match`, or `collection` for imported or human games.
        entrants: The entrants of the latest invocation, followed by any others that have games in the tournament.
        games: The number of stored games.
        due: The number of games left to complete the latest invocation. None if that is unknown, as for an undecided
            sequential test.
        starts: The source of starting positions: `dealt`, `played set-up`, an opening book such as `balanced-1`, or the
            number of set-ups given in files. None for a collection.
        seed: The tournament's seed.
        verdict: For a match, the verdict on its first entrant.
        last_activity: When a game was last added, in UTC.
        running: Whether a process is playing the tournament.
    """

    name: str
    kind: str
    entrants: list[str]
    games: int
    due: int | None
    starts: str | None
    seed: int | None
    verdict: str | None
    last_activity: str | None
    running: bool


def list_tournaments(store: Store) -> list[TournamentInfo]:
    """Return a summary of every tournament and match, oldest first."""
    return [describe(store, tournament)[0] for tournament in tournaments.every_tournament(store)]


def describe(store: Store, tournament: Tournament) -> tuple[TournamentInfo, MatchResult | None]:
    """Return a tournament's summary and, if it is a match with at least one complete pair, its result so far."""
    counts = games.seating_counts(store, tournament.name)
    names = _entrants_of(tournament, counts)
    format = KINDS[tournament.format](tournament) if tournament.format else None
    match = format.verdict_so_far(store, names, counts) if format else None
    is_decided = bool(match and tournament.sprt and match.verdict != "undecided")
    starts = "played set-up" if tournament.play_setup else str(tournament.starts)
    info = TournamentInfo(
        name=tournament.name,
        kind=format.command if format else "collection",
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
    """Return the entrants of the tournament's latest plan in order, then any others with games in it, by name."""
    # In a match that is named `A v B`, A comes first.
    by_name = sorted({name for seats in counts for name in seats})
    played = sorted(by_name, key=lambda name: not tournament.name.startswith(f"{name} v "))
    return list(dict.fromkeys([*(tournament.plan.entrants if tournament.plan else ()), *played]))
