"""`Game`, the Python interface to the rules of Pathogen. It validates its input, then calls the
numba-compiled rules.
"""

import hashlib
import operator
from collections.abc import Iterable
from functools import lru_cache
from itertools import combinations
from typing import Self

import numpy as np

from referee.refusals import broken_rule, shared_line
from referee.rules.bits import members_of
from referee.rules.checked import lay_tiles, legal_set, play_checked
from referee.rules.observation import hold_turn_open, observe_all
from referee.rules.state import COMPASS, HUMANITY, NOBODY, OVER, STATE, Array, empty_state
from referee.rules.tiles import CORNERS, TILES, deal
from referee.support.errors import ArenaError, IllegalAction
from referee.types import (
    ACTIONS,
    CELLS,
    OBSERVATION_SIZE,
    SETUP_ACTIONS,
    SIDES,
    TURN_LIMIT,
    Outcome,
    Position,
    Reason,
    Side,
    Stage,
    letters,
)
from referee.view import View, view_of

_EMPTY = empty_state().tobytes()
_LEGAL_TILES = frozenset(TILES.tolist())
_FIRST_QUADRANT = 0b000111_000111_000111
_MIN_WORLD_CELLS = 6  # room for the set-up's four markers and two characters
_ALL_ACTIONS = bytes(range(ACTIONS))


class Game:
    """A game of Pathogen, from the first set-up action to the end.

    Every decision is an action, an integer from 0 to 60: 0 to 35 are board cells, and 36 to 60 are compass places.

    Two games are equal if they have the same tiles and history. A game is mutable, so it is not hashable: use `key()`
    in a dict or a set.

    Args:
        tiles: The board, as 36 values indexed by cell: 1 for Humanity and 0 for Underworld.
        history: The actions played so far, set-up included. As in a game record, they may include a pass made while a
            move existed, or first markers that share a row, column or quadrant. `play` allows neither.

    Raises:
        ArenaError: If `tiles` is malformed, or if either world has fewer than six cells.
        IllegalAction: If `history` contains any other illegal action.
    """

    __slots__ = ("_history", "_mover", "_stage", "_states", "_tiles", "_turn", "_turn_lengths")

    def __init__(self, tiles: bytes | Iterable[int], history: bytes | Iterable[int] = b"") -> None:
        self._tiles = _tile_bytes(tiles)
        self._replay(_action_bytes(history))

    @property
    def tiles(self) -> bytes:
        """The board, as 36 bytes indexed by cell: 1 for Humanity and 0 for Underworld."""
        return self._tiles

    @property
    def history(self) -> bytes:
        """The actions played so far, one byte each, set-up included."""
        return self._history

    @property
    def ply(self) -> int:
        """The number of actions played so far, set-up included."""
        return len(self._history)

    @property
    def turn(self) -> int:
        """The current turn number. It is 0 during the set-up, and stays at the last turn once the game is over."""
        return self._turn

    @property
    def to_move(self) -> Side | None:
        """The side that plays the next action, or None once the game is over."""
        return None if self._stage == OVER else SIDES[self._mover]

    @property
    def is_over(self) -> bool:
        """Whether the game has ended, in a win or in a draw at the turn limit."""
        return self._stage == OVER

    @property
    def winner(self) -> Side | None:
        """The side that won, or None if the game is unfinished or drawn."""
        winner = self._states["winner"][0]
        return None if winner == NOBODY else SIDES[winner]

    @property
    def outcome(self) -> Outcome | None:
        """The winner and the reason that the game ended, or None if the game is unfinished."""
        if self._stage != OVER:
            return None
        if (winner := self.winner) is None:
            return Outcome(Reason.TURN_LIMIT)
        colonies = int(self._states["colonies"][0, SIDES.index(winner)]).bit_count()
        return Outcome(Reason.COLONIES if colonies == 4 else Reason.CONNECTION, winner)

    def legal_actions(self) -> list[int]:
        """List the legal actions.

        Returns:
            Action codes from 0 to 60, in ascending order. The list is empty once the game is over.
        """
        return members_of(legal_set(self._states))

    def play(self, action: int) -> None:
        """Play one action, changing this game in place.

        Args:
            action: An action code from 0 to 60.

        Raises:
            IllegalAction: If the action is illegal. The message names the broken rule, and the game is unchanged.
        """
        self._play(_action_bytes((action,), self.ply), tolerant=False)

    def observation(self) -> Array:
        """Encode the position as a network input, in the format of PathogenEngine, the game's reference implementation.

        Returns:
            A uint8 array of shape [809]. docs/rules.md describes its layout.

        Raises:
            ArenaError: If the game is still in its set-up.
        """
        if self._stage < COMPASS:
            raise ArenaError("there is no observation during the set-up phase; play the set-up actions first")
        return _observe(self._states)

    def key(self) -> bytes:
        """Hash the position, for use in a search tree or a transposition table.

        Returns:
            16 bytes. Games with equal keys have the same side to move, turn number, observation, legal actions and
            continuations, however their earlier turns were played.
        """
        position = self._tiles + self._history if self._stage < COMPASS else _observe(self._states).tobytes()
        return hashlib.blake2b(position + bytes((self._stage, self._mover, self._turn)), digest_size=16).digest()

    def copy(self) -> Self:
        """Copy the game.

        Returns:
            An independent game with the same tiles and history.
        """
        twin = object.__new__(type(self))
        twin._tiles, twin._history = self._tiles, self._history
        twin._stage, twin._mover, twin._turn = self._stage, self._mover, self._turn
        twin._states, twin._turn_lengths = self.state(), self._turn_lengths.copy()
        return twin

    __copy__ = copy

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Game):
            return NotImplemented
        return self._tiles == other._tiles and self._history == other._history

    def __repr__(self) -> str:
        return f"<Game turn {self._turn}: {self.outcome or f'{SIDES[self._mover].title()} to move'}>"

    # The members below are for the arena's other packages, and are not part of the public API.

    @property
    def stage(self) -> Stage:
        """The kind of decision that the next action makes."""
        return Stage(self._stage)

    @property
    def is_mid_turn(self) -> bool:
        """Whether some, but not all, of the current turn's actions have been played."""
        return COMPASS < self._stage < OVER

    @property
    def turn_lengths(self) -> bytes:
        """The number of actions in each turn, one byte per turn, from turn 1 to the last turn that has an action."""
        return self._turn_lengths[1:].tobytes().rstrip(b"\0")

    def state(self) -> Array:
        """Return a copy of the state that the compiled rules use, as an array of shape [1] and dtype `STATE`."""
        return _states_from(self._states.tobytes())

    def view(self) -> View:
        """Return the position as plain Python values, for drawing or explaining it."""
        return view_of(self._tiles, self._states[0])

    def after_move(self, actions: bytes | Iterable[int]) -> Self:
        """Return a copy of the game with one move played: consecutive actions of a single turn, or one
        set-up action.
        """
        after = self.copy()
        after.play_move(actions)
        return after

    def play_move(self, actions: bytes | Iterable[int]) -> None:
        """Play one move: consecutive actions of a single turn, or one set-up action.

        Args:
            actions: The action codes. They need not complete the turn.

        Raises:
            IllegalAction: If an action is illegal or lies beyond the end of the move. The game is then unchanged.
        """
        before, turn = self._history, self._turn
        actions, so_far = _action_bytes(actions, len(before)), self._turn_lengths.item(turn)
        try:
            self._play(actions, tolerant=False)
            if len(actions) > (self._turn_lengths.item(turn) - so_far if turn else 1):
                raise IllegalAction("a move must stay within one turn, or be a single set-up action", len(before))
        except IllegalAction:
            if self._history != before:  # This is rare, so replaying is cheaper than copying before every move.
                self._replay(before)
            raise

    def catch_up(self, tiles: bytes, history: bytes) -> bool:
        """Advance this game to a later position of the same game.

        Args:
            tiles: The later position's tiles.
            history: All of the later position's actions, set-up included.

        Returns:
            True if the game was advanced. False, with the game unchanged, if the tiles differ or `history` does not
            start with this game's history.
        """
        if tiles != self._tiles or not history.startswith(self._history):
            return False
        self._play(history[len(self._history) :], tolerant=True)
        return True

    def move_ends_since(self, turn: int) -> bool:
        """Return whether the move that began in turn number `turn` is complete.

        Call this only after playing at least one action of that move. In the set-up (turn 0) every action is a complete
        move.
        """
        return turn == 0 or self._turn != turn or self._stage == OVER

    def closing_observation(self, action: int) -> Array:
        """Return the observation after a turn's last action, but before the turn is handed to the opponent.

        Args:
            action: The action that completes the current turn. This game is not changed.

        Returns:
            A uint8 array of shape [809] that shows every action of the turn.
        """
        self.copy().play(action)
        states = self.state()
        hold_turn_open(states, action)
        return _observe(states)

    def setup_warnings(self) -> list[str]:
        """Return a message for each set-up rule that the tiles or Plague's first markers break.

        These are warnings rather than errors, so that records with such a set-up still load.
        """
        humanity = int(self._states["worlds"][0, HUMANITY])
        warnings = [
            f"the tile at {letters(corner)} has a row or column wholly in one world, against the rules"
            for corner in CORNERS
            if humanity >> corner & _FIRST_QUADRANT not in _LEGAL_TILES
        ]
        return warnings + [
            f"the first markers {letters(cell)} and {letters(other)} share a {shared}, against the rules"
            for cell, other in combinations(self._history[:4], 2)
            if (shared := shared_line(cell, other))
        ]

    def _replay(self, history: bytes) -> None:
        self._states = _states_from(_state_with_tiles(self._tiles))
        self._turn_lengths = np.zeros(TURN_LIMIT + 1, np.uint8)
        self._history = b""
        self._stage = self._mover = self._turn = 0
        self._play(history, tolerant=True)

    def _play(self, actions: bytes, tolerant: bool) -> None:
        """Play actions in order, and raise `IllegalAction` at the first illegal one, keeping the earlier ones.

        With `tolerant`, also accept the actions that only a game record may contain (see `tolerated_actions`).
        """
        played, self._stage, self._mover, self._turn = play_checked(self._states, actions, tolerant, self._turn_lengths)
        self._history += actions[:played]
        if played < len(actions):
            action = actions[played]
            raise IllegalAction(broken_rule(self.view(), action), self.ply, f"{action} ({letters(action)})")


def random_setup(seed: int, number: int = 0) -> Position:
    """Draw a random set-up: the tiles, and the nine set-up actions, each chosen uniformly from the legal ones.

    Args:
        seed: The random seed.
        number: The index of the set-up in that seed's sequence. The same `seed` and `number` always give the same
            set-up.

    Returns:
        The position at the start of turn 1. To play from it, use `Game(setup.tiles, setup.history)`.
    """
    out = np.empty(CELLS + SETUP_ACTIONS, np.uint8)
    deal(_states_from(_EMPTY), seed % 2**63, number % 2**63, out)
    dealt = out.tobytes()
    return Position(dealt[:CELLS], dealt[CELLS:])


def states_of(games: Iterable[Game]) -> Array:
    """Return copies of N games' states, as one array of shape [N] and dtype `STATE`."""
    return _states_from(b"".join(game._states.tobytes() for game in games))


def _states_from(raw: bytes) -> Array:
    """Copy raw bytes into a writable array of dtype `STATE`."""
    # This is ten times as fast as `ndarray.copy`, which copies a structured array field by field.
    return np.frombuffer(bytearray(raw), STATE)


def _observe(states: Array) -> Array:
    """Return the uint8 observation [809] of the one state in `states`."""
    out = np.empty((1, OBSERVATION_SIZE), np.uint8)
    observe_all(states, out)
    return out.reshape(-1)


def _tile_bytes(tiles: bytes | Iterable[int]) -> bytes:
    try:
        return tiles if type(tiles) is bytes else bytes(list(tiles))
    except (TypeError, ValueError):
        raise ArenaError("tiles must be 36 values, each 0 or 1") from None


@lru_cache(maxsize=4096)
def _state_with_tiles(tiles: bytes) -> bytes:
    """Validate the tiles, and return the raw bytes of a `STATE` record for them with no action played."""
    if len(tiles) != CELLS or max(tiles) > 1:
        raise ArenaError("tiles must be 36 values, each 0 or 1")
    if not _MIN_WORLD_CELLS <= sum(tiles) <= CELLS - _MIN_WORLD_CELLS:
        raise ArenaError(
            f"the tiles need at least {_MIN_WORLD_CELLS} cells of each world (0 and 1), to leave room for the pieces"
        )
    states = _states_from(_EMPTY)
    lay_tiles(states, tiles)
    return states.tobytes()


def _action_bytes(actions: bytes | Iterable[int], ply: int = 0) -> bytes:
    """Convert actions to bytes, and raise `IllegalAction` for any that is not an integer from 0 to 60.

    `ply` is the index of the first action in the game's history, and is used only in the error.
    """
    if type(actions) is bytes and not actions.translate(None, _ALL_ACTIONS):
        return actions
    checked = bytearray()
    for action in actions:
        if isinstance(action, bool) or not hasattr(action, "__index__") or not 0 <= action < ACTIONS:
            raise IllegalAction("an action must be an integer from 0 to 60", ply + len(checked), f"{action!r:.20}")
        checked.append(operator.index(action))
    return bytes(checked)
