"""Choosing the devices that networks run on, and the settings under which they run there."""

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
_BUSY_ADVICE = "a card in exclusive-process mode serves one process at a time"


@dataclass(frozen=True, slots=True)
class UsableDevices:
    """The devices that a name stands for on this machine."""

    names: tuple[str, ...]
    """`cpu` alone, or one or more `cuda:N`."""
    note: str | None = None
    """Says why a GPU that is there is not used."""


def usable_devices(name: str) -> UsableDevices:
    """`cuda` and `auto` stand for every GPU that works. With none, `auto` is the CPU and `cuda` is an error."""
    match = _NAME.fullmatch(name)
    if match is None:
        raise ArenaError(f"{option('device')} is auto, cpu, cuda or cuda:N, not {name!r}")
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
    """The first usable device, for work that runs on one."""
    return torch.device(usable_devices(name).names[0])


def _failure_on(device: str) -> Exception | None:
    """The error that an operation on the device raises. Torch calls a GPU available even with no kernels for it."""
    try:
        _convolve_on(device)
    except Exception as error:
        return error
    return None


def _convolve_on(device: str) -> None:
    ones = torch.ones(1, 1, 3, 3, device=device)
    functional.conv2d(ones, ones).item()


def has_fast_bf16(device: str | torch.device) -> bool:
    """Whether the hardware does bf16 itself. Where it is emulated, it is slower than fp32."""
    device = torch.device(device)
    if device.type == "cuda":
        return bool(torch.version.hip) or torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and bool(getattr(torch.cpu, "_is_avx512_bf16_supported", bool)())


class _ExactPrecision:
    """A block in which some of torch's backends keep to true float32.

    The settings belong to the whole process. So where the blocks of several threads overlap, the first changes them and
    the last puts them back.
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
        """Clear `cudnn.allow_tf32` too. While it disagrees with `fp32_precision`, `cudnn.flags()` raises."""
        cudnn = self._cudnn
        with suppress(RuntimeError):  # Reading it raises if the caller has already made the two disagree.
            was_allowed = cudnn.allow_tf32
            for setting in (cudnn.conv, cudnn.rnn):
                self._undo.callback(_restore, setting, setting.fp32_precision)
            self._undo.callback(setattr, cudnn, "allow_tf32", was_allowed)
            cudnn.allow_tf32 = False
            cudnn.conv.fp32_precision = cudnn.rnn.fp32_precision = "ieee"


class _Float32ByDefault:
    """A block in which new tensors are float32. As in `_ExactPrecision`, the last of overlapping blocks restores."""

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
    """Within the block, float32 operations on the device are done in float32: no TF32, bf16 or autocast.

    New tensors are float32 and on the CPU, whatever defaults the calling program has set.
    """
    with _EXACT_ON_GPU if device.type == "cuda" else _EXACT_ON_CPU, _FLOAT32_BY_DEFAULT, ExitStack() as stack:
        if torch.get_default_device().type != "cpu":
            stack.enter_context(torch.device("cpu"))
        if device.type != "meta" and torch.is_autocast_enabled(device.type):
            stack.enter_context(torch.autocast(device.type, enabled=False))
        yield


def _restore(setting: Any, value: str) -> None:
    """Put a setting back. A value that was inherited from a more general one goes back to being inherited."""
    setting.fp32_precision = "none"
    if setting.fp32_precision != value:
        setting.fp32_precision = value


def to_device(array: Array, device: torch.device) -> torch.Tensor:
    """Copy an array to a device. For a GPU it goes through pinned memory, so that the caller does not wait for it."""
    tensor = torch.from_numpy(array)
    return tensor.pin_memory().to(device, non_blocking=True) if device.type == "cuda" else tensor.to(device)


def keeping_random_state(device: torch.device) -> AbstractContextManager[None]:
    """Put torch's global generators back after the block, in case the code in it draws from them."""
    kept: AbstractContextManager[None] = torch.random.fork_rng([device] if device.type == "cuda" else [])
    return kept


@contextmanager
def reporting_device_errors(device: str | torch.device) -> Iterator[None]:
    """Raise a `DeviceError`, with one line, if the GPU is full or is taken by another process."""
    try:
        yield
    except RuntimeError as error:
        remedy, on_cpu = f"stop other programs that use it, lower {option('workers')}", option("device", "cpu")
        if is_out_of_memory(error):
            raise OutOfMemory(f"{device} ran out of memory; {remedy} or the batch size, or use {on_cpu}") from None
        if _BUSY.search(str(error)):
            raise DeviceError(f"{device} is busy, and {_BUSY_ADVICE}; {remedy}, or use {on_cpu}") from None
        raise


def is_out_of_memory(error: BaseException) -> bool:
    """Whether torch says that a device is full. TorchScript, cuBLAS and a new context raise a plain `RuntimeError`."""
    if isinstance(error, torch.OutOfMemoryError):
        return True
    return isinstance(error, RuntimeError) and bool(_OUT_OF_MEMORY.search(str(error)))
