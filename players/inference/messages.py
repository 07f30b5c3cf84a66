"""The messages between a worker and an inference server.

Each is one msgpack frame. `Evaluate` and `Evaluated` are followed by a second frame of raw float32 rows.
"""

from msgspec import Struct

from players.agents.specs import NetworkSpec

MAX_REQUEST_ROWS = 1024


class _Message(Struct, tag=True, array_like=True, frozen=True):
    """A message between a worker and an inference server."""


class Acquire(_Message, frozen=True):
    """Request: keep this network on the device until it is released. The reply is `Location` or `Refused`."""

    network: NetworkSpec


class Location(_Message, frozen=True):
    """Where a network's weights are. Networks in the same stack can share a request and a forward pass."""

    stack: int
    slot: int


class Refused(_Message, frozen=True):
    """Reply: the network cannot be loaded on any device, as when its file is missing."""

    cause: str


class Release(_Message, frozen=True):
    """InferenceRequest with no reply: undo one `Acquire`."""

    location: Location


class Evaluate(_Message, frozen=True):
    """Request: evaluate the input rows of the next frame. The first `counts[0]` are for `slots[0]`, and so on."""

    number: int
    stack: int
    slots: list[int]
    counts: list[int]


class Evaluated(_Message, frozen=True):
    """Reply to the `Evaluate` of this number. The next frame has one output row for each input row."""

    number: int
    seconds_per_row: float
    """The device's time for the forward pass, divided by the positions in it."""


InferenceRequest = Acquire | Release | Evaluate
Reply = Location | Refused | Evaluated
