"""The 80×24 screen layout that the terminal game and the replay viewer share."""

from collections.abc import Collection, Sequence
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.app import App, ComposeResult
from textual.containers import Horizontal
from textual.widgets import Static

from arena.terminal.board import LEGEND, board, cell_under, compass, place_under
from records.files.writing import printable
from referee.view import View


class BoardApp(App[None]):
    """Base class for a Textual app with a title, the board, a side panel and a line of key hints.

    Subclasses call `draw` to update the screen.
    """

    ENABLE_COMMAND_PALETTE = False
    CSS: ClassVar[str] = """
    #title, #legend, #keys { height: 1; text-wrap: nowrap; text-overflow: ellipsis; }
    Horizontal { height: 21; }
    #board { width: 47; }
    #panel { width: 1fr; max-width: 50; height: 21; }
    """

    def compose(self) -> ComposeResult:
        yield Static(id="title")
        with Horizontal():
            yield Static(id="board")
            yield Static(id="panel")
        yield Static(id="legend")
        yield Static(id="keys")

    def action_under(self, event: events.MouseEvent) -> int | None:
        """Return the board cell or compass place under the mouse pointer, or None."""
        for name, find in (("board", cell_under), ("panel", place_under)):
            region = self.screen_stack[0].query_one(f"#{name}").region
            if region.contains(event.screen_x, event.screen_y):
                return find(event.screen_x - region.x, event.screen_y - region.y)
        return None

    def draw(
        self,
        title: str,
        view: View,
        panel_lines: list[Text],
        keys: str,
        legal: Collection[int] = (),
        selection: int | None = None,
        preview: Collection[Sequence[int]] = (),
    ) -> None:
        """Redraw the whole screen.

        Args:
            title: The top line.
            view: The position.
            panel_lines: The text to show in the side panel, below the compass.
            keys: The bottom line, which lists the available keys.
            legal: The actions to mark with a star.
            selection: The action to highlight, if any.
            preview: The possible routes to mark on the board, each a sequence of cells.
        """
        parts = {
            "title": Text(printable(title), "bold"),
            "board": Text("\n").join(board(view, legal, selection, preview)),
            "panel": Text("\n").join([*compass(view, legal, selection), Text(), *panel_lines]),
            "legend": Text(LEGEND, "dim"),
            "keys": Text(keys),
        }
        for name, text in parts.items():
            self.screen_stack[0].query_one(f"#{name}", Static).update(text)
