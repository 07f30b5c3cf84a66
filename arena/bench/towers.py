"""The benchmark of a residual tower alone, in the arena's CPU kernels, in plain torch and in ONNX Runtime."""

import io
import time
import warnings
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import torch
from torch import nn

from arena.bench.harness import LAYOUTS, BenchReading, Readings
from players.networks.backends.cpu.network import CpuNetwork
from players.networks.backends.cpu.winograd import TILINGS
from players.networks.backends.onnx_extra import open_session
from players.networks.backends.threads import torch_threads
from players.networks.layout import Layout
from players.networks.model import Model, new_tower
from referee.rules.state import Array
from referee.warm_up import warm_up

_BATCHES = (4, 32)
_MATRIX_SIDE = 768


def compare_towers(rounds: int) -> Readings:
    """Yield the microseconds per position for each network size, batch size and backend, on one core.

    Each size also gets a lower bound: the time of the kernels' multiplications at the core's peak rate.

    Args:
        rounds: How often to repeat each measurement. The best time is reported.
    """
    with torch_threads(1), torch.no_grad():
        for size, layout in LAYOUTS.items():
            one = new_tower(layout).encode(warm_up().state())[0]
            ways = _ways_to_run(layout, one)
            for count in _BATCHES:
                planes = np.repeat(one, count, 0)
                for way, seconds in _least_seconds({way: partial(run, planes) for way, run in ways.items()}, rounds):
                    yield BenchReading(f"{size}, batches of {count}: {way}", 1e6 * seconds / count, "µs a position")
            multiplications = (
                TILINGS[one.shape[1]].elements * layout.channels * (2 * layout.blocks * layout.channels + one.shape[3])
            )
            peak = _multiplications_a_second(rounds)
            yield BenchReading(
                f"{size}: lower bound at the core's peak multiplication rate",
                1e6 * multiplications / peak,
                "µs a position",
            )


def _ways_to_run(layout: Layout, example: Array) -> dict[str, Callable[[Array], object]]:
    """Return a function that runs the same untrained tower for each backend, keyed by the backend's name.

    Args:
        layout: The tower's architecture.
        example: Shape [1, height, width, planes], float32. An input for the ONNX export. The functions take batches of
            such inputs.
    """
    net = new_tower(layout).eval()
    own = CpuNetwork(layout, {name: tensor.numpy() for name, tensor in Model.of(net).tensors.items()})
    body = nn.Sequential(net.conv0, net.bn0, nn.ReLU(), net.resblocks0).eval()
    with warnings.catch_warnings(action="ignore"):
        arguments, axes = (torch.from_numpy(example).permute(0, 3, 1, 2),), {"x": {0: "n"}}
        torch.onnx.export(body, arguments, file := io.BytesIO(), input_names=["x"], dynamic_axes=axes, dynamo=False)  # type: ignore[arg-type]
    session = open_session(file.getvalue())
    return {
        "the arena's kernels": own.features,
        "plain torch": lambda planes: body(torch.from_numpy(planes).permute(0, 3, 1, 2)),
        "ONNX Runtime": lambda planes: session.run(None, {"x": np.ascontiguousarray(planes.transpose(0, 3, 1, 2))}),
    }


def _multiplications_a_second(rounds: int) -> float:
    """Estimate the core's peak multiplications per second by timing a large matrix product in torch."""
    matrix = torch.ones(_MATRIX_SIDE, _MATRIX_SIDE)
    ((_, seconds),) = _least_seconds({"product": partial(torch.mm, matrix, matrix)}, rounds)
    return _MATRIX_SIDE**3 / seconds


def _least_seconds(work: Mapping[str, Callable[[], object]], rounds: int) -> list[tuple[str, float]]:
    """Return each function's name and best time in seconds over `rounds` calls.

    The calls are interleaved, so that changes in the machine's load affect all the functions alike.
    """
    least = dict.fromkeys(work, float("inf"))
    for _ in range(rounds):
        for name, run in work.items():
            began = time.perf_counter()
            run()
            least[name] = min(least[name], time.perf_counter() - began)
    return list(least.items())
