"""Access to TensorBoard, an optional dependency that no other module imports."""

from importlib.util import find_spec
from pathlib import Path
from typing import Any

from referee.support.errors import ArenaError


def check_installed() -> None:
    """Raise `ArenaError` if TensorBoard is not installed."""
    if find_spec("tensorboard") is None:
        raise ArenaError("TensorBoard curves need the `tensorboard` extra: pip install tensorboard")


def summary_writer(folder: Path, **settings: Any) -> Any:
    """Return a TensorBoard `SummaryWriter` that writes to `folder`. The `settings` are passed to its constructor."""
    check_installed()
    from torch.utils.tensorboard import SummaryWriter

    return SummaryWriter(str(folder), **settings)
