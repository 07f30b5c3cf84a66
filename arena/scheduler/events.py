"""What a tournament reports while it runs."""

from dataclasses import dataclass

from arena.base.events import Event
from arena.scheduler.result import TournamentResult
from records.record import Record


@dataclass(frozen=True, slots=True)
class TournamentStarted(Event):
    """Play is about to begin. `games` are those still due: at most that many if `can_stop_early`.

    With `is_estimate`, play goes on until the ratings of `entrants` are precise enough, and `games` is a forecast.
    """

    tournament: str
    entrants: list[str]
    games: int
    can_stop_early: bool
    is_estimate: bool = False


@dataclass(frozen=True, slots=True)
class GameFinished(Event):
    """A game has been played and stored under `id`. That is None only for a game that ended before its person moved."""

    id: int | None
    tournament: str
    record: Record


@dataclass(frozen=True, slots=True)
class Standing(Event):
    """How a running tournament stands, in a few lines of text: its leading rows, or a match's score."""

    tournament: str
    lines: list[str]


@dataclass(frozen=True, slots=True)
class NewcomersRated(Event):
    """`watch` has played the games of the checkpoints that had arrived."""

    result: TournamentResult
