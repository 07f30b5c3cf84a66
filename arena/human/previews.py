"""Route previews, which show a person the routes that remain possible after each legal action.

A *route* is the path of cells along which a character moves in one turn.
"""

from referee import Game
from referee.types import Stage

Route = tuple[int, ...]


def routes_by_choice(game: Game) -> dict[int, list[Route]]:
    """Map each legal action to the complete routes that remain possible after it.

    A route is the character's starting cell followed by the cell of each step. The result is empty during the set-up
    and while markers are being placed.
    """
    if not Stage.COMPASS <= game.stage <= Stage.STEP:
        return {}
    return {action: list(dict.fromkeys(_routes_after(game, action))) for action in game.legal_actions()}


def _routes_after(game: Game, action: int) -> list[Route]:
    after = game.after_move(bytes([action]))
    if after.is_mid_turn and after.stage is not Stage.MARKER:
        return [route for following in after.legal_actions() for route in _routes_after(after, following)]
    return [(*game.view().route, action)] if game.stage is Stage.STEP else []
