"""The interface of an executor, which plays scheduled games: the entrants that it is given, and the events that it
reports.
"""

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
    """A stored entrant together with what is needed to play it. `arena.entrants.kinds` has a subclass for each kind."""

    entrant: Entrant
    agent: AgentSpec | None = None
    """The description from which a worker builds its agent. None if the entrant is not hosted."""
    cost: float | None = None
    """The CPU seconds for its side of one game, if the scheduler's cost model has set them."""
    checkpoint: str | None = None
    """For a program that plays with a stored checkpoint, the path that replaces `{path}` in its command."""

    is_playable: ClassVar[bool] = True
    """Whether the entrant can take part in a tournament. People and imported names cannot."""
    is_hosted: ClassVar[bool] = False
    """Whether the arena's own worker processes play for the entrant, as they do for built-ins and networks. Only such
    entrants
    can replay stored games, or play on a cluster.
    """
    has_clock: ClassVar[bool] = False
    launcher: ClassVar[str | None] = None
    """The module of the helper process that the arena starts for an external entrant, if it needs one."""
    is_program: ClassVar[bool] = False
    """Whether the entrant is a program that the arena starts. It must say `hello` in time, and restarts with the
    referee.
    """
    joins_itself: ClassVar[bool] = False
    """Whether the entrant is started by its owner. The arena then waits for it, and cannot make a copy such as
    `NAME~2`.
    """
    needs_endpoint: ClassVar[bool] = False
    """Whether the referee must listen on a TCP endpoint for this entrant."""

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
        """The CPU seconds for the entrant's side of one game: `cost` if that is set, and otherwise the
        nominal guess.
        """
        return self.nominal_seconds_per_game if self.cost is None else self.cost

    @property
    def nominal_seconds_per_game(self) -> float:
        """A guess of `seconds_per_game` from the entrant's size and budget alone, which is the same on any machine."""
        return self.agent.resources(gpu=False).seconds_per_game if self.agent else _UNKNOWN_SECONDS_PER_GAME

    def one_thread(self) -> AbstractContextManager[None]:
        """Return a context manager that limits torch to one thread, for running this entrant's network in
        this process.
        """
        if not self.all_weights:
            return nullcontext()
        from players.networks.backends.threads import torch_threads  # Torch is imported only for a network.

        return torch_threads(1)

    def waiting_message(self, seconds: float, endpoint: str | None) -> str | None:
        """Return the text that tells the user that play is waiting for this entrant to connect.

        The text follows the words "Waiting for". It is None if an absence of `seconds` is too short to report.
        """
        return None


ResolvedEntrants = dict[str, ResolvedEntrant]


@dataclass(frozen=True, slots=True)
class PlayedFixture:
    """A fixture together with its finished game, and the device on which its networks ran."""

    fixture: Fixture
    ended: Ended
    played_on: PlayedOn = PlayedOn()  # noqa: RUF009 - it is a tuple

    def record(
        self, entrants: ResolvedEntrants, event: str, date: str, flags: GameFlags, family: str | None = None
    ) -> Record:
        """Return the game as a `Record`.

        Args:
            entrants: The entrants by name, including this game's two.
            event: The tournament's name.
            date: The date in ISO format.
            flags: The kind of game.
            family: The family of starting positions, if the game began from an opening book or from files.
        """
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


@dataclass(frozen=True, slots=True)
class Absent:
    """The remote players that have games due but are not connected. It is reported whenever that set changes."""

    names: frozenset[str]


ExecutorEvent = PlayedFixture | Fault | Absent | Notice | RefusalReport | CpuUsed


class Executor(Protocol):
    """Plays fixtures, either on this machine or on a cluster."""

    def play(self, schedule: Schedule) -> Iterator[list[ExecutorEvent]]:
        """Play until the schedule is empty and all its games have ended. The caller may add fixtures meanwhile.

        Yields:
            The events since the last yield. It yields several times a second, even if the list is empty.
        """

    def work_in_progress(self) -> float:
        """Return the estimated CPU seconds that the games already taken from the schedule still need."""


def played_on(seats: Iterable[tuple[ResolvedEntrant, str]]) -> PlayedOn:
    """Return the device on which a game's networks ran, and a label for their floating-point arithmetic.

    The label identifies what determines the rounding, and so whether a replay can give the same moves. `seats` holds
    each entrant that a worker process plays for, with that worker's device.
    """
    networks = [(entrant.agent, device) for entrant, device in seats if entrant.agent and entrant.all_weights]
    if not networks:
        return PlayedOn()
    device = next((device for agent, device in networks if agent.can_use_gpu), "cpu")
    return PlayedOn(device, ", ".join(sorted({str(agent.arithmetic(device)) for agent, device in networks})))
