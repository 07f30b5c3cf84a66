"""Drawing a position as text. Colour only repeats what the characters already say."""

from collections.abc import Collection, Sequence
from itertools import zip_longest

from rich.text import Text

from referee.types import Side, cell_at, letters, place_at
from referee.view import View

LEGEND = "░ Underworld  DOC PLA characters  d3 p3 markers  #D# colony  0-5 route  +» ahead"
STYLES = {Side.DOCTOR: "bold cyan", Side.PLAGUE: "bold red"}
_RULES = {0: "┏━┯┳┓", 3: "┣━┿╋┫", 6: "┗━┷┻┛"}
_THIN_RULE = "┠─┼╂┨"


def board(
    view: View, legal: Collection[int] = (), selection: int | None = None, preview: Collection[Sequence[int]] = ()
) -> list[Text]:
    """Twenty lines of 45 columns. Heavy lines part the quadrants. `preview` has routes that could be taken."""
    marks = {cell: "+" for route in preview for cell in route[:-1]} | {route[-1]: "»" for route in preview}
    lines = [Text("  " + "".join(f"   {letter}   " for letter in "abcdef") + " ", "dim")]
    for y in range(7):
        left, line, joint, middle, right = tuple(_RULES.get(y, _THIN_RULE))
        half = joint.join([line * 6] * 3)
        lines.append(Text(f"  {left}{half}{middle}{half}{right}", "dim"))
        for part in range(2 * (y < 6)):
            row = Text.assemble((f"{' ' if part else 'abcdef'[y]} ", "dim"))
            for x in range(6):
                cell = cell_at(x, y)
                row += Text.assemble(
                    ("│" if x % 3 else "┃", "dim"),
                    _cell(view, cell, part, cell in legal, cell == selection, marks.get(cell)),
                )
            lines.append(row + Text.assemble(("┃", "dim")))
    return lines


def _cell(view: View, cell: int, part: int, is_legal: bool, is_selected: bool, preview: str | None) -> Text:
    ground = (" " if view.tiles[cell] else "░", "dim")
    side = view.owner(cell) if part else view.characters.get(cell)
    if side is None:
        piece = Text.assemble(ground, ground, ground)
    elif not part:
        piece = Text.assemble((side[:3].upper(), STYLES[side]))
    elif view.is_colony(cell):
        piece = Text.assemble((f"#{side[0].upper()}#", STYLES[side]))
    else:
        piece = Text.assemble((f"{side[0]}{abs(view.markers[cell])}", STYLES[side]), ground)
    step = (
        (str(view.route.index(cell)), "bold yellow")
        if cell in view.route
        else (preview, "bold magenta")
        if preview
        else ground
    )
    mark = step if not part else ("*", "bold green") if is_legal else ground
    return (
        Text.assemble("[", piece, mark, "]", style="reverse")
        if is_selected
        else Text.assemble(ground, piece, mark, ground)
    )


def compass(view: View, legal: Collection[int] = (), selection: int | None = None) -> list[Text]:
    """Six lines, with each side's colonies beside them."""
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
            row += (
                Text.assemble("[", spot, "]", style="reverse")
                if place == selection
                else Text.assemble(" ", spot, (after, "bold green"))
            )
        lines.append(row)
    lines[1] += Text("  Colonies")
    for line, side in enumerate(Side, 2):
        lines[line] += Text.assemble(f"  {side.title()} ", (f"{len(view.colonies(side))}/4", STYLES[side]))
    if len(view.tokens) > len(set(view.tokens.values())):
        lines[5] += Text.assemble(("  = both tokens", "dim"))
    return lines


def cell_under(column: int, line: int) -> int | None:
    """The cell that `board` draws at this place."""
    x, y = (column - 3) // 7, (line - 2) // 3
    return cell_at(x, y) if 0 <= x < 6 and 0 <= y < 6 else None


def place_under(column: int, line: int) -> int | None:
    """The place that `compass` draws there."""
    x, y = (column - 2) // 3 - 2, line - 3
    return place_at(x, y) if max(abs(x), abs(y)) <= 2 and abs(x * y) < 4 else None


def picture(view: View, legal: Collection[int] = (), selection: int | None = None, legend: bool = False) -> Text:
    """The board with the compass beside it."""
    halves = zip_longest(board(view, legal, selection), compass(view, legal, selection), fillvalue=Text())
    lines = [Text.assemble(left, "  ", right) for left, right in halves]
    for line in lines:
        line.rstrip()
    return Text("\n").join([*lines, Text(LEGEND, "dim")] if legend else lines)
