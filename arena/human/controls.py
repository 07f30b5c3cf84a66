"""Choosing actions with a few keys. The terminal game and the PettingZoo environment share these."""

from abc import ABC, abstractmethod
from enum import StrEnum

from referee import Game
from referee.types import CELLS, CENTRE, cell_at, coordinates, place_at


class Key(StrEnum):
    """The keys that a controller understands."""

    UP = "up"
    DOWN = "down"
    LEFT = "left"
    RIGHT = "right"
    CONFIRM = "confirm"
    CANCEL = "cancel"


class MoveEditor:
    """A move while a person is putting it together: the actions of one turn, or one action of the set-up.

    With `autoplay`, forced actions play themselves, except the move's last: until that, it can be taken back.
    """

    def __init__(self, game: Game, autoplay: bool = False) -> None:
        self.game = game.copy()
        self._start, self._autoplay = game.copy(), autoplay
        self._earlier: list[Game] = []
        self._play_forced()

    @property
    def actions(self) -> list[int]:
        return list(self.game.history[self._start.ply :])

    @property
    def is_complete(self) -> bool:
        return bool(self.actions) and self.game.move_ends_since(self._start.turn)

    @property
    def can_cancel(self) -> bool:
        return bool(self._earlier)

    def play(self, action: int) -> None:
        """Add an action, or raise `IllegalAction`."""
        before = self.game.copy()
        self.game.play(action)
        self._earlier.append(before)
        self._play_forced()

    def play_forced(self, action: int) -> None:
        """Add an action that `cancel` takes back together with the choice before it."""
        self.game.play(action)

    def cancel(self) -> None:
        """Take back the last choice, with whatever it forced."""
        if self._earlier:
            self.game = self._earlier.pop()

    def _play_forced(self) -> None:
        while self._autoplay and not self.is_complete and len(legal := self.game.legal_actions()) == 1:
            after = self.game.after_move(bytes(legal))
            if after.move_ends_since(self._start.turn):
                return
            self.game = after


class Controller(ABC):
    """Keeps a selection, which keys move and then confirm."""

    keys: tuple[Key, ...]

    def __init__(self, editor: MoveEditor, selection: int | None = None) -> None:
        self.editor = editor
        self.selection = CENTRE if selection is None else selection
        self.fit_selection()

    def press(self, key: Key) -> None:
        """Confirming an illegal choice raises `IllegalAction`, and changes nothing."""
        if key is Key.CONFIRM:
            self.editor.play(self.selection)
        elif key is Key.CANCEL:
            self.editor.cancel()
        else:
            self._move(key)
        if not self.editor.is_complete:
            self.fit_selection()

    @abstractmethod
    def _move(self, key: Key) -> None: ...

    @abstractmethod
    def fit_selection(self) -> None:
        """Make the selection fit what is to be chosen now."""


class Cursor(Controller):
    """The arrows move over the board, or over the compass when a place is due."""

    keys = tuple(Key)

    def _move(self, key: Key) -> None:
        x, y = coordinates(self.selection)
        x, y = x + (key is Key.RIGHT) - (key is Key.LEFT), y + (key is Key.DOWN) - (key is Key.UP)
        if self.selection < CELLS:
            self.selection = cell_at(min(max(x, 0), 5), min(max(y, 0), 5))
        elif max(abs(x), abs(y)) <= 2 and abs(x * y) < 4:
            self.selection = place_at(x, y)

    def fit_selection(self) -> None:
        legal = self.editor.game.legal_actions()
        if (self.selection < CELLS) != (legal[0] < CELLS):
            self.selection = legal[0]


class Pick(Controller):
    """Left and right cycle through the legal choices."""

    keys = (Key.LEFT, Key.RIGHT, Key.CONFIRM, Key.CANCEL)

    def _move(self, key: Key) -> None:
        legal = self.editor.game.legal_actions()
        self.selection = legal[(legal.index(self.selection) + (1 if key in (Key.RIGHT, Key.DOWN) else -1)) % len(legal)]

    def fit_selection(self) -> None:
        if self.selection not in (legal := self.editor.game.legal_actions()):
            self.selection = legal[0]


CONTROLLERS: dict[str, type[Controller]] = {"cursor": Cursor, "pick": Pick}
