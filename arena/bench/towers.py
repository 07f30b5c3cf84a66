"""The benchmark of a tower alone, beside the libraries that could run it and the most that a core can do."""

import io
import time
import warnings
from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
import torch
from torch import nn

from arena.bench.harness import BIG, SMALL, BenchReading, Readings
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
    with torch_threads(1), torch.no_grad():
        for size, layout in (("8×108", BIG), ("4×32", SMALL)):
            one = new_tower(layout).encode(warm_up().state())[0]
            ways = _ways_to_run(layout, one)
            for count in _BATCHES:
                planes = np.repeat(one, count, 0)
                for way, seconds in _least_seconds({way: partial(run, planes) for way, run in ways.items()}, rounds):
                    yield BenchReading(f"{size}, batches of {count}: {way}", 1e6 * seconds / count, "µs a position")
            multiplications = (
                TILINGS[one.shape[1]].spots * layout.channels * (2 * layout.blocks * layout.channels + one.shape[3])
            )
            peak = _multiplications_a_second(rounds)
            yield BenchReading(
                f"{size}: the kernels' multiplications at the peak", 1e6 * multiplications / peak, "µs a position"
            )


def _ways_to_run(layout: Layout, example: Array) -> dict[str, Callable[[Array], object]]:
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
    """The core's peak, taken as the pace of torch's product of two large matrices."""
    matrix = torch.ones(_MATRIX_SIDE, _MATRIX_SIDE)
    ((_, seconds),) = _least_seconds({"product": partial(torch.mm, matrix, matrix)}, rounds)
    return _MATRIX_SIDE**3 / seconds


def _least_seconds(work: Mapping[str, Callable[[], object]], rounds: int) -> list[tuple[str, float]]:
    """Each one's best time. They take turns, so that the machine's changing load treats them alike."""
    least = dict.fromkeys(work, float("inf"))
    for _ in range(rounds):
        for name, run in work.items():
            began = time.perf_counter()
            run()
            least[name] = min(least[name], time.perf_counter() - began)
    return list(least.items())
