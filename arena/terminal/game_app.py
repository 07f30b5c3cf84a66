"""The Textual app in which a person plays a game in the terminal."""

import asyncio
import signal
import threading
from collections.abc import Sequence

from rich.text import Text
from textual import events
from textual.app import ComposeResult
from textual.screen import Screen
from textual.widgets import Static

from arena.base.events import Notice
from arena.execution.events import Fault
from arena.human import wording
from arena.human.controls import CONTROLLERS, Controller, Key, MoveEditor
from arena.human.game import HumanGame
from arena.human.previews import routes_by_choice
from arena.scheduler.events import GameFinished
from arena.terminal.layout import BoardApp
from arena.terminal.wording import RULES, last_move, turn_title
from records.files.writing import printable
from referee import ArenaError, Game, IllegalAction, Side
from referee.support.errors import one_line
from referee.types import ACTIONS_BY_LETTERS, Outcome, Stage, letters

_KEYS = {
    Key.UP: ("up", "k", "w"),
    Key.DOWN: ("down", "j", "s"),
    Key.LEFT: ("left", "h", "a"),
    Key.RIGHT: ("right", "l", "d"),
    Key.CONFIRM: ("enter", "space"),
    Key.CANCEL: ("backspace", "escape", "u"),
}
_MEANINGS = {name: key for key, names in _KEYS.items() for name in names}
_LISTED_CHOICES, _LISTED_ROUTES = 12, 2
_CONFIRM_RESIGNATION, _CONFIRM_TAKE_BACK = "Press y to resign.", "Press y to take back another move."
"""The key that confirms differs from the key that asks, so that holding a key down confirms nothing."""


class RulesScreen(Screen[None]):
    """The help screen, which shows the rules and the keys until any key is pressed."""

    def compose(self) -> ComposeResult:
        yield Static(Text(RULES))

    def on_key(self, event: events.Key) -> None:
        event.stop()
        self.dismiss()


class GameApp(BoardApp):
    """The Textual app that displays a `HumanGame`, and turns key presses and clicks into moves.

    Attributes:
        game: The position after the last complete move.
        mode: The keyboard controls in use, `cursor` or `pick`.
        controller: Builds a move from key presses. None unless a person is to move.
        outcome: The game's result, once it has ended.
        wants_rematch: Whether the person asked for a rematch. Check it after the app exits.
    """

    def __init__(self, human_game: HumanGame, mode: str) -> None:
        super().__init__()
        self.game, self.mode = human_game.position, mode
        self.controller: Controller | None = None
        self.outcome: Outcome | None = None
        self._human_game, self._names = human_game, human_game.names
        self._failure = ""
        self.wants_rematch = False
        self._typed: str | None = None
        """The letters typed so far of a coordinate such as `ab`. None when no coordinate is being typed."""
        self._remark = ""
        self._selection: int | None = None
        self._has_begun = self._is_finding_hint = False

    def on_mount(self) -> None:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGTERM, signal.SIGHUP):  # Exit cleanly, so the game is saved if the terminal closes.
                asyncio.get_running_loop().add_signal_handler(number, self.exit)
        self.set_interval(0.02, self._take_updates)
        self._show()

    def on_key(self, event: events.Key) -> None:
        question = self._remark
        if question in (_CONFIRM_RESIGNATION, _CONFIRM_TAKE_BACK):
            self._remark = ""
        if self._typed is not None and self.controller and event.key != "ctrl+c":
            self._type(self.controller, event.character or "")
        elif event.key in ("q", "ctrl+c") or (event.key == "r" and self.outcome):
            self.wants_rematch = event.key == "r"
            self.exit()
        elif self.controller and event.character in (":", "/"):
            self._typed = ""
        elif self.controller and event.key == "z":
            self._take_back(is_confirmed=False)
        elif self.controller and event.key == "x":
            self._remark = _CONFIRM_RESIGNATION
        elif self.controller and event.key == "y":
            self._confirm(question)
        elif event.character == "?":
            self.push_screen(RulesScreen())
        elif event.key in ("m", "tab"):
            self.mode = "pick" if self.mode == "cursor" else "cursor"
            if self.controller:
                self.controller = CONTROLLERS[self.mode](self.controller.editor, self.controller.selection)
        elif self.controller and event.key == "t" and not self._is_finding_hint:
            self._remark, self._is_finding_hint = "Thinking of a hint…", True
            game = self.controller.editor.game.copy()
            self.run_worker(lambda: self._find_hint(game), thread=True)
        elif self.controller and event.key in _MEANINGS:
            self._press(self.controller, _MEANINGS[event.key])
        self._show()

    def on_mouse_move(self, event: events.MouseMove) -> None:
        action = self.action_under(event)
        if self.controller and action in self.controller.editor.game.legal_actions() and action is not None:
            self.controller.selection = action
            self._show()

    def on_click(self, event: events.Click) -> None:
        if len(self.screen_stack) == 1 and self.controller and (action := self.action_under(event)) is not None:
            self._choose(self.controller, action)
            self._show()

    def _type(self, controller: Controller, letter: str) -> None:
        """Add a letter to the coordinate that is being typed, and play that action once both letters are in."""
        typed = (self._typed or "") + letter.lower()
        self._typed = typed if len(typed) == 1 and letter.isalpha() else None
        if typed in ACTIONS_BY_LETTERS:
            self._choose(controller, ACTIONS_BY_LETTERS[typed])
        elif len(typed) == 2 and letter.isalpha():
            self._remark = f"There is no {typed}. Cells are aa to ff and places gg to kk, column first."

    def _choose(self, controller: Controller, action: int) -> None:
        """Play an action that was clicked or typed. If it is illegal, keep the previous selection."""
        before, controller.selection = controller.selection, action
        ply = controller.editor.game.ply
        self._press(controller, Key.CONFIRM)
        if controller.editor.game.ply == ply:
            controller.selection = before

    def _take_back(self, is_confirmed: bool) -> None:
        if not self._human_game.can_take_back:
            self._remark = "You have no move to take back."
        elif self._human_game.has_just_taken_back and not is_confirmed:
            self._remark = _CONFIRM_TAKE_BACK
        else:
            self._human_game.take_back()
            self.controller, self._remark = None, "Your last move is taken back."

    def _confirm(self, question: str) -> None:
        """Handle the `y` key: resign or take back a move, whichever the prompt `question` asked the person to confirm.

        If `question` is neither of those two prompts, do nothing.
        """
        if question == _CONFIRM_TAKE_BACK:
            self._take_back(is_confirmed=True)
        elif question == _CONFIRM_RESIGNATION:
            self._human_game.resign()
            self.controller = None

    def _press(self, controller: Controller, key: Key) -> None:
        if key is Key.CANCEL and not controller.editor.can_cancel:
            self._remark = "There is nothing to take back."
        elif key in (Key.CONFIRM, Key.CANCEL):
            self._remark = ""
        try:
            controller.press(key)
        except IllegalAction as error:
            self._remark = f"Not {letters(controller.selection)}: {error.rule}."
        if controller.editor.is_complete:
            self._human_game.submit(controller.editor.actions)
            self.game, self.controller, self._selection = controller.editor.game, None, controller.selection

    def _find_hint(self, game: Game) -> None:
        """Compute a hint in a worker thread, and pass it to the user-interface thread."""
        try:
            hint = wording.hint(self._human_game.hint(game))
        except Exception as error:
            hint = f"No hint: {one_line(error)}"
        if self.is_running:
            self.call_from_thread(self._show_hint, game.history, hint)

    def _show_hint(self, history: bytes, hint: str) -> None:
        """Show a hint, unless the position has changed from `history` while the hint was being computed."""
        self._is_finding_hint = False
        if self.controller and self.controller.editor.game.history == history:
            self._remark = hint
            self._show()

    def _take_updates(self) -> None:
        try:
            self._take_each_update()
        except ArenaError as error:
            self.controller, self._failure = None, str(error)
            self._show()

    def _take_each_update(self) -> None:
        while (update := self._human_game.next_update(timeout=0)) is not None:
            if isinstance(update, Game):
                if not self._has_begun:
                    self._remark = ""
                self.game, self._has_begun = update, True
                self.controller = CONTROLLERS[self.mode](MoveEditor(update, autoplay=True), self._selection)
            elif isinstance(update, GameFinished):
                self.game, self.controller, self.outcome = update.record.game(), None, update.record.outcome
            elif isinstance(update, Fault | Notice):
                self._remark = update.text if isinstance(update, Notice) else str(update)
            self._show()

    def _show(self) -> None:
        game = self.game
        legal: list[int] = []
        selection = None
        routes: Sequence[Sequence[int]] = []
        if self.controller:
            game, selection = self.controller.editor.game, self.controller.selection
            legal, routes = game.legal_actions(), routes_by_choice(game).get(selection, [])
        view = game.view()
        title = f"{turn_title(game)}   Doctor: {self._names[Side.DOCTOR]}   Plague: {self._names[Side.PLAGUE]}"
        lines = self._status(game, view.mover, legal)
        if routes and game.stage < Stage.STEP and not self._remark:
            lines.append(Text(f"Allows {_spell_routes(routes)}", "magenta"))
        if view.route:
            lines.append(Text(f"Route: {_spell_routes([view.route])}", "yellow"))
        if self._remark:
            lines += [Text(), Text(printable(self._remark), "bold yellow")]
        elif not view.route:
            lines += [Text(), Text(last_move(self.game), "dim")]
        if self._typed is None:
            keys = f"Enter play  Esc undo  z take back  :ab type  m {self.mode}  t hint  ? help  q quit"
        else:
            keys = f"Type the column's letter, then the row's: {self._typed}_"
        self.draw(title, view, lines, keys, legal, selection, routes)

    def _status(self, game: Game, mover: Side, legal: list[int]) -> list[Text]:
        """Return the side panel's status lines, which say whose move it is or how the game ended."""
        if self.outcome:
            return [
                Text(f"Game over: {self.outcome}.", "bold"),
                Text("Press r for a rematch with the sides swapped, or q to leave."),
            ]
        if self._failure:
            return [Text(f"Sorry, {printable(self._failure)}.", "bold red"), Text("Press q to leave.")]
        if self.controller is None:
            return [Text(f"{printable(self._names[mover])} is thinking…" if self._has_begun else "Starting…")]
        choices = " ".join(map(letters, legal)) if len(legal) <= _LISTED_CHOICES else f"the {len(legal)} starred"
        return [
            Text(f"Your move, {mover.title()}.", "bold"),
            Text(wording.prompt(game)),
            Text(f"Choices (*): {choices}", "green"),
        ]


def _spell_routes(routes: Sequence[Sequence[int]]) -> str:
    spelled = ", ".join("-".join(map(letters, route)) for route in routes[:_LISTED_ROUTES])
    if len(routes) > _LISTED_ROUTES:
        return f"{spelled} and {len(routes) - _LISTED_ROUTES} more"
    return spelled
