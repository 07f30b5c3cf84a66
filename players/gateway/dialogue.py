"""The state machine for one turn of PathogenEngine's TCP protocol. It does no I/O.

The client sends one byte at a time, which is an action or a command. An action is answered with a four-byte status and
the observation, and a command with the list of legal actions. In a *simulation*, the client tries actions on a copy of
the game.
"""

from referee import Game, IllegalAction, Side
from referee.types import ACTIONS, CELLS, Stage

END_SIMULATION, REWIND, SIMULATE, QUERY = 252, 253, 254, 255
"""The bytes that are commands rather than actions. `REWIND` returns to the position where the simulation began."""
PLACE_OFFSET = 64
"""The offset that the TCP protocol adds to the code of a compass action."""

BEGIN, GO_ON, MARKER_NEXT, COMPLETE, PASSED = b"Ix03", b"Ix01", b"Ix0b", b"Ix02", b"Ix00"
WON, LOST, NO_WINNER = b"Ix04", b"Ix05", b"Ix06"
OTHER_TO_MOVE, OWN_TO_MOVE, OTHER_WON, OWN_WON = b"Ix07", b"Ix08", b"Ix09", b"Ix0a"
REFUSED, LISTED = b"Ex01", b"Wx00"


class Dialogue:
    """The exchange with one PathogenEngine TCP client during one turn, which collects the turn's actions byte by byte.

    PathogenEngine's clients may try one action after another until one is accepted. Illegal actions are therefore
    rejected here, and never reach the referee, which would forfeit the game after too many.

    Attributes:
        move: The actions of the completed turn, or None until the turn is complete. Simulated actions do not count.
    """

    def __init__(self, game: Game) -> None:
        self.move: list[int] | None = None
        self._side, self._first_ply = game.to_move, game.ply
        self._real = self._shown = game
        self._saved: Game | None = None

    def first_frame(self) -> bytes:
        """Return the message that tells the client that its turn has begun."""
        return self._frame(BEGIN)

    def receive(self, byte: int) -> list[bytes]:
        """Process one byte from the client, and return the replies. Write each reply to the socket in a single call."""
        if byte < END_SIMULATION:
            return self._act(byte - PLACE_OFFSET if CELLS <= byte - PLACE_OFFSET < ACTIONS else byte)
        if byte == SIMULATE:
            self._saved = self._shown.copy()
        elif byte == END_SIMULATION:
            self._saved = None
        if byte != QUERY:
            self._shown = self._saved.copy() if self._saved else self._real
        codes = [action if action < CELLS else action + PLACE_OFFSET for action in self._shown.legal_actions()]
        return [bytes([len(codes), *codes]) + LISTED]

    def _act(self, action: int) -> list[bytes]:
        """Play an action in the real or the simulated game, and return the replies."""
        game, before = self._shown, self._shown.copy()
        try:
            game.play(action)
        except IllegalAction:
            return [self._frame(REFUSED)]
        if not game.move_ends_since(before.turn):
            return [self._frame(MARKER_NEXT if game.stage is Stage.MARKER else GO_ON)]
        closing = (PASSED if before.stage is Stage.COMPASS else COMPLETE) + before.closing_observation(action).tobytes()
        if game is self._real:
            self.move = list(game.history[self._first_ply :])
            return [closing]
        if not game.is_over:
            return [closing, self._frame(OWN_TO_MOVE if game.to_move is self._side else OTHER_TO_MOVE)]
        # The protocol has no status for a drawn simulation. Its clients treat the turn limit as a win for Plague.
        return [closing, self._frame(OWN_WON if (game.winner or Side.PLAGUE) is self._side else OTHER_WON)]

    def _frame(self, status: bytes) -> bytes:
        return status + self._shown.observation().tobytes()
