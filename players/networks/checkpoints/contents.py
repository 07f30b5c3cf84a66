"""What a checkpoint holds, described before any weights are read into memory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from players.networks.checkpoints.names import quoted
from referee.support.errors import ArenaError

PLAIN, INTEGER, QUANTISED = "plain", "not floating-point", "quantised"
EXTRA_STATE = "_extra_state"
"""The last part of the key under which a state dict has a module's `get_extra_state()`."""


@dataclass(frozen=True, slots=True)
class SavedTensor:
    """A tensor in a file. Only one of the `PLAIN` form, a dense floating-point tensor, can be a weight."""

    shape: tuple[int, ...]
    load: Callable[[], Tensor]
    form: str = PLAIN
    """`PLAIN`, or else words that complete the sentence "the tensor is …"."""


@dataclass(frozen=True, slots=True)
class SavedModule:
    """A pickled `torch.nn.Module`: the full name of its class, and its attributes."""

    kind: str
    attributes: dict[str, Any]
    load: Callable[[object], Any]
    """Gives an attribute's value as plain data with its tensors, or raises `NotPlainData`."""


@dataclass(slots=True)
class Contents:
    """A checkpoint's tensors and pickled modules, by their dotted paths through dicts, lists and modules."""

    tensors: dict[str, SavedTensor] = field(default_factory=dict)
    modules: dict[str, SavedModule] = field(default_factory=dict)
    """Each path ends in a dot, except the root's, which is empty."""
    in_objects: set[str] = field(default_factory=set)
    """The tensors that are reached only through the attributes of some other object, such as a trainer."""
    extra_states: dict[str, Callable[[], Any]] = field(default_factory=dict)
    """What modules' `get_extra_state` gave. Each function loads one, or raises `NotPlainData`."""
    metadata: dict[str, str] = field(default_factory=dict)
    """From a safetensors header."""
    unpickled: object = None
    """All that a pickle holds, with a `StandIn` for each object."""

    def summary(self) -> str:
        """What it holds, for the message that says that the wanted network is not there."""
        return f"its tensors begin {quoted(self.tensors, 3)}" if self.tensors else "it holds no tensors"


class NotPlainData(ArenaError):
    """A saved value holds an object that only its own code could rebuild."""


class OtherArchitecture(ArenaError):
    """The file may well hold a network, but not one that the arena can rebuild without its class."""
