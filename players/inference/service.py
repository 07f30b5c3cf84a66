"""The inference service, which loads networks on the CPU or a GPU for tournaments, self-play and analysis.

A search gets an *evaluator* from it: an object that maps a batch of positions to policy logits and values. Importing
this module is cheap, because the code that runs a network is imported only when a network needs it.
"""

import threading
from collections.abc import Callable
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakValueDictionary

from players.agents.specs import NetworkSpec

if TYPE_CHECKING:
    from players.inference.device import Device
    from players.networks.model import Model
    from players.search.cache import EvaluationCache
    from players.search.search import Evaluator

THREADS_PER_GPU = 4
"""The number of self-play threads that feed one GPU. More would split the batches, and contend for the GIL."""


class _ThreadState(threading.local):
    """One thread's networks on the CPU, and its caches. Neither is safe to share with another thread."""

    def __init__(self) -> None:
        self.networks: WeakValueDictionary[object, Evaluator] = WeakValueDictionary()
        self.caches: WeakKeyDictionary[Evaluator, EvaluationCache] = WeakKeyDictionary()


class InferenceService:
    """Loads networks, and shares them and their evaluation caches between searches.

    A network or a cache is freed when nothing uses it any more.

    Args:
        gpu: The GPU for the networks that can use one, whose evaluators are then asynchronous. All other networks run
            synchronously on the CPU, in the thread that calls them.
    """

    def __init__(self, gpu: "Device | None" = None) -> None:
        self.gpu = gpu
        self._on_gpu: WeakValueDictionary[object, Evaluator] = WeakValueDictionary()
        self._thread = _ThreadState()

    def evaluator(self, spec: NetworkSpec) -> "Evaluator":
        """Return the evaluator of a stored network. Specs with the same weights and precision share one.

        Raises:
            ArenaError: If the network's stored file cannot be loaded.
            DeviceError: If the GPU cannot run the network.
        """
        from players.inference.loading import load_on_cpu

        load: Callable[[NetworkSpec], Evaluator]
        if self.gpu and spec.can_use_gpu:
            loaded, load = self._on_gpu, self.gpu.load
        else:
            loaded, load = self._thread.networks, load_on_cpu
        key = spec.weights.file_sha256, spec.precision, spec.calibration
        network = loaded[key] = loaded.get(key) or load(spec)
        return network

    def snapshot_evaluator(self, model: "Model") -> "Evaluator":
        """Return an evaluator for the newest weights of a network in training. Threads may share it.

        The evaluator of the previous snapshot must not be used afterwards, since a GPU overwrites its weights.
        """
        from players.networks.network import Network

        return self.gpu.load_snapshot(model) if self.gpu else Network(model)

    def cache(self, evaluator: "Evaluator", entries: int) -> "EvaluationCache":
        """Return this thread's cache for an evaluator, with a capacity of at least `entries`, a power of two."""
        from players.search.cache import new_cache

        caches = self._thread.caches
        if evaluator not in caches or len(caches[evaluator].entries) < entries:
            caches[evaluator] = new_cache(entries)
        return caches[evaluator]


CPU_SERVICE = InferenceService()
"""The inference service that is shared by all work in this process that uses no GPU."""


def service_on(device: str, warn: Callable[[str], object]) -> InferenceService:
    """Return a service that runs networks in this process.

    Args:
        device: `cpu` or `cuda:N`.
        warn: Called with the text of each warning for the user.
    """
    if device == "cpu":
        return CPU_SERVICE
    from players.inference.local_device import LocalDevice

    return InferenceService(LocalDevice(device, warn))
