"""The one place that imports TensorBoard, which is an extra."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from referee.support.errors import ArenaError


def check_installed() -> None:
    if find_spec("tensorboard") is None:
        raise ArenaError("TensorBoard curves need the `tensorboard` extra: pip install tensorboard")


def summary_writer(folder: Path, **settings: Any) -> Any:
    check_installed()
    from torch.utils.tensorboard import SummaryWriter

    return SummaryWriter(str(folder), **settings)
