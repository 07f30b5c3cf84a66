"""Choosing how many workers to start, and the device of each."""

import logging
import shutil

from arena.events import Emit, Notice
from arena.execution.processes import Exited, ProcessGroup
from arena.execution.types import ResolvedEntrants, RunOptions
from players.process.probe import Probe
from referee import control
from referee.errors import ArenaError

WORKERS_PER_GPU = 3
"""While one waits for the GPU, the others search. More would only take its memory, and thin the batches."""


def worker_devices(entrants: ResolvedEntrants, options: RunOptions, emit: Emit) -> list[str]:
    """One device for each worker, with the GPUs taken in turn."""
    has_networks = any(entrant.can_use_gpu for entrant in entrants.values())
    devices = find_devices(options.device, emit) if has_networks or options.device != "auto" else ["cpu"]
    if devices == ["cpu"] or not has_networks:
        return ["cpu"] * options.cores
    workers = options.workers or min(options.cores, WORKERS_PER_GPU * len(devices))
    return [devices[(options.first_gpu + worker) % len(devices)] for worker in range(workers)]


def one_device(name: str, emit: Emit) -> str:
    """For work that runs on a single device, such as training."""
    return find_devices(name, emit)[0]


def find_devices(name: str, emit: Emit) -> list[str]:
    """`cpu` alone, or the GPUs that work. Asking torch takes seconds, so `auto` does so only if there is a driver."""
    if name == "cpu" or (name == "auto" and not shutil.which("nvidia-smi")):
        return ["cpu"]
    with ProcessGroup() as group:
        child = group.start("players.process.probe", Probe(name))
        while True:
            for _, event in group.poll(1.0):
                if isinstance(event, control.DevicesFound):
                    return event.names
                if isinstance(event, control.Warned):
                    emit(Notice(event.text, logging.WARNING))
                elif isinstance(event, control.Failed):
                    raise ArenaError(event.message)
                elif isinstance(event, Exited):
                    cause = f"the process that tries the GPUs {event.how}{child.stderr_tail()}"
                    if name != "auto":
                        raise ArenaError(cause)
                    emit(Notice(f"{cause}; using the CPU", logging.WARNING))
                    return ["cpu"]
