"""The messages between a worker process and an inference server, the process that runs all networks on one GPU.

Each is one msgpack frame. `Evaluate` and `Evaluated` are followed by a second frame of raw rows.
"""

from msgspec import Struct

from players.agents.specs import NetworkSpec

MAX_REQUEST_ROWS = 1024


class _Message(Struct, tag=True, array_like=True, frozen=True):
    """A message between a worker and an inference server."""


class Acquire(_Message, frozen=True):
    """Request: load this network and keep it on the device until it is released. The reply is `Location` or
    `Refused`.
    """

    network: NetworkSpec


class Location(_Message, frozen=True):
    """Where a network's weights are on the device: a stack (networks of one architecture), and a slot in that stack.

    Networks in one stack can share a request and a forward pass.
    """

    stack: int
    slot: int


class Refused(_Message, frozen=True):
    """Reply: the network cannot be loaded on any device, for example because its file is missing."""

    cause: str


class Release(_Message, frozen=True):
    """Request: undo one `Acquire`, so that the server may evict the network. There is no reply."""

    location: Location


class Evaluate(_Message, frozen=True):
    """Request: evaluate the positions whose network inputs, one row each, are in the next ZeroMQ frame.

    Attributes:
        number: An id for the request, which the reply repeats.
        stack: The stack that holds all the networks of this request.
        slots: The slot of the network for each consecutive group of rows.
        counts: The number of rows in each group. The first `counts[0]` rows are for `slots[0]`, and so on.
        dtype: The numpy type code of the input rows.
    """

    number: int
    stack: int
    slots: list[int]
    counts: list[int]
    dtype: str


class Evaluated(_Message, frozen=True):
    """Reply to the `Evaluate` request with the same `number`. The next frame has its float32 output rows."""

    number: int
    seconds_per_row: float
    """The device time of the forward pass, divided by the number of positions in the pass."""


InferenceRequest = Acquire | Release | Evaluate
Reply = Location | Refused | Evaluated
