"""Writing your own player in Python."""

import os
from abc import ABC, abstractmethod
from pathlib import Path

from players.agents.base import Agent
from players.agents.pending_move import PendingMove
from players.bus.client import Ticket
from players.bus.hosting import host_alone
from players.bus.keys import read_keys
from referee import ArenaError, Game
from referee.server import protocol
from referee.server.protocol import Move
from referee.warm_up import warm_up

MAX_SILENCE_SECONDS = 300.0


class Player(ABC):
    """The base class of a player written in Python. Implement `choose`, and pass an instance to `serve`."""

    @abstractmethod
    def choose(self, game: Game, seed: int) -> int:
        """One of `game.legal_actions()`, in the set-up or in a turn. Forced actions are played for you.

        `game` is yours to change. Draw any randomness from `seed` and `game.ply`, and games can be replayed.
        """


class _PlayerAgent(Agent):
    """Adapts a `Player` to the worker's interface, one turn at a time."""

    def __init__(self, player: Player) -> None:
        super().__init__()
        self._player = player

    def work(self, ticket: Ticket) -> list[Move]:
        pending = PendingMove(self._turns.pop(0))
        while not pending.is_complete:
            legal = pending.game.legal_actions()
            pending.game.play(legal[0] if len(legal) == 1 else self._player.choose(pending.game.copy(), pending.seed))
        return [pending.move()]


def serve(
    player: Player,
    endpoint: str | None = None,
    name: str | None = None,
    secret: str | None = None,
    *,
    key_file: str | os.PathLike[str] | None = None,
) -> None:
    """Play, one game at a time, until the tournament is over.

    Whatever is not given comes from `key_file`, else from `ARENA_ENDPOINT`, `ARENA_NAME` and `ARENA_SECRET`.
    """
    keys = read_keys(Path(key_file)) if key_file else None
    endpoint = endpoint or _setting("ARENA_ENDPOINT")
    name = name or (keys.name if keys else _setting("ARENA_NAME"))
    secret = secret or (keys.secret if keys else _setting("ARENA_SECRET"))

    def on_silence(seconds: float) -> None:
        if seconds > MAX_SILENCE_SECONDS:
            raise ArenaError(f"no referee has answered at {endpoint} for {MAX_SILENCE_SECONDS:.0f} s")

    warm_up()
    host_alone(
        endpoint, protocol.Hello(protocol.VERSION, name, secret, setup=True), _PlayerAgent(player), on_silence, keys
    )


def _setting(variable: str) -> str:
    if not os.environ.get(variable):
        raise ArenaError(f"{variable} is not set; `arena register --command` makes an entrant that is given it")
    return os.environ[variable]
