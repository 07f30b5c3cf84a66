"""Choosing how many workers to start, and the device of each."""

import shutil

from arena.execution.types import ResolvedEntrants, RunOptions


def worker_devices(entrants: ResolvedEntrants, options: RunOptions) -> list[str]:
    """One device for each worker. Torch is slow to import, so it is asked only if the answer could be a GPU."""
    has_networks = any(entrant.weights for entrant in entrants.values())
    if options.device == "cuda" or (options.device == "auto" and has_networks and shutil.which("nvidia-smi")):
        from players.networks import network

        return [network.resolve_device(options.device).type] * options.cores
    return ["cpu"] * options.cores
