"""Keyboard controls for choosing actions, shared by the terminal game and the PettingZoo environment."""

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
    """A move that is being entered one action at a time, with undo.

    A move is all the actions of one turn, or a single action of the set-up. With `autoplay`, an action that is the only
    legal one is played automatically, unless it would complete the move. The player must confirm that last action, and
    so can still undo the others.

    Attributes:
        game: The position after the actions entered so far.
    """

    def __init__(self, game: Game, autoplay: bool = False) -> None:
        self.game = game.copy()
        self._start, self._autoplay = game.copy(), autoplay
        self._earlier: list[Game] = []
        self._play_forced()

    @property
    def actions(self) -> list[int]:
        """The actions of the move so far."""
        return list(self.game.history[self._start.ply :])

    @property
    def is_complete(self) -> bool:
        return bool(self.actions) and self.game.move_ends_since(self._start.turn)

    @property
    def can_cancel(self) -> bool:
        return bool(self._earlier)

    def play(self, action: int) -> None:
        """Add an action to the move.

        Raises:
            IllegalAction: If the action is not legal. The move is then unchanged.
        """
        before = self.game.copy()
        self.game.play(action)
        self._earlier.append(before)
        self._play_forced()

    def play_forced(self, action: int) -> None:
        """Add an action without an undo step of its own, so that `cancel` undoes it together with the
        previous choice.
        """
        self.game.play(action)

    def cancel(self) -> None:
        """Undo the last chosen action, and any forced actions that followed it."""
        if self._earlier:
            self.game = self._earlier.pop()

    def _play_forced(self) -> None:
        while self._autoplay and not self.is_complete and len(legal := self.game.legal_actions()) == 1:
            after = self.game.after_move(bytes(legal))
            if after.move_ends_since(self._start.turn):
                return
            self.game = after


class Controller(ABC):
    """Base class for turning key presses into actions. Arrow keys move a selection, and the confirm key plays it.

    Attributes:
        keys: The keys that this controller uses.
        editor: The move that is being entered.
        selection: The selected action, which is a board cell or a compass place.
    """

    keys: tuple[Key, ...]

    def __init__(self, editor: MoveEditor, selection: int | None = None) -> None:
        self.editor = editor
        self.selection = CENTRE if selection is None else selection
        self.fit_selection()

    def press(self, key: Key) -> None:
        """Handle one key press.

        Raises:
            IllegalAction: If the key confirms an illegal selection. Nothing is changed.
        """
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
        """Move the selection to the first legal action if the controller cannot leave it where it is.

        `Cursor` moves it when the choice switches between board cells and compass places. `Pick` moves it whenever it
        is illegal.
        """


class Cursor(Controller):
    """A controller whose arrow keys move a cursor over the board, or over the compass when a place must be chosen."""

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
    """A controller whose left and right keys cycle through the legal actions."""

    keys = (Key.LEFT, Key.RIGHT, Key.CONFIRM, Key.CANCEL)

    def _move(self, key: Key) -> None:
        legal = self.editor.game.legal_actions()
        self.selection = legal[(legal.index(self.selection) + (1 if key in (Key.RIGHT, Key.DOWN) else -1)) % len(legal)]

    def fit_selection(self) -> None:
        if self.selection not in (legal := self.editor.game.legal_actions()):
            self.selection = legal[0]


CONTROLLERS: dict[str, type[Controller]] = {"cursor": Cursor, "pick": Pick}
