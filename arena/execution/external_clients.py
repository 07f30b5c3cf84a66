"""The connections of external entrants, which play from outside the arena's workers: programs, remote players and
people.

A *client* is one connection to the referee. An entrant may have several.
"""

from collections import Counter
from collections.abc import Iterable


class ExternalClients:
    """The connected clients of each external entrant, with the capacity and the current number of games of each.

    Attributes:
        cannot_set_up: The entrants whose `hello` did not offer to play the set-up phase.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._capacities: dict[str, dict[str, int]] = {name: {} for name in names}
        self._games: Counter[tuple[str, str]] = Counter()
        self.cannot_set_up: set[str] = set()

    def __contains__(self, name: object) -> bool:
        return name in self._capacities

    def __len__(self) -> int:
        return len(self._capacities)

    def join(self, name: str, client: str, capacity: int, can_set_up: bool) -> bool:
        """Record a client's `hello`, and return whether the client is new."""
        is_new = client not in self._capacities[name]
        self._capacities[name][client] = capacity
        (self.cannot_set_up.discard if can_set_up else self.cannot_set_up.add)(name)
        return is_new

    def leave(self, name: str, client: str | None = None) -> None:
        """Forget one client of an entrant, or all of them if `client` is None."""
        self._capacities[name] = {c: n for c, n in self._capacities[name].items() if client not in (None, c)}

    def count_game(self, name: str, client: str, change: int) -> None:
        self._games[name, client] += change

    def free_client(self, name: str) -> str | None:
        """Return a client of this entrant that has room for another game, or None."""
        return next((c for c, capacity in self._capacities[name].items() if self._games[name, c] < capacity), None)

    def clients(self) -> set[tuple[str, str]]:
        return {(name, client) for name, clients in self._capacities.items() for client in clients}

    def among(self, pairings: Iterable[tuple[str, str]]) -> set[str]:
        """Return the external entrants that appear in these pairings."""
        return {name for pairing in pairings for name in pairing if name in self} if self._capacities else set()

    def absent(self) -> list[str]:
        """Return the external entrants that have no connected client."""
        return [name for name, clients in self._capacities.items() if not clients]
