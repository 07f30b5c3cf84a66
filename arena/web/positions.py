"""A position in which a person chooses, as `move_picker.js` takes it."""

from typing import Annotated, Any

import msgspec

from arena.human.controls import MoveEditor
from arena.human.previews import routes_by_choice
from arena.human.wording import prompt
from arena.web.replays import frame_of, turns_of, win_of
from referee import Game
from referee.types import ACTIONS

Action = Annotated[int, msgspec.Meta(ge=0, lt=ACTIONS)]
"""An action's code, as a page sends it back."""


def position_state(game: Game, editor: MoveEditor | None) -> dict[str, Any]:
    """What a page needs to draw a position.

    With an `editor` a person is to move, in the editor's position. Without one, `game` is only shown.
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
