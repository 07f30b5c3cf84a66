"""Runners, which execute forward passes on a device: synchronously in eager torch, or asynchronously as CUDA graphs.

Each runner serves one *stack*: a group of networks with the same architecture that share forward passes.
"""

import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from players.inference.stacks import Stack
from players.inference.tiling import MAX_PASS_ROWS, BatchShape, Tiling, plan_tiles, single_network_sizes
from players.networks.backends.outputs import OUTPUT_WIDTH
from players.networks.validation.guard import disagreement
from referee.rules.state import Array
from referee.support.errors import one_line

_MAX_HEADER = 2**15
"""The number of elements reserved at the start of the device's input buffer for the indices that arrange a batch.

These are the `tile_slots` and `sources` of a `Tiling`.
"""


@dataclass(frozen=True, slots=True)
class ForwardPass:
    """A handle to a forward pass that has been started and may still be running.

    Attributes:
        tiling: The mapping between the pass's positions and the rows of its padded batch.
        outputs: float32 [batch rows, 62], in host memory. Valid once the pass is done.
        is_done: Returns whether the device has finished the pass.
        wait: Blocks until the pass is done, and returns the device time that it took, in seconds.
    """

    tiling: Tiling
    outputs: Tensor
    is_done: Callable[[], bool]
    wait: Callable[[], float]

    def result(self) -> tuple[Array, float]:
        """Wait for the pass. Return the output rows, float32 [N, 62] in input order, and the device time in seconds."""
        seconds = self.wait()
        return self.outputs.numpy().take(self.tiling.destinations, 0), seconds


class Runner:
    """Runs the forward passes of a stack (networks of one architecture) in eager torch. Subclasses may be asynchronous.

    All inputs of a pass are packed into one float32 buffer, so that a single copy moves them to the device. The buffer
    holds the tiling's `tile_slots` and `sources` as int32, followed by the input rows.

    Attributes:
        uses_graphs: Whether passes replay CUDA graphs. Clear it to run all later passes eagerly.
    """

    uses_graphs = False
    _is_pinned = False

    def __init__(self, stack: Stack, device: torch.device, warn: Callable[[str], object]) -> None:
        self.stack, self._device, self._warn = stack, device, warn

    def start(self, slots: Array, inputs: Sequence[Array]) -> ForwardPass:
        """Start a forward pass over N positions, where N is at most `MAX_PASS_ROWS`.

        Args:
            slots: Integers [N]. The stack slot of each position's network.
            inputs: Arrays whose concatenation holds the N input rows, in order. They are converted to float32.
        """
        tiling = plan_tiles(slots, self.stack.max_tiles)
        shape, header = tiling.shape, header_length(tiling.shape)
        buffer = self._host_tensor(header + len(slots) * self.stack.row_width)
        indices = buffer.numpy()[:header].view(np.int32)
        indices[: shape.tiles], indices[shape.tiles : shape.tiles + shape.rows] = tiling.tile_slots, tiling.sources
        np.concatenate([part.reshape(-1) for part in inputs], out=buffer.numpy()[header:])
        return self._launch(tiling, buffer)

    def capture_all(self, row: Array) -> None:
        """Capture the CUDA graph of every batch shape now, so that no later pass has to. The runner must have only one
        network.

        Args:
            row: float32 [1, row width]. The input row of any position.
        """
        for size in single_network_sizes():  # The largest is first, so that the other graphs reuse its memory.
            if self.uses_graphs:
                self.start(np.zeros(size, np.int64), [row.repeat(size, 0)]).result()

    def _host_tensor(self, *size: int) -> Tensor:
        return torch.empty(size, dtype=torch.float32, device="cpu", pin_memory=self._is_pinned)

    def _launch(self, tiling: Tiling, buffer: Tensor) -> ForwardPass:
        """Run a pass whose indices and input rows are packed in `buffer`, a 1-D float32 tensor on the host."""
        began = time.perf_counter()
        outputs = self._forward(tiling.shape, buffer.to(self._device)).cpu()
        seconds = time.perf_counter() - began
        return ForwardPass(tiling, outputs, lambda: True, lambda: seconds)

    @torch.no_grad()
    def _forward(self, shape: BatchShape, buffer: Tensor) -> Tensor:
        """Run the pass packed in `buffer`, a 1-D float32 tensor on the device. Return its outputs, [batch rows, 62]."""
        header, width = header_length(shape), self.stack.row_width
        tile_slots, sources = buffer[: shape.tiles + shape.rows].view(torch.int32).split([shape.tiles, shape.rows])
        rows = buffer[header : header + (len(buffer) - header) // width * width].view(-1, width)
        batch = rows.index_select(0, sources).view(*shape, width)
        return self.stack(tile_slots, batch).reshape(shape.rows, OUTPUT_WIDTH)


class CudaRunner(Runner):
    """Runs the forward passes of a stack (networks of one architecture) as CUDA graphs, asynchronously on its own
    stream.

    Each pass is a copy from pinned memory, a graph replay, and a copy back. A graph is captured the first time that its
    batch shape occurs. If the capture fails, or the replay's outputs differ from eager torch's, the runner warns once
    and runs all later passes eagerly.
    """

    _is_pinned = True

    def __init__(self, stack: Stack, device: torch.device, warn: Callable[[str], object]) -> None:
        super().__init__(stack, device, warn)
        self._stream, self._memory_pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()
        self._inputs = torch.empty(_MAX_HEADER + MAX_PASS_ROWS * stack.row_width, device=device)
        self._inputs.record_stream(self._stream)  # The runner may be freed while a pass is running.
        self._graphs: dict[BatchShape, tuple[torch.cuda.CUDAGraph, Tensor]] = {}
        self.uses_graphs = True

    def _launch(self, tiling: Tiling, buffer: Tensor) -> ForwardPass:
        shape = tiling.shape
        outputs = self._host_tensor(shape.rows, OUTPUT_WIDTH)
        began, ended = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
        with torch.cuda.stream(self._stream):
            if self.uses_graphs and shape not in self._graphs:
                self._inputs[: len(buffer)].copy_(buffer)
                self._capture(shape)
            began.record()
            self._inputs[: len(buffer)].copy_(buffer, non_blocking=True)
            if self.uses_graphs:
                graph, results = self._graphs[shape]
                graph.replay()
            else:
                results = self._forward(shape, self._inputs)
            outputs.copy_(results, non_blocking=True)
            ended.record()

        def wait() -> float:
            ended.synchronize()
            return float(began.elapsed_time(ended)) / 1000

        return ForwardPass(tiling, outputs, ended.query, wait)

    def _capture(self, shape: BatchShape) -> None:
        """Capture and verify the CUDA graph for a batch shape. On failure, warn and switch to eager execution."""
        expected = self._forward(shape, self._inputs).cpu().numpy()
        try:
            if not self._graphs:
                # Detect synchronizing operations first: a capture that fails part-way is much harder to recover from.
                with _refusing_synchronization():
                    self._forward(shape, self._inputs)
            torch.cuda.empty_cache()  # CUDA graphs cannot reuse the memory that the eager pass left cached.
            graph = torch.cuda.CUDAGraph()
            graph.capture_begin(self._memory_pool, capture_error_mode="thread_local")
            try:
                results = self._forward(shape, self._inputs)
            finally:
                graph.capture_end()
            graph.replay()
            failure = disagreement(results.cpu().numpy(), expected)
        except RuntimeError as error:
            failure = one_line(error, 120)
        if failure:
            self.uses_graphs = False
            self._warn(f"A network cannot run as a CUDA graph ({failure}), so it runs in eager torch, which is slower.")
        else:
            self._graphs[shape] = graph, results


def header_length(shape: BatchShape) -> int:
    """Return the number of elements before the input rows in a pass's buffer, rounded up so that the rows
    are aligned.
    """
    return -(-(shape.tiles + shape.rows) // 64) * 64


@contextmanager
def _refusing_synchronization() -> Iterator[None]:
    """Make operations that synchronize with the GPU, such as `item` or `nonzero`, raise `RuntimeError` in
    this block.
    """
    with warnings.catch_warnings(action="ignore"):  # Torch warns that the sync debug mode is a prototype feature.
        torch.cuda.set_sync_debug_mode("error")
    try:
        yield
    finally:
        torch.cuda.set_sync_debug_mode("default")
