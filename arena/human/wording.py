"""The prompts and hint texts that both the terminal and the browser show to a human player."""

from arena.human.hints import Hint
from referee import Game
from referee.types import CENTRE, Side, Stage, letters
from referee.view import View


def prompt(game: Game) -> str:
    """Return the instruction that tells the player what to choose next."""
    view = game.view()
    placed = sum(side is view.mover for side in view.characters.values())
    if view.stage is Stage.COMPASS and game.legal_actions() == [view.tokens[view.mover]]:
        return "No place gives you a route. Confirm your own place to pass."
    if view.stage is Stage.COMPASS:
        lockdown = view.mover is Side.PLAGUE and view.tokens[Side.DOCTOR] == CENTRE
        return (
            f"Move your compass token. A character then moves by the offset from {view.mover.other.title()}'s to yours."
            + (" Lockdown: inner places only." if lockdown else "")
        )
    return {
        Stage.FIRST_MARKERS: f"Place marker {game.ply + 1} of 4: no two in a row, column or quadrant.",
        Stage.FIRST_CHARACTERS: "Place a character on an empty cell" + (" of the other world." if placed else "."),
        Stage.FIRST_TOKEN: "Put your token on one of the nine inner places of the compass.",
        Stage.ROTATION: "Turn Plague's token about the centre, or leave it: choose its place.",
        Stage.CHARACTER: f"Choose the character that will go {_describe_steps_left(view)}.",
        Stage.STEP: f"Choose the next step. Still to go: {_describe_steps_left(view)}.",
        Stage.MARKER: f"Put a marker on a cell that the route passed. Markers to place: {view.markers_left}.",
    }[view.stage]


def _describe_steps_left(view: View) -> str:
    """Describe the steps left in the route, such as "2 right and 1 up"."""
    dx, dy = view.steps_left
    parts = ((dx, "right" if dx > 0 else "left"), (dy, "down" if dy > 0 else "up"))
    return " and ".join(f"{abs(steps)} {direction}" for steps, direction in parts if steps)


def hint(found: Hint | None) -> str:
    """Format a hint as one line of text. If `found` is None, the line says that there is only one choice."""
    if found is None:
        return "Hint: there is only one choice."
    choices = ", ".join(f"{letters(action)} {share:.0%}" for action, share in found.choices)
    chance = "" if found.win_chance is None else f" Your chance to win: {found.win_chance:.0%}."
    return f"Hint from {found.by}: {choices}.{chance}"
