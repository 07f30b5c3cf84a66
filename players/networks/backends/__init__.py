"""The ways to run a network: numba kernels on the CPU, torch on any device, and int8 in ONNX Runtime."""
