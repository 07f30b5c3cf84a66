"""The `tournaments` command: listing the tournaments and their progress."""

import time
from dataclasses import dataclass, replace

from arena.base.results import Result
from arena.base.text import duration, plural
from arena.scheduler.kinds import KINDS
from arena.scheduler.match_result import MatchResult
from records.db import games, tournaments
from records.db.database import Store
from records.db.games import SeatingCounts
from records.db.tournaments import CallProgress, Tournament
from referee.support.suggestions import suggestion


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
        stopped: Whether the latest invocation was interrupted, or failed, before it had finished.
        played: If it is running or stopped, the number of games that the latest invocation has played.
        expected: The number of games that this invocation expects to play in all, or None if that is unknown.
        status: The status text beside that invocation's progress bar, such as the widest confidence interval and the
            target error, or None.
        seconds_left: If it is running, the estimated remaining time, or None if there is no estimate.
        resume: If it is stopped, the command that resumes it.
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
    running: bool = False
    stopped: bool = False
    played: int | None = None
    expected: int | None = None
    status: str | None = None
    seconds_left: float | None = None
    resume: str | None = None

    @property
    def progress_text(self) -> str:
        """The progress of a running or stopped invocation in words, as beside its progress bar. Otherwise empty."""
        if self.played is None:
            return ""
        amount = plural(self.played, "game")
        left = f"{duration(self.seconds_left)} left" if self.seconds_left else None
        if self.expected:
            amount = f"{self.played:,} of {'about ' if self.due is None else ''}{plural(self.expected, 'game')}"
        return ", ".join(filter(None, [amount, self.status, left]))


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
    )
    return with_activity(store, info), match


def with_activity(store: Store, info: TournamentInfo) -> TournamentInfo:
    """Return a copy of a tournament's summary with its live progress refreshed. This is cheap, unlike `describe`.

    The refreshed fields are `running`, `stopped`, `played`, `expected`, `status`, `seconds_left` and `resume`.
    """
    lock = tournaments.lock_name(info.name)
    # The lock is tested on both sides of the read, so that a call that starts or ends meanwhile does not seem stopped.
    was_running, progress = store.is_running(lock), tournaments.progress_of(store, info.name)
    running = was_running or store.is_running(lock)
    stopped = bool(progress) and not running and info.due != 0 and _has_plan(store, info.name)
    shown = progress if progress and (running or stopped) else None
    call = shown or CallProgress()
    left = round(call.ends_at - time.time(), 1) if running and call.ends_at else 0
    return replace(
        info,
        running=running,
        stopped=stopped,
        played=shown.played if shown else None,
        expected=call.expected,
        status=call.status or None,
        seconds_left=left if left > 0 else None,
        resume=suggestion("tournament", resume=True, name=info.name) if stopped else None,
    )


def _has_plan(store: Store, name: str) -> bool:
    """Return whether a tournament has a stored plan (its entrants and amount of play), and so can be resumed.

    The plan is deleted when too many of the tournament's entrants are removed.
    """
    return bool((stored := tournaments.find(store, name)) and stored.plan)


def _entrants_of(tournament: Tournament, counts: SeatingCounts) -> list[str]:
    """Return the entrants of the tournament's latest plan in order, then any others with games in it, by name."""
    # In a match that is named `A v B`, A comes first.
    by_name = sorted({name for seats in counts for name in seats})
    played = sorted(by_name, key=lambda name: not tournament.name.startswith(f"{name} v "))
    return list(dict.fromkeys([*(tournament.plan.entrants if tournament.plan else ()), *played]))
