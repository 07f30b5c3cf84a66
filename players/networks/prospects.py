"""What each side could do in one turn: facts that are cheap to compute and slow for a network to learn."""

from typing import NamedTuple

from players.compiler import inline, inner
from players.networks.gaps import FAR, gap_after
from referee.rules.bits import lowest
from referee.rules.geometry import ORDERS, ROTATIONS, X, Y
from referee.rules.legal import places_in_reach
from referee.rules.play import quota
from referee.rules.routes import follow
from referee.rules.state import DOCTOR, NOWHERE, PLAGUE, Array, State, character_cells
from referee.terms import CENTRE

VECTORS = 81
NO_ROUTE = FAR + 1


class Prospect(NamedTuple):
    """Of a choice of routes."""

    trails: int
    """The cells that any of them may mark."""
    ends: int
    gap: int
    """The least that one of them leaves."""
    best: int
    """The cells that those with that gap may mark."""


@inline
def no_prospect() -> Prospect:
    return Prospect(0, 0, NO_ROUTE, 0)


@inline
def either(a: Prospect, b: Prospect) -> Prospect:
    best = a.best * (a.gap <= b.gap) | b.best * (b.gap <= a.gap)
    return Prospect(a.trails | b.trails, a.ends | b.ends, min(a.gap, b.gap), best)


@inner
def of_routes(s: State, side: int, cell: int, dx: int, dy: int, trail: int, left: int) -> Prospect:
    """Every route from `cell` for this vector, with `trail` already behind it and `left` markers to place."""
    closed = s.colonies[DOCTOR] | s.colonies[PLAGUE] | s.fives & s.held[side] & s.settled[side]
    found, orders = no_prospect(), ORDERS[abs(dx), abs(dy)]
    while orders:
        behind, end = follow(s, side, cell, dx, dy, lowest(orders))
        if end != NOWHERE:
            cells = (trail | behind) & ~(closed | character_cells(s, 1 - side))
            found = either(found, Prospect(cells, 1 << end, gap_after(s, side, cells, left), cells))
        orders &= orders - 1
    return found


@inner
def of_vector(s: State, side: int, dx: int, dy: int, known: Array) -> Prospect:
    """The routes of both of a side's characters. `known` caches them by side and vector, with −1 where unknown."""
    row = known[side, (dx + 4) * 9 + dy + 4]
    if row[0] < 0:
        found = no_prospect()
        for world in range(2):
            if s.characters[side, world] != NOWHERE:
                found = either(found, of_routes(s, side, s.characters[side, world], dx, dy, 0, quota(side)))
        row[0], row[1], row[2], row[3] = found
    return Prospect(row[0], row[1], row[2], row[3])


@inner
def of_place(s: State, side: int, place: int, other_token: int, known: Array) -> Prospect:
    """The routes for a compass place, under every rotation."""
    found, origins = no_prospect(), ROTATIONS[other_token] if side == DOCTOR and place == CENTRE else 1 << other_token
    while origins:
        origin = lowest(origins)
        found = either(found, of_vector(s, side, X[place] - X[origin], Y[place] - Y[origin], known))
        origins &= origins - 1
    return found


@inner
def of_reply(s: State, own_token: int, other_token: int, known: Array) -> tuple[Prospect, int]:
    """The opponent's routes once the tokens stand there, on the board as it is now, and its number of places."""
    found, choices, places = no_prospect(), 0, places_in_reach(1 - s.mover, other_token, own_token)
    while places:
        one = of_place(s, 1 - s.mover, lowest(places), own_token, known)
        found, choices = either(found, one), choices + (one.ends != 0)
        places &= places - 1
    return found, choices
