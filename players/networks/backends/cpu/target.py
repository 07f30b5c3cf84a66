"""The numba decorators for the CPU inference kernels, which have their own compile cache, and the CPU's SIMD width."""

from functools import cache
from pathlib import Path

from referee.support.compile_cache import Compiler, target_features

_KERNEL_FILES = ("head_kernel", "kernels", "matmul", "target", "transforms", "vectors", "winograd")

layers = Compiler(*(Path(__file__).with_name(f"{name}.py") for name in _KERNEL_FILES))
inline, inner, kernel = layers.inline, layers.inner, layers.kernel


@cache
def vector_lanes() -> int:
    """Return the number of float32 lanes in a SIMD register: 16 with AVX-512, 8 with AVX, and 4 with NEON or SSE."""
    features = target_features()
    return 16 if "avx512f" in features else 8 if "avx" in features else 4
