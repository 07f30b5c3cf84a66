"""Whether a GPU is in exclusive-process mode, in which it serves one process at a time."""

import subprocess

import torch


def is_exclusive(device: str) -> bool:
    """Return whether the driver reports that a GPU, such as `cuda:0`, is in exclusive-process compute mode.

    The card is named by its UUID, because `nvidia-smi` numbers all cards and ignores `CUDA_VISIBLE_DEVICES`.
    """
    uuid = torch.cuda.get_device_properties(device).uuid
    query = ["nvidia-smi", f"--id=GPU-{uuid}", "--query-gpu=compute_mode", "--format=csv,noheader"]
    try:
        return b"Exclusive" in subprocess.run(query, capture_output=True, timeout=30).stdout
    except (OSError, subprocess.TimeoutExpired):
        return False
