"""Drawing a position as text. The drawing is fully readable without colour."""

from collections.abc import Collection, Mapping, Sequence
from itertools import zip_longest

from rich.text import Text

from referee.types import Side, cell_at, letters, place_at
from referee.view import View

LEGEND = "░ Underworld  DOC PLA characters  d3 p3 markers  #D# colony  0-5 route  +» ahead"
STYLES = {Side.DOCTOR: "bold cyan", Side.PLAGUE: "bold red"}
_RULES = {0: "┏━┯┳┓", 3: "┣━┿╋┫", 6: "┗━┷┻┛"}
_THIN_RULE = "┠─┼╂┨"
_NO_PRIORS: Mapping[int, float] = {}
_Styled = tuple[str, str]
"""A piece of text and its style."""


def board(
    view: View,
    legal: Collection[int] = (),
    selection: int | None = None,
    preview: Collection[Sequence[int]] = (),
    priors: Mapping[int, float] = _NO_PRIORS,
) -> list[Text]:
    """Draw the board as 20 lines of 45 columns, with heavy lines between the quadrants.

    Args:
        view: The position.
        legal: The actions to mark with a star.
        selection: The action to highlight, if any.
        preview: Possible routes, each a sequence of cells. A route's last cell is marked `»` and the others `+`.
        priors: Policy probabilities keyed by action, which are written on the cells as percentages.
    """
    marks = {cell: "+" for route in preview for cell in route[:-1]} | {route[-1]: "»" for route in preview}
    lines = [Text("  " + "".join(f"   {letter}   " for letter in "abcdef") + " ", "dim")]
    for y, letter in enumerate("abcdef"):
        cells = [cell_at(x, y) for x in range(6)]
        upper = [_upper_half(view, cell, cell == selection, marks.get(cell)) for cell in cells]
        lower = [_lower_half(view, cell, cell == selection, cell in legal) for cell in cells]
        lower = [
            half[:4] + _percent(priors[cell]) if cell in priors else half
            for cell, half in zip(cells, lower, strict=True)
        ]
        lines += [_grid_line(y), _row(letter, upper), _row(" ", lower)]
    return [*lines, _grid_line(6)]


def _percent(prior: float) -> Text:
    return Text(f"{min(99, round(100 * prior)):2}", "bold green")


def _grid_line(y: int) -> Text:
    """Draw the horizontal grid line above row `y`."""
    left, line, joint, middle, right = tuple(_RULES.get(y, _THIN_RULE))
    half = joint.join([line * 6] * 3)
    return Text(f"  {left}{half}{middle}{half}{right}", "dim")


def _row(label: str, cells: list[Text]) -> Text:
    row = Text.assemble((f"{label} ", "dim"))
    for x, cell in enumerate(cells):
        row += Text.assemble(("┃" if x in (0, 3) else "│", "dim"), cell)
    return row + Text.assemble(("┃", "dim"))


def _upper_half(view: View, cell: int, is_selected: bool, preview: str | None) -> Text:
    """Draw a cell's first line: the piece (Doctor's or Plague's character) on it, if any, and a route mark.

    The mark is the cell's step number if it is on the current route, and otherwise the symbol `preview`, if given.
    """
    ground = _ground(view, cell)
    if side := view.characters.get(cell):
        piece = Text.assemble((side[:3].upper(), STYLES[side]))
    else:
        piece = Text.assemble(ground, ground, ground)
    if cell in view.route:
        mark = (str(view.route.index(cell)), "bold yellow")
    elif preview:
        mark = (preview, "bold magenta")
    else:
        mark = ground
    return _framed(piece, mark, ground, is_selected)


def _lower_half(view: View, cell: int, is_selected: bool, is_legal: bool) -> Text:
    """Draw a cell's second line: its markers or colony, and a star if choosing it is legal."""
    ground, side = _ground(view, cell), view.owner(cell)
    if side is None:
        piece = Text.assemble(ground, ground, ground)
    elif view.is_colony(cell):
        piece = Text.assemble((f"#{side[0].upper()}#", STYLES[side]))
    else:
        piece = Text.assemble((f"{side[0]}{abs(view.markers[cell])}", STYLES[side]), ground)
    mark = ("*", "bold green") if is_legal else ground
    return _framed(piece, mark, ground, is_selected)


def _ground(view: View, cell: int) -> _Styled:
    """Return a cell's background by its world: blank for Humanity and shaded for the Underworld."""
    return " " if view.tiles[cell] else "░", "dim"


def _framed(piece: Text, mark: _Styled, ground: _Styled, is_selected: bool) -> Text:
    if is_selected:
        return Text.assemble("[", piece, mark, "]", style="reverse")
    return Text.assemble(ground, piece, mark, ground)


def compass(
    view: View, legal: Collection[int] = (), selection: int | None = None, priors: Mapping[int, float] = _NO_PRIORS
) -> list[Text]:
    """Draw the compass (the grid on which moves are chosen) as six lines, with each side's colony count beside it.

    The arguments are as for `board`.
    """
    lines = [Text("   g  h  i  j  k ", "dim")]
    for y in range(-2, 3):
        row = Text.assemble((letters(place_at(0, y))[1] + " ", "dim"))
        for x in range(-2, 3):
            place = place_at(x, y)
            here = [side for side, token in view.tokens.items() if token == place]
            if len(here) == 1:
                spot = (here[0][0].upper(), STYLES[here[0]])
            elif here:
                spot = ("=", "bold")
            elif place in legal:
                spot = ("*", "bold green")
            else:
                spot = (" " if abs(x * y) == 4 else "·", "dim")
            after = "*" if here and place in legal else " "
            if place in priors and not here:
                row += _percent(priors[place]) + Text(" ")
            elif place == selection:
                row += Text.assemble("[", spot, "]", style="reverse")
            else:
                row += Text.assemble(" ", spot, (after, "bold green"))
        lines.append(row)
    lines[1] += Text("  Colonies")
    for line, side in enumerate(Side, 2):
        lines[line] += Text.assemble(f"  {side.title()} ", (f"{len(view.colonies(side))}/4", STYLES[side]))
    if len(view.tokens) > len(set(view.tokens.values())):
        lines[5] += Text.assemble(("  = both tokens", "dim"))
    return lines


def cell_under(column: int, line: int) -> int | None:
    """Return the cell at this column and line of `board`'s drawing, or None if there is no cell there."""
    x, y = (column - 3) // 7, (line - 2) // 3
    return cell_at(x, y) if 0 <= x < 6 and 0 <= y < 6 else None


def place_under(column: int, line: int) -> int | None:
    """Return the compass place at this column and line of `compass`'s drawing, or None if there is no place there."""
    x, y = (column - 2) // 3 - 2, line - 3
    return place_at(x, y) if max(abs(x), abs(y)) <= 2 and abs(x * y) < 4 else None


def picture(
    view: View,
    legal: Collection[int] = (),
    selection: int | None = None,
    legend: bool = False,
    priors: Mapping[int, float] = _NO_PRIORS,
) -> Text:
    """Draw the board with the compass beside it. If `legend` is true, add a key to the symbols below them.

    The other arguments are as for `board`.
    """
    halves = zip_longest(
        board(view, legal, selection, (), priors), compass(view, legal, selection, priors), fillvalue=Text()
    )
    lines = [Text.assemble(left, "  ", right) for left, right in halves]
    for line in lines:
        line.rstrip()
    return Text("\n").join([*lines, Text(LEGEND, "dim")] if legend else lines)
