"""An index of the tensors and modules in a checkpoint, built without loading any weights into memory."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from torch import Tensor

from players.networks.checkpoints.names import quoted
from referee.support.errors import ArenaError

PLAIN, INTEGER, QUANTISED = "plain", "not floating-point", "quantised"
EXTRA_STATE = "_extra_state"
"""The last component of the state-dict key that holds the result of a module's `get_extra_state()`."""


@dataclass(frozen=True, slots=True)
class SavedTensor:
    """A tensor in a checkpoint, which is read only when `load` is called.

    Only a tensor whose `form` is `PLAIN`, meaning dense and floating-point, can be used as a weight.
    """

    shape: tuple[int, ...]
    load: Callable[[], Tensor]
    form: str = PLAIN
    """The kind of tensor: `PLAIN` (dense floating-point), or a description of an unusable kind, such as `QUANTISED`.

    In error messages, the description completes the sentence "the tensor is …".
    """


@dataclass(frozen=True, slots=True)
class SavedModule:
    """A pickled `torch.nn.Module`, described by its qualified class name (`kind`) and its attributes."""

    kind: str
    attributes: dict[str, Any]
    load: Callable[[object], Any]
    """A function that converts a value in `attributes` to plain Python data and tensors, or raises `NotPlainData`."""


@dataclass(slots=True)
class Contents:
    """The tensors and pickled modules in a checkpoint, keyed by their dotted paths, such as `model.conv0.weight`."""

    tensors: dict[str, SavedTensor] = field(default_factory=dict)
    modules: dict[str, SavedModule] = field(default_factory=dict)
    """The pickled modules by path. Each path ends in a dot, except that the root module's path is empty."""
    in_objects: set[str] = field(default_factory=set)
    """The paths of tensors that are reachable only through the attributes of a non-module object, such as a trainer."""
    extra_states: dict[str, Callable[[], Any]] = field(default_factory=dict)
    """A loader for each saved result of `get_extra_state()`, keyed by path. A loader may raise `NotPlainData`."""
    metadata: dict[str, str] = field(default_factory=dict)
    """The metadata in a safetensors header. Empty for other formats."""
    unpickled: object = None
    """The checkpoint's whole unpickled value, with a `StandIn` replacing each class instance. None for safetensors."""

    def summary(self) -> str:
        """Name the first few tensors, for an error message that says the expected network was not found."""
        return f"its tensors begin {quoted(self.tensors, 3)}" if self.tensors else "it holds no tensors"


class NotPlainData(ArenaError):
    """Raised when a saved value contains an object that cannot be rebuilt without running its class's code."""


class OtherArchitecture(ArenaError):
    """Raised when a checkpoint may hold a network, but not one with a built-in architecture.

    The arena can load such a network only if the user gives its Python class.
    """
