"""`Network`, which runs inference for a model on a device, and `load_network`, which creates one from a checkpoint."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import numpy as np
import torch
from torch import Tensor, nn

from players.agents.builtins import STARTER, STARTER_WEIGHTS
from players.networks.backends import devices
from players.networks.backends.choice import Backend, choose_backend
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
"""The (low, high) range of each activation of a tower, used for int8 quantisation."""
_CPU_CHUNK = 128
"""The number of positions per forward pass on a CPU. Larger batches overflow the cache and run slower."""


class Network:
    """A loaded neural network that computes policy logits and values for positions. Create one with `load_network`.

    Loading checks that the network reproduces the outputs that were recorded for the model on a fixed set of probe
    positions. If the fast implementation (the arena's CPU kernels, or folded batch norms on a GPU) fails this
    check, the network falls back to plain torch. If plain torch fails it too, loading raises an error.

    Args:
        model: The layout and weights.
        precision: `fp32`, `bf16` or `int8`. A custom network accepts `bf16` only in the `torch.export` format,
            and never `int8`.
        device: `cpu`, `cuda`, `cuda:N`, `auto`, or a `torch.device`.
        calibration: For int8, the range of each layer's activations. If None, the ranges are measured on loading.

    Attributes:
        device: The device that the network runs on. ONNX models and int8 always run on the CPU.
        notes: What was assumed or chosen while the network was loaded.
        warnings: Reasons why the network will be slow on this device, if any.
        calibration: For int8, the activation ranges in use.
        reads_setup: Whether the network can evaluate positions from the set-up phase, before turn 1.
        reads_order: Whether the network's inputs show the order in which this turn's markers were placed.

    Raises:
        ArenaError: If the precision or the device cannot be used, or the network does not reproduce the recorded
            outputs.
    """

    def __init__(
        self,
        model: Model,
        precision: str = "fp32",
        device: str | torch.device = "cpu",
        calibration: Calibration | None = None,
    ) -> None:
        if precision not in PRECISIONS:
            raise ArenaError(f"{option('precision')} must be fp32, bf16 or int8, not {precision!r}")
        if (
            model.layout.is_exported
            and precision != "fp32"
            and (model.layout.encoding, precision) != ("export", "bf16")
        ):
            raise ArenaError(f"a {model.layout} sets its own precision; leave out {option('precision')}")
        self.reads_setup, self.notes = model.layout.reads_setup, model.notes
        if choose_backend(model.layout, precision, has_gpu=True) is not Backend.GPU:
            device = torch.device("cpu")
        elif isinstance(device, str):
            usable = devices.usable_devices(device)
            device = torch.device(usable.names[0])
            self.notes += (usable.note,) if usable.note else ()
        self.reads_order = model.layout.reads_order
        self.device, self.calibration, self._conventions = device, calibration, model.layout.conventions
        self.warnings: tuple[str, ...] = ()
        if precision == "bf16" and device.type == "cuda" and not devices.has_fast_bf16(device):
            self.warnings = (f"{device} has no bf16 instructions, so bf16 runs several times slower than fp32 on it",)
        self._on_cpu: CpuNetwork | None = None
        self._layout = model.layout
        self._backend = choose_backend(model.layout, precision, has_gpu=device.type != "cpu")
        with devices.reporting_device_errors(device), devices.exact_fp32(device):
            if model.layout.is_exported:
                self._load_exported(model, precision)
            else:
                self._load_tower(model, precision)

    def _load_exported(self, model: Model, precision: str) -> None:
        loaded, encode, device = ExportedModel(model, self.device), INPUTS[model.layout.inputs].encode, self.device
        self._run: _Runner = lambda states: loaded(devices.to_device(encode(states), device))
        expected = model.probe_outputs
        if expected is None:  # Earlier releases stored no outputs, so compare with plain torch on the CPU.
            expected = self._rows(probe_states()) if device.type == "cpu" else plain_outputs(model)
        if not loaded.speed_up(expected, precision) and (model.probe_outputs is not None or device.type != "cpu"):
            self._require(expected)

    def _load_tower(self, model: Model, precision: str) -> None:
        if self._backend is Backend.KERNELS:
            tensors = {name: tensor.numpy() for name, tensor in model.tensors.items()}
            self._on_cpu = CpuNetwork(model.layout, tensors, precision)
            self._run = _in_tensors(self._on_cpu)
        else:
            self._run = self._tower_runner(model.tower().eval().requires_grad_(False), precision)
        if precision != "fp32" and not self._on_cpu:
            if model.probe_outputs is not None and (
                cause := self._mismatch(model.probe_outputs, guard.TOLERANCES[precision])
            ):
                raise ArenaError(
                    f"the network is too inaccurate in {precision} ({cause}); use {option('precision', 'fp32')}"
                )
            return
        expected = plain_outputs(model) if model.probe_outputs is None else model.probe_outputs
        tolerances = guard.KERNEL_TOLERANCES if self._on_cpu else guard.TOLERANCES
        if cause := self._mismatch(expected, tolerances[precision]):
            self._on_cpu, self._run = None, plain_runner(model.tower().eval().to(self.device), self.device)
            self._require(expected)
            self.warnings += (
                f"the network runs in plain torch, which is slower, because the fast kernels failed a check ({cause})",
            )

    def _mismatch(self, expected: Array, tolerance: float) -> str | None:
        """Describe how the outputs on the fixed test positions differ from `expected` [N, 62], or return None."""
        if self.device.type == "meta":  # The meta device computes shapes but no values.
            return None
        return guard.mismatch(self._rows, expected, self._layout, tolerance)

    def _require(self, expected: Array) -> None:
        """Raise an error unless the network's outputs on the fixed test positions match `expected` [N, 62]."""
        if (cause := self._mismatch(expected, guard.TOLERANCES["fp32"])) is None:
            return
        if self.device.type != "cpu":
            raise DeviceError(
                f"{self.device} does not reproduce the network's outputs ({cause}); use {option('device', 'cpu')}"
            )
        raise ArenaError(
            f"with torch {torch.__version__} on this machine, the network no longer computes what it did when it was "
            f"registered ({cause}); register its original checkpoint or module again"
        )

    def _tower_runner(self, net: Tower, precision: str) -> "_Runner":
        body: FoldedTower | Int8Tower
        if self._backend is Backend.INT8:
            from players.networks.backends import int8

            self.calibration = self.calibration or int8.calibrate(net)
            body = int8.Int8Tower(net, self.calibration)
        else:
            body = FoldedTower(net, self.device, torch.bfloat16 if precision == "bf16" else torch.float32)
        return _with_heads(net, body, self.device)

    def evaluate(self, games: Sequence[Game]) -> tuple[Array, Array]:
        """Evaluate the current position of each game.

        Args:
            games: N games. The sequence may be empty.

        Returns:
            A tuple `(logits, values)` of float32 arrays. `logits` has shape [N, 61], with one policy logit per action,
            and illegal actions are not masked. `values` has shape [N], and ranges from −1 to 1 for the side to move.

        Raises:
            ArenaError: If a game is still in its set-up phase and `reads_setup` is false, or if the network outputs NaN
                or infinity.
        """
        if not self.reads_setup and any(game.turn == 0 for game in games):
            raise ArenaError("this network cannot evaluate positions from the set-up phase; finish the set-up first")
        if not games:
            return np.empty((0, ACTIONS), np.float32), np.empty(0, np.float32)
        return self.evaluate_states(states_of(games))

    def evaluate_states(self, states: Array) -> tuple[Array, Array]:
        """Evaluate positions that are given as raw game states, the form that the search uses.

        Args:
            states: Shape [N], with the structured dtype `referee.rules.state.STATE`.

        Returns:
            Float32 logits [N, 61] and values [N], as `evaluate` returns them.

        Raises:
            ArenaError: If the network outputs NaN or infinity.
        """
        if self._on_cpu and self._conventions is None:
            return self._on_cpu.evaluate_states(states)
        return logits_and_values(self._rows(states), states, self._conventions)

    def _rows(self, states: Array) -> Array:
        """Evaluate game states [N], and return float32 output rows [N, 62]: 61 logits, then the value."""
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
    """Load a network for evaluating positions.

    This accepts the same models and keywords as `Arena.register`, and makes the same checks.

    Args:
        path: The path of a checkpoint or an exported model, a `torch.nn.Module`, or the name `starter` for the bundled
            network. A module is copied, so training it further does not change the returned network.
        trust: Whether to allow files that can execute code when loaded: whole pickled modules, TorchScript and
            `torch.export`.
        precision: `fp32`, `bf16` or `int8`. `int8` is only for the built-in architectures.
        device: `cpu`, `cuda`, `cuda:N` or `auto`.
        key: Which network to load if the checkpoint holds several, such as `ema`.
        **options: How to read the model. `class_` and `class_args` give a custom network's class and its constructor's
            arguments, and `inputs` its input encoding. `policy` and `value` choose among its outputs. `policy_form`,
            `value_form` and `value_for` say how to interpret those outputs. `gated` says whether the policy of a
            PathogenEngine network is multiplied by its `understanding` head.

    Returns:
        The network, ready to evaluate positions.

    Raises:
        ArenaError: If an option is invalid, the model cannot be read or fails a check, or the device cannot be used.
        TypeError: If a keyword is unknown.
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
    """Load a network as `load_network` does, but with `trust` and the other reading options passed as one dict."""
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
"""A function from game states [N] to a network's raw policy [N, 61] and value ([N] or [N, 3])."""


def _in_tensors(network: CpuNetwork) -> _Runner:
    """Wrap a `CpuNetwork` as a runner that returns tensors instead of numpy arrays."""

    def run(states: Array) -> tuple[Tensor, Tensor]:
        logits, values = network.evaluate_states(states)
        return torch.from_numpy(logits), torch.from_numpy(values)

    return run


def _with_heads(net: Tower, folded: "FoldedTower | Int8Tower", device: torch.device) -> _Runner:
    """Return a function that runs the optimised residual blocks `folded`, and then the heads of `net`.

    The original residual blocks of `net` are deleted.
    """
    del net.conv0, net.resblocks0  # Only the heads are still needed.
    net.to(device)

    def run(states: Array) -> tuple[Tensor, Tensor]:
        planes, *rest = (devices.to_device(part, device) for part in net.encode(states))
        # The int8 tower needs no padding: integer sums are exact, so its outputs do not depend on the batch size.
        features = folded(padded_batch(planes) if isinstance(folded, FoldedTower) else planes)
        policy, value, _ = net.heads(padded_batch(features), *map(padded_batch, rest), extra=False)
        return policy[: len(states)], value[: len(states)]

    return run
