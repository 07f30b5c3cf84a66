"""Choosing how many workers to start, and the device of each."""

import logging
import shutil
import subprocess

from arena.base.events import Emit, Notice
from arena.base.run_options import RunSettings, cores_of
from arena.execution.processes import Exited, ProcessGroup
from arena.execution.types import ResolvedEntrants
from players.process.probe import Probe
from referee import control
from referee.errors import ArenaError

WORKERS_PER_GPU = 3
"""How many workers share a GPU. While one waits for it, the others search; more would only thin the batches."""


def worker_devices(
    entrants: ResolvedEntrants, settings: RunSettings, emit: Emit, *, are_threads: bool = False
) -> list[str]:
    """One device for each worker, with the GPUs taken in turn. Workers are processes, unless they `are_threads`."""
    has_networks = any(entrant.can_use_gpu for entrant in entrants.values())
    devices = find_devices(settings["device"], emit) if has_networks or settings["device"] != "auto" else ["cpu"]
    if devices == ["cpu"] or not has_networks:
        return ["cpu"] * cores_of(settings)
    per_gpu = WORKERS_PER_GPU if are_threads or not has_exclusive_gpu() else 1
    workers = settings["workers"] or min(cores_of(settings), per_gpu * len(devices))
    return [devices[((settings["first_gpu"] or 0) + worker) % len(devices)] for worker in range(workers)]


def has_exclusive_gpu() -> bool:
    """Whether a card of this machine is in exclusive-process mode, and so serves one process at a time."""
    query = ["nvidia-smi", "--query-gpu=compute_mode", "--format=csv,noheader"]
    try:
        return b"Exclusive" in subprocess.run(query, capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False


def one_device(name: str, emit: Emit) -> str:
    """The device for work that runs on just one, such as training."""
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
