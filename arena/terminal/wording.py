"""Texts that only the terminal shows: the help screen, the turn's title and the description of the last move."""

from arena.games.notation import describe_turn
from referee import Game
from referee.types import Side, letters

RULES = """\
WINNING  Join two opposite edges of the board with your markers and colonies,
side by side and in either world. Or found four colonies.

SET-UP  Plague marks four cells, no two in a row, column or quadrant. Each
side then places a character in each world, and Doctor places its token.

A TURN
1 Compass  Move your token to a free place. The way from the opponent's token
  to yours is your vector. Doctor keeps to the inner nine places. On the
  centre, it may turn Plague's token, and Plague too must keep to them.
2 Route  Pick a character and make the vector's steps in any order. A step
  goes to the nearest cell of its own world, jumping the other's. It cannot
  land on an enemy colony, nor end on the enemy's character.
3 Markers  Put 5 (Doctor) or 4 (Plague) on the cells that the route left.
  A marker removes an enemy's, or else adds one of yours. Your sixth makes a
  colony, one to a quadrant. Doctor cures Plague's markers first; Plague
  spreads its own evenly.
With no route at all, you pass. After turn 99 the game is a draw.

KEYS  Arrows, hjkl or wasd move, and Enter or Space confirms. Or click, or type
a colon and the two letters. Esc undoes a choice and z your last turn. m picks
among just the legal choices (*), t hints, x resigns, r is a rematch, q quits.

Press any key to go on."""


def turn_title(game: Game) -> str:
    return f"Turn {game.turn}" if game.turn else "Set-up"


def last_move(game: Game) -> str:
    """Return a sentence that describes the last move, or an empty string in the middle of a turn."""
    if game.is_mid_turn:
        return ""
    if not game.turn_lengths:
        return f"Last: {letters(game.history[-1])}." if game.history else ""
    actions = game.history[-game.turn_lengths[-1] :]
    mover = (Side.PLAGUE if len(game.turn_lengths) % 2 else Side.DOCTOR).title()
    return f"{mover} played {describe_turn(Game(game.tiles, game.history[: -len(actions)]), actions)}."
