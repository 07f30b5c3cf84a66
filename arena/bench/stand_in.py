"""An inference server with a simulated GPU, for measuring the rest of the arena on a machine that has no GPU.

Everything but the forward pass is real: the sockets, loading and stacking the networks, batching, and filling the
input buffer. A forward pass only waits for a modelled time. Its outputs are pseudo-random numbers chosen by a hash of
its inputs, so they resemble those of an untrained network.
"""

import time
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor

from players.inference.residency import LoadedNetwork, ResidentNetworks
from players.inference.runners import ForwardPass, Runner, header_length
from players.inference.server import InferenceServer
from players.inference.stacks import Stack
from players.inference.tiling import Tiling
from players.networks.backends.outputs import OUTPUT_WIDTH
from players.process import inference
from players.process.commands import Serve, ServerCommand
from referee.server.channel import ParentChannel

LATENCY_SECONDS, ROWS_PER_SECOND = 1e-3, 150_000
"""A simulated pass takes `LATENCY_SECONDS + rows / ROWS_PER_SECOND`, where `rows` includes the batch's padding."""
_DISTINCT_OUTPUTS = 4093
_MEMORY_BYTES = 2**31


class _SimulatedRunner(Runner):
    """A `Runner` whose forward passes queue up and take a modelled time, without evaluating any network."""

    def __init__(self, stack: Stack, device: torch.device, warn: Callable[[str], object]) -> None:
        super().__init__(stack, device, warn)
        random = np.random.default_rng(0)
        self._outputs = random.normal(0, 0.1, (_DISTINCT_OUTPUTS, OUTPUT_WIDTH)).astype(np.float32)
        self._hash_weights = random.integers(1, 256, stack.row_width).astype(np.float32)
        self._free_at = 0.0

    def _launch(self, tiling: Tiling, buffer: Tensor) -> ForwardPass:
        """Start a simulated pass on the inputs in `buffer`, a flat tensor of a header and then the batch's rows."""
        seconds = LATENCY_SECONDS + tiling.shape.rows / ROWS_PER_SECOND
        ends_at = self._free_at = max(self._free_at, time.monotonic()) + seconds
        rows = buffer.numpy()[header_length(tiling.shape) :].reshape(-1, self.stack.row_width)
        keys = (rows @ self._hash_weights).astype(np.int64)[tiling.sources]
        keys += 997 * np.repeat(tiling.tile_slots, tiling.shape.tile_size)

        def wait() -> float:
            time.sleep(max(0.0, ends_at - time.monotonic()))
            return seconds

        outputs = torch.from_numpy(self._outputs.take(keys, 0, mode="wrap"))
        return ForwardPass(tiling, outputs, lambda: time.monotonic() >= ends_at, wait)


class _SimulatedDevice(ResidentNetworks):
    """A simulated GPU, which keeps its stacked networks in CPU memory and gives each stack a `_SimulatedRunner`."""

    def new_runner(self, stack: Stack) -> Runner:
        return _SimulatedRunner(stack, self.device, self.warn)

    def check(self, loaded: LoadedNetwork, runner: Runner, slot: int) -> None:
        """Skip the check of a loaded network's outputs, since simulated outputs never match the real ones."""


def _serve(channel: ParentChannel[ServerCommand], settings: Serve) -> None:
    networks = _SimulatedDevice(torch.device("cpu"), settings.networks, _MEMORY_BYTES, lambda _text: None)
    InferenceServer(channel, settings.endpoint, networks).run()


if __name__ == "__main__":
    inference.main(_serve)
