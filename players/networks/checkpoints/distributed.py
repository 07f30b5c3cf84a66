"""Detecting checkpoints from distributed training, which must be converted before the arena can read them.

This module does not import torch.
"""

import re
import shlex
from pathlib import Path

from referee.support.errors import ArenaError

DTENSOR = (
    "a DTensor, which holds only one rank's shard (gather the weights with `get_model_state_dict(model, "
    "options=StateDictOptions(full_state_dict=True))` from torch.distributed.checkpoint.state_dict)"
)
"""The description of a DTensor in error messages. It completes the sentence "the tensor is …"."""
_ZERO_3_PART = re.compile(r"zero_pp_rank_([0-9]+)_mp_rank_[0-9]+_model_states\.pt")
_OPTIMISER = re.compile(r"optim(i[sz]er)?([-_.].*)?|.*_optim_states\.pt", re.IGNORECASE)


def is_first_dcp_file(file: Path) -> bool:
    """Return whether this is `__0_0.distcp`, the first data file of a `torch.distributed.checkpoint` folder.

    A search for checkpoints reports only this file, so that the folder is found once.
    """
    return file.name == "__0_0.distcp"


def is_never_a_checkpoint(file: Path) -> bool:
    """Return whether a file's name marks it as optimiser state, or as a DeepSpeed shard of a rank other than 0."""
    part = _ZERO_3_PART.fullmatch(file.name)
    return bool(_OPTIMISER.fullmatch(file.name) or (part and int(part[1])))


def refuse_distributed(path: Path) -> None:
    """Raise `ArenaError` if the path is part of a distributed checkpoint. The message gives the conversion command."""
    folder = path if path.is_dir() else path.parent
    names = [each.name for each in path.iterdir()] if path.is_dir() else [path.name]
    if any(name.endswith(".distcp") or name == ".metadata" for name in names):
        convert = (
            f"python -m torch.distributed.checkpoint.format_utils dcp_to_torch {shlex.quote(str(folder))} model.pt"
        )
        raise ArenaError(f"this is a torch.distributed.checkpoint folder; convert it with `{convert}`")
    if any(_ZERO_3_PART.fullmatch(name) or name.endswith("_optim_states.pt") for name in names):
        words = ["python", folder.parent / "zero_to_fp32.py", folder.parent, "converted", "--tag", folder.name]
        raise ArenaError(
            f"this is part of a DeepSpeed ZeRO checkpoint; convert it with `{shlex.join(map(str, words))}`"
        )
