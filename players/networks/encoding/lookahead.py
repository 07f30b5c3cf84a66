"""What each side could do in one turn: facts that are cheap to compute and slow for a network to learn."""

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
"""The number of vectors (dx, dy) between two compass places, each from −4 to 4."""
NO_ROUTE = FAR + 1


class Lookahead(NamedTuple):
    """What a set of routes could achieve, as sets of cells and a connection distance."""

    trails: int
    """The cells that any of them may mark."""
    ends: int
    distance: int
    """The least connection distance that one of them leaves."""
    best: int
    """The cells that those with that distance may mark."""


@inline
def no_lookahead() -> Lookahead:
    return Lookahead(0, 0, NO_ROUTE, 0)


@inline
def merge(a: Lookahead, b: Lookahead) -> Lookahead:
    best = a.best * (a.distance <= b.distance) | b.best * (b.distance <= a.distance)
    return Lookahead(a.trails | b.trails, a.ends | b.ends, min(a.distance, b.distance), best)


@inner
def routes_lookahead(s: State, side: int, cell: int, dx: int, dy: int, trail: int, left: int) -> Lookahead:
    """Every route from `cell` for this vector, with `trail` already behind it and `left` markers to place."""
    closed = s.colonies[DOCTOR] | s.colonies[PLAGUE] | s.fives & s.held[side] & s.settled[side]
    found, orders = no_lookahead(), ORDERS[abs(dx), abs(dy)]
    while orders:
        behind, end = follow(s, side, cell, dx, dy, lowest(orders))
        if end != NOWHERE:
            cells = (trail | behind) & ~(closed | character_cells(s, 1 - side))
            found = merge(found, Lookahead(cells, 1 << end, distance_after(s, side, cells, left), cells))
        orders &= orders - 1
    return found


@inner
def vector_lookahead(s: State, side: int, dx: int, dy: int, memo: Array) -> Lookahead:
    """The routes of both of a side's characters. `memo` caches them by side and vector, with −1 where unknown."""
    row = memo[side, (dx + 4) * 9 + dy + 4]
    if row[0] < 0:
        found = no_lookahead()
        for world in range(2):
            if s.characters[side, world] != NOWHERE:
                found = merge(found, routes_lookahead(s, side, s.characters[side, world], dx, dy, 0, quota(side)))
        row[0], row[1], row[2], row[3] = found
    return Lookahead(row[0], row[1], row[2], row[3])


@inner
def place_lookahead(s: State, side: int, place: int, other_token: int, memo: Array) -> Lookahead:
    """The routes for a compass place, under every rotation."""
    found, origins = no_lookahead(), ROTATIONS[other_token] if side == DOCTOR and place == CENTRE else 1 << other_token
    while origins:
        origin = lowest(origins)
        found = merge(found, vector_lookahead(s, side, X[place] - X[origin], Y[place] - Y[origin], memo))
        origins &= origins - 1
    return found


@inner
def reply_lookahead(s: State, own_token: int, other_token: int, memo: Array) -> tuple[Lookahead, int]:
    """The opponent's routes once the tokens stand there, on the board as it is now, and its number of places."""
    found, choices, places = no_lookahead(), 0, places_in_reach(1 - s.mover, other_token, own_token)
    while places:
        one = place_lookahead(s, 1 - s.mover, lowest(places), own_token, memo)
        found, choices = merge(found, one), choices + (one.ends != 0)
        places &= places - 1
    return found, choices
