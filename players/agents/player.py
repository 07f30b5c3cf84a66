"""The API for writing a player in Python: subclass `Player`, and pass an instance to `serve`."""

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
        """Choose one action, in the set-up or in a turn. This is not called when only one action is legal.

        Args:
            game: A copy of the current position, which you may modify.
            seed: The seed for this side in this game. Derive all randomness from `seed` and `game.ply` to make games
                reproducible.

        Returns:
            One of `game.legal_actions()`.
        """


class _PlayerAgent(Agent):
    """An adapter that presents a `Player` as an `Agent`, and answers one turn at a time."""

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
    """Connect a player to a tournament's referee, and play one game at a time until the tournament is over.

    Args:
        player: The player that chooses the actions.
        endpoint: The referee's ZeroMQ address. Defaults to the environment variable `ARENA_ENDPOINT`.
        name: The entrant's name. Defaults to the name in `key_file`, or else to `ARENA_NAME`.
        secret: The entrant's secret. Defaults to the secret in `key_file`, or else to `ARENA_SECRET`.
        key_file: The path of the entrant's key file.

    Raises:
        ArenaError: If the endpoint, the name or the secret is missing, or the referee does not answer for 300 seconds.
    """
    keys = read_keys(Path(key_file)) if key_file else None
    endpoint = endpoint or _required_variable("ARENA_ENDPOINT")
    name = name or (keys.name if keys else _required_variable("ARENA_NAME"))
    secret = secret or (keys.secret if keys else _required_variable("ARENA_SECRET"))

    def on_silence(seconds: float) -> None:
        if seconds > MAX_SILENCE_SECONDS:
            raise ArenaError(f"no referee has answered at {endpoint} for {MAX_SILENCE_SECONDS:.0f} s")

    warm_up()
    host_alone(
        endpoint, protocol.Hello(protocol.VERSION, name, secret, setup=True), _PlayerAgent(player), on_silence, keys
    )


def _required_variable(variable: str) -> str:
    if not os.environ.get(variable):
        raise ArenaError(
            f"the environment variable {variable} is not set; pass its value to `serve`, or register this program "
            "with `arena register --command` so that the arena sets it"
        )
    return os.environ[variable]
