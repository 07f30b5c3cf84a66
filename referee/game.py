"""`Game`: the checked way into the compiled rules."""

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
_MIN_WORLD_CELLS = 6  # four markers and two characters
_ALL_ACTIONS = bytes(range(ACTIONS))


class Game:
    """One game, from the first set-up action to the end.

    `tiles` is 36 values by cell, 1 for Humanity and 0 for Underworld. `history` is the actions so far. Like a
    record, `history` may hold a needless pass or misplaced first markers, although `play` allows neither.

    Two games are equal if they have the same tiles and history. A game changes as it is played, so it is not hashable:
    use `key()` in a dict or a set.
    """

    __slots__ = ("_history", "_mover", "_stage", "_states", "_tiles", "_turn", "_turn_lengths")

    def __init__(self, tiles: bytes | Iterable[int], history: bytes | Iterable[int] = b"") -> None:
        self._tiles = _tile_bytes(tiles)
        self._replay(_action_bytes(history))

    @property
    def tiles(self) -> bytes:
        return self._tiles

    @property
    def history(self) -> bytes:
        return self._history

    @property
    def ply(self) -> int:
        """The number of actions so far, set-up included."""
        return len(self._history)

    @property
    def turn(self) -> int:
        """The number of the current turn: 0 during the set-up, and the last turn's once the game is over."""
        return self._turn

    @property
    def to_move(self) -> Side | None:
        """Whose action is due; None once the game is over."""
        return None if self._stage == OVER else SIDES[self._mover]

    @property
    def is_over(self) -> bool:
        return self._stage == OVER

    @property
    def winner(self) -> Side | None:
        """The side that won; None while the game goes on, and after a draw."""
        winner = self._states["winner"][0]
        return None if winner == NOBODY else SIDES[winner]

    @property
    def outcome(self) -> Outcome | None:
        if self._stage != OVER:
            return None
        if (winner := self.winner) is None:
            return Outcome(Reason.TURN_LIMIT)
        colonies = int(self._states["colonies"][0, SIDES.index(winner)]).bit_count()
        return Outcome(Reason.COLONIES if colonies == 4 else Reason.CONNECTION, winner)

    def legal_actions(self) -> list[int]:
        """The codes of the legal actions, in ascending order. There are none once the game is over."""
        return members_of(legal_set(self._states))

    def play(self, action: int) -> None:
        """Make one action, or raise `IllegalAction`, naming the rule, and change nothing."""
        self._play(_action_bytes((action,), self.ply), tolerant=False)

    def observation(self) -> Array:
        """The position as a network's input: the 809 bytes that docs/rules.md describes. Raises during the set-up."""
        if self._stage < COMPASS:
            raise ArenaError("there is no observation during the set-up")
        return _observe(self._states)

    def key(self) -> bytes:
        """Return 16 bytes that identify the position, for a search tree or a transposition table.

        Games with the same key have the same side to move, turn number, observation and legal actions, and go on alike,
        however their earlier turns were played.
        """
        position = self._tiles + self._history if self._stage < COMPASS else _observe(self._states).tobytes()
        return hashlib.blake2b(position + bytes((self._stage, self._mover, self._turn)), digest_size=16).digest()

    def copy(self) -> Self:
        """Return an independent game in the same position, with the same history."""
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

    # The members below serve the other packages, and are not public.

    @property
    def stage(self) -> Stage:
        return Stage(self._stage)

    @property
    def is_mid_turn(self) -> bool:
        return COMPASS < self._stage < OVER

    @property
    def turn_lengths(self) -> bytes:
        """How many actions each turn has, from turn 1 to the last that has any."""
        return self._turn_lengths[1:].tobytes().rstrip(b"\0")

    def state(self) -> Array:
        """A copy of the compiled state, as an array of one."""
        return _states_from(self._states.tobytes())

    def view(self) -> View:
        return view_of(self._tiles, self._states[0])

    def after_move(self, actions: bytes | Iterable[int]) -> Self:
        """A copy in which one move has been made."""
        after = self.copy()
        after.play_move(actions)
        return after

    def play_move(self, actions: bytes | Iterable[int]) -> None:
        """Make actions of one turn, or one action of the set-up. Or raise `IllegalAction`, and change nothing."""
        before, turn = self._history, self._turn
        actions, so_far = _action_bytes(actions, len(before)), self._turn_lengths.item(turn)
        try:
            self._play(actions, tolerant=False)
            if len(actions) > (self._turn_lengths.item(turn) - so_far if turn else 1):
                raise IllegalAction("a move holds actions of one turn, or one action of the set-up", len(before))
        except IllegalAction:
            if self._history != before:  # Rare, so replaying costs less than a copy before every move would.
                self._replay(before)
            raise

    def catch_up(self, tiles: bytes, history: bytes) -> bool:
        """Play on to the given position if it continues this game, and return whether it does."""
        if tiles != self._tiles or not history.startswith(self._history):
            return False
        self._play(history[len(self._history) :], tolerant=True)
        return True

    def move_ends_since(self, turn: int) -> bool:
        """Whether the move that began in `turn` is now complete. Call it after at least one of its actions."""
        return turn == 0 or self._turn != turn or self._stage == OVER

    def closing_observation(self, action: int) -> Array:
        """The observation that shows the whole of this turn, of which `action` is the last."""
        self.copy().play(action)
        states = self.state()
        hold_turn_open(states, action)
        return _observe(states)

    def setup_warnings(self) -> list[str]:
        """The rules that the tiles or the first markers break. Records that break them still load."""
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
        played, self._stage, self._mover, self._turn = play_checked(self._states, actions, tolerant, self._turn_lengths)
        self._history += actions[:played]
        if played < len(actions):
            action = actions[played]
            raise IllegalAction(broken_rule(self.view(), action), self.ply, f"{action} ({letters(action)})")


def random_setup(seed: int, number: int = 0) -> Position:
    """A random set-up: tiles and nine uniformly drawn actions. The same `seed` and `number` give the same one."""
    out = np.empty(CELLS + SETUP_ACTIONS, np.uint8)
    deal(_states_from(_EMPTY), seed % 2**63, number % 2**63, out)
    dealt = out.tobytes()
    return Position(dealt[:CELLS], dealt[CELLS:])


def states_of(games: Iterable[Game]) -> Array:
    """The games' compiled states, as one array."""
    return _states_from(b"".join(game._states.tobytes() for game in games))


def _states_from(raw: bytes) -> Array:
    # Ten times as fast as `ndarray.copy`, which goes field by field.
    return np.frombuffer(bytearray(raw), STATE)


def _observe(states: Array) -> Array:
    out = np.empty((1, OBSERVATION_SIZE), np.uint8)
    observe_all(states, out)
    return out.reshape(-1)


def _tile_bytes(tiles: bytes | Iterable[int]) -> bytes:
    try:
        return tiles if type(tiles) is bytes else bytes(list(tiles))
    except (TypeError, ValueError):
        raise ArenaError("tiles are 36 values, each 0 or 1") from None


@lru_cache(maxsize=4096)
def _state_with_tiles(tiles: bytes) -> bytes:
    if len(tiles) != CELLS or max(tiles) > 1:
        raise ArenaError("tiles are 36 values, each 0 or 1")
    if not _MIN_WORLD_CELLS <= sum(tiles) <= CELLS - _MIN_WORLD_CELLS:
        raise ArenaError(f"each world needs at least {_MIN_WORLD_CELLS} cells, or the set-up may be impossible")
    states = _states_from(_EMPTY)
    lay_tiles(states, tiles)
    return states.tobytes()


def _action_bytes(actions: bytes | Iterable[int], ply: int = 0) -> bytes:
    if type(actions) is bytes and not actions.translate(None, _ALL_ACTIONS):
        return actions
    checked = bytearray()
    for action in actions:
        if isinstance(action, bool) or not hasattr(action, "__index__") or not 0 <= action < ACTIONS:
            raise IllegalAction("an action is an integer from 0 to 60", ply + len(checked), f"{action!r:.20}")
        checked.append(operator.index(action))
    return bytes(checked)
