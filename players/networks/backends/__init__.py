"""Inference backends: numba kernels on the CPU, PyTorch on any device, and int8 in ONNX Runtime."""
