"""The private messages between the scheduler and the referee. Unlike the protocol, they may change."""

from msgspec import Struct

from referee.types import Reason, Side


class ControlMessage(Struct, tag=True, array_like=True):
    pass


class Credentials(Struct, array_like=True):
    secret: str
    public_key: str | None = None


class Open(ControlMessage):
    endpoint: str
    entrants: dict[str, Credentials]
    listen: str | None = None
    secret_key: str | None = None
    """With one, `listen` takes only CURVE clients whose keys belong to an entrant."""
    patience: float = 60.0
    """How long a host on a clock may leave a turn uncollected before it is reported `Silent`."""
    audit: bool = False
    """Whether every refusal is reported as a `RefusalReport`."""


class Seat(Struct, array_like=True, gc=False):
    name: str
    client: str
    seed: int
    turn_time: float | None = None


class Start(ControlMessage):
    game: int
    tiles: bytes
    history: bytes
    doctor: Seat
    plague: Seat


class Cancel(ControlMessage):
    games: list[int]


class Adjourn(ControlMessage):
    """End each game as void when its mover next changes, so that it can go on elsewhere with no thought lost."""

    games: list[int]


class Finish(ControlMessage):
    """Tell every player that asks that it is done."""


class Close(ControlMessage):
    """Exit, once the last replies have left the process."""


class Ready(ControlMessage):
    listening: str | None


class Joined(ControlMessage):
    name: str
    client: str
    capacity: int
    setup: bool


class Silent(ControlMessage):
    name: str
    client: str


class Dismissed(ControlMessage):
    """This host has been told that it is done."""

    name: str
    client: str


class Ended(ControlMessage):
    game: int
    history: bytes
    turn_lengths: bytes
    turns: int
    winner: Side | None
    reason: Reason


class RefusalReport(ControlMessage):
    name: str | None
    code: str
    message: str


class Heartbeat(ControlMessage):
    """A sign of progress. A player process names the entrant that it now works for."""

    entrant: str | None = None
    loading: bool = False
    evaluations: int = 0


class Failed(ControlMessage):
    """An entrant, or with no name the whole process, cannot go on."""

    entrant: str | None
    message: str


Command = Open | Start | Cancel | Adjourn | Finish | Close
Event = Ready | Joined | Silent | Dismissed | Ended | RefusalReport | Heartbeat | Failed
