"""Everything that plays: the bus client, baselines, search, networks, training and the TCP gateway."""

from typing import TYPE_CHECKING

from referee import lazy

if TYPE_CHECKING:
    from players.agents.player import Player, serve
    from players.networks.network import Network, load_network
else:
    __getattr__ = lazy.exports(
        __name__,
        {
            "Network": "networks.network",
            "load_network": "networks.network",
            "Player": "agents.player",
            "serve": "agents.player",
        },
    )

__all__ = ["Network", "Player", "load_network", "serve"]
