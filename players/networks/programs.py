"""Running a network whose architecture is not the arena's, and checking it for the usual mistakes."""

import copy
import io
from collections.abc import Callable
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn
from torch.export.passes import move_to_device_pass

from players.networks import devices
from players.networks.checkpoints.old_exports import upgraded
from players.networks.model import Model
from players.networks.outputs import CONTRACT, policy_and_value
from players.networks.quiet import quietly
from players.tactics.sampling import draw
from referee import Game, random_setup
from referee.errors import ArenaError, OutOfMemory, one_line

CHECKED_POSITIONS = 128
"""As many as the largest batch on a CPU."""
MAX_VALUE = 2.0
_TOLERANCE = 1e-4
_FIXED_SIZES = (1, 2, 3, 4, 8, 10, 16, 32, 64, 100, 128, 256)


class Program:
    """Called with float32 observations [N, 809] on its device, it gives logits [N, 61] and values [N]."""

    def __init__(self, model: Model, device: torch.device) -> None:
        self._device = device
        # An exported file could always have other outputs between its policy and its value, which is its last.
        self._last_is_value = model.module is None and model.layout.can_run_code
        try:
            with devices.reporting_out_of_memory(device), devices.keeping_random_state(device), quietly():
                self.call = _load(model, device)
        except ArenaError:
            raise
        except Exception as error:
            raise ArenaError(
                f"the {model.layout} cannot be loaded ({one_line(error, 160)}); "
                f"save it again, from the CPU, with torch {torch.__version__}"
            ) from None

    def __call__(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        try:
            with devices.reporting_out_of_memory(self._device), devices.keeping_random_state(self._device):
                outputs = self.call(batch)
        except OutOfMemory:
            raise
        except Exception as error:
            raise ArenaError(
                f"it fails on a batch of {len(batch)} ({one_line(error, 160)}); it must map {CONTRACT}"
            ) from None
        return policy_and_value(outputs, len(batch), last_is_value=self._last_is_value)


def _load(model: Model, device: torch.device) -> Callable[[Tensor], Any]:
    if model.module is not None:
        return model.module if device.type == "cpu" else copy.deepcopy(model.module).to(device)
    if model.layout.encoding == "onnx":
        from players.networks.onnx_graph import OnnxGraph  # ONNX Runtime is an extra.

        return OnnxGraph(model.program)
    if model.layout.encoding == "torchscript":
        return cast(nn.Module, torch.jit.load(io.BytesIO(model.program), map_location=device).eval())
    # `.to()` would leave behind the devices that are written into the graph.
    return move_to_device_pass(torch.export.load(io.BytesIO(upgraded(model.program))), device).module()


def checked(model: Model) -> tuple[Model, list[str]]:
    """The model as it is to be stored, and notes. Raises if it would not play as its author means."""
    batch = _some_observations()
    policy, value = _outputs_at_any_size(model, batch)
    if not (policy.isfinite().all() and value.isfinite().all()):
        raise ArenaError("the network's output holds NaN or infinity; it needs no mask for illegal actions")
    if policy.min() >= 0 and (policy.sum(1) - 1).abs().max() < 0.01:
        raise ArenaError(
            "its policy is probabilities, where logits are expected; leave out the softmax, or take the log"
        )
    if (largest := float(value.abs().max())) > MAX_VALUE:
        raise ArenaError(f"its values reach {largest:.3g}, but must lie between −1 and 1; end the value head with tanh")
    notes = {
        "it has no policy, so its search gives every action the same prior": not policy.any(),
        "it has no value, so its search goes by its policy and by the wins that it sees": not value.any(),
        f"its values reach {largest:.2f}, and are clipped to between −1 and 1": largest > 1.01,
    }
    if model.module is not None:
        model = model.exported()
        if not _are_close((policy, value), _outputs_at_any_size(model, batch)):
            raise ArenaError(
                "exported, it gives other outputs than it does itself; keep `forward` to torch's operations"
            )
    return model, [note for note, holds in notes.items() if holds]


@torch.inference_mode()
def _outputs_at_any_size(model: Model, batch: Tensor) -> tuple[Tensor, Tensor]:
    """Its outputs, once it is known that a position's depend on neither chance nor the rest of the batch."""
    program = Program(model, torch.device("cpu"))
    try:
        whole, _ = program(batch.clone()), program(batch[:16].clone())
    except ArenaError:
        sizes = [size for size in _FIXED_SIZES if _takes(program, batch.repeat(2, 1)[:size])]
        if not sizes:
            raise
        limit = (
            f"its batch size is fixed at {sizes[0]}" if len(sizes) == 1 else f"it takes no batch size above {sizes[-1]}"
        )
        raise ArenaError(
            f"{limit}; let the first dimension vary, as with `dynamic_shapes` and `reshape(len(x), …)`"
        ) from None
    half = len(batch) // 2
    again = program(batch[half:].repeat(2, 1))
    if not _are_close((whole[0][half:], whole[1][half:]), (again[0][:half], again[1][:half])):
        raise ArenaError(
            "its output for a position changes from call to call, as when dropout or batch norm is left in training "
            "mode, so its games could not be repeated; call `model.eval()` before you export it"
        )
    return whole


def _takes(program: Program, batch: Tensor) -> bool:
    try:
        program(batch)
    except ArenaError:
        return False
    return True


def _are_close(first: tuple[Tensor, ...], second: tuple[Tensor, ...]) -> bool:
    """Within rounding. NaN is reported by another check."""
    return not any(
        (a - b).abs().max() > _TOLERANCE * max(1, float(a.abs().max())) for a, b in zip(first, second, strict=True)
    )


def _some_observations() -> Tensor:
    """Every third position of some random games."""
    found: list[Any] = []
    while len(found) < 3 * CHECKED_POSITIONS:
        setup = random_setup(0, len(found))
        game = Game(setup.tiles, setup.history)
        while not game.is_over:
            found.append(game.observation())
            legal = game.legal_actions()
            game.play(legal[draw(len(legal), len(found))])
    return torch.from_numpy(np.stack(found[::3][:CHECKED_POSITIONS])).float()
