"""`Network`: a model made ready to evaluate positions."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np
import torch
from torch import Tensor, nn

from players.agents.builtins import STARTER, STARTER_WEIGHTS
from players.networks.backends import devices
from players.networks.backends.cpu.network import CpuNetwork
from players.networks.backends.outputs import logits_and_values
from players.networks.backends.plain import plain_outputs, plain_runner
from players.networks.builtin.tower import FoldedTower, Tower
from players.networks.custom.exported_model import PADDING, ExportedModel, padded_batch
from players.networks.encoding.inputs import INPUTS
from players.networks.model import Model
from players.networks.options import NetworkOptions, ReadOptions, check_options_for_module, check_read_options
from players.networks.reading import read_model
from players.networks.validation import conventions, guard
from players.networks.validation.checks import settled
from players.networks.validation.probes import probe_states
from referee import Game
from referee.game import states_of
from referee.rules.state import Array
from referee.support.errors import ArenaError, DeviceError
from referee.support.suggestions import option
from referee.types import ACTIONS

if TYPE_CHECKING:
    from players.networks.backends.int8 import Int8Tower

PRECISIONS = ("fp32", "bf16", "int8")
Calibration = Sequence[tuple[float, float]]
_CPU_CHUNK = 128
"""Positions per forward pass on a CPU. Larger batches overflow the cache and run slower."""


class Network:
    """Evaluates positions, giving policy logits and values. Get one from `load_network`.

    On loading it is held to the model's probe outputs. If the CPU's kernels or a GPU's folded layers do not give them,
    it runs in plain torch, and if that does not either, it is refused.

    Attributes:
        device: Where it runs. ONNX and int8 always run on the CPU.
        notes: What was assumed or chosen in loading it.
        warnings: Says so if it will be slow on that device.
        calibration: For int8, the range of each layer's activations. It is measured on loading, unless it is given.
    """

    def __init__(
        self,
        model: Model,
        precision: str = "fp32",
        device: str | torch.device = "cpu",
        calibration: Calibration | None = None,
    ) -> None:
        if precision not in PRECISIONS:
            raise ArenaError(f"{option('precision')} is fp32, bf16 or int8, not {precision!r}")
        if model.layout.is_program and precision != "fp32":
            raise ArenaError(f"a {model.layout} sets its own precision; leave out {option('precision')}")
        self.reads_setup, self.notes = model.layout.reads_setup, model.notes
        if precision == "int8" or model.layout.encoding == "onnx":
            device = torch.device("cpu")
        elif isinstance(device, str):
            usable = devices.usable_devices(device)
            device = torch.device(usable.names[0])
            self.notes += (usable.note,) if usable.note else ()
        self.reads_order = model.layout.reads_order
        self.device, self.calibration, self._conventions = device, calibration, model.layout.conventions
        self.warnings: tuple[str, ...] = ()
        if precision == "bf16" and not devices.has_fast_bf16(device):
            where = "this CPU" if device.type == "cpu" else str(device)
            self.warnings = (f"{where} has no bf16 instructions, so bf16 runs several times slower than fp32 on it",)
        self._on_cpu: CpuNetwork | None = None
        self._layout = model.layout
        with devices.reporting_device_errors(device), devices.exact_fp32(device):
            if model.layout.is_program:
                self._load_program(model)
            else:
                self._load_tower(model, precision)

    def _load_program(self, model: Model) -> None:
        program, encode, device = ExportedModel(model, self.device), INPUTS[model.layout.inputs].encode, self.device
        self._run: _Runner = lambda states: program(devices.to_device(encode(states), device))
        expected = model.probe_outputs
        if expected is None:  # An earlier release stored it, so plain torch on the CPU stands for the original.
            expected = self._rows(probe_states()) if device.type == "cpu" else plain_outputs(model)
        if not program.speed_up(expected) and (model.probe_outputs is not None or device.type != "cpu"):
            self._require(expected)

    def _load_tower(self, model: Model, precision: str) -> None:
        if precision == "fp32" and self.device.type == "cpu":
            self._on_cpu = CpuNetwork(model.layout, {name: each.numpy() for name, each in model.tensors.items()})
            self._run = _in_tensors(self._on_cpu)
        else:
            self._run = self._tower_runner(model.tower().eval().requires_grad_(False), precision)
        if precision != "fp32":
            if model.probe_outputs is not None and (
                cause := self._mismatch(model.probe_outputs, guard.TOLERANCES[precision])
            ):
                raise ArenaError(f"in {precision} it is another network, as {cause}; use {option('precision', 'fp32')}")
            return
        expected = plain_outputs(model) if model.probe_outputs is None else model.probe_outputs
        if cause := self._mismatch(expected, guard.KERNEL_TOLERANCE if self._on_cpu else guard.TOLERANCES["fp32"]):
            self._on_cpu, self._run = None, plain_runner(model.tower().eval().to(self.device), self.device)
            self._require(expected)
            self.warnings += (f"it runs in plain torch, which is slower, since in the fast kernels {cause}",)

    def _mismatch(self, expected: Array, tolerance: float) -> str | None:
        if self.device.type == "meta":  # It computes only shapes.
            return None
        return guard.mismatch(self._rows, expected, self._layout, tolerance)

    def _require(self, expected: Array) -> None:
        """Refuse the network unless it gives these output rows, as it now runs."""
        if (cause := self._mismatch(expected, guard.TOLERANCES["fp32"])) is None:
            return
        if self.device.type != "cpu":
            raise DeviceError(f"{self.device} does not reproduce its results ({cause}); use {option('device', 'cpu')}")
        raise ArenaError(
            f"with torch {torch.__version__} on this machine it no longer computes what it did when it was registered "
            f"({cause}); register its source again"
        )

    def _tower_runner(self, net: Tower, precision: str) -> "_Runner":
        body: FoldedTower | Int8Tower
        if precision == "int8":
            from players.networks.backends import int8

            self.calibration = self.calibration or int8.calibrate(net)
            body = int8.Int8Tower(net, self.calibration)
        else:
            body = FoldedTower(net, self.device, torch.bfloat16 if precision == "bf16" else torch.float32)
        return _with_heads(net, body, self.device)

    def evaluate(self, games: Sequence[Game]) -> tuple[Array, Array]:
        """Logits [N, 61], not masked by legality, and values [N] for the side to move."""
        if not self.reads_setup and any(game.turn == 0 for game in games):
            raise ArenaError("this network cannot evaluate a position of the set-up")
        if not games:
            return np.empty((0, ACTIONS), np.float32), np.empty(0, np.float32)
        return self.evaluate_states(states_of(games))

    def evaluate_states(self, states: Array) -> tuple[Array, Array]:
        """`evaluate` for compiled states, as the search has them."""
        if self._on_cpu and self._conventions is None:
            return self._on_cpu.evaluate_states(states)
        return logits_and_values(self._rows(states), states, self._conventions)

    def _rows(self, states: Array) -> Array:
        """Return the output rows [N, 62] for N compiled states."""
        if self._on_cpu and self._conventions is None:
            return self._on_cpu.rows(states)
        size, padded = _CPU_CHUNK, states
        if self.device.type != "cpu":  # cuDNN takes many milliseconds to plan for each new batch size.
            size = max(1 << (len(states) - 1).bit_length(), PADDING)
            padded = states.take(np.arange(size), mode="wrap")
        with torch.inference_mode(), devices.exact_fp32(self.device), devices.reporting_device_errors(self.device):
            parts = [self._run(padded[start : start + size]) for start in range(0, len(padded), size)]
            rows = torch.cat([conventions.output_rows(*part, self._conventions) for part in parts]).cpu().numpy()
        return rows[: len(states)]


def load_network(
    path: str | os.PathLike[str] | nn.Module,
    trust: bool = False,
    *,
    precision: str = "fp32",
    device: str = "cpu",
    key: str | None = None,
    **options: Unpack[NetworkOptions],
) -> Network:
    """Take anything that `Arena.register` does, or the name `starter`. Only with `trust` can a file run code.

    The keywords are `register`'s, and so are the checks. `device` is `cpu`, `cuda`, `cuda:N` or `auto`. A module is
    copied, so that training it further does not change the network.
    """
    if unknown := options.keys() - NetworkOptions.__annotations__.keys():
        raise TypeError(f"load_network() got an unexpected keyword argument {min(unknown)!r}")
    return read_network(path, {**options, "trust": trust}, precision, device, key)


def read_network(
    source: str | os.PathLike[str] | nn.Module,
    options: ReadOptions,
    precision: str,
    device: str,
    key: str | None = None,
) -> Network:
    """`load_network`, with its options in one structure."""
    check_read_options(options)
    if isinstance(source, nn.Module):
        check_options_for_module(options, key)
        return Network(settled(Model.of(source), options), precision, device)
    path = Path(STARTER_WEIGHTS.path if source == STARTER.name and not Path(source).exists() else source)
    model = read_model(path, options, key)
    try:
        model = settled(model, options)
    except ArenaError as error:
        raise ArenaError(f"{path}: {error}") from None
    return Network(model, precision, device)


_Runner = Callable[[Array], tuple[Tensor, Tensor]]


def _in_tensors(network: CpuNetwork) -> _Runner:
    def run(states: Array) -> tuple[Tensor, Tensor]:
        logits, values = network.evaluate_states(states)
        return torch.from_numpy(logits), torch.from_numpy(values)

    return run


def _with_heads(net: Tower, folded: "FoldedTower | Int8Tower", device: torch.device) -> _Runner:
    del net.conv0, net.resblocks0  # Only the heads are still needed.
    net.to(device)

    def run(states: Array) -> tuple[Tensor, Tensor]:
        planes, *rest = (devices.to_device(part, device) for part in net.encode(states))
        features = folded(
            padded_batch(planes) if isinstance(folded, FoldedTower) else planes
        )  # Integer sums are exact.
        policy, value, _ = net.heads(padded_batch(features), *map(padded_batch, rest), extra=False)
        return policy[: len(states)], value[: len(states)]

    return run
