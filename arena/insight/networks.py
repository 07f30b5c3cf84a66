"""From an entrant's name to its network."""

from typing import TYPE_CHECKING

from arena.base.errors import UsageError
from arena.entrants import roster
from players import agents
from players.agents.specs import NetworkSpec
from records.store import Store

if TYPE_CHECKING:
    from players.networks.network import Network


def network_spec(store: Store, name: str) -> NetworkSpec:
    if not isinstance(agent := roster.resolve(store, name).agent, NetworkSpec):
        raise UsageError(f"{name!r} is not one network; name a registered network, or starter")
    return agent


def public_network(store: Store, name: str, device: str) -> "Network":
    return agents.load_whole_network(network_spec(store, name), device)
