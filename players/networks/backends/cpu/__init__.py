"""Running networks on a CPU in float32, with kernels of our own and without torch. See docs/performance.md."""
