"""The benchmark of a residual tower alone, in the arena's CPU kernels, in plain torch and in ONNX Runtime."""

import copy
import io
import platform
import time
import warnings
from collections.abc import Callable, Mapping
from functools import partial

import numba
import numpy as np
import torch
from torch import nn

from arena.bench.harness import LAYOUTS, BenchReading, Readings
from players.networks.backends import int8
from players.networks.backends.cpu.network import CpuNetwork
from players.networks.backends.cpu.transforms import LANES
from players.networks.backends.cpu.vectors import Value, VectorCode, generated
from players.networks.backends.cpu.winograd import TILINGS
from players.networks.backends.onnx_extra import open_session
from players.networks.backends.threads import torch_threads
from players.networks.layout import Layout
from players.networks.model import Model, new_tower
from referee.rules.state import Array
from referee.warm_up import warm_up

_BATCHES = (4, 32)
_INDEPENDENT_SUMS = 12 if platform.machine() == "x86_64" else 24
"""Enough separate sums to hide the latency of a multiply-add, and few enough to stay in registers."""
_PEAK_STEPS = 500_000
_FP32, _PEAK = "the arena's kernels", "peak"


def compare_towers(rounds: int) -> Readings:
    """Yield the microseconds per position for each network size, batch size and backend, on one core.

    Each size also gets a lower bound: the time that the fp32 kernels' multiplications would take at the core's peak
    rate. Multiplications of padding channels do not count.

    Args:
        rounds: How often to repeat each measurement. The best time is reported.
    """
    numbers = np.zeros(_INDEPENDENT_SUMS * LANES, np.float32)
    with torch_threads(1), torch.no_grad():
        for size, layout in LAYOUTS.items():
            one = new_tower(layout).encode(warm_up().state())[0]
            ways = _ways_to_run(layout, one)
            for count in _BATCHES:
                work = {way: partial(run, np.repeat(one, count, 0)) for way, run in ways.items()}
                seconds = _least_seconds({_PEAK: partial(_run_at_peak, numbers)} | work, rounds)
                for way in ways:
                    yield BenchReading(
                        f"{size}, batches of {count}: {way}", 1e6 * seconds[way] / count, "µs a position"
                    )
            inputs = 2 * layout.blocks * layout.channels + one.shape[3]
            multiplications = TILINGS[one.shape[1]].elements * layout.channels * inputs
            bound = multiplications * seconds[_PEAK] / (_PEAK_STEPS * len(numbers))
            yield BenchReading(f"{size}: lower bound at the core's peak rate", 1e6 * bound, "µs a position")
            yield BenchReading(f"{size}: the kernels' share of the peak", 100 * bound * count / seconds[_FP32], "%")


def _ways_to_run(layout: Layout, example: Array) -> dict[str, Callable[[Array], object]]:
    """Return a function that runs the same untrained tower for each backend, keyed by the backend's name.

    Args:
        layout: The tower's architecture.
        example: Shape [1, height, width, planes], float32. An input for the ONNX export. The functions take batches of
            such inputs.
    """
    net = new_tower(layout).eval()
    tensors = {name: tensor.numpy() for name, tensor in Model.of(net).tensors.items()}
    body = nn.Sequential(net.conv0, net.bn0, nn.ReLU(), net.resblocks0).eval()
    with warnings.catch_warnings(action="ignore"):
        arguments, axes = (torch.from_numpy(example).permute(0, 3, 1, 2),), {"x": {0: "n"}}
        torch.onnx.export(body, arguments, file := io.BytesIO(), input_names=["x"], dynamic_axes=axes, dynamo=False)  # type: ignore[arg-type]
    session = open_session(file.getvalue())
    in_bf16 = copy.deepcopy(body).to(torch.bfloat16, memory_format=torch.channels_last)  # type: ignore[call-overload]
    quantised = int8.Int8Tower(net, int8.calibrate(net))
    return {
        _FP32: CpuNetwork(layout, tensors).features,
        f"{_FP32} in bf16": CpuNetwork(layout, tensors, "bf16").features,
        "plain torch": lambda planes: body(torch.from_numpy(planes).permute(0, 3, 1, 2)),
        "plain torch in bf16": lambda planes: in_bf16(torch.from_numpy(planes).permute(0, 3, 1, 2).bfloat16()),
        "ONNX Runtime in int8": lambda planes: quantised(torch.from_numpy(planes)),
        "ONNX Runtime": lambda planes: session.run(None, {"x": np.ascontiguousarray(planes.transpose(0, 3, 1, 2))}),
    }


@generated(LANES)
def _multiply_add_loop(code: VectorCode, numbers: Value, steps: Value) -> None:
    """Emit a loop of independent multiply-adds on registers, in the widest vectors that the CPU has."""
    builder, factor = code.builder, code.load(numbers)
    addresses = [code.at(numbers, index, LANES) for index in range(_INDEPENDENT_SUMS)]
    sums = [code.variable(code.load(address)) for address in addresses]
    with code.loop(steps):
        for total in sums:
            builder.store(code.multiply_add(builder.load(total), factor, factor), total)
    for address, total in zip(addresses, sums, strict=True):
        code.store(address, builder.load(total))


@numba.njit  # type: ignore[untyped-decorator]
def _run_at_peak(numbers: Array) -> None:
    """Do `_PEAK_STEPS` multiply-adds on each element of `numbers`, float32 [`_INDEPENDENT_SUMS` × `LANES`]."""
    _multiply_add_loop(numbers, _PEAK_STEPS)


def _least_seconds(work: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Return each function's best time in seconds over `rounds` calls, keyed by its name.

    The calls are interleaved, so that changes in the machine's load affect all the functions alike.
    """
    least = dict.fromkeys(work, float("inf"))
    for _ in range(rounds):
        for name, run in work.items():
            run()  # Bring the weights into the CPU's cache, from which the other functions have evicted them.
            began = time.perf_counter()
            run()
            least[name] = min(least[name], time.perf_counter() - began)
    return least
