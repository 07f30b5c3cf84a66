"""The optimisation step of training: losses, optimisers, and the moving average of the weights.

The loss is a weighted sum of the policy's cross-entropy, the value's mean squared error, and the loss of any auxiliary
head. The optimiser is AdamW, optionally with Muon for the weight matrices.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim.swa_utils import get_ema_multi_avg_fn

from players.learning.auxiliary import WithAuxiliaryHead, facts_loss
from players.learning.data.samples import Batch, batch_of, drawn_batch
from players.learning.muon import Muon, suits_muon
from players.networks.backends.devices import has_fast_bf16, to_device
from players.networks.builtin.tower import Tower, Trainable
from players.networks.custom.copying import copy_module
from referee import ArenaError
from referee.rules.state import Array
from referee.support.suggestions import option

LOSS_WEIGHTS = {"policy": 1.0, "value": 3.0, "territory": 1.0, "valid": 1.0, "facts": 4.0}
WARM_UP_STEPS = 30
WEIGHT_DECAY = 0.05
AVERAGED_STEPS = 300
"""The horizon of the weights' exponential moving average, in steps. Early on, it is a tenth of the steps so far."""
GROUP_SIZE = 16
"""The number of nearby samples drawn together when the network's inputs include scores from a one-turn search.

Computing those inputs needs a table of the board's routes, which costs as much to build as encoding twenty positions.
Samples from the same game share the table.
"""
_BATCH_FOR_MEASURING = 512
_MIN_STEPS_FOR_DEAD_CHECK = 100
_STEPS_BETWEEN_READS = 64
"""The number of steps whose losses are copied to the host together, because each copy synchronizes with the GPU."""
Losses = dict[str, float]


def annealed(rate: float, progress: float) -> float:
    """Return the learning rate under cosine decay, from `rate` at `progress` 0 to a twentieth of it at `progress` 1."""
    return rate * (0.05 + 0.95 * (1 + math.cos(math.pi * min(progress, 1))) / 2)


class Learner:
    """A network with its optimisers and the exponential moving average of its weights.

    Args:
        tower: The network to train, built-in or custom. It is moved to `device`.
        device: The device to train on.
        seed: The random seed for drawing minibatches.
        muon: Whether to optimise the weight matrices with Muon. AdamW optimises all other parameters.

    Attributes:
        steps: The number of gradient steps taken.
    """

    def __init__(self, tower: Trainable, device: torch.device, seed: int, muon: bool = False) -> None:
        self.tower = tower.to(device)
        if isinstance(tower, Tower):  # A custom network's `forward` may rely on the default memory format.
            tower.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        self.steps = 0
        self._unread_losses: list[dict[str, Tensor]] = []
        self._step_losses: list[Losses] = []
        self._group_size = GROUP_SIZE if tower.layout.uses_tactics else 1
        self._device, self._random = device, np.random.default_rng(seed)
        self._weights = [weight for weight in tower.parameters() if weight.requires_grad]
        self._averages = [weight.detach().clone() for weight in self._weights]
        matrices = {weight: None for weight in self._weights if muon and suits_muon(weight)}
        others = [weight for weight in self._weights if weight not in matrices]
        groups = [
            {"params": [weight for weight in others if weight.dim() > 1], "weight_decay": WEIGHT_DECAY},
            {"params": [weight for weight in others if weight.dim() <= 1], "weight_decay": 0.0},
        ]
        self._optimisers = {
            "optimiser": torch.optim.AdamW(groups, betas=(0.9, 0.99), foreach=True),
            "muon": Muon(matrices, WEIGHT_DECAY),
        }

    def step(self, samples: Array, rows: Array, batch_size: int, rate: float) -> None:
        """Take one gradient step on a random minibatch, augmented by random board symmetries.

        This does not synchronize with the device on every step, so divergence may be detected late. Call `take_losses`,
        which checks for it, before using the weights.

        Args:
            samples: `SAMPLE` [capacity]. The replay buffer's storage.
            rows: Integers [M]. The indices of the samples to draw from.
            batch_size: The number of samples in the minibatch.
            rate: The learning rate, which is scaled down during the first `WARM_UP_STEPS` steps.
        """
        self.steps += 1
        self.tower.train()
        losses = self._losses(drawn_batch(samples, rows, batch_size, self._group_size, self._random))
        total = torch.stack([LOSS_WEIGHTS[head] * loss for head, loss in losses.items()]).sum()
        self.tower.zero_grad()
        total.backward()
        torch.nn.utils.clip_grad_norm_(self._weights, 5.0, foreach=True)
        for optimiser in self._optimisers.values():
            for group in optimiser.param_groups:
                group["lr"] = rate * min(1, self.steps / WARM_UP_STEPS)
            optimiser.step()
        decay = 1 - max(1 / AVERAGED_STEPS, min(1, 10 / self.steps))
        get_ema_multi_avg_fn(decay)(self._averages, self._weights, None)
        self._unread_losses.append({head: loss.detach() for head, loss in losses.items()})
        if len(self._unread_losses) == _STEPS_BETWEEN_READS:
            self._read_losses()

    def take_losses(self) -> Losses:
        """Return each head's mean loss over the steps since the last call.

        Raises:
            ArenaError: If a loss was NaN or infinite.
        """
        self._read_losses()
        losses, self._step_losses = self._step_losses, []
        return mean_losses(losses)

    @torch.no_grad()
    def averaged(self, samples: Array) -> Trainable:
        """Return a copy of the network in eval mode, with the moving average of its weights.

        Args:
            samples: `SAMPLE` [N]. The data on which the copy's batch norm statistics are recomputed.
        """
        tower = copy_module(self.tower)
        for weight, average in zip((w for w in tower.parameters() if w.requires_grad), self._averages, strict=True):
            weight.copy_(average)
        if len(samples) > 1:
            norms = [layer for layer in tower.eval().modules() if isinstance(layer, nn.modules.batchnorm._BatchNorm)]
            parts = np.array_split(samples, len(samples) // _BATCH_FOR_MEASURING + 1)
            for number, part in enumerate(parts if norms else [], 1):
                for norm in norms:
                    norm.train().momentum = 1 / number
                tower(*self._inputs(batch_of(part, np.arange(len(part)) % 8)))
        return tower.eval()

    @torch.no_grad()
    def measure(self, samples: Array) -> Losses:
        """Return each head's mean loss on `samples` (`SAMPLE` [N]), in eval mode and without augmentation."""
        self.tower.eval()
        parts = np.array_split(samples, len(samples) // _BATCH_FOR_MEASURING + 1) if len(samples) else []
        batches = (batch_of(part, np.zeros(len(part), np.int64)) for part in parts)
        return mean_losses({head: loss.item() for head, loss in self._losses(batch).items()} for batch in batches)

    @torch.no_grad()
    def has_dead_value(self, samples: Array) -> bool:
        """Return whether the value head's output is nearly constant on `samples` (`SAMPLE` [N]) although the targets
        vary.

        The answer is always False early in training, and for a network that has no value head.
        """
        heads = self.tower.layout.outputs
        if self.steps < _MIN_STEPS_FOR_DEAD_CHECK or (heads and heads.value is None):
            return False
        batch = batch_of(samples, np.zeros(len(samples), np.int64))
        values = self.tower.eval()(*self._inputs(batch)).value
        return _is_constant(values) and not _is_constant(torch.from_numpy(batch.value))

    def state(self) -> dict[str, Any]:
        """Return the weights, their moving average, the step count and the optimiser states, for `restore`."""
        optimisers = {name: optimiser.state_dict() for name, optimiser in self._optimisers.items()}
        return {"tower": self.tower.state_dict(), "averages": self._averages, "steps": self.steps} | optimisers

    def restore(self, state: dict[str, Any]) -> None:
        self.tower.load_state_dict(state["tower"])
        for name, optimiser in self._optimisers.items():
            optimiser.load_state_dict(state[name])
        for average, saved in zip(self._averages, state["averages"], strict=True):
            average.copy_(saved)
        self.steps = state["steps"]

    def _read_losses(self) -> None:
        """Copy the pending losses from the device, and raise `ArenaError` if any is not finite."""
        unread, self._unread_losses = self._unread_losses, []
        if not unread:
            return
        values = torch.stack([loss for losses in unread for loss in losses.values()]).tolist()
        if not all(map(math.isfinite, values)):
            raise ArenaError(f"training diverged: the loss is not finite; try a lower {option('learning_rate')}")
        in_order = iter(values)
        self._step_losses += [{head: next(in_order) for head in losses} for losses in unread]

    def _inputs(self, batch: Batch) -> list[Tensor]:
        """Encode a batch's positions as the network's input tensors, each [N, ...], on the device."""
        return [to_device(part, self._device) for part in self.tower.encode(batch.states)]

    def _losses(self, batch: Batch) -> dict[str, Tensor]:
        """Run the network on a batch, and return each head's unweighted loss as a scalar tensor."""
        # The conditions below test numpy arrays, because testing a tensor would synchronize with the GPU.
        legal, policy, value = (to_device(part, self._device) for part in (batch.legal, batch.policy, batch.value))
        with torch.autocast(self._device.type, torch.bfloat16, enabled=has_fast_bf16(self._device)):
            outputs = self.tower(*self._inputs(batch))
        losses = {"value": functional.mse_loss(outputs.value.float(), value)}
        if batch.policy.any():
            losses["policy"] = functional.cross_entropy(outputs.policy.float().masked_fill(~legal, -1e4), policy)
        if outputs.extra is not None and isinstance(self.tower, WithAuxiliaryHead):
            losses["facts"] = facts_loss(outputs.extra, batch, self.tower.layout.inputs)
        elif outputs.extra is not None and self.tower.layout.encoding == "reference":
            losses["valid"] = functional.binary_cross_entropy_with_logits(outputs.extra.float(), legal.float())
        elif outputs.extra is not None and len(known := np.flatnonzero(batch.territory.any(1))):
            predicted = outputs.extra.float().tanh().index_select(0, to_device(known, self._device))
            losses["territory"] = functional.mse_loss(predicted, to_device(batch.territory[known], self._device))
        return losses


def _is_constant(values: Tensor) -> bool:
    """Return whether over 90% of `values` [N] are within 0.005 of their median."""
    return bool(((values - values.median()).abs() < 0.005).float().mean() > 0.9)


def mean_losses(measurements: Iterable[Losses]) -> Losses:
    """Average each head's loss over the measurements that include that head."""
    by_head = defaultdict(list)
    for losses in measurements:
        for head, loss in losses.items():
            by_head[head].append(loss)
    return {head: float(np.mean(values)) for head, values in by_head.items()}
