"""The device of the tests that are marked `device`: the CPU, or the GPU that `ARENA_TEST_DEVICE` names.

On the CPU they run all of the inference server's code but `CudaRunner`.
"""

import os

import torch

DEVICE = torch.device(os.environ.get("ARENA_TEST_DEVICE", "cpu"))
