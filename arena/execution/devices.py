"""Choosing the devices on which networks run, and the number of workers that feed each."""

import logging
import shutil
from dataclasses import dataclass, field

from arena.base.events import Emit, Notice
from arena.base.execution_options import ExecutionSettings, cores_of
from arena.execution.processes import Exited, ProcessGroup
from arena.execution.types import ResolvedEntrant, ResolvedEntrants
from players.agents.specs import NetworkSpec
from players.inference.service import THREADS_PER_GPU
from players.process.commands import SpeedTrial
from players.process.probe import Probe
from referee.server import control
from referee.support.errors import ArenaError

PROBE_SECONDS = 120.0
"""The time limit for probing the GPUs. A hung driver never answers, but a first import of torch over NFS is
slow too.
"""
_SERVER_SECONDS_PER_POSITION = 3e-6
"""An inference server's overhead for each position, however small the network is."""


@dataclass(frozen=True, slots=True)
class DevicePlan:
    """Where the networks of a call are evaluated.

    Attributes:
        workers: For each worker, `cpu`, or the GPU whose inference server it uses.
        networks: The distinct networks that can use a GPU.
        trial: With `auto`, the speed test against the CPU that each GPU must pass before it is used.
    """

    workers: list[str]
    networks: list[NetworkSpec] = field(default_factory=list)
    trial: SpeedTrial | None = None

    @property
    def gpus(self) -> list[str]:
        return sorted(set(self.workers) - {"cpu"})

    @classmethod
    def on_cpu(cls, settings: ExecutionSettings) -> "DevicePlan":
        return cls(["cpu"] * cores_of(settings))


def plan_devices(entrants: ResolvedEntrants, settings: ExecutionSettings, emit: Emit) -> DevicePlan:
    """Choose the device, the CPU or a GPU, on which each worker's networks are evaluated.

    GPUs are assigned to the workers round-robin. Unless the `workers` option is given, one core is left free for each
    GPU's inference server.
    """
    networks = _gpu_networks(entrants)
    largest = _largest(networks)
    cores, is_auto = cores_of(settings), settings["device"] == "auto"
    if is_auto and (largest is None or largest.seconds_per_evaluation / cores < _SERVER_SECONDS_PER_POSITION):
        return DevicePlan.on_cpu(settings)
    gpus = [settings["device"]] if settings["stand_in"] else find_devices(settings["device"], emit)
    if gpus == ["cpu"] or largest is None:
        return DevicePlan.on_cpu(settings)
    count, first = settings["workers"] or max(cores - len(gpus), 1), settings["first_gpu"] or 0
    workers = [gpus[(first + worker) % len(gpus)] for worker in range(count)]
    return DevicePlan(workers, networks, SpeedTrial(largest, cores / len(set(workers))) if is_auto else None)


def _gpu_networks(entrants: ResolvedEntrants) -> list[NetworkSpec]:
    """Return the distinct networks of these entrants that can run on a GPU."""
    networks = (network for entrant in entrants.values() if entrant.agent for network in entrant.agent.networks)
    return list({(each.weights, each.precision): each for each in networks if each.can_use_gpu}.values())


def _largest(networks: list[NetworkSpec]) -> NetworkSpec | None:
    return max(networks, key=lambda network: network.weights.parameters, default=None)


class DeviceChooser:
    """A cache of the result of `plan_devices`, kept across the `Arena` calls that share one process pool.

    Probing the GPUs and starting an inference server take seconds. So the previous plan is kept as long as the options
    and the size of the largest network are the same, and the servers were sized for at least as many networks.
    """

    def __init__(self) -> None:
        self._plan, self._key = DevicePlan([]), tuple[object, ...]()

    def plan(self, entrants: ResolvedEntrants, settings: ExecutionSettings, emit: Emit) -> DevicePlan:
        networks = _gpu_networks(entrants)
        size = largest.weights.parameters if (largest := _largest(networks)) else None
        key = (settings["device"], settings["workers"], cores_of(settings), settings["stand_in"], size)
        if key != self._key or (self._plan.gpus and len(networks) > len(self._plan.networks)):
            self._plan, self._key = plan_devices(entrants, settings, emit), key
        return self._plan

    def fall_back(self, settings: ExecutionSettings) -> DevicePlan:
        """Replace the current plan with one that uses only the CPU, and return it."""
        self._plan = DevicePlan.on_cpu(settings)
        return self._plan


def thread_devices(entrant: ResolvedEntrant, settings: ExecutionSettings, emit: Emit) -> list[str]:
    """Choose the device of each thread that plays an entrant's self-play in this process."""
    plan = plan_devices({entrant.name: entrant}, settings, emit)
    return plan.workers if settings["workers"] or not plan.gpus else plan.workers[: THREADS_PER_GPU * len(plan.gpus)]


def one_device(name: str, emit: Emit) -> str:
    """Return the first usable device for the `--device` value `name`, for work such as training that needs only one."""
    return find_devices(name, emit)[0]


def find_devices(name: str, emit: Emit) -> list[str]:
    """Return the GPUs that work, or `["cpu"]`. Probing takes seconds, so `auto` skips it if there is no NVIDIA driver.

    Raises:
        ArenaError: If `name` asks for a GPU and none works. With `auto` that is a warning, and the CPU is used.
    """
    if name == "cpu" or (name == "auto" and not shutil.which("nvidia-smi")):
        return ["cpu"]
    with ProcessGroup() as group:
        child, began, trouble = group.start("players.process.probe", Probe(name)), group.clock.now(), None
        while trouble is None:
            if group.clock.now() - began > PROBE_SECONDS:
                trouble = f"gave no answer in {PROBE_SECONDS:g} s"
            for _, event in group.poll(0.2):
                if isinstance(event, control.DevicesFound):
                    return event.names
                if isinstance(event, control.Warned):
                    emit(Notice(event.text, logging.WARNING))
                elif isinstance(event, control.Failed):
                    raise ArenaError(event.message)
                elif isinstance(event, Exited):
                    trouble = event.how
    cause = f"the process that probes the GPUs {trouble}{child.stderr_tail()}"
    if name != "auto":
        raise ArenaError(cause)
    emit(Notice(f"{cause}; using the CPU", logging.WARNING))
    return ["cpu"]
