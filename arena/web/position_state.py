"""The JSON state of an interactive board, which `move_picker.js` draws."""

from typing import Annotated, Any

import msgspec

from arena.human.controls import MoveEditor
from arena.human.previews import routes_by_choice
from arena.human.wording import prompt
from arena.web.replays import frame_of, turns_of, win_of
from referee import Game
from referee.types import ACTIONS

Action = Annotated[int, msgspec.Meta(ge=0, lt=ACTIONS)]
"""An action from 0 to 60, as a validated field of a request body."""


def position_state(game: Game, editor: MoveEditor | None) -> dict[str, Any]:
    """Return the JSON data that a page needs to draw a position and to offer its legal actions.

    Args:
        game: The position to show when no person is to move.
        editor: The person's move in progress, if any. Its position is then shown instead of `game`, with the legal
            actions, their route previews and a prompt.
    """
    game = editor.game if editor else game
    return {
        "tiles": list(game.tiles),
        "frame": frame_of(game.view()),
        "ply": game.ply,
        "lastAction": game.history[-1] if game.history else None,
        "turns": turns_of(game),
        "win": win_of(game),
        "legal": game.legal_actions() if editor else [],
        "previews": routes_by_choice(game) if editor else {},
        "prompt": prompt(game) if editor else "",
        "canUndo": bool(editor and editor.can_cancel),
    }
