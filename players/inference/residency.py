"""Management of the networks on a device: loading them, verifying their outputs, and evicting the least recently used.

Networks are held in *stacks*. A stack evaluates networks of one architecture in a shared forward pass, and has a *slot*
for the weights of each. A loaded network is verified on *probe positions*, test positions whose correct outputs are
known.
"""

import logging
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import count

import numpy as np
import torch

from players.agents.specs import NetworkSpec
from players.inference.loading import stored_model
from players.inference.messages import Location
from players.inference.runners import CudaRunner, Runner
from players.inference.stacks import SingleStack, Stack, VmapStack, stack_capacity
from players.inference.stateless import StatelessNetwork
from players.networks.backends.devices import is_out_of_memory
from players.networks.backends.plain import plain_outputs
from players.networks.encoding.inputs import encoder_for, input_rows
from players.networks.model import Model
from players.networks.validation import guard
from players.networks.validation.probes import in_batches, probe_states
from referee.rules.state import Array
from referee.support.errors import DeviceError, one_line

_FIRST_PASS = (9,)
"""The size of the first of the two batches that verify a newly loaded network. It is chosen to need padding."""
_CPU = torch.device("cpu")

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Resident:
    """A stack (networks that share forward passes) on the device, with the runner of those passes and its free slots.

    `architecture` is None if the stack can hold only one network.
    """

    runner: Runner
    architecture: str | None
    free_slots: list[int] = field(default_factory=list)


@dataclass(frozen=True, slots=True)
class LoadedNetwork:
    """A network loaded on the CPU, with the test inputs and expected outputs that are used to verify it on a device.

    Attributes:
        model: The layout and weights.
        precision: `fp32` or `bf16`.
        network: The network on the CPU.
        inputs: float32 [N, row width]. The input rows of the probe positions.
        outputs: Shape [N, 62]. The expected output rows.
    """

    model: Model
    precision: str
    network: StatelessNetwork
    inputs: Array
    outputs: Array

    @classmethod
    def of(cls, model: Model, precision: str) -> "LoadedNetwork":
        network = StatelessNetwork(model, precision, _CPU)
        inputs = input_rows(encoder_for(model.layout)(probe_states(model.layout.reads_setup)))
        # Networks in training and files from earlier releases have no probe outputs, so compute them in eager torch.
        outputs = plain_outputs(model) if model.probe_outputs is None else model.probe_outputs
        return cls(model, precision, network, inputs, outputs)


class ResidentNetworks:
    """The networks loaded on one device. A network that no worker is using stays loaded until its memory is needed.

    Args:
        device: The device that runs the networks.
        networks_expected: The number of different networks that may be acquired. It limits the capacity of a stack.
        budget_bytes: The device memory to use for weights. Networks in use are never evicted, even over this budget.
        warn: Called with the text of each warning for the user.

    Attributes:
        loads: The number of times that a network has been loaded onto the device.
    """

    def __init__(
        self, device: torch.device, networks_expected: int, budget_bytes: int, warn: Callable[[str], object]
    ) -> None:
        self.device, self.loads = device, 0
        self._networks_expected, self._budget_bytes, self.warn = networks_expected, budget_bytes, warn
        self._stacks: dict[int, _Resident] = {}
        self._stack_numbers = count()
        self._locations: dict[tuple[str, str], Location] = {}
        """The location of each network, keyed by file hash and precision, with the least recently acquired first."""
        self._holders: Counter[Location] = Counter()
        self._unstackable: set[str] = set()

    def runner(self, stack: int) -> Runner:
        return self._stacks[stack].runner

    def acquire(self, spec: NetworkSpec) -> Location:
        """Load a network if necessary, keep it on the device until `release` is called, and return its location.

        Raises:
            ArenaError: If the stored file cannot be loaded even on the CPU.
            DeviceError: If the device cannot run the network, or does not reproduce its probe outputs.
        """
        key = spec.weights.file_sha256, spec.precision
        location = self._locations.pop(key) if key in self._locations else self.load(stored_model(spec), spec.precision)
        self._locations[key] = location
        self._holders[location] += 1
        return location

    def release(self, location: Location) -> None:
        self._holders[location] -= 1

    def load(self, model: Model, precision: str) -> Location:
        """Load a network onto the device, and return its location.

        If possible, the network joins a stack: a group of networks of one architecture that share forward passes.
        Otherwise it gets a stack of its own. Only networks that were loaded through `acquire` are ever evicted.
        """
        loaded = LoadedNetwork.of(model, precision)
        network = loaded.network
        self.loads += 1
        capacity = stack_capacity(network, self._networks_expected)
        if capacity > 1 and network.architecture not in self._unstackable:
            try:
                return self._install(loaded, self._free_slot(network.architecture) or self._new_stack(loaded, capacity))
            except Exception:  # A custom network may use any operation, and `vmap` does not support them all.
                logger.warning("A network cannot be batched with others by vmap, so it runs separately.", exc_info=True)
                self._unstackable.add(network.architecture)
        try:
            return self._install(loaded, self._new_stack(loaded, 1))
        except Exception as error:
            if isinstance(error, DeviceError) or is_out_of_memory(error):
                raise
            raise DeviceError(f"{self.device} cannot run a {model.layout} ({one_line(error, 160)})") from error

    def overwrite(self, location: Location, model: Model, precision: str) -> bool:
        """Replace the weights of the network at `location` with those of `model`, in place.

        This works only for a network that `load` gave a stack of its own, so that it shares no forward passes with
        other networks. No forward pass may be running during the call.

        Returns:
            Whether the network now gives the new model's outputs. If not, it has been unloaded.
        """
        loaded, stack = LoadedNetwork.of(model, precision), self.runner(location.stack).stack
        try:
            if isinstance(stack, SingleStack) and stack.network.take_weights(loaded.network.weights):
                self._synchronize()
                self.check(loaded, self.runner(location.stack), location.slot)
                return True
        except (DeviceError, RuntimeError):  # A custom network may have state that is not in its tensors.
            logger.debug("A network's weights cannot be replaced in place.", exc_info=True)
        self._free(location)
        return False

    def _synchronize(self) -> None:
        """Wait for copies of weights, since forward passes run on a different CUDA stream."""
        if self.device.type == "cuda":
            torch.cuda.synchronize(self.device)

    def _install(self, loaded: LoadedNetwork, location: Location) -> Location:
        """Copy a network's weights into a free slot and verify its outputs there. On failure, free the slot again."""
        resident = self._stacks[location.stack]
        try:
            resident.runner.stack.put(location.slot, loaded.network.weights)
            self._synchronize()
            self.check(loaded, resident.runner, location.slot)
        except Exception:
            self._free(location)
            raise
        return location

    def check(self, loaded: LoadedNetwork, runner: Runner, slot: int) -> None:
        """Raise `DeviceError` unless the network in `slot` reproduces its expected outputs on a set of test
        positions.
        """
        passes = (runner.start(np.full(len(rows), slot), [rows]) for rows in in_batches(loaded.inputs, _FIRST_PASS))
        outputs, layout = np.concatenate([each.result()[0].copy() for each in passes]), loaded.model.layout
        if cause := guard.disagreement(outputs, loaded.outputs, layout, guard.TOLERANCES[loaded.precision]):
            raise DeviceError(f"{self.device} does not reproduce the CPU's results for a {layout}: {cause}")

    def new_runner(self, stack: Stack) -> Runner:
        return (CudaRunner if self.device.type == "cuda" else Runner)(stack, self.device, self.warn)

    def _new_stack(self, loaded: LoadedNetwork, capacity: int) -> Location:
        """Create a stack (storage for networks that share forward passes), and return its first slot.

        Idle networks are evicted first, for as long as memory is over budget.
        """
        while self._is_over_budget and (idle := self._least_recent_idle(lambda _resident: True)):
            self._evict(idle)
        network = StatelessNetwork(loaded.model, loaded.precision, self.device)
        if capacity > 1:
            stack: Stack = VmapStack(network, capacity, self.device)
        else:
            stack = SingleStack(network, 4 * loaded.model.parameters)
        architecture = loaded.network.architecture if capacity > 1 else None
        number = next(self._stack_numbers)
        self._stacks[number] = _Resident(self.new_runner(stack), architecture, list(range(capacity - 1, 0, -1)))
        return Location(number, 0)

    def _free_slot(self, architecture: str) -> Location | None:
        """Claim a slot for a network's weights in an existing stack of networks of this architecture, or return None.

        If no slot is free and memory is over budget, the least recently acquired idle network of this architecture is
        evicted, and its slot is reused.
        """
        for number, resident in self._stacks.items():
            if resident.architecture == architecture and resident.free_slots:
                return Location(number, resident.free_slots.pop())
        if self._is_over_budget and (idle := self._least_recent_idle(lambda each: each.architecture == architecture)):
            return self._locations.pop(idle)
        return None

    @property
    def _is_over_budget(self) -> bool:
        return sum(resident.runner.stack.size_bytes for resident in self._stacks.values()) >= self._budget_bytes

    def _least_recent_idle(self, is_suitable: Callable[[_Resident], bool]) -> tuple[str, str] | None:
        """Return the key of the least recently acquired network that no worker is using, or None if there is none.

        A network is considered only if `is_suitable` accepts its stack (the group that it shares forward passes with).
        """
        idle = ((key, location) for key, location in self._locations.items() if not self._holders[location])
        return next((key for key, location in idle if is_suitable(self._stacks[location.stack])), None)

    def _evict(self, key: tuple[str, str]) -> None:
        self._free(self._locations.pop(key))

    def _free(self, location: Location) -> None:
        """Free the slot that holds a network's weights on the device.

        If that leaves its stack (a group of networks that share forward passes) empty, the stack is deleted too.
        """
        resident = self._stacks[location.stack]
        resident.free_slots.append(location.slot)
        if len(resident.free_slots) == resident.runner.stack.capacity:
            del self._stacks[location.stack]
