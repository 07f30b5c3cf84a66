"""`Device`, the interface through which searches use a GPU, and the asynchronous evaluator of a network on it.

This module does not import torch.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import TYPE_CHECKING

from players.agents.specs import NetworkSpec
from players.inference.messages import Location
from players.networks.backends.outputs import logits_and_values
from players.networks.encoding.inputs import row_encoder_for
from players.networks.layout import Layout
from referee.rules.state import Array

if TYPE_CHECKING:
    from players.networks.model import Model


class Device(ABC):
    """A GPU that holds networks and merges their batches into forward passes, in a server or in this process."""

    @abstractmethod
    def load(self, spec: NetworkSpec) -> "DeviceNetwork":
        """Load a stored network, which stays on the device for as long as the returned object lives.

        Raises:
            ArenaError: If the network's stored file cannot be loaded.
        """

    def load_snapshot(self, model: "Model") -> "DeviceNetwork":
        """Load the newest weights of a network in training, in place of the previous ones.

        Only `LocalDevice` supports this. The client of an inference server raises `NotImplementedError`.
        """
        raise NotImplementedError

    @abstractmethod
    def enqueue(self, evaluation: "DeviceEvaluation") -> None:
        """Queue a batch, without waiting for the device."""

    @abstractmethod
    def wait_until(self, is_done: Callable[[], bool]) -> None:
        """Deliver the outputs of queued batches until `is_done` returns True."""


class DeviceNetwork:
    """A proxy for a network on a `Device`. It is an `AsyncEvaluator`."""

    def __init__(self, device: Device, layout: Layout, location: Location) -> None:
        self.device, self.location, self.conventions = device, location, layout.conventions
        self.reads_setup, self.reads_order = layout.reads_setup, layout.reads_order
        self.input_rows = row_encoder_for(layout)

    def submit(self, states: Array) -> "DeviceEvaluation":
        """Queue `states` (`STATE` [N], with N from 1 to 1,024) on the device, and return a future."""
        self.device.enqueue(evaluation := DeviceEvaluation(self, states))
        return evaluation

    def evaluate_states(self, states: Array) -> tuple[Array, Array]:
        """Evaluate `states` (`STATE` [N]) synchronously. Return logits [N, 61], and values [N] for the side to move."""
        return self.submit(states).result()


class DeviceEvaluation:
    """A future for one batch of positions submitted to a `Device`.

    Attributes:
        network: The network that evaluates the batch.
        states: `STATE` [N]. The positions.
        rows: float32 [N, 62]. The output rows, or None until the device delivers them.
        device_seconds: The batch's share of the device time of its forward pass.
    """

    __slots__ = ("__weakref__", "device_seconds", "network", "rows", "states")

    def __init__(self, network: DeviceNetwork, states: Array) -> None:
        self.network, self.states, self.device_seconds = network, states, 0.0
        self.rows: Array | None = None

    @property
    def is_done(self) -> bool:
        """Whether the outputs have been delivered. Reading this does not poll the device."""
        return self.rows is not None

    def result(self) -> tuple[Array, Array]:
        """Wait for the outputs, and return float32 logits [N, 61] and values [N] for the side to move."""
        if self.rows is None:
            self.network.device.wait_until(lambda: self.is_done)
        assert self.rows is not None
        return logits_and_values(self.rows, self.states, self.network.conventions)
