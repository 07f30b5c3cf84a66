"""`PendingMove`, which collects a player's actions one at a time until they make a move to send to the referee."""

from referee import Game
from referee.server.protocol import Move, Turn


class PendingMove:
    """A move under construction. Play actions on `game` until `is_complete` is true, then send `move()`."""

    def __init__(self, turn: Turn) -> None:
        self.seed, self.game = turn.seed, Game(turn.tiles, turn.history)
        self._turn, self._number = turn, self.game.turn

    @property
    def is_complete(self) -> bool:
        return self.game.ply > self._turn.ply and self.game.move_ends_since(self._number)

    def move(self) -> Move:
        return Move(self._turn.game, self._turn.ply, list(self.game.history[self._turn.ply :]))
