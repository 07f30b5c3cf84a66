"""Loading networks in a worker. Entrants with the same weights and precision share one network and its cache."""

import threading
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary, WeakValueDictionary

import numpy as np
import safetensors.numpy

from players.agents.search_agent import SearchAgent, build_search_agent
from players.agents.specs import NetworkSpec
from players.networks.backends.cpu.network import CpuNetwork
from players.networks.validation import guard, stored_outputs
from players.search.cache import EvaluationCache, new_cache
from players.search.search import Evaluator
from players.search.settings import cache_entries

if TYPE_CHECKING:
    from players.inference.client import InferenceClient
    from players.networks.network import Network

_MAX_UNCHECKED_WEIGHT = 1e4
"""The weight magnitude from which a network without stored probe outputs must be checked against torch.

Files from earlier releases store no probe outputs. The arena's CPU kernels drop tiny weights, which can change the
output only if the network also has a huge weight.
"""

# Weak references keep a network and its cache alive only while an agent uses them. A cache is not thread-safe, so the
# key of `_networks` includes the thread id.
_networks: WeakValueDictionary[tuple[object, ...], Evaluator] = WeakValueDictionary()
_caches: WeakKeyDictionary[Evaluator, EvaluationCache] = WeakKeyDictionary()


def load_stored_network(spec: NetworkSpec, device: str) -> Evaluator:
    """Load a stored network as an evaluator for the search, without importing torch if the CPU kernels can run it."""
    if spec.needs_only_own_kernels(device) and spec.layout.conventions is None:
        return _load_cpu_network(spec) or load_whole_network(spec, device)
    return load_whole_network(spec, device)


def _load_cpu_network(spec: NetworkSpec) -> CpuNetwork | None:
    """Load a network for the arena's CPU kernels. Return None if torch is needed to check it or to run it."""
    data = spec.weights.read()
    tensors, expected = safetensors.numpy.load(data), stored_outputs.in_safetensors(data, spec.layout)
    network = CpuNetwork(spec.layout, tensors)
    if expected is not None:
        return None if guard.mismatch(network.rows, expected, spec.layout, guard.KERNEL_TOLERANCE) else network
    largest = max(np.abs(tensor).max(initial=0) for name, tensor in tensors.items() if not name.endswith("running_var"))
    return network if largest < _MAX_UNCHECKED_WEIGHT else None


def load_whole_network(spec: NetworkSpec, device: str) -> "Network":
    """Load a stored network as a full `Network` object. Unlike `load_stored_network`, this always imports torch."""
    from players.networks.network import Network  # Imported lazily: torch takes seconds and 200 MB to import.
    from players.networks.reading import parse_model

    # `roster.resolve` has checked that the user trusts this file, and `read` checks that the file is unchanged.
    return Network(parse_model(spec.weights.read(), trust=True), spec.precision, device, spec.calibration)


def build_network_agent(spec: NetworkSpec, width: int, device: "str | InferenceClient") -> SearchAgent:
    """Create an MCTS agent for a stored network, reusing the network and its cache if this thread has loaded them.

    Args:
        spec: The network and its search settings.
        width: The maximum number of games to search at once.
        device: A torch device name, or the client of the inference server that should run the network.
    """
    key = (spec.weights.file_sha256, spec.precision, spec.calibration, device, threading.get_ident())
    network = _networks[key] = _networks.get(key) or _load(spec, device)
    entries = cache_entries(spec.sims, width)
    if network not in _caches or len(_caches[network].entries) < entries:
        _caches[network] = new_cache(entries)
    return build_search_agent(spec.settings, network, width, _caches[network])


def _load(spec: NetworkSpec, device: "str | InferenceClient") -> Evaluator:
    if isinstance(device, str):
        return load_stored_network(spec, device)
    return device.load(spec) if spec.can_use_gpu else load_stored_network(spec, "cpu")
