"""Loading a stored network to run synchronously in this process. Torch is imported only if the network needs it."""

from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy

from players.agents.specs import NetworkSpec
from players.networks.backends.cpu.network import CpuNetwork
from players.networks.validation import guard, stored_outputs
from players.search.search import Evaluator

if TYPE_CHECKING:
    from players.networks.model import Model
    from players.networks.network import Network

_MAX_UNCHECKED_WEIGHT = 1e4
"""The weight magnitude from which a network must be checked against torch, if its file stores no expected outputs.

A network's file normally stores its outputs on some test positions, but files from earlier releases do not. The arena's
CPU kernels drop tiny weights, which can change the output only if the network also has a huge weight.
"""


def load_on_cpu(spec: NetworkSpec) -> Evaluator:
    """Load a stored network as an evaluator on the CPU."""
    return (None if spec.needs_torch else _load_cpu_network(spec)) or load_whole_network(spec, "cpu")


def load_whole_network(spec: NetworkSpec, device: str) -> "Network":
    """Load a stored network as the `Network` object that library users call. This always imports torch."""
    from players.networks.network import Network  # Imported lazily: torch takes seconds and 200 MB to import.

    return Network(stored_model(spec), spec.precision, device, spec.calibration)


def stored_model(spec: NetworkSpec) -> "Model":
    """Read and parse a stored network's file. This always imports torch."""
    from players.networks.reading import parse_model

    # `roster.resolve` has checked that the user trusts this file, and `read` checks that the file is unchanged.
    return parse_model(spec.weights.read(), trust=True)


def _load_cpu_network(spec: NetworkSpec) -> CpuNetwork | None:
    """Load a network for the arena's CPU kernels. Return None if torch is needed to check it or to run it."""
    data = spec.weights.read()
    tensors, expected = safetensors.numpy.load(data), stored_outputs.in_safetensors(data, spec.layout)
    network = CpuNetwork(spec.layout, tensors, spec.precision)
    if expected is not None:
        tolerance = guard.KERNEL_TOLERANCES[spec.precision]
        return None if guard.mismatch(network.rows, expected, spec.layout, tolerance) else network
    largest = max(np.abs(tensor).max(initial=0) for name, tensor in tensors.items() if not name.endswith("running_var"))
    return network if largest < _MAX_UNCHECKED_WEIGHT else None
