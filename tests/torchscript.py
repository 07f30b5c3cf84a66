"""TorchScript's functions, which torch 2.16 no longer has under their public names in `torch.jit`."""

from torch.jit._script import script
from torch.jit._serialization import load, save
from torch.jit._trace import trace

__all__ = ["load", "save", "script", "trace"]
