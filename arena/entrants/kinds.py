"""The kinds of entrant. What differs between them in play is here; `ResolvedEntrant` explains each trait."""

from arena.execution.types import ResolvedEntrant
from records.db.entrants import Entrant, EntrantKind
from referee.types import SIDES


class HostedEntrant(ResolvedEntrant):
    """A built-in, a registered network, or one of those for each side, which our own workers play for."""

    is_hosted = True


class CommandEntrant(ResolvedEntrant):
    """A program that the arena starts, and that speaks the protocol."""

    has_clock = is_program = True
    launcher = "players.process.launcher"

    def waiting_message(self, seconds: float, endpoint: str | None) -> str | None:
        return f"{self.name} to say hello" if seconds > 10 else None


class RemoteEntrant(ResolvedEntrant):
    """A player that somebody else starts, and that joins over TCP with its secret."""

    has_clock = joins_itself = needs_endpoint = True

    def waiting_message(self, seconds: float, endpoint: str | None) -> str | None:
        return f"{self.name} to join at {endpoint}" if seconds > 1 else None


class TcpEntrant(ResolvedEntrant):
    """Clients of the reference engine's protocol, one for each side, for which we run a translating process."""

    has_clock = joins_itself = True
    launcher = "players.gateway.process"

    def waiting_message(self, seconds: float, endpoint: str | None) -> str | None:
        ports = zip(SIDES, self.entrant.ports or (), strict=True)
        where = ", ".join(f"{side.title()} on port {port}" for side, port in ports if port)
        return f"{self.name} ({where})" if seconds > 1 else None


class NameOnlyEntrant(ResolvedEntrant):
    """A person, or a name in imported games. It has a rating, but no tournament can make it play."""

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
    return KINDS[entrant.kind]
