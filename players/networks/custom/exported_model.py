"""Running a network whose architecture is not the arena's."""

import io
import logging
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.export.passes import move_to_device_pass
from torch.fx import GraphModule

from players.networks.backends import devices
from players.networks.checkpoints.old_exports import upgraded
from players.networks.custom import graphs, identity
from players.networks.custom.copying import OriginalWasCalled, copy_module
from players.networks.custom.quiet import quietly
from players.networks.custom.rewriting import Rewritten, rewritten
from players.networks.custom.torch_state import neutral_state
from players.networks.encoding.inputs import INPUTS
from players.networks.model import Model
from players.networks.validation import guard
from players.networks.validation.conventions import output_rows
from players.networks.validation.heads import OUTPUTS_WANTED, policy_and_value
from referee.rules.state import Array
from referee.support.errors import ArenaError, DeviceError, one_line

MAX_BATCH = 1024
"""No program is sent more positions at once."""
PADDING = 16
"""Torch gets batches of a multiple of this. Otherwise a position's result would depend on the batch's size."""

logger = logging.getLogger("arena")


class ExportedModel:
    """Somebody's own network, loaded on a device. Calling it gives a batch's policy and value, in its own conventions.

    Attributes:
        call: The loaded module or ONNX graph.
        exported: The `torch.export` program that `call` came from, if any.
        smallest_batch, largest_batch: The range of batch sizes that an export states.
        layout: The model's layout. `checks` records what it finds here.
    """

    def __init__(self, model: Model, device: torch.device) -> None:
        self.layout, self._device = model.layout, device
        self.smallest_batch, self.largest_batch = 1, MAX_BATCH
        self.exported: ExportedProgram | None = None
        try:
            with (
                devices.reporting_device_errors(device),
                devices.keeping_random_state(device),
                quietly(),
                neutral_state(),
            ):
                loaded = _load(model, device)
                if isinstance(loaded, ExportedProgram):
                    self.smallest_batch, self.largest_batch = graphs.batch_range(loaded)
                    self.exported, loaded = loaded, loaded.module()
        except ArenaError:
            raise
        except Exception as error:
            raise ArenaError(
                f"the {model.layout.as_usual()} cannot be loaded ({one_line(error, 160)}); register its source again, "
                f"which for a saved program means saving it from the CPU with torch {torch.__version__}"
            ) from None
        self.call: Callable[[Tensor], Any] = loaded
        self._rewritten: Rewritten | None = None

    def __call__(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        policies, values = zip(*map(self._heads, batch.split(self.batch_size)), strict=True)
        return torch.cat(policies), torch.cat(values)

    def heads_by(self, call: Callable[[Tensor], object], batch: Tensor) -> tuple[Tensor, Tensor]:
        """The batch's policy and value, with `call` in place of the loaded module, and no more padding than it needs.

        Unlike calling this object, it touches no random state, so a CUDA graph can capture it.
        """
        policies, values = [], []
        for part in batch.split(self.batch_size):
            padded = padded_batch(part, 1, self.smallest_batch)
            policy, value = policy_and_value(call(padded), len(padded), self.layout.outputs)
            policies.append(policy[: len(part)].clone())
            values.append(value[: len(part)].clone())
        return torch.cat(policies), torch.cat(values)

    def rows(self, states: Array) -> Array:
        """Return the output rows [N, 62] for N compiled states."""
        heads = self(devices.to_device(INPUTS[self.layout.inputs].encode(states), self._device))
        return output_rows(*heads, self.layout.conventions).cpu().numpy()

    def speed_up(self, expected: Array) -> bool:
        """Send an export's convolutions to the CPU's kernels, if it has any that fit, and return whether that was done.

        Args:
            expected: The output rows for the probe positions, which the rewritten graph must give.
        """
        if self.exported is None or self._device.type != "cpu" or not isinstance(self.call, GraphModule):
            return False
        with quietly(), neutral_state(), torch.inference_mode():
            try:
                self._rewritten = rewritten(self.exported, self.call)
            except Exception:  # It comes from somebody's own graph, which can hold anything.
                logger.debug("A network's graph could not be rewritten.", exc_info=True)
            if self._rewritten and (cause := guard.mismatch(self.rows, expected, self.layout, guard.KERNEL_TOLERANCE)):
                logger.debug("A network's rewritten graph is not used: %s", cause)
                self._rewritten = None
        return self._rewritten is not None

    def parameters(self) -> list[Tensor]:
        """Return its trainable tensors. For ONNX these are the initialisers, apart from a norm's statistics."""
        call: Any = self.call
        return list(call.parameters())

    @property
    def batch_size(self) -> int:
        """The most positions that it is sent at once."""
        most = min(self.largest_batch, self.layout.max_batch or MAX_BATCH, MAX_BATCH)
        return most - most % PADDING or 2 ** (most.bit_length() - 1)

    def outputs(self, batch: Tensor, count: int | None = None) -> object:
        """Whatever it returns for exactly this batch. Only the first `count` positions need be right."""
        try:
            with devices.reporting_device_errors(self._device), devices.keeping_random_state(self._device):
                return self._rewritten(batch, count or len(batch)) if self._rewritten else self.call(batch)
        except (DeviceError, OriginalWasCalled):
            raise
        except Exception as error:
            contract = f"float32 {INPUTS[self.layout.inputs]} to {OUTPUTS_WANTED}"
            raise ArenaError(
                f"it fails on a batch of {len(batch)} ({one_line(error, 160)}); it must map {contract}"
            ) from None

    def digest(self) -> str | None:
        """What identifies an export or a TorchScript file, however often its module was saved."""
        with quietly():
            if isinstance(self.call, torch.jit.ScriptModule):
                return identity.torchscript_digest(self.call)
            return identity.export_digest(self.exported) if self.exported else None

    def _heads(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        count, batch = len(batch), padded_batch(batch, min(PADDING, self.batch_size), self.smallest_batch)
        policy, value = policy_and_value(self.outputs(batch, count), len(batch), self.layout.outputs)
        return policy[:count].clone(), value[:count].clone()  # It may write its next outputs into the same memory.


def padded_batch(batch: Tensor, step: int = PADDING, least: int = 0) -> Tensor:
    """The batch, with copies of its first position up to a multiple of `step`, and to at least `least`."""
    missing = max(-len(batch) % step, least - len(batch))
    return torch.cat([batch, batch[:1].expand(missing, *batch.shape[1:])]) if missing else batch


def _load(model: Model, device: torch.device) -> Any:
    if model.module is not None:
        return model.module if device.type == "cpu" else copy_module(model.module, device).to(device)
    if model.layout.encoding == "onnx":
        from players.networks.custom.onnx_graph import OnnxGraph  # ONNX Runtime is an extra.

        return OnnxGraph(model.program)
    if model.layout.encoding == "torchscript":
        module = torch.jit.load(io.BytesIO(model.program), map_location=device).eval()
        if device.type == "cuda":
            graphs.disable_traced_tf32(module)
        return module
    program = torch.export.load(io.BytesIO(upgraded(model.program)))
    graphs.relax_views(program)
    return move_to_device_pass(program, device)  # `.to()` would leave behind the devices that are written in the graph.
