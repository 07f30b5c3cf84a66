"""Reading and writing the checkpoint from which a training run resumes, including upgrades of older formats."""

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
    """Load a training checkpoint written by any release up to this one, and upgrade it to the current format.

    Args:
        data: The contents of the checkpoint file.
        network: A network with the same architecture as the saved one.

    Raises:
        ArenaError: If the format is newer than this release supports.
    """
    saved: Checkpoint = torch.load(io.BytesIO(data), map_location="cpu", weights_only=True)
    if saved["format"] > FORMAT:
        raise ArenaError("the file was written by a newer release; upgrade pathogen-arena")
    return _upgraded_from_release_1(saved, network) if saved["format"] == 1 else saved


def _upgraded_from_release_1(saved: Checkpoint, network: torch.nn.Module) -> Checkpoint:
    """Upgrade a format 1 checkpoint by adding the fields that it lacks.

    These are the state of a Muon optimiser with no parameters, the moving average of the weights, the rating time, and
    the number of the run's first generation.
    """
    learner, run = saved["learner"], saved["extra"]
    averages = [learner["tower"][name] for name, weight in network.named_parameters() if weight.requires_grad]
    number = run["rated"][0].rpartition("-")[2] if run["rated"] else ""
    return saved | {
        "format": 2,
        "learner": learner | {"muon": Muon([], WEIGHT_DECAY).state_dict(), "averages": averages},
        "extra": run | {"rating_seconds": 0.0, "first_number": int(number) if number.isdecimal() else 0},
    }
