"""Saving and loading TorchScript modules.

Torch 2.16 no longer has `torch.jit.load` and `torch.jit.save`, but stored TorchScript entrants must keep playing. The
functions behind those names are in the same private module in every supported version.
"""

import io
from typing import Any

import torch
from torch.jit import _serialization


def save_torchscript(module: torch.jit.ScriptModule) -> bytes:
    """Return the contents of the module's TorchScript file."""
    _serialization.save(module, file := io.BytesIO())
    return file.getvalue()


def load_torchscript(data: bytes, device: torch.device) -> Any:
    """Load the contents of a TorchScript file onto a device, and return the module. This can run code from the file."""
    return _serialization.load(io.BytesIO(data), map_location=device)
