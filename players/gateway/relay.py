"""The relay between the referee and players that use PathogenEngine's TCP protocol. It plays one game at a time."""

import socket
import time
from contextlib import suppress

from players.bus.client import Ticket
from players.gateway.dialogue import LOST, NO_WINNER, WON, Dialogue
from referee import ArenaError, Game, Side
from referee.server.protocol import GameResult, Move, Turn
from referee.types import OBSERVATION_SIZE


class Relay:
    """A loop that forwards each turn from the referee to the TCP client of the side to move, and returns its move."""

    def __init__(self, clients: dict[Side, socket.socket], ticket: Ticket) -> None:
        self._clients, self._ticket = clients, ticket
        self._begun: Turn | None = None

    def run(self) -> None:
        while not self._ticket.done:
            turns = self._ticket.new_turns()
            for result in self._ticket.results:
                if result.winner is not None or (self._begun and self._begun.game == result.game):
                    self._close(result.side, _final_status(result), result.observation or None)
            for turn in turns:
                if self._begun and self._begun.game != turn.game:  # The referee was restarted.
                    self._close(self._begun.side, NO_WINNER, None)
                self._begun = turn
                self._play(turn)
            if not turns:
                self._check_connection()
                time.sleep(self._ticket.retry_ms / 1000)

    def _check_connection(self) -> None:
        """Raise `ArenaError` if the only client has disconnected while waiting for its turn.

        With two clients nothing is checked, since one may leave while the other plays on.
        """
        if len(self._clients) == 1:
            ((side, client),) = self._clients.items()
            with suppress(BlockingIOError):
                with suppress(ConnectionError):
                    if client.recv(1, socket.MSG_PEEK | socket.MSG_DONTWAIT):
                        return
                raise ArenaError(f"{side.title()}'s client disconnected")

    def _play(self, turn: Turn) -> None:
        client, dialogue = self._clients[turn.side], Dialogue(Game(turn.tiles, turn.history))
        try:
            client.sendall(dialogue.first_frame())
            while dialogue.move is None:
                if not (byte := client.recv(1)):
                    raise ConnectionResetError
                replies = dialogue.receive(byte[0])
                if dialogue.move is not None:
                    self._ticket.move([Move(turn.game, turn.ply, dialogue.move)])
                for reply in replies:
                    client.sendall(reply)
        except OSError:
            raise ArenaError(f"{turn.side.title()}'s client disconnected") from None

    def _close(self, side: Side, status: bytes, observation: bytes | None) -> None:
        """Tell the client of `side` that the game has ended, with a final status and observation."""
        self._begun = None
        with suppress(OSError):  # A disconnected client is detected on its next turn.
            self._clients[side].sendall(status + (observation or bytes(OBSERVATION_SIZE)))


def _final_status(result: GameResult) -> bytes:
    if result.winner is None:
        return NO_WINNER
    return WON if result.winner is result.side else LOST
