"""Running networks on a GPU from this process, without a separate inference server but with the same batching code."""

import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import partial

import numpy as np
import torch

from players.agents.specs import NetworkSpec
from players.inference.batcher import Batcher, Job
from players.inference.device import Device, DeviceEvaluation, DeviceNetwork
from players.inference.messages import Location
from players.inference.residency import ResidentNetworks
from players.inference.speed import sample_rows
from players.networks.backends import devices
from players.networks.layout import Layout
from players.networks.model import Model
from referee.rules.state import Array
from referee.support.errors import DeviceError

_POLL_SECONDS = 2e-4
_LOCK = threading.Lock()
"""Held for every use of any `LocalDevice`, because capturing a CUDA graph changes state that the process shares."""


class LocalDevice(Device):
    """A GPU that the threads of this process share.

    There is no background thread. Forward passes are started, and their outputs delivered, by whichever thread submits
    a batch or waits for one.

    Loading a network captures all its CUDA graphs, so no other thread may run torch on the GPU meanwhile. Evaluating
    captures none, and is safe beside a thread that trains.

    Args:
        name: The torch device, such as `cuda:0`.
        warn: Called with the text of each warning for the user.

    Attributes:
        batcher: The queue of batches, which counts the forward passes and their positions.
    """

    def __init__(self, name: str, warn: Callable[[str], object]) -> None:
        self.batcher, self._device = Batcher(), torch.device(name)
        self._networks = ResidentNetworks(self._device, networks_expected=1, budget_bytes=0, warn=warn)
        self._snapshot: Location | None = None
        self._tries_bf16 = self._device.type == "cuda" and devices.has_fast_bf16(self._device)
        self._has_eager_network = False
        self._failure: Exception | None = None

    def load(self, spec: NetworkSpec) -> DeviceNetwork:
        with self._loading():
            location = self._networks.acquire(spec)
            self._prepare(location, spec.layout, uses_graphs=True)
        network = DeviceNetwork(self, spec.layout, location)
        weakref.finalize(network, self._networks.release, location)
        return network

    def load_snapshot(self, model: Model) -> DeviceNetwork:
        """Load the newest weights of a network in training, and return a proxy for that network.

        If possible, the weights are copied over the previous ones, so that the captured CUDA graphs stay valid.

        A built-in architecture runs in bf16 if the GPU supports it. Once a snapshot's outputs are too inaccurate in
        bf16, that snapshot and all later ones run in fp32.
        """
        with self._loading():
            previous, self._snapshot = self._snapshot, None
            precision = "bf16" if self._tries_bf16 and not model.layout.is_exported else "fp32"
            if previous and self._networks.overwrite(previous, model, precision):
                location = previous
            else:
                try:
                    location = self._networks.load(model, precision)
                except DeviceError:
                    if precision == "fp32":
                        raise
                    self._tries_bf16, location = False, self._networks.load(model, "fp32")
                # A custom network with state outside its tensors is reloaded every round, too often to capture graphs.
                self._prepare(location, model.layout, uses_graphs=not (previous and model.layout.is_exported))
            self._snapshot = location
        return DeviceNetwork(self, model.layout, location)

    def enqueue(self, evaluation: DeviceEvaluation) -> None:
        location, inputs = evaluation.network.location, evaluation.network.input_rows(evaluation.states)
        job = Job(np.full(len(inputs), location.slot), inputs, partial(_deliver, weakref.ref(evaluation)))
        with _LOCK:
            self.batcher.add(self._networks.runner(location.stack), job)
            self._poll()

    def wait_until(self, is_done: Callable[[], bool]) -> None:
        while not is_done():
            with _LOCK:
                self._poll()
            if not is_done():
                time.sleep(_POLL_SECONDS)

    def _poll(self) -> None:
        """Start the forward passes that are due, and deliver the outputs of those that have finished.

        A pass that fails may also hold other threads' batches, which are then lost. Its error is therefore kept, and
        raised again by every later call from any thread.
        """
        if self._failure:
            raise self._failure
        # A graph keeps the precision of its capture. Torch's precision is global, so changing it would slow training.
        precision = devices.exact_fp32(self._device) if self._has_eager_network else nullcontext()
        try:
            with precision, devices.reporting_device_errors(self._device):
                self.batcher.poll()
        except Exception as error:
            self._failure = error
            raise

    @contextmanager
    def _loading(self) -> Iterator[None]:
        """Finish the queued batches, which need the current weights, and then reserve the device for the
        `with` block.
        """
        self.wait_until(lambda: not self.batcher.is_busy)
        with (
            _LOCK,
            devices.exact_fp32(self._device),
            devices.reporting_device_errors(self._device),
            devices.keeping_random_state(self._device),
        ):
            yield

    def _prepare(self, location: Location, layout: Layout, uses_graphs: bool) -> None:
        """Capture every CUDA graph that a newly loaded network will need, or else make it run eagerly."""
        runner = self._networks.runner(location.stack)
        runner.uses_graphs &= uses_graphs
        runner.capture_all(sample_rows(layout, 1))
        self._has_eager_network |= not runner.uses_graphs


def _deliver(receiver: weakref.ref[DeviceEvaluation], rows: Array, seconds_per_row: float) -> None:
    """Pass the network's outputs [N, 62] to the future that awaits them, if that future still exists.

    The future is referenced weakly, because an abandoned batch would otherwise keep the GPU in use.
    """
    if evaluation := receiver():
        evaluation.device_seconds = len(rows) * seconds_per_row
        evaluation.rows = rows
