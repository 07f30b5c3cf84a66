"""The private messages between the scheduler and its child processes. Unlike the public protocol, they may change.

Commands go from the scheduler to a child, and events come back.
"""

from msgspec import Struct

from referee.types import Reason, Side


class ControlMessage(Struct, tag=True, array_like=True):
    """A message on the pipe between the scheduler and one of its child processes."""


class Credentials(Struct, array_like=True):
    """The secret that an entrant must send in its `hello`, and the CURVE public key that it must use over TCP."""

    secret: str
    public_key: str | None = None


class Admit(ControlMessage):
    """Command: replace the set of entrants that may play. The referee confirms it with `Admitted`.

    An entrant whose credentials are unchanged keeps its tickets. All other tickets become invalid.

    Attributes:
        entrants: The credentials of each entrant, by name.
        silence_limit: The seconds that a client on a clock may leave a turn uncollected before it is reported `Silent`.
        audit: Whether to report every refused request as a `RefusalReport`.
    """

    entrants: dict[str, Credentials]
    silence_limit: float = 60.0
    audit: bool = False


class Open(ControlMessage):
    """The referee's first command.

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
    """Command: end these games as void."""

    games: list[int]


class Adjourn(ControlMessage):
    """Command: stop each game at the end of its current turn, so that another worker can continue it with no search
    lost.
    """

    games: list[int]


class Finish(ControlMessage):
    """Command: answer these entrants' `status` requests with `done`, until the next `Admit`."""

    entrants: list[str]


class Pause(ControlMessage):
    """Command for any process of a pool: sleep until the next command, and exit if none comes within `seconds`."""

    seconds: float


class Close(ControlMessage):
    """Command: exit once the last replies have been sent."""


class Ready(ControlMessage):
    """Event: the referee is accepting requests. `listening` is its TCP endpoint, if it has one."""

    listening: str | None


class Admitted(ControlMessage):
    """Event: the referee has carried out an `Admit`."""


class Joined(ControlMessage):
    """Event: a client has said `hello`. It takes up to `capacity` games, and `setup` says whether it can play the
    set-up.
    """

    name: str
    client: str
    capacity: int
    setup: bool


class Silent(ControlMessage):
    """Event: a client has stopped asking for its turns."""

    name: str
    client: str


class Dismissed(ControlMessage):
    """Event: a client has received the `status` reply that says `done`."""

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
    """Event: the process is alive. A worker names the `entrant` that it is working for, to be blamed if it
    then dies.
    """

    entrant: str | None = None
    loading: bool = False
    evaluations: int = 0
    """The number of positions that a worker has given to networks so far."""
    steps: int = 0
    """A counter of progress: the moves that the referee has accepted, or a worker's search steps."""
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
