"""Looking up and loading the neural network of a registered or built-in player, given the player's name."""

from typing import TYPE_CHECKING

from arena.base.errors import UsageError
from arena.entrants import roster
from arena.execution.types import ResolvedEntrant
from players.agents.specs import NetworkSpec
from records.db.database import Store

if TYPE_CHECKING:
    from players.networks.network import Network


def network_spec(entrant: ResolvedEntrant) -> NetworkSpec:
    """Return the specification of an entrant's network.

    Raises:
        UsageError: If the entrant is not a single network.
    """
    if not isinstance(entrant.agent, NetworkSpec):
        raise UsageError(
            f"{entrant.name!r} is not a single network; name a registered network, or starter (the built-in network)"
        )
    return entrant.agent


def public_network(store: Store, name: str, device: str) -> "Network":
    """Load the named entrant's network on `device`, as the `Network` object that library users call.

    Raises:
        UsageError: If the entrant is not a single network.
    """
    from players.inference.loading import load_whole_network  # It imports numba.

    return load_whole_network(network_spec(roster.resolve(store, name)), device)
