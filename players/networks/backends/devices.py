"""Selection of PyTorch devices, control of float32 precision, and reporting of GPU errors."""

import re
import threading
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

from referee.rules.state import Array
from referee.support.errors import ArenaError, DeviceError, OutOfMemory, one_line
from referee.support.suggestions import option

_NAME = re.compile(r"auto|cpu|cuda(?::([0-9]{1,3}))?")
_OUT_OF_MEMORY = re.compile(r"out of memory|CU(BLAS|DNN)_STATUS_\w*ALLOC\w*_FAILED")
_BUSY = re.compile(r"busy or unavailable|exclusive-thread device already in use")
_BUSY_ADVICE = "a GPU in exclusive-process mode serves one process at a time"


@dataclass(frozen=True, slots=True)
class UsableDevices:
    """The working devices that a device option, such as `auto`, resolves to on this machine.

    Attributes:
        names: Either `cpu` alone, or one or more `cuda:N`.
        note: A message that explains why an installed GPU is not used, or None.
    """

    names: tuple[str, ...]
    note: str | None = None


def usable_devices(name: str) -> UsableDevices:
    """Resolve a device option to the devices that work on this machine.

    Args:
        name: `cpu`, `cuda:N`, `cuda` or `auto`. The last two select every working GPU, and `auto` falls back to the CPU
            if there is none.

    Raises:
        ArenaError: If the name is not one of these.
        DeviceError: If the name is `cuda` or `cuda:N`, and no such GPU works.
    """
    match = _NAME.fullmatch(name)
    if match is None:
        raise ArenaError(f"{option('device')} must be auto, cpu, cuda or cuda:N, not {name!r}")
    if name == "cpu":
        return UsableDevices(("cpu",))
    with warnings.catch_warnings(action="ignore"):
        present = [f"cuda:{index}" for index in range(torch.cuda.device_count() if torch.cuda.is_available() else 0)]
        wanted = [gpu for gpu in present if match[1] is None or gpu == f"cuda:{int(match[1])}"]
        failures = {gpu: error for gpu in wanted if (error := _failure_on(gpu))}
    causes = "; ".join(f"{gpu} cannot be used ({one_line(error, 120)})" for gpu, error in failures.items())
    if working := tuple(gpu for gpu in wanted if gpu not in failures):
        return UsableDevices(working, f"{causes}; using {', '.join(working)}" if failures else None)
    if name == "auto":
        return UsableDevices(("cpu",), f"{causes}; using the CPU" if failures else None)
    if not failures:
        causes = f"PyTorch sees only {', '.join(present)}" if present else "this build of PyTorch sees no CUDA device"
    if any(_BUSY.search(str(error)) for error in failures.values()):
        causes += f"; {_BUSY_ADVICE}"
    kind = OutOfMemory if any(map(is_out_of_memory, failures.values())) else DeviceError
    raise kind(f"{option('device', name)}: {causes}; {option('device', 'cpu')} needs no GPU")


def resolve_device(name: str) -> torch.device:
    """Return the first of `usable_devices(name)`, for work that needs a single device."""
    return torch.device(usable_devices(name).names[0])


def _failure_on(device: str) -> Exception | None:
    """Run a tiny convolution on the device, and return the exception that it raises, or None if it works.

    This test is needed because PyTorch reports a GPU as available even if the build has no kernels for it.
    """
    try:
        _convolve_on(device)
    except Exception as error:
        return error
    return None


def _convolve_on(device: str) -> None:
    ones = torch.ones(1, 1, 3, 3, device=device)
    functional.conv2d(ones, ones).item()


def has_fast_bf16(device: str | torch.device) -> bool:
    """Return whether the device supports bf16 in hardware. Emulated bf16 is slower than fp32."""
    device = torch.device(device)
    if device.type == "cuda":
        return bool(torch.version.hip) or torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


class _ExactPrecision:
    """A thread-safe context manager that makes the given PyTorch backends compute in IEEE float32, not TF32 or bf16.

    The precision settings are global to the process. If the blocks of several threads overlap, the first to enter
    changes the settings, and the last to exit restores them.
    """

    def __init__(self, *settings: Any, cudnn: Any = None) -> None:
        self._settings, self._cudnn = settings, cudnn
        self._lock, self._open_blocks = threading.Lock(), 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            self._open_blocks += 1
            inexact = [setting for setting in self._settings if setting.fp32_precision not in ("ieee", "none")]
            if self._cudnn and (self._cudnn.conv in inexact or self._cudnn.rnn in inexact):
                self._disable_legacy_flag()
            for setting in self._settings:
                if (before := setting.fp32_precision) not in ("ieee", "none"):
                    self._undo.callback(_restore, setting, before)
                    setting.fp32_precision = "ieee"

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            self._open_blocks -= 1
            if not self._open_blocks:
                self._undo.close()

    def _disable_legacy_flag(self) -> None:
        """Clear the legacy `cudnn.allow_tf32`, since `cudnn.flags()` raises if it contradicts `fp32_precision`."""
        cudnn = self._cudnn
        with suppress(RuntimeError):  # Reading the flag raises if the user's code has already made the two disagree.
            was_allowed = cudnn.allow_tf32
            for setting in (cudnn.conv, cudnn.rnn):
                self._undo.callback(_restore, setting, setting.fp32_precision)
            self._undo.callback(setattr, cudnn, "allow_tf32", was_allowed)
            cudnn.allow_tf32 = False
            cudnn.conv.fp32_precision = cudnn.rnn.fp32_precision = "ieee"


class _Float32ByDefault:
    """A thread-safe context manager that sets PyTorch's default dtype to float32.

    If the blocks of several threads overlap, the last to exit restores the previous dtype.
    """

    def __init__(self) -> None:
        self._lock, self._open_blocks = threading.Lock(), 0
        self._callers_dtype: torch.dtype | None = None

    def __enter__(self) -> None:
        with self._lock:
            self._open_blocks += 1
            if torch.get_default_dtype() != torch.float32:
                self._callers_dtype = torch.get_default_dtype()
                torch.set_default_dtype(torch.float32)

    def __exit__(self, *_error: object) -> None:
        with self._lock:
            self._open_blocks -= 1
            if not self._open_blocks and self._callers_dtype is not None:
                torch.set_default_dtype(self._callers_dtype)
                self._callers_dtype = None


_FLOAT32_BY_DEFAULT = _Float32ByDefault()
_BACKENDS: Any = torch.backends
_EXACT_ON_GPU = _ExactPrecision(_BACKENDS.cudnn.conv, _BACKENDS.cudnn.rnn, _BACKENDS.cuda.matmul, cudnn=_BACKENDS.cudnn)
_EXACT_ON_CPU = _ExactPrecision(_BACKENDS.mkldnn.conv, _BACKENDS.mkldnn.rnn, _BACKENDS.mkldnn.matmul)


@contextmanager
def exact_fp32(device: torch.device) -> Iterator[None]:
    """Compute float32 operations on the device in full precision within the block: no TF32, bf16 or autocast.

    New tensors default to float32 on the CPU, whatever defaults the calling code has set.
    """
    with _EXACT_ON_GPU if device.type == "cuda" else _EXACT_ON_CPU, _FLOAT32_BY_DEFAULT, ExitStack() as stack:
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        if device.type != "meta" and torch.is_autocast_enabled(device.type):
            stack.enter_context(torch.autocast(device.type, enabled=False))
        yield


def _restore(setting: Any, value: str) -> None:
    """Restore a backend's `fp32_precision`. If inheriting from the parent setting gives `value`, leave it inherited."""
    setting.fp32_precision = "none"
    if setting.fp32_precision != value:
        setting.fp32_precision = value


def to_device(array: Array, device: torch.device) -> torch.Tensor:
    """Convert an array to a tensor of the same shape and dtype on the device.

    A copy to a GPU goes through pinned memory, so it is asynchronous. On the CPU, the tensor shares the array's memory.
    """
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def keeping_random_state(device: torch.device) -> AbstractContextManager[None]:
    """Return a context manager that restores PyTorch's global RNG state, for the CPU and this device, on exit."""
    kept: AbstractContextManager[None] = torch.random.fork_rng([device] if device.type == "cuda" else [])
    return kept


@contextmanager
def reporting_device_errors(device: str | torch.device) -> Iterator[None]:
    """Convert PyTorch's out-of-memory and device-busy errors within the block to a one-line `DeviceError`."""
    try:
        yield
    except RuntimeError as error:
        remedy, on_cpu = f"stop other processes that use it, lower {option('workers')}", option("device", "cpu")
        if is_out_of_memory(error):
            raise OutOfMemory(f"{device} ran out of memory; {remedy} or the batch size, or use {on_cpu}") from None
        if _BUSY.search(str(error)):
            raise DeviceError(f"{device} is busy, and {_BUSY_ADVICE}; {remedy}, or use {on_cpu}") from None
        raise


def is_out_of_memory(error: BaseException) -> bool:
    """Return whether an exception means that a device ran out of memory.

    The message is checked as well as the type, because TorchScript, cuBLAS and the creation of a CUDA context raise a
    plain `RuntimeError`.
    """
    if isinstance(error, torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY.search(str(error)))
