"""The private messages between the tournament scheduler and its child processes, such as the referee and the workers.

*Commands* go from the scheduler to a child, and *events* come back. Unlike the public protocol between players and the
referee, these messages may change between releases. An *entrant* is a named player, and a *client* is one connection
that plays for an entrant.
"""

from msgspec import Struct

from referee.types import Reason, Side


class ControlMessage(Struct, tag=True, array_like=True):
    """A message on the pipe between the scheduler and one of its child processes."""


class Credentials(Struct, array_like=True):
    """An entrant's login: the secret for its `hello` request, and the ZeroMQ CURVE public key that it must use over
    TCP.
    """

    secret: str
    public_key: str | None = None


class Admit(ControlMessage):
    """Command: replace the set of entrants that may play. The referee confirms the change with `Admitted`.

    An entrant whose credentials are unchanged keeps its tickets (login tokens). All other tickets become invalid.

    Attributes:
        entrants: The credentials of each entrant, by name.
        silence_limit: How many seconds a client that plays with a time limit may go without fetching a turn that is
            waiting for it, before the referee sends a `Silent` event.
        audit: Whether to report every refused request as a `RefusalReport`.
    """

    entrants: dict[str, Credentials]
    silence_limit: float = 60.0
    audit: bool = False


class Open(ControlMessage):
    """The first command to the referee process, which says where to listen and which entrants may play.

    Attributes:
        endpoint: The private ipc endpoint to bind.
        admission: The first set of entrants.
        listen: A TCP endpoint to bind as well, for remote players.
        secret_key: The referee's CURVE key. With one, `listen` accepts only clients whose keys belong to an entrant.
    """

    endpoint: str
    admission: Admit
    listen: str | None = None
    secret_key: str | None = None


class SeatAssignment(Struct, array_like=True, gc=False):
    """One side of a new game: the entrant, the client that plays for it, its seed, and its seconds per turn."""

    name: str
    client: str
    seed: int
    turn_time: float | None = None


class Start(ControlMessage):
    """Command: start a game from the position given by `tiles` and `history`."""

    game: int
    tiles: bytes
    history: bytes
    doctor: SeatAssignment
    plague: SeatAssignment
    one_turn: bool = False
    """Whether the game ends, with no result, after its first turn. Puzzles use this."""


class Cancel(ControlMessage):
    """Command: end these games without a result."""

    games: list[int]


class Adjourn(ControlMessage):
    """Command: stop each of these games when its current turn ends, so that another worker process can continue it.

    Stopping between turns means that no search in progress is wasted.
    """

    games: list[int]


class Finish(ControlMessage):
    """Command: tell these entrants that play is over, by setting `done` in their `status` replies until the next
    `Admit`.
    """

    entrants: list[str]


class Pause(ControlMessage):
    """Command to any child process kept for reuse: sleep until the next command, and exit if none comes within
    `seconds`.
    """

    seconds: float


class Close(ControlMessage):
    """Command: exit once the last replies have been sent."""


class Ready(ControlMessage):
    """Event: the referee is accepting requests. `listening` is its TCP endpoint, if it has one."""

    listening: str | None


class Admitted(ControlMessage):
    """Event: the referee has replaced the set of entrants that may play, as an `Admit` command requested."""


class Joined(ControlMessage):
    """Event: a player's client has logged in to the referee.

    The client plays up to `capacity` games at once, and `setup` says whether it can play a game's set-up phase.
    """

    name: str
    client: str
    capacity: int
    setup: bool


class Silent(ControlMessage):
    """Event: a player's client has stopped asking the referee for its turns."""

    name: str
    client: str


class Dismissed(ControlMessage):
    """Event: a player's client has been told that play is over, by a `status` reply that says `done`."""

    name: str
    client: str


class Ended(ControlMessage):
    """Event: a game has ended."""

    game: int
    history: bytes
    turn_lengths: bytes
    turns: int
    winner: Side | None
    reason: Reason


class Adjourned(ControlMessage):
    """Event: a game has stopped as `Adjourn` requested. It can be continued from `history`."""

    game: int
    history: bytes


class RefusalReport(ControlMessage):
    """Event: the referee refused a request. It is sent only if `Admit.audit` is set."""

    name: str | None
    code: str
    message: str


class Heartbeat(ControlMessage):
    """Event: the child process is alive.

    A worker also names the `entrant` whose code it is running, so that the scheduler can blame that entrant if the
    worker then dies.
    """

    entrant: str | None = None
    loading: bool = False
    evaluations: int = 0
    """The number of positions that a worker has given to networks so far."""
    steps: int = 0
    """A counter of progress: from the referee, the number of accepted moves, and from a worker, the number of search
    steps.
    """
    open_actions: int = 0
    """From the referee: the total number of actions played so far in the unfinished games."""
    lookups: int = 0
    """From a worker: the number of positions looked up in evaluation caches. `evaluations` counts the misses."""


class Warned(ControlMessage):
    """Event: a warning for the user. Play continues."""

    text: str


class DevicesFound(ControlMessage):
    """Event: the devices on which networks can run. It is either `["cpu"]`, or each working `cuda:N`."""

    names: list[str]


class InferenceStatistics(ControlMessage):
    """Event: an inference server's totals since it started."""

    passes: int = 0
    positions: int = 0
    loads: int = 0
    """The number of times that a network was loaded onto the device."""
    busy_seconds: float = 0.0


class CpuUsed(ControlMessage):
    """Event: the time spent on an entrant's turns since the last report.

    From a worker, it is CPU time plus any share of a GPU's time. From the referee, for an entrant that plays on a
    clock, it is wall-clock time.
    """

    entrant: str
    seconds: float
    turns: int


class Failed(ControlMessage):
    """Event: an entrant cannot continue. If `entrant` is None, the whole process cannot."""

    entrant: str | None
    message: str


Command = Open | Admit | Start | Cancel | Adjourn | Finish | Pause | Close
Event = (
    Ready
    | Admitted
    | Joined
    | Silent
    | Dismissed
    | Ended
    | Adjourned
    | RefusalReport
    | Heartbeat
    | Warned
    | DevicesFound
    | InferenceStatistics
    | CpuUsed
    | Failed
)
