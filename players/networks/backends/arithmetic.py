"""Identifiers of the floating-point behaviour of each inference backend (the code that runs a forward pass).

Backends round differently, so a game can be reproduced exactly only by a backend with the same identifier.
"""

from functools import cache
from importlib import metadata

from referee.support.compile_cache import target_digest, target_features

KERNELS = "kernels-1"
"""The version of the kernels in `players.networks.backends.cpu`. Any change to their rounding needs a new version."""


@cache
def kernel_arithmetic() -> str:
    """Return the identifier of the rounding behaviour of the arena's CPU kernels.

    The kernels give identical results on all CPUs that have fused multiply-add (FMA).
    """
    return KERNELS if target_features() & {"fma", "neon"} else f"{KERNELS} without fma"


@cache
def library_arithmetic(*libraries: str) -> str:
    """Return the identifier of the rounding behaviour of inference libraries such as `torch` or `onnxruntime`.

    It includes the libraries' versions and a hash of the CPU type, because their results depend on both.
    """
    installed = metadata.packages_distributions()  # `onnxruntime` may come from `onnxruntime-gpu`.
    names = sorted({name for library in libraries for name in installed.get(library, [])})
    versions = " ".join(f"{name}-{metadata.version(name)}" for name in names)
    return f"{KERNELS} {versions} cpu-{target_digest()}"
