"""Choosing the devices of a run, and how many workers feed each."""

import logging
import shutil
from dataclasses import dataclass, field

from arena.base.events import Emit, Notice
from arena.base.execution_options import ExecutionSettings, cores_of
from arena.execution.processes import Exited, ProcessGroup
from arena.execution.types import ResolvedEntrant, ResolvedEntrants
from players.agents.specs import NetworkSpec
from players.process.commands import SpeedTrial
from players.process.probe import Probe
from referee.server import control
from referee.support.errors import ArenaError

PROBE_SECONDS = 120.0
"""How long trying the GPUs may take. A hung driver never answers, while a first import of torch over NFS is slow."""
_SERVER_SECONDS_PER_POSITION = 3e-6
"""The least time that an inference server takes for a position, however small the network."""
_THREADS_PER_GPU = 2
"""One thread searches while the other waits for the GPU. More would only contend for the GIL."""


@dataclass(frozen=True, slots=True)
class DevicePlan:
    """Where the networks of a run are evaluated.

    Attributes:
        workers: For each worker, `cpu`, or the GPU whose inference server it uses.
        networks: The distinct networks that can use a GPU.
        trial: Under `auto`, the test of speed that each GPU must pass before it plays.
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
    """Choose the device of each worker. The GPUs are taken in turn, and each one's server gets a core of its own."""
    all_networks = (network for entrant in entrants.values() if entrant.agent for network in entrant.agent.networks)
    networks = list({(each.weights, each.precision): each for each in all_networks if each.can_use_gpu}.values())
    largest = max(networks, key=lambda network: network.weights.parameters, default=None)
    cores, is_auto = cores_of(settings), settings["device"] == "auto"
    if is_auto and (largest is None or largest.seconds_per_evaluation / cores < _SERVER_SECONDS_PER_POSITION):
        return DevicePlan.on_cpu(settings)
    gpus = [settings["device"]] if settings["stand_in"] else find_devices(settings["device"], emit)
    if gpus == ["cpu"] or largest is None:
        return DevicePlan.on_cpu(settings)
    count, first = settings["workers"] or max(cores - len(gpus), 1), settings["first_gpu"] or 0
    workers = [gpus[(first + worker) % len(gpus)] for worker in range(count)]
    return DevicePlan(workers, networks, SpeedTrial(largest, cores / len(set(workers))) if is_auto else None)


def thread_devices(entrant: ResolvedEntrant, settings: ExecutionSettings, emit: Emit) -> list[str]:
    """Choose the device of each thread that plays an entrant's self-play in this process."""
    plan = plan_devices({entrant.name: entrant}, settings, emit)
    return plan.workers if settings["workers"] or not plan.gpus else plan.workers[: _THREADS_PER_GPU * len(plan.gpus)]


def one_device(name: str, emit: Emit) -> str:
    """The device for work that runs on just one, such as training."""
    return find_devices(name, emit)[0]


def find_devices(name: str, emit: Emit) -> list[str]:
    """Return `cpu` alone, or the GPUs that work. Asking torch takes seconds, so `auto` asks only if there is a driver.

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
    cause = f"the process that tries the GPUs {trouble}{child.stderr_tail()}"
    if name != "auto":
        raise ArenaError(cause)
    emit(Notice(f"{cause}; using the CPU", logging.WARNING))
    return ["cpu"]
