"""What a run is given, and what it reports."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from arena import defaults
from arena.execution.processes import cores
from arena.execution.schedule import Fixture, Schedule
from records.entrants import Entrant
from records.record import GameFlags, Record
from records.weights import Weights
from referee.control import Ended, RefusalReport
from referee.types import Outcome, Side


@dataclass(frozen=True, slots=True)
class ResolvedEntrant:
    entrant: Entrant
    weights: Weights | None = None


ResolvedEntrants = dict[str, ResolvedEntrant]


@dataclass(frozen=True, slots=True)
class RunOptions:
    """How a run is carried out. None of it changes a game between built-ins or networks on one device."""

    workers: int = field(default_factory=cores)
    device: str = "auto"
    stall_timeout: float = defaults.STALL_TIMEOUT
    turn_time: float | None = defaults.TURN_TIME
    listen: str | None = None
    secret_key: str | None = None
    cluster: str | None = None
    logs: Path | None = None
    audit: bool = False
    """For checking an entrant: report each refusal."""


@dataclass(frozen=True, slots=True)
class PlayedFixture:
    fixture: Fixture
    ended: Ended

    def record(self, contenders: ResolvedEntrants, event: str, date: str, kind: GameFlags) -> Record:
        fixture, ended = self.fixture, self.ended
        return Record(
            tiles=fixture.start.tiles,
            history=ended.history,
            turn_lengths=ended.turn_lengths,
            turns=ended.turns,
            outcome=Outcome(ended.reason, ended.winner),
            doctor=contenders[fixture.doctor].entrant.seat(fixture.seat_seed(Side.DOCTOR)),
            plague=contenders[fixture.plague].entrant.seat(fixture.seat_seed(Side.PLAGUE)),
            event=event,
            date=date,
            number=fixture.number,
            seed=fixture.seed,
            kind=kind,
        )


@dataclass(frozen=True, slots=True)
class Fault:
    entrant: str | None
    """None where no entrant is to blame."""
    cause: str
    voids: int = 0
    withdrawn: bool = False

    def __str__(self) -> str:
        subject = f"{self.entrant}: " if self.entrant else ""
        if self.withdrawn:
            return f"{self.entrant} is withdrawn from this run: {self.cause}"
        replayed = f"; {self.voids} void game{'s' * (self.voids != 1)} will be played again" if self.voids else ""
        return f"{subject}{self.cause}{replayed}"


@dataclass(frozen=True, slots=True)
class Notice:
    text: str


ExecutorEvent = PlayedFixture | Fault | Notice | RefusalReport


class Executor(Protocol):
    """Somewhere that fixtures get played: this machine, or a cluster."""

    def play(self, schedule: Schedule) -> Iterator[list[ExecutorEvent]]:
        """Empty the schedule. Yields several times a second, with or without news."""
