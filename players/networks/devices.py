"""Choosing the devices that networks run on, and the settings under which they run there."""

import re
import warnings
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn import functional

from referee.errors import ArenaError, OutOfMemory, one_line
from referee.runtime.wording import option

_NAME = re.compile(r"auto|cpu|cuda(?::([0-9]{1,3}))?")
_OUT_OF_MEMORY = re.compile(r"CUDA out of memory|CUDA error: out of memory|CU(BLAS|DNN)_STATUS_\w*ALLOC\w*_FAILED")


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
    kind = OutOfMemory if any(map(_is_out_of_memory, failures.values())) else ArenaError
    raise kind(f"{option('device', name)}: {causes}; {option('device', 'cpu')} needs no GPU")


def resolve_device(name: str) -> torch.device:
    """The first usable device, for work that runs on one."""
    return torch.device(usable_devices(name).names[0])


def _failure_on(device: str) -> Exception | None:
    """Torch reports a GPU as available even if this build has no kernels for it, so only an operation can tell."""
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


@contextmanager
def exact_fp32(device: torch.device) -> Iterator[None]:
    """Within the block, float32 operations on the device are done in float32: no TF32, bf16 or autocast.

    Torch's settings belong to the whole process, so they are put back afterwards.
    """
    backends: Any = torch.backends
    on_gpu = device.type == "cuda"
    settings = (backends.cudnn.conv, backends.cuda.matmul) if on_gpu else (backends.mkldnn.conv, backends.mkldnn.matmul)
    with ExitStack() as stack:
        for setting in settings:
            if (before := setting.fp32_precision) not in ("ieee", "none"):
                stack.callback(_restore, setting, before)
                setting.fp32_precision = "ieee"
        if device.type != "meta" and torch.is_autocast_enabled(device.type):
            stack.enter_context(torch.autocast(device.type, enabled=False))
        yield


def _restore(setting: Any, value: str) -> None:
    """A value that was inherited from a more general setting goes back to being inherited."""
    setting.fp32_precision = "none"
    if setting.fp32_precision != value:
        setting.fp32_precision = value


def keeping_random_state(device: torch.device) -> AbstractContextManager[None]:
    """Put torch's global generators back after the block, in case the code in it draws from them."""
    kept: AbstractContextManager[None] = torch.random.fork_rng([device] if device.type == "cuda" else [])
    return kept


@contextmanager
def reporting_out_of_memory(device: str | torch.device) -> Iterator[None]:
    """Raise `OutOfMemory`, with one line, if the GPU runs out of memory in the block."""
    try:
        yield
    except RuntimeError as error:
        if not _is_out_of_memory(error):
            raise
        raise OutOfMemory(
            f"{device} ran out of memory; stop other programs that use it, lower {option('workers')} or the batch "
            f"size, or use {option('device', 'cpu')}"
        ) from None


def _is_out_of_memory(error: Exception) -> bool:
    """TorchScript, cuBLAS and a new context report it as a plain `RuntimeError`."""
    return isinstance(error, torch.OutOfMemoryError) or bool(_OUT_OF_MEMORY.search(str(error)))
