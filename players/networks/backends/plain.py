"""Unoptimised inference in plain PyTorch, without BatchNorm folding or the arena's CPU kernels."""

from collections.abc import Callable

import torch
from torch import Tensor

from players.networks.backends import devices
from players.networks.builtin.tower import Tower
from players.networks.custom.exported_model import ExportedModel, padded_batch
from players.networks.layout import Conventions
from players.networks.model import Model
from players.networks.validation.conventions import output_rows
from players.networks.validation.probes import probe_states
from referee.rules.state import Array

_CPU = torch.device("cpu")


def plain_outputs(model: Model) -> Array:
    """Run a model in plain PyTorch on the CPU, on the fixed test positions that are used to compare backends.

    Returns:
        Shape [N, 62]. Each row holds one position's 61 policy logits and its value.
    """
    states = probe_states(model.layout.reads_setup)
    with devices.exact_fp32(_CPU), torch.no_grad():
        if model.layout.is_exported:
            return ExportedModel(model, _CPU).rows(states)
        return tower_rows(model.tower().eval(), states, model.layout.conventions)


def tower_rows(tower: Tower, states: Array, conventions: Conventions | None) -> Array:
    """Run a built-in residual network on the CPU. Gradients must be disabled.

    Args:
        tower: The network.
        states: Shape [N], dtype `STATE`.
        conventions: The network's output conventions, or None for the arena's defaults.

    Returns:
        Shape [N, 62]. Each row holds one position's 61 policy logits and its value.
    """
    return output_rows(*plain_runner(tower, _CPU)(states), conventions).numpy()


def plain_runner(tower: Tower, device: torch.device) -> Callable[[Array], tuple[Tensor, Tensor]]:
    """Return a function that runs the tower on a `STATE` array [N], and returns its policy [N, 61] and value [N].

    The tower must already be on `device`.
    """

    def run(states: Array) -> tuple[Tensor, Tensor]:
        policy, value, _ = tower(*(padded_batch(devices.to_device(part, device)) for part in tower.encode(states)))
        return policy[: len(states)], value[: len(states)]

    return run
