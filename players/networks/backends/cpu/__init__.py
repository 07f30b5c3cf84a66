"""Float32 CPU inference with the arena's own SIMD kernels, which does not need torch. See docs/performance.md."""
