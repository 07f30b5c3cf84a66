"""One-turn reachability features for the encoding `planes-1`, which a network would be slow to learn by itself.

A turn begins with the choice of a *place* on the compass, a 5×5 grid. That choice gives a movement *vector* (dx, dy).
One of the side's characters then follows a *route* of steps for that vector, and markers are placed along its trail.

The features describe the cells that each side could mark in one turn, and how close that would bring it to linking
opposite edges (its connection distance). They are cheap to compute.

`memo` is an int64 array [2, `MEMO_ROWS`, 4] that caches results for one position. For each side, it has the `Lookahead`
of each movement vector, and then a small hash table of the connection distance after marking a set of cells. A row
whose first element is −1 is empty.
"""

from typing import NamedTuple

from players.jit import inline, inner
from players.networks.encoding.connection_distance import FAR, distance_after
from referee.rules.bits import lowest
from referee.rules.geometry import ORDERS, ROTATIONS, X, Y
from referee.rules.legal import places_in_reach
from referee.rules.play import quota
from referee.rules.routes import follow
from referee.rules.state import DOCTOR, NOWHERE, PLAGUE, Array, State, character_cells
from referee.types import CENTRE

VECTORS = 81
"""The number of movement vectors (dx, dy), with each component from −4 to 4."""
_TRAIL_SLOTS = 127
MEMO_ROWS = VECTORS + _TRAIL_SLOTS
NO_ROUTE = FAR + 1


class Lookahead(NamedTuple):
    """A summary of what a set of routes (the paths that a side's characters can take) can achieve in one turn.

    Attributes:
        trails: A bitmask of the cells that any of the routes can mark.
        ends: A bitmask of the cells on which the routes end.
        distance: The fewest markers still needed to link opposite edges after any of the routes, or `NO_ROUTE` if the
            set is empty.
        best: A bitmask of the cells that the routes with that smallest distance can mark.
    """

    trails: int
    ends: int
    distance: int
    best: int


@inline
def no_lookahead() -> Lookahead:
    """Return the `Lookahead` (summary of reachable cells) for the case that no move is possible."""
    return Lookahead(0, 0, NO_ROUTE, 0)


@inline
def merge(a: Lookahead, b: Lookahead) -> Lookahead:
    """Combine two `Lookahead` summaries into one that covers the routes (movement paths) of both."""
    best = a.best * (a.distance <= b.distance) | b.best * (b.distance <= a.distance)
    return Lookahead(a.trails | b.trails, a.ends | b.ends, min(a.distance, b.distance), best)


@inline
def _remembered_distance(s: State, side: int, cells: int, left: int, memo: Array) -> int:
    """Return the result of `distance_after`, cached in `memo`.

    Caching helps because movement routes that differ only in their last step can mark the same `cells`.
    """
    key = cells << 3 | left
    row = memo[side, VECTORS + key % _TRAIL_SLOTS]
    if row[0] != key:
        row[0], row[1] = key, distance_after(s, side, cells, left)
    return int(row[1])


@inner
def routes_lookahead(s: State, side: int, cell: int, dx: int, dy: int, trail: int, left: int, memo: Array) -> Lookahead:
    """Summarise the cells that a character can reach and mark when it moves from `cell` by the vector (dx, dy).

    `trail` is a bitmask of the cells already left behind in this turn, and `left` is the number of markers still to
    place.
    """
    closed = s.colonies[DOCTOR] | s.colonies[PLAGUE] | s.fives & s.held[side] & s.settled[side]
    found, orders = no_lookahead(), ORDERS[abs(dx), abs(dy)]
    while orders:
        behind, end = follow(s, side, cell, dx, dy, lowest(orders))
        if end != NOWHERE:
            cells = (trail | behind) & ~(closed | character_cells(s, 1 - side))
            found = merge(found, Lookahead(cells, 1 << end, _remembered_distance(s, side, cells, left, memo), cells))
        orders &= orders - 1
    return found


@inner
def vector_lookahead(s: State, side: int, dx: int, dy: int, memo: Array) -> Lookahead:
    """Summarise the cells that a side's two characters can reach and mark by moving by the vector (dx, dy).

    The result is cached in `memo`.
    """
    row = memo[side, (dx + 4) * 9 + dy + 4]
    if row[0] < 0:
        found = no_lookahead()
        for world in range(2):
            if s.characters[side, world] != NOWHERE:
                found = merge(found, routes_lookahead(s, side, s.characters[side, world], dx, dy, 0, quota(side), memo))
        row[0], row[1], row[2], row[3] = found
    return Lookahead(row[0], row[1], row[2], row[3])


@inner
def place_lookahead(s: State, side: int, place: int, other_token: int, memo: Array) -> Lookahead:
    """Summarise the cells that a side can reach and mark in a turn that begins by choosing this place on the compass.

    If Doctor chooses the centre, the summary covers every rotation that Doctor may then choose.
    """
    found, origins = no_lookahead(), ROTATIONS[other_token] if side == DOCTOR and place == CENTRE else 1 << other_token
    while origins:
        origin = lowest(origins)
        found = merge(found, vector_lookahead(s, side, X[place] - X[origin], Y[place] - Y[origin], memo))
        origins &= origins - 1
    return found


@inner
def reply_lookahead(s: State, own_token: int, other_token: int, memo: Array) -> tuple[Lookahead, int]:
    """Summarise the opponent's possible replies on the current board.

    Args:
        s: The position.
        own_token: The compass place of the mover's token after this turn.
        other_token: The compass place of the opponent's token after this turn.
        memo: The cache for `vector_lookahead`.

    Returns:
        The `Lookahead` of all the replies, and the number of compass places for which the opponent has a route.
    """
    found, choices, places = no_lookahead(), 0, places_in_reach(1 - s.mover, other_token, own_token)
    while places:
        one = place_lookahead(s, 1 - s.mover, lowest(places), own_token, memo)
        found, choices = merge(found, one), choices + (one.ends != 0)
        places &= places - 1
    return found, choices
