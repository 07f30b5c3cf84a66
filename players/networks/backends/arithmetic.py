"""Names for how networks round. A game repeats exactly only in the arithmetic that played it."""

from functools import cache
from importlib import metadata

from referee.support.compile_cache import target_digest, target_features

KERNELS = "kernels-1"
"""The version of `players.networks.backends.cpu`. Any change to how it rounds needs a new one."""


@cache
def own_kernels() -> str:
    """The name for the arena's own kernels. They round alike on all CPUs that have a fused multiply-add."""
    return KERNELS if target_features() & {"fma", "neon"} else f"{KERNELS} without fma"


@cache
def of_libraries(*libraries: str) -> str:
    """The name for torch or ONNX Runtime. It has their versions and the CPU, since their kernels depend on both."""
    installed = metadata.packages_distributions()  # `onnxruntime` may come from `onnxruntime-gpu`.
    names = sorted({name for library in libraries for name in installed.get(library, [])})
    versions = " ".join(f"{name}-{metadata.version(name)}" for name in names)
    return f"{KERNELS} {versions} cpu-{target_digest()}"
