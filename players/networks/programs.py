"""Running a network whose architecture is not the arena's."""

import copy
import io
from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.export.passes import move_to_device_pass

from players.networks import devices
from players.networks.checkpoints.old_exports import upgraded
from players.networks.model import Model
from players.networks.outputs import CONTRACT, policy_and_value
from players.networks.quiet import quietly
from referee.errors import ArenaError, DeviceError, one_line


class Program:
    """Called with float32 observations [N, 809] on its device, it gives logits [N, 61] and values [N]."""

    def __init__(self, model: Model, device: torch.device) -> None:
        self._device = device
        # An exported file could always have other outputs between its policy and its value, which is its last.
        self._last_is_value = model.module is None and model.layout.can_run_code
        try:
            with devices.reporting_device_errors(device), devices.keeping_random_state(device), quietly():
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
            with devices.reporting_device_errors(self._device), devices.keeping_random_state(self._device):
                outputs = self.call(batch)
        except DeviceError:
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
