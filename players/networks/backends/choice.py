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
    """The arena's numba kernels on the CPU, for a built-in architecture in fp32."""
    TORCH = auto()
    """Torch on the CPU, for a custom network or for bf16."""
    INT8 = auto()
    """The residual blocks quantised to int8 in ONNX Runtime on the CPU, with the policy and value heads in torch."""
    ONNX = auto()
    """An ONNX file in ONNX Runtime on the CPU."""
    GPU = auto()
    """Torch on a GPU, in an inference server or in this process."""

    def arithmetic(self, device: str) -> str:
        """Return the identifier of this backend's rounding behaviour, for a worker whose device is `device`."""
        if self is Backend.GPU:
            return device.partition(":")[0]
        if self is Backend.KERNELS:
            return kernel_arithmetic()
        return library_arithmetic("torch") if self is Backend.TORCH else library_arithmetic("torch", "onnxruntime")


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
    return Backend.KERNELS if precision == "fp32" and not layout.is_exported else Backend.TORCH
