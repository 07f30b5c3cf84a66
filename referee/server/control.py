"""The private messages between the scheduler and the referee. Unlike the protocol, they may change."""

from msgspec import Struct

from referee.types import Reason, Side


class ControlMessage(Struct, tag=True, array_like=True):
    """A message on the pipe between the scheduler and one of its child processes."""


class Credentials(Struct, array_like=True):
    """What an entrant must show in its `hello`."""

    secret: str
    public_key: str | None = None


class Open(ControlMessage):
    """The referee's first command: where to listen, and who may play."""

    endpoint: str
    entrants: dict[str, Credentials]
    listen: str | None = None
    secret_key: str | None = None
    """With one, `listen` takes only CURVE clients whose keys belong to an entrant."""
    silence_limit: float = 60.0
    """How long a client on a clock may leave a turn uncollected before it is reported `Silent`."""
    audit: bool = False
    """Whether every refusal is reported as a `RefusalReport`."""


class SeatAssignment(Struct, array_like=True, gc=False):
    """Which client plays one side of a game, with its seed and its seconds for a turn."""

    name: str
    client: str
    seed: int
    turn_time: float | None = None


class Start(ControlMessage):
    """Start a game from this position."""

    game: int
    tiles: bytes
    history: bytes
    doctor: SeatAssignment
    plague: SeatAssignment
    one_turn: bool = False
    """Whether it ends as void after its first turn, as a puzzle does."""


class Cancel(ControlMessage):
    """End these games as void."""

    games: list[int]


class Adjourn(ControlMessage):
    """Stop each game when its mover next changes, so that it can go on in another worker with no search lost."""

    games: list[int]


class Finish(ControlMessage):
    """Tell every player that asks that it is done."""


class Close(ControlMessage):
    """Exit, once the last replies have left the process."""


class Ready(ControlMessage):
    """The referee is answering. `listening` is its public endpoint, if it has one."""

    listening: str | None


class Joined(ControlMessage):
    """A client has said `hello`."""

    name: str
    client: str
    capacity: int
    setup: bool


class Silent(ControlMessage):
    """A client has stopped collecting its turns."""

    name: str
    client: str


class Dismissed(ControlMessage):
    """A client has been told that the tournament is over."""

    name: str
    client: str


class Ended(ControlMessage):
    """A game has a result."""

    game: int
    history: bytes
    turn_lengths: bytes
    turns: int
    winner: Side | None
    reason: Reason


class Adjourned(ControlMessage):
    """A game has stopped as `Adjourn` asked, and can go on from `history`."""

    game: int
    history: bytes


class RefusalReport(ControlMessage):
    """A request was refused. It is sent only for `Open.audit`."""

    name: str | None
    code: str
    message: str


class Heartbeat(ControlMessage):
    """A sign of life. A worker names the entrant that it is now working for."""

    entrant: str | None = None
    loading: bool = False
    evaluations: int = 0
    """Positions given to networks so far."""
    steps: int = 0
    """Work done so far: the referee's accepted moves, or a worker's steps of search."""
    open_actions: int = 0
    """From the referee: the actions played in games that are still going on."""
    lookups: int = 0
    """From a worker: the positions that it has looked up in evaluation caches. `evaluations` were the misses."""


class Warned(ControlMessage):
    """Something that the user should know, and that stops nothing."""

    text: str


class DevicesFound(ControlMessage):
    """The devices on which networks can run: `cpu` alone, or each working `cuda:N`."""

    names: list[str]


class InferenceStatistics(ControlMessage):
    """What an inference server has done so far."""

    passes: int = 0
    positions: int = 0
    loads: int = 0
    """How many times a network was put on the device."""
    busy_seconds: float = 0.0


class CpuUsed(ControlMessage):
    """The time spent on an entrant's turns since the last report: a worker's CPU time, and its share of a GPU's."""

    entrant: str
    seconds: float
    turns: int


class Failed(ControlMessage):
    """An entrant, or with no name the whole process, cannot go on."""

    entrant: str | None
    message: str


Command = Open | Start | Cancel | Adjourn | Finish | Close
Event = (
    Ready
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
