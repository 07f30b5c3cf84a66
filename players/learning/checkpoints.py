"""The file that a training run resumes from, and the upgrade of its earlier formats."""

import io
from typing import Any

import torch

from players.learning.learner import WEIGHT_DECAY
from players.learning.muon import Muon
from referee.support.errors import ArenaError

FORMAT = 2
Checkpoint = dict[str, Any]


def write_checkpoint(checkpoint: Checkpoint) -> bytes:
    file = io.BytesIO()
    torch.save({"format": FORMAT} | checkpoint, file)
    return file.getvalue()


def read_checkpoint(data: bytes, network: torch.nn.Module) -> Checkpoint:
    """A checkpoint of any release, in today's format. `network` has the architecture of the one in it."""
    saved: Checkpoint = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    if saved["format"] > FORMAT:
        raise ArenaError("it has a newer format; upgrade pathogen-arena")
    return _upgraded_from_release_1(saved, network) if saved["format"] == 1 else saved


def _upgraded_from_release_1(saved: Checkpoint, network: torch.nn.Module) -> Checkpoint:
    """Add what release 1 lacked: Muon, which gets no weights, the average of the weights, and the first number."""
    learner, run = saved["learner"], saved["extra"]
    averages = [learner["tower"][name] for name, weight in network.named_parameters() if weight.requires_grad]
    number = run["rated"][0].rpartition("-")[2] if run["rated"] else ""
    return saved | {
        "format": 2,
        "learner": learner | {"muon": Muon([], WEIGHT_DECAY).state_dict(), "averages": averages},
        "extra": run | {"rating_seconds": 0.0, "first_number": int(number) if number.isdecimal() else 0},
    }
