"""`arena join`: playing as a remote entrant."""

from pathlib import Path

from arena.cli.output import say
from arena.entrants import roster
from arena.entrants.registering import RegisterOptions
from arena.errors import UsageError
from arena.execution.compiling import ensure_compiled
from players.agents.builtins import is_reserved
from players.agents.specs import agent_for, search_agent
from players.bus.hosting import Agent, host_alone
from players.bus.keys import Keys
from players.search.settings import SearchSettings
from records import entrants
from records.store import open_store
from referee.errors import ArenaError
from referee.protocol import Hello

_QUIET_SECONDS = 3


def secret_of(db: Path, name: str) -> str:
    """On the tournament's own machine, the database has it."""
    if db.exists():
        with open_store(db) as store:
            if (entrant := entrants.find(store, name)) and entrant.secret:
                return entrant.secret
    raise UsageError(
        f"give {name!r}'s secret with --secret, ARENA_SECRET or --key; `arena register --remote` prints it"
    )


def agent_of(model: str, wishes: RegisterOptions, width: int, device: str) -> Agent:
    if is_reserved(model) and not Path(model).exists():
        contender = roster.resolve(None, model)
        ensure_compiled(say)
        return agent_for(contender.entrant, contender.weights, width, device)
    import torch

    from players.networks.network import load_network

    torch.set_num_threads(1)
    network = load_network(model, wishes.trust, gated=wishes.gated, precision=wishes.precision, device=device)
    ensure_compiled(say)
    return search_agent(SearchSettings(wishes.sims), network, width)


def play_remotely(endpoint: str, hello: Hello, agent: Agent, keys: Keys | None, patience: float) -> None:
    longest = 0.0

    def on_silence(seconds: float) -> None:
        nonlocal longest
        if seconds > patience:
            raise ArenaError(f"no referee has answered at {endpoint} for {patience:g} s")
        if longest <= _QUIET_SECONDS < seconds:
            say(f"Waiting for a referee at {endpoint}.")
        longest = seconds

    say(f"Playing as {hello.name} at {endpoint}.")
    host_alone(endpoint, hello, agent, on_silence, keys)
