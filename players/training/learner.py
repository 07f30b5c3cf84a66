"""Gradient steps on a tower, and the losses of its heads."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from players.networks.devices import has_fast_bf16
from players.networks.tower import Tower
from players.training.samples import Batch, batch_of
from referee import ArenaError
from referee.rules.state import Array
from referee.runtime.wording import option

WEIGHTS = {"policy": 1.0, "value": 3.0, "territory": 1.0, "valid": 1.0}
WARM_UP_STEPS = 30
Losses = dict[str, float]


def annealed(rate: float, progress: float) -> float:
    """The learning rate along half a cosine, down to a twentieth."""
    return rate * (0.05 + 0.95 * (1 + math.cos(math.pi * min(progress, 1))) / 2)


class Learner:
    """A tower with its optimiser. It takes gradient steps on samples, and measures its losses."""

    def __init__(self, tower: Tower, device: torch.device, seed: int) -> None:
        self.tower = tower.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.steps = 0
        self._device, self._random = device, np.random.default_rng(seed)
        groups = [
            {"params": [p for p in tower.parameters() if (p.dim() > 1) == decays], "weight_decay": 0.05 * decays}
            for decays in (True, False)
        ]
        self._optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.99), foreach=True)

    def step(self, samples: Array, rows: Array, batch_size: int, rate: float) -> Losses:
        """One step on a batch drawn from `samples[rows]`, each under a random symmetry."""
        self.steps += 1
        for group in self._optimiser.param_groups:
            group["lr"] = rate * min(1, self.steps / WARM_UP_STEPS)
        drawn = samples.take(rows[self._random.integers(len(rows), size=batch_size)])
        self.tower.train()
        losses = self._losses(batch_of(drawn, self._random.integers(8, size=batch_size)))
        total = torch.stack([WEIGHTS[head] * loss for head, loss in losses.items()]).sum()
        if not total.isfinite():
            raise ArenaError(f"training diverged: the loss is not finite; try a lower {option('learning_rate')}")
        self._optimiser.zero_grad()
        total.backward()
        torch.nn.utils.clip_grad_norm_(self.tower.parameters(), 5.0, foreach=True)
        self._optimiser.step()
        return {head: loss.item() for head, loss in losses.items()}

    @torch.no_grad()
    def measure(self, samples: Array) -> Losses:
        """The losses on samples that it has not learnt from."""
        self.tower.eval()
        parts = np.array_split(samples, len(samples) // 512 + 1) if len(samples) else []
        batches = (batch_of(part, np.zeros(len(part), np.int64)) for part in parts)
        return mean_losses({head: loss.item() for head, loss in self._losses(batch).items()} for batch in batches)

    def state(self) -> dict[str, Any]:
        return {"tower": self.tower.state_dict(), "optimiser": self._optimiser.state_dict(), "steps": self.steps}

    def restore(self, state: dict[str, Any]) -> None:
        self.tower.load_state_dict(state["tower"])
        self._optimiser.load_state_dict(state["optimiser"])
        self.steps = state["steps"]

    def _losses(self, batch: Batch) -> dict[str, Tensor]:
        inputs = (torch.from_numpy(part).to(self._device) for part in self.tower.encode(batch.states))
        legal, policy, value, territory = (
            torch.from_numpy(part).to(self._device)
            for part in (batch.legal, batch.policy, batch.value, batch.territory)
        )
        with torch.autocast(self._device.type, torch.bfloat16, enabled=has_fast_bf16(self._device)):
            outputs = self.tower(*inputs)
        losses = {"value": functional.mse_loss(outputs.value.float(), value)}
        if policy.any():
            losses["policy"] = functional.cross_entropy(outputs.policy.float().masked_fill(~legal, -1e4), policy)
        if outputs.extra is not None and self.tower.layout.encoding == "reference":
            losses["valid"] = functional.binary_cross_entropy_with_logits(outputs.extra.float(), legal.float())
        elif outputs.extra is not None and (known := territory.any(1)).any():
            losses["territory"] = functional.mse_loss(outputs.extra.float().tanh()[known], territory[known])
        return losses


def mean_losses(measurements: Iterable[Losses]) -> Losses:
    by_head = defaultdict(list)
    for losses in measurements:
        for head, loss in losses.items():
            by_head[head].append(loss)
    return {head: float(np.mean(values)) for head, values in by_head.items()}
