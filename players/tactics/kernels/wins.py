"""Detection of immediate wins for the side to move.

Cheap bitmask tests of necessary conditions reject most routes before their marker placements are generated.
"""

from players.tactics.kernels.decorators import inline, inner
from players.tactics.kernels.turns import NO_TURN
from referee.rules.bits import count, lowest
from referee.rules.geometry import BOARD, BOTTOM, QUADRANT, RIGHT
from referee.rules.placements import PLACEMENT_BITS, list_placements
from referee.rules.play import links_opposite_edges
from referee.rules.route_table import is_allowed, markable_cells, route_span
from referee.rules.state import COLONY, DOCTOR, Array, State, Struct, sign
from referee.types import CELLS

_COLUMN_ENDS, _COLUMN_RESTS = BOTTOM & ~RIGHT, BOARD & ~BOTTOM & ~RIGHT
_QUADRANTS = tuple(sorted(set(QUADRANT.tolist())))
_ROW_PAIRS = 0b11111


@inline
def _may_link(cells: int) -> bool:
    """Test a cheap necessary condition for the bitmask `cells` to link two opposite edges of the board.

    The condition is that adjacent cells of the mask bridge every pair of neighbouring columns, or every pair of
    neighbouring rows.
    """
    across = cells & cells >> 6
    down = cells & cells >> 1
    down |= down >> 18
    columns = ((across & _COLUMN_RESTS) + _COLUMN_RESTS | across) & _COLUMN_ENDS == _COLUMN_ENDS
    return bool(columns | ((down | down >> 6 | down >> 12) & _ROW_PAIRS == _ROW_PAIRS))


@inline
def has_won(s: State, side: int) -> bool:
    """Return whether `side` has four colonies, or holds cells that link two opposite edges."""
    return bool(count(s.colonies[side]) == 4 or (_may_link(s.held[side]) and links_opposite_edges(s.held[side])))


@inline
def _in_every_quadrant(cells: int) -> bool:
    """Return whether the bitmask has at least one cell in each of the four quadrants."""
    a, b, c, d = _QUADRANTS
    return bool((cells & a != 0) & (cells & b != 0) & (cells & c != 0) & (cells & d != 0))


@inline
def _colony_candidates(s: State) -> int:
    """Return a bitmask of the mover's cells that could become one of the colonies needed to win in this turn.

    One turn must supply the markers for all the missing colonies, so each such cell needs a minimum marker count.
    """
    side = s.mover
    least = 4 - count(s.colonies[side]) + (0 if side == DOCTOR else 1)
    high = BOARD if least == 1 else s.twos if least == 2 else s.threes if least == 3 else s.fours
    return int(s.held[side] & high)


@inner
def _winning_placement(s: State, cells: int, work: Array) -> int:
    """Return a packed marker placement that wins the game for the side to move, or `NO_TURN` if there is none.

    `cells` is a bitmask of the cells that the character left behind and that can take a marker. `work` is a scratch
    array, as in `winning_turn`.
    """
    side, tested = s.mover, s.held[s.mover]
    for k in range(list_placements(s, cells, False, 0, work, 0)):
        held, colonies, rest, counts = s.held[side], count(s.colonies[side]), cells, work[k]
        while rest:
            height = s.markers[lowest(rest)] * sign(side) + (counts & 15)
            held |= rest & -rest if height > 0 else 0
            colonies += height == COLONY
            rest, counts = rest & rest - 1, counts >> 4
        if colonies == 4 or (held != tested and _may_link(held) and links_opposite_edges(held)):
            return int(work[k])
        tested = held
    return NO_TURN


@inner
def winning_turn(table: Struct, s: State, work: Array) -> int:
    """Return a packed turn with which the side to move wins immediately, or `NO_TURN` if there is none.

    `work` is an int64 scratch array of shape [`MAX_PLACEMENTS` + 1].
    """
    side, markable = s.mover, markable_cells(s)
    held, settled, candidates = s.held[side], s.settled[side], _colony_candidates(s) & markable
    gainable = markable & ~(s.held[1 - side] & (s.fives if side == DOCTOR else s.fours))
    for world in range(2):
        reach = table.reach[side, s.tokens[1 - side] - CELLS, s.characters[side, world]]
        by_colonies = _in_every_quadrant(settled | reach & candidates)
        if not (by_colonies or _may_link(held | reach & gainable)):
            continue
        first, last = route_span(table, s, world)
        for index in range(first, last):
            route = table.routes[index]
            promising = by_colonies and _in_every_quadrant(settled | route & candidates)
            if not promising:
                promising = _may_link(held | route & gainable) and links_opposite_edges(held | route & gainable)
            if promising and is_allowed(s, route, world):
                placement = _winning_placement(s, route & markable, work)
                if placement != NO_TURN:
                    return index << PLACEMENT_BITS | placement
    return NO_TURN
