"""Recognising the checkpoints of distributed training, which have to be converted first. Torch is not imported."""

import re
import shlex
from pathlib import Path

from referee.support.errors import ArenaError

DTENSOR = (
    "a DTensor, one rank's part of a weight, which `get_model_state_dict(model, "
    "options=StateDictOptions(full_state_dict=True))` in torch.distributed.checkpoint.state_dict gathers"
)
"""Completes the sentence "the tensor is …"."""
_ZERO_3_PART = re.compile(r"zero_pp_rank_([0-9]+)_mp_rank_[0-9]+_model_states\.pt")
_OPTIMISER = re.compile(r"optim(i[sz]er)?([-_.].*)?|.*_optim_states\.pt", re.IGNORECASE)


def is_first_dcp_file(file: Path) -> bool:
    """Whether it is the file that stands for a `torch.distributed.checkpoint` folder."""
    return file.name == "__0_0.distcp"


def is_never_a_checkpoint(file: Path) -> bool:
    """Whether it holds only an optimiser's state, or is a further rank's part of a DeepSpeed checkpoint."""
    part = _ZERO_3_PART.fullmatch(file.name)
    return bool(_OPTIMISER.fullmatch(file.name) or (part and int(part[1])))


def refuse_distributed(path: Path) -> None:
    """Raise `ArenaError`, with the command that converts it, if this file or folder is such a checkpoint."""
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
