"""One class for each kind of entrant (rated player), such as a network, an outside program or a remote player.

Each class sets the flags that say how its kind takes part in games. The base class `ResolvedEntrant` documents them.
"""

from arena.execution.types import ResolvedEntrant
from records.db.entrants import Entrant, EntrantKind
from referee.types import SIDES


class HostedEntrant(ResolvedEntrant):
    """An entrant that runs inside the arena's own worker processes.

    It is a built-in player, a registered network, or a combination in which one of those plays Doctor and another plays
    Plague.
    """

    is_hosted = True


class CommandEntrant(ResolvedEntrant):
    """An outside program that the arena starts with a command, and that speaks the arena's protocol."""

    has_clock = is_program = True
    launcher = "players.process.launcher"

    def waiting_message(self, seconds: float, endpoint: str | None) -> str | None:
        return f"{self.name} to say hello" if seconds > 10 else None


class RemoteEntrant(ResolvedEntrant):
    """A player that is started outside the arena, connects over TCP and authenticates with its secret."""

    has_clock = joins_itself = needs_endpoint = True

    def waiting_message(self, seconds: float, endpoint: str | None) -> str | None:
        return f"{self.name} to join at {endpoint}" if seconds > 1 else None


class TcpEntrant(ResolvedEntrant):
    """An entrant that consists of two PathogenEngine TCP clients, one playing Doctor and one playing Plague.

    The arena starts a process that translates between the clients' protocol and its own.
    """

    has_clock = joins_itself = True
    launcher = "players.gateway.process"

    def waiting_message(self, seconds: float, endpoint: str | None) -> str | None:
        ports = zip(SIDES, self.entrant.ports or (), strict=True)
        where = ", ".join(f"{side.title()} on port {port}" for side, port in ports if port)
        return f"{self.name} ({where})" if seconds > 1 else None


class NameOnlyEntrant(ResolvedEntrant):
    """A person, or a player known only from imported games. It has a rating but cannot be entered in a tournament."""

    is_playable = False


KINDS: dict[EntrantKind, type[ResolvedEntrant]] = {
    EntrantKind.BUILTIN: HostedEntrant,
    EntrantKind.NETWORK: HostedEntrant,
    EntrantKind.SIDES: HostedEntrant,
    EntrantKind.COMMAND: CommandEntrant,
    EntrantKind.REMOTE: RemoteEntrant,
    EntrantKind.TCP: TcpEntrant,
    EntrantKind.PERSON: NameOnlyEntrant,
    EntrantKind.IMPORTED: NameOnlyEntrant,
}


def kind_of(entrant: Entrant) -> type[ResolvedEntrant]:
    """Return the `ResolvedEntrant` subclass for a stored entrant's kind."""
    return KINDS[entrant.kind]
