"""A size check that prevents training a network whose checkpoint would be too large to load."""

from arena.base.errors import UsageError
from players.networks.checkpoints.limits import MAX_PARAMETERS
from players.networks.layout import Layout
from players.networks.model import empty_tower
from referee.support.suggestions import option


def check_size(layout: Layout) -> None:
    """Raise `UsageError` if a network of this architecture would exceed `MAX_PARAMETERS`. No weights are allocated."""
    parameters = sum(parameter.numel() for parameter in empty_tower(layout).parameters())
    if parameters > MAX_PARAMETERS:
        raise UsageError(
            f"a network of {layout.blocks} blocks and {layout.channels} channels has {parameters:,} parameters, which"
            f" is over the limit of {MAX_PARAMETERS:,} for a checkpoint; lower {option('blocks')} or"
            f" {option('channels')}"
        )
