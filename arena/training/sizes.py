"""Refusing to train a network whose file could not be read back."""

from arena.base.errors import UsageError
from players.networks.checkpoints.limits import MAX_PARAMETERS
from players.networks.layout import Layout
from players.networks.model import empty_tower
from referee.support.suggestions import option


def check_size(layout: Layout) -> None:
    """Raise `UsageError` if a new network of this layout is above the limit for checkpoints. Nothing is allocated."""
    parameters = sum(parameter.numel() for parameter in empty_tower(layout).parameters())
    if parameters > MAX_PARAMETERS:
        raise UsageError(
            f"a network of {layout.blocks} blocks and {layout.channels} channels has {parameters:,} parameters, which"
            f" is over the limit of {MAX_PARAMETERS:,} for a checkpoint; lower {option('blocks')} or"
            f" {option('channels')}"
        )
