"""The game in plain words: what to do next, and the rules."""

from arena.games.commentary import describe_turn, spell
from arena.human.hints import Hint
from referee import Game
from referee.types import CENTRE, Side, Stage, letters
from referee.view import View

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

KEYS  Arrows, hjkl or wasd move; Enter or Space confirms; Backspace or Esc
takes back within the turn. m switches between a free cursor and picking among
the legal choices, which are starred. t gives a hint. q saves and quits.

Press any key to go on."""


def prompt(game: Game) -> str:
    view = game.view()
    placed = sum(side is view.mover for side in view.characters.values())
    if view.stage is Stage.COMPASS and game.legal_actions() == [view.tokens[view.mover]]:
        return "No place gives you a route. Confirm your own place to pass."
    if view.stage is Stage.COMPASS:
        lockdown = view.mover is Side.PLAGUE and view.tokens[Side.DOCTOR] == CENTRE
        return (
            f"Move your token on the compass. The way from {view.mover.other.title()}'s is your vector."
            + " Lockdown: inner places only." * lockdown
        )
    return {
        Stage.FIRST_MARKERS: f"Place marker {game.ply + 1} of 4: no two in a row, column or quadrant.",
        Stage.FIRST_CHARACTERS: "Place a character on an empty cell" + (" of the other world." if placed else "."),
        Stage.FIRST_TOKEN: "Put your token on one of the nine inner places of the compass.",
        Stage.ROTATION: "Turn Plague's token about the centre, or leave it: choose its place.",
        Stage.CHARACTER: f"Choose the character that will go {_way(view)}.",
        Stage.STEP: f"Choose the next step. Still to go: {_way(view)}.",
        Stage.MARKER: f"Put a marker on the route: {view.markers_left} left.",
    }[view.stage]


def _way(view: View) -> str:
    dx, dy = view.steps_left
    parts = ((dx, "right" if dx > 0 else "left"), (dy, "down" if dy > 0 else "up"))
    return " and ".join(f"{abs(steps)} {direction}" for steps, direction in parts if steps)


def last_move(game: Game) -> str:
    """The move that led to a position at the start of a turn, or in the set-up."""
    if game.is_mid_turn:
        return ""
    if not game.turn_lengths:
        return f"Last: {spell(game.history[-1:])}." if game.history else ""
    actions = game.history[-game.turn_lengths[-1] :]
    mover = (Side.PLAGUE if len(game.turn_lengths) % 2 else Side.DOCTOR).title()
    return f"{mover} played {describe_turn(Game(game.tiles, game.history[: -len(actions)]), actions)}."


def hint(found: Hint | None) -> str:
    if found is None:
        return "Hint: there is only one choice."
    choices = ", ".join(f"{letters(action)} {share:.0%}" for action, share in found.choices)
    return f"Hint from {found.by}: {choices}. Your chance to win: {found.win_chance:.0%}."
