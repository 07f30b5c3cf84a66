"""The choice of the backend that runs a network. This module imports neither torch nor numba.

How a network is loaded, whether it can use a GPU, and the identifier of rounding behaviour that is recorded with its
games all follow from `choose_backend`.
"""

from enum import Enum, auto

from players.networks.backends.arithmetic import kernel_arithmetic, library_arithmetic
from players.networks.layout import Layout


class Backend(Enum):
    """The code that computes a network's forward pass."""

    KERNELS = auto()
    """The arena's numba kernels on the CPU, for a built-in architecture."""
    TORCH = auto()
    """Torch on the CPU, for a custom network. Its convolutions run in the kernels where they fit."""
    INT8 = auto()
    """The residual blocks quantised to int8 in ONNX Runtime on the CPU, with the policy and value heads in torch."""
    ONNX = auto()
    """An ONNX file in ONNX Runtime on the CPU."""
    GPU = auto()
    """Torch on a GPU, in an inference server or in this process."""

    def arithmetic(self, device: str, precision: str) -> str:
        """Return the identifier of this backend's rounding behaviour, on a worker's device and at a precision."""
        if self is Backend.GPU:
            return device.partition(":")[0]
        if self is Backend.KERNELS:
            return kernel_arithmetic(precision)
        libraries = ("torch",) if self is Backend.TORCH else ("torch", "onnxruntime")
        return library_arithmetic(*libraries)


def choose_backend(layout: Layout, precision: str, has_gpu: bool) -> Backend:
    """Return the backend (the implementation of the forward pass) that should run a network.

    Args:
        layout: The description of the network's architecture and file format.
        precision: `fp32`, `bf16` or `int8`.
        has_gpu: Whether a GPU is available. Every backend but `Backend.GPU` runs on the CPU even so.
    """
    if layout.encoding == "onnx":
        return Backend.ONNX
    if precision == "int8":
        return Backend.INT8
    if has_gpu:
        return Backend.GPU
    return Backend.TORCH if layout.is_exported else Backend.KERNELS
