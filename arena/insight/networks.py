"""From an entrant's name to its network."""

from typing import TYPE_CHECKING

from arena.base.errors import UsageError
from arena.entrants import roster
from arena.execution.types import ResolvedEntrant
from players import agents
from players.agents.specs import NetworkSpec
from records.db.database import Store

if TYPE_CHECKING:
    from players.networks.network import Network


def network_spec(entrant: ResolvedEntrant) -> NetworkSpec:
    if not isinstance(entrant.agent, NetworkSpec):
        raise UsageError(f"{entrant.name!r} is not one network; name a registered network, or starter")
    return entrant.agent


def public_network(store: Store, name: str, device: str) -> "Network":
    return agents.load_whole_network(network_spec(roster.resolve(store, name)), device)
