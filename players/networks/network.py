"""`Network`: a model made ready to evaluate positions."""

import io
import logging
import os
import warnings
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from players.networks.model import Model, read_model
from players.networks.reference import observations
from players.networks.tower import FoldedTower
from referee import Game
from referee.errors import ArenaError, one_line
from referee.rules.state import STATE, Array
from referee.types import ACTIONS, OBSERVATION_SIZE

PADDING = 16
"""Matrix products round differently with the batch's size, unless that is a multiple of this."""
PRECISIONS = {"fp32": torch.float32, "bf16": torch.bfloat16}
_CPU_CHUNK = 128


def resolve_device(name: str) -> torch.device:
    if name not in ("auto", "cpu", "cuda"):
        raise ArenaError(f"the device is cpu, cuda or auto, not {name!r}")
    if name == "cuda" and not torch.cuda.is_available():
        raise ArenaError("--device cuda: this build of PyTorch sees no CUDA device")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


class Network:
    """Returns policy logits and values. Get one from `load_network`."""

    def __init__(self, model: Model, precision: str = "fp32", device: str = "cpu") -> None:
        if precision not in PRECISIONS:
            raise ArenaError(f"the precision is fp32 or bf16, not {precision!r}")
        self.reads_setup = model.layout.reads_setup
        self._device = resolve_device(device)
        if not model.layout.is_program:
            self._run = _tower_runner(model, self._device, PRECISIONS[precision])
        elif precision == "fp32":
            self._run = _program_runner(model, self._device)
        else:
            raise ArenaError(f"a {model.layout} sets its own precision")

    def evaluate(self, games: Sequence[Game]) -> tuple[Array, Array]:
        """Logits [N, 61], not masked by legality, and values [N] for the side to move."""
        if not self.reads_setup and any(game.turn == 0 for game in games):
            raise ArenaError("this network cannot evaluate a position of the set-up")
        if not games:
            return np.empty((0, ACTIONS), np.float32), np.empty(0, np.float32)
        return self.evaluate_states(np.frombuffer(bytearray().join(game.state().tobytes() for game in games), STATE))

    def evaluate_states(self, states: Array) -> tuple[Array, Array]:
        """`evaluate` for compiled states, as the search has them."""
        # On a CPU a larger batch only falls out of the cache. A GPU gets it whole, and one copy comes back.
        size = _CPU_CHUNK if self._device.type == "cpu" else len(states)
        with torch.inference_mode():
            parts = [self._run(states[start : start + size]) for start in range(0, len(states), size)]
            both = torch.cat([torch.cat([logits, values[:, None]], 1) for logits, values in parts]).cpu().numpy()
        if not np.isfinite(both).all():
            raise ArenaError("the network's output holds NaN or infinity")
        return np.ascontiguousarray(both[:, :ACTIONS]), both[:, ACTIONS].clip(-1, 1)


def load_network(
    path: str | os.PathLike[str],
    trust: bool = False,
    *,
    gated: bool = False,
    precision: str = "fp32",
    device: str = "cpu",
) -> Network:
    """Read any checkpoint that `arena register` takes. Only with `trust` can the file run code."""
    return Network(read_model(Path(path), trust=trust, gated=gated), precision, device)


_Runner = Callable[[Array], tuple[Tensor, Tensor]]


def _padded(batch: Tensor) -> Tensor:
    missing = -len(batch) % PADDING
    return torch.cat([batch, batch[:1].expand(missing, *batch.shape[1:])]) if missing else batch


def _tower_runner(model: Model, device: torch.device, dtype: torch.dtype) -> _Runner:
    net = model.tower().eval().requires_grad_(False)
    folded = FoldedTower(net, device, dtype)
    del net.conv0, net.resblocks0  # Only the heads are still needed.
    net.to(device)

    def run(states: Array) -> tuple[Tensor, Tensor]:
        planes, *rest = (torch.from_numpy(part).to(device) for part in net.encode(states))
        features = folded(planes if folded.packed else _padded(planes))
        policy, value, _ = net.heads(_padded(features), *map(_padded, rest), extra=False)
        return policy[: len(states)], value[: len(states)]

    return run


def _program_runner(model: Model, device: torch.device) -> _Runner:
    try:
        with warnings.catch_warnings(action="ignore"):
            if model.layout.encoding == "torchscript":
                program = torch.jit.load(io.BytesIO(model.program), map_location=device).eval()
            else:
                logging.getLogger("torch.export").setLevel(logging.CRITICAL)
                program = torch.export.load(io.BytesIO(model.program)).module().to(device)
    except Exception as error:
        raise ArenaError(f"the {model.layout} cannot be loaded ({one_line(error, 160)})") from None

    def run(states: Array) -> tuple[Tensor, Tensor]:
        batch = _padded(torch.from_numpy(observations(states)).to(device).float())
        try:
            policy, *_, value = program(batch)
            policy, value = policy.view(len(batch), ACTIONS).float(), value.view(len(batch)).float()
            return policy[: len(states)], value[: len(states)]
        except Exception as error:
            contract = f"[N, {OBSERVATION_SIZE}] to policy [N, {ACTIONS}] and value [N, 1]"
            raise ArenaError(f"the program does not map {contract} ({one_line(error, 160)})") from None

    return run
