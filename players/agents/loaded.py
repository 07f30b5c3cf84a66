"""The networks that a worker has loaded. Entrants with the same model and precision share one, and its cache."""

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

_LARGEST_USUAL_WEIGHT = 1e4
"""A file of an earlier release has no probe outputs. The kernels drop tiny weights, which only a huge one could make
count, so a network that has one is compared with torch."""

# Both are kept only while some agent uses the network. A cache serves one thread, so that is part of the key.
_networks: WeakValueDictionary[tuple[object, ...], Evaluator] = WeakValueDictionary()
_caches: WeakKeyDictionary[Evaluator, EvaluationCache] = WeakKeyDictionary()


def load_stored_network(spec: NetworkSpec, device: str) -> Evaluator:
    """What a search needs of the network. Where the arena's own kernels can run it, torch is not imported."""
    if spec.needs_only_own_kernels(device) and spec.layout.conventions is None:
        return _in_own_kernels(spec) or load_whole_network(spec, device)
    return load_whole_network(spec, device)


def _in_own_kernels(spec: NetworkSpec) -> CpuNetwork | None:
    """Return the network in the CPU's kernels, or None if torch must check it or run it."""
    data = spec.weights.read()
    tensors, expected = safetensors.numpy.load(data), stored_outputs.in_safetensors(data, spec.layout)
    network = CpuNetwork(spec.layout, tensors)
    if expected is not None:
        return None if guard.mismatch(network.rows, expected, spec.layout, guard.KERNEL_TOLERANCE) else network
    largest = max(np.abs(tensor).max(initial=0) for name, tensor in tensors.items() if not name.endswith("running_var"))
    return network if largest < _LARGEST_USUAL_WEIGHT else None


def load_whole_network(spec: NetworkSpec, device: str) -> "Network":
    """The network with all of `Network`'s methods, which needs torch."""
    from players.networks.network import Network  # Importing torch takes seconds, and 200 MB.
    from players.networks.reading import parse_model

    # `roster.resolve` has checked that the user trusts this file, and `read` checks that it is still the same.
    return Network(parse_model(spec.weights.read(), trust=True), spec.precision, device, spec.calibration)


def build_network_agent(spec: NetworkSpec, width: int, device: "str | InferenceClient") -> SearchAgent:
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
