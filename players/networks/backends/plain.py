"""Running a model in plain torch, with no folded layer and no kernel of the arena's."""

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
    """Return the model's output rows [N, 62] for the probe positions, as plain torch computes them on the CPU."""
    states = probe_states(model.layout.reads_setup)
    with devices.exact_fp32(_CPU), torch.no_grad():
        if model.layout.is_program:
            return ExportedModel(model, _CPU).rows(states)
        return tower_rows(model.tower().eval(), states, model.layout.conventions)


def tower_rows(tower: Tower, states: Array, conventions: Conventions | None) -> Array:
    """Return the output rows [N, 62] of a tower on the CPU for N compiled states. Gradients must be off."""
    return output_rows(*plain_runner(tower, _CPU)(states), conventions).numpy()


def plain_runner(tower: Tower, device: torch.device) -> Callable[[Array], tuple[Tensor, Tensor]]:
    """Return a function from N compiled states to the policy [N, 61] and value [N] of a tower on this device."""

    def run(states: Array) -> tuple[Tensor, Tensor]:
        policy, value, _ = tower(*(padded_batch(devices.to_device(part, device)) for part in tower.encode(states)))
        return policy[: len(states)], value[: len(states)]

    return run
