"""The events that a tournament emits while it plays."""

from dataclasses import dataclass

from arena.base.events import Event, Notice
from arena.scheduler.result import TournamentResult
from records.record import Record


@dataclass(frozen=True, slots=True)
class TournamentStarted(Event):
    """Emitted when a tournament is about to play its games.

    Attributes:
        tournament: The tournament's name.
        entrants: The entrants that will play, or, if `is_estimate`, those that are being rated.
        games: The number of games to be played.
        can_stop_early: Whether `games` is only an upper limit, as in an SPRT.
        is_estimate: Whether `games` is a forecast, because play continues until the ratings are precise enough.
        purpose: If `is_estimate`, what the games are for: `rate` or `find the best of` the entrants.
        seconds: The cost model's guess of the wall-clock time. None on a cluster, whose size is not known.
    """

    tournament: str
    entrants: list[str]
    games: int
    can_stop_early: bool
    is_estimate: bool = False
    purpose: str = "rate"
    seconds: float | None = None


@dataclass(frozen=True, slots=True)
class PaceMeasured(Notice):
    """A notice that forecasts a tournament's remaining time from its pace so far.

    Attributes:
        seconds_left: The forecast, in seconds.
    """

    seconds_left: float = 0.0


@dataclass(frozen=True, slots=True)
class GameFinished(Event):
    """A game has been played and stored.

    Attributes:
        id: The stored game's id. None only for a person's game that ended before the person moved, and was not stored.
        tournament: The tournament's name.
        record: The game.
    """

    id: int | None
    tournament: str
    record: Record


@dataclass(frozen=True, slots=True)
class Standing(Event):
    """The current state of a running tournament, as lines of text: the leading rows of the table, or a
    match's score.
    """

    tournament: str
    lines: list[str]


@dataclass(frozen=True, slots=True)
class NewcomersRated(Event):
    """Emitted when `watch` has rated the new checkpoints in its folder. `result` summarises the games that
    it played.
    """

    result: TournamentResult
