"""What an executor is given, and what it reports."""

from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import ClassVar, Protocol

from arena.base.events import Notice
from arena.execution.events import Fault
from arena.execution.schedule import Fixture, Schedule
from players.agents.specs import AgentSpec
from records.db.entrants import Entrant
from records.db.game_writer import PlayedOn
from records.db.weights import Weights
from records.record import GameFlags, Record
from referee.server.control import CpuUsed, Ended, RefusalReport
from referee.types import SETUP_ACTIONS, Outcome, Side

_UNKNOWN_SECONDS_PER_GAME = 0.1


@dataclass(frozen=True)
class ResolvedEntrant:
    """An entrant with all that is needed to have it play. `arena.entrants.kinds` has a subclass for each kind."""

    entrant: Entrant
    agent: AgentSpec | None = None
    """What a worker builds for it, if it is hosted."""
    cost: float | None = None
    """The seconds that its side of a game takes, once the scheduler's cost model has priced it."""

    is_playable: ClassVar[bool] = True
    """Whether it can be entered in a tournament."""
    is_hosted: ClassVar[bool] = False
    """Whether our own workers play for it. Only then can its games be played again, or on a cluster."""
    has_clock: ClassVar[bool] = False
    launcher: ClassVar[str | None] = None
    """The module of the process that we start for it, if it is not hosted and needs one."""
    is_program: ClassVar[bool] = False
    """Whether we run its program ourselves. Then it must say `hello` in time, and is restarted with the referee."""
    joins_itself: ClassVar[bool] = False
    """Whether somebody else starts it. Then it is waited for, and there can be no copy of it."""
    needs_endpoint: ClassVar[bool] = False
    """Whether the referee must listen on a TCP endpoint for it."""

    @property
    def name(self) -> str:
        return self.entrant.name

    @property
    def weights(self) -> Weights | None:
        return self.agent.network_weights if self.agent else None

    @property
    def all_weights(self) -> tuple[Weights, ...]:
        return self.agent.all_weights if self.agent else ()

    @property
    def can_use_gpu(self) -> bool:
        return self.agent is not None and self.agent.can_use_gpu

    @property
    def seconds_per_game(self) -> float:
        """The time that its side of a game takes on one core: its `cost`, or else a rough guess from its size."""
        if self.cost is not None:
            return self.cost
        return self.agent.resources(gpu=False).seconds_per_game if self.agent else _UNKNOWN_SECONDS_PER_GAME

    def one_thread(self) -> AbstractContextManager[None]:
        """For running its agent in this process: a block in which its network, if it has one, keeps to one thread."""
        if not self.all_weights:
            return nullcontext()
        from players.networks.backends.threads import torch_threads  # Torch is imported only for a network.

        return torch_threads(1)

    def waiting_message(self, seconds: float, endpoint: str | None) -> str | None:
        """What follows "Waiting for" once it has been absent so long, or None while there is nothing to say."""
        return None


ResolvedEntrants = dict[str, ResolvedEntrant]


@dataclass(frozen=True, slots=True)
class PlayedFixture:
    """A fixture with the game that filled it."""

    fixture: Fixture
    ended: Ended
    played_on: PlayedOn = PlayedOn()  # noqa: RUF009 - it is a tuple

    def record(
        self, entrants: ResolvedEntrants, event: str, date: str, flags: GameFlags, family: str | None = None
    ) -> Record:
        fixture, ended = self.fixture, self.ended
        return Record(
            tiles=fixture.start.tiles,
            history=ended.history,
            turn_lengths=ended.turn_lengths,
            turns=ended.turns,
            outcome=Outcome(ended.reason, ended.winner),
            doctor=entrants[fixture.doctor].entrant.seat(fixture.seat_seed(Side.DOCTOR)),
            plague=entrants[fixture.plague].entrant.seat(fixture.seat_seed(Side.PLAGUE)),
            event=event,
            date=date,
            number=fixture.number,
            seed=fixture.seed,
            kind=flags,
            family=family,
            opening=given if family and (given := len(fixture.start.history)) > SETUP_ACTIONS else None,
        )


ExecutorEvent = PlayedFixture | Fault | Notice | RefusalReport | CpuUsed


class Executor(Protocol):
    """Plays fixtures, on this machine or on a cluster."""

    def play(self, schedule: Schedule) -> Iterator[list[ExecutorEvent]]:
        """Empty the schedule. Yields several times a second, even if nothing has happened."""

    def work_in_progress(self) -> float:
        """The seconds, by the cost model, that the games taken from the schedule still need."""


def played_on(seats: Iterable[tuple[ResolvedEntrant, str]]) -> PlayedOn:
    """How a game's networks run on this machine, given each hosted entrant with its worker's device."""
    networks = [(entrant.agent, device) for entrant, device in seats if entrant.agent and entrant.all_weights]
    if not networks:
        return PlayedOn()
    device = next((device for agent, device in networks if agent.can_use_gpu), "cpu")
    return PlayedOn(device, ", ".join(sorted({str(agent.arithmetic(device)) for agent, device in networks})))
