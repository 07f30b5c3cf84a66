"""Running a user-defined network, from an exported file or an in-memory module, in batch sizes that it accepts."""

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
from players.networks.custom.rewriting import Rewritten, rewritten
from players.networks.custom.torch_state import neutral_state, quietly
from players.networks.custom.torchscript import load_torchscript
from players.networks.encoding.inputs import INPUTS
from players.networks.model import Model
from players.networks.validation import guard
from players.networks.validation.conventions import output_rows
from players.networks.validation.heads import OUTPUTS_WANTED, policy_and_value
from referee.rules.state import Array
from referee.support.errors import ArenaError, DeviceError, one_line

MAX_BATCH = 1024
"""The maximum number of positions that any exported model is given in one call."""
PADDING = 16
"""Batches for torch are padded to a multiple of this size, so that a position's output is independent of batch size."""

logger = logging.getLogger("arena")


class ExportedModel:
    """A custom network that is loaded on a device, from an exported file or an in-memory module.

    Args:
        model: The model to load.
        device: The device to run it on.

    Attributes:
        call: The loaded module or ONNX graph.
        exported: The `ExportedProgram` that `call` came from, if the model is a `torch.export` file.
        smallest_batch: The smallest batch size that a `torch.export` file declares, and otherwise 1.
        largest_batch: The largest batch size that a `torch.export` file declares, and otherwise `MAX_BATCH`.
        layout: The model's layout. `validation.checks` updates it as it determines the heads and conventions.

    Raises:
        ArenaError: If the model cannot be loaded.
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
                f"the network (a {model.layout.as_usual()}) cannot be loaded ({one_line(error, 160)}); "
                "register its original file or module again. If that file is your own export, "
                f"first export the network again on the CPU with the installed torch ({torch.__version__})"
            ) from None
        self.call: Callable[[Tensor], Any] = loaded
        self._rewritten: Rewritten | None = None

    def __call__(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        """Run the network on a batch of any size, splitting and padding the batch as needed.

        Args:
            batch: Float32 inputs [N, ...] in the layout's input encoding, on the model's device.

        Returns:
            The float32 policy [N, 61] and value ([N] or [N, 3]), as the network outputs them.
        """
        policies, values = zip(*map(self._heads, batch.split(self.batch_size)), strict=True)
        return torch.cat(policies), torch.cat(values)

    def heads_by(self, call: Callable[[Tensor], object], batch: Tensor) -> tuple[Tensor, Tensor]:
        """Compute the policy and value with `call` instead of the loaded module, padding only up to `smallest_batch`.

        Unlike `__call__`, this does not save or restore random state, so it can be captured in a CUDA graph.

        Args:
            call: A function that maps inputs to outputs as the loaded module does.
            batch: Float32 inputs [N, ...] in the layout's input encoding, on the model's device.

        Returns:
            The float32 policy [N, 61] and value ([N] or [N, 3]), as the network outputs them.
        """
        policies, values = [], []
        for part in batch.split(self.batch_size):
            padded = padded_batch(part, 1, self.smallest_batch)
            policy, value = policy_and_value(call(padded), len(padded), self.layout.outputs)
            policies.append(policy[: len(part)].clone())
            values.append(value[: len(part)].clone())
        return torch.cat(policies), torch.cat(values)

    def rows(self, states: Array) -> Array:
        """Evaluate game states [N], and return float32 output rows [N, 62]: 61 logits, then the value."""
        heads = self(devices.to_device(INPUTS[self.layout.inputs].encode(states), self._device))
        return output_rows(*heads, self.layout.conventions).cpu().numpy()

    def speed_up(self, expected: Array, precision: str = "fp32") -> bool:
        """Try to replace the convolutions of a `torch.export` model on the CPU with the arena's faster kernels.

        Args:
            expected: The model's correct outputs [N, 62] on the fixed test positions. The rewritten graph is used only
                if it reproduces them.
            precision: `fp32` or `bf16`, for the convolutions that go to the kernels.

        Returns:
            Whether the rewritten graph is now in use.
        """
        if self.exported is None or self._device.type != "cpu" or not isinstance(self.call, GraphModule):
            return False
        with quietly(), neutral_state(), torch.inference_mode():
            try:
                self._rewritten = rewritten(self.exported, self.call, precision)
            except Exception:  # A custom graph can contain any operation, so any error is possible.
                logger.debug("A network's graph could not be rewritten.", exc_info=True)
            tolerance = guard.KERNEL_TOLERANCES[precision]
            if self._rewritten and (cause := guard.mismatch(self.rows, expected, self.layout, tolerance)):
                logger.debug("A network's rewritten graph is not used: %s", cause)
                self._rewritten = None
        return self._rewritten is not None

    def parameters(self) -> list[Tensor]:
        """Return the trainable tensors. For ONNX, these are the float initialisers other than batch-norm statistics."""
        call: Any = self.call
        return list(call.parameters())

    @property
    def batch_size(self) -> int:
        """The maximum number of positions per forward pass: a multiple of `PADDING`, or else a smaller power of two."""
        most = min(self.largest_batch, self.layout.max_batch or MAX_BATCH, MAX_BATCH)
        return most - most % PADDING or 2 ** (most.bit_length() - 1)

    def outputs(self, batch: Tensor, count: int | None = None) -> object:
        """Run one forward pass, without splitting or padding the batch.

        Args:
            batch: Float32 inputs [N, ...].
            count: The number of leading rows that are real positions rather than padding. The outputs for later rows
                may be wrong. If None, all rows are real.

        Returns:
            Whatever the network returns, such as a tensor, a tuple or a dict.

        Raises:
            ArenaError: If the network raises an exception.
        """
        try:
            with devices.reporting_device_errors(self._device), devices.keeping_random_state(self._device):
                return self._rewritten(batch, count or len(batch)) if self._rewritten else self.call(batch)
        except (DeviceError, OriginalWasCalled):
            raise
        except Exception as error:
            contract = f"float32 {INPUTS[self.layout.inputs]} to {OUTPUTS_WANTED}"
            raise ArenaError(
                f"the network fails on a batch of {len(batch)} ({one_line(error, 160)}); it must map {contract}"
            ) from None

    def digest(self) -> str | None:
        """Return a content hash of a `torch.export` or TorchScript model that is the same each time it is saved.

        The result is None for other kinds of model, and for TorchScript whose graph does not show all of its code.
        """
        with quietly():
            if isinstance(self.call, torch.jit.ScriptModule):
                return identity.torchscript_digest(self.call)
            return identity.export_digest(self.exported) if self.exported else None

    def _heads(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        """Pad a batch [N, ...] of at most `batch_size` rows, and return its policy [N, 61] and value ([N]
        or [N, 3]).
        """
        count, batch = len(batch), padded_batch(batch, min(PADDING, self.batch_size), self.smallest_batch)
        policy, value = policy_and_value(self.outputs(batch, count), len(batch), self.layout.outputs)
        return policy[:count].clone(), value[:count].clone()  # The network may reuse its output buffers.


def padded_batch(batch: Tensor, step: int = PADDING, least: int = 0) -> Tensor:
    """Pad a batch by appending copies of its first row.

    Args:
        batch: Shape [N, ...].
        step: The batch is padded to the next multiple of this size.
        least: The batch is padded to this size instead, if that is larger.

    Returns:
        The padded batch [M, ...], or `batch` itself if it needs no padding.
    """
    missing = max(-len(batch) % step, least - len(batch))
    return torch.cat([batch, batch[:1].expand(missing, *batch.shape[1:])]) if missing else batch


def _load(model: Model, device: torch.device) -> Any:
    if model.module is not None:
        return model.module if device.type == "cpu" else copy_module(model.module, device).to(device)
    if model.layout.encoding == "onnx":
        from players.networks.custom.onnx_graph import OnnxGraph  # ONNX Runtime is an optional dependency.

        return OnnxGraph(model.exported_bytes)
    if model.layout.encoding == "torchscript":
        module = load_torchscript(model.exported_bytes, device).eval()
        if device.type == "cuda":
            graphs.disable_traced_tf32(module)
        return module
    exported = torch.export.load(io.BytesIO(upgraded(model.exported_bytes)))
    graphs.relax_views(exported)
    return move_to_device_pass(exported, device)  # Unlike `.to()`, this also updates device constants in the graph.
