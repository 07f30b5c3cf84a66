"""Checking somebody's own network for the usual mistakes, before it is stored."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from players.networks.model import Model
from players.networks.programs import Program
from players.tactics.sampling import draw
from referee import Game, random_setup
from referee.errors import ArenaError

CHECKED_POSITIONS = 128
"""As many as the largest batch on a CPU."""
MAX_VALUE = 2.0
_TOLERANCE = 1e-4
_FIXED_SIZES = (1, 2, 3, 4, 8, 10, 16, 32, 64, 100, 128, 256)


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
