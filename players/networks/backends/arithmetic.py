"""Identifiers of the floating-point behaviour of each inference backend (the code that runs a forward pass).

Backends round differently, so a game can be reproduced exactly only by a backend with the same identifier.
"""

import platform
from functools import cache
from importlib import metadata

from referee.support.compile_cache import target_digest, target_features

KERNELS = "kernels-1"
"""The version of the kernels in `players.networks.backends.cpu`. Any change to their rounding needs a new version."""
MIN_CHANNELS_FOR_16_BITS = 32
"""The narrowest convolution that gains from 16 bits. In a narrower one, converting the inputs costs what it saves."""


@cache
def uses_16_bits(precision: str, channels: int) -> bool:
    """Return whether the CPU kernels multiply in 16 bits in a convolution of this width, rather than in float32.

    They do so for the precision `bf16`, wherever it is faster. That needs an x86 CPU with AVX2 or later.
    """
    return precision == "bf16" and channels >= MIN_CHANNELS_FOR_16_BITS and "avx2" in target_features()


@cache
def kernel_arithmetic(precision: str = "fp32") -> str:
    """Return the identifier of the rounding behaviour of the arena's CPU kernels.

    The kernels give identical results on all CPUs that have fused multiply-add (FMA). Every 64-bit ARM CPU has it,
    though LLVM lists no features at all for some of them. Only on x86 is it optional.
    """
    has_fma = platform.machine() != "x86_64" or "fma" in target_features()
    in_16_bits = uses_16_bits(precision, MIN_CHANNELS_FOR_16_BITS)
    return KERNELS + " int16" * in_16_bits + " without fma" * (not has_fma)


@cache
def library_arithmetic(*libraries: str) -> str:
    """Return the identifier of the rounding behaviour of inference libraries such as `torch` or `onnxruntime`.

    It includes the libraries' versions and a hash of the CPU type, because their results depend on both.
    """
    installed = metadata.packages_distributions()  # `onnxruntime` may come from `onnxruntime-gpu`.
    names = sorted({name for library in libraries for name in installed.get(library, [])})
    versions = " ".join(f"{name}-{metadata.version(name)}" for name in names)
    return f"{KERNELS} {versions} cpu-{target_digest()}"
