"""Detection of forced actions, which the search plays without spending simulations.

An action is *forced* if it is the only legal one or, optionally, if the choice only affects the order in which the same
markers are placed.
"""

from players.jit import inline, kernel
from referee.rules.bits import count, lowest
from referee.rules.legal import legal_actions
from referee.rules.play import quota
from referee.rules.state import DOCTOR, MARKER, PLAGUE, Array, State


@inline
def plague_markers(s: State, cells: int) -> int:
    """Return the total number of Plague's markers on the cells in the bitmask `cells`."""
    total = 0
    cells &= s.held[PLAGUE]
    while cells:
        total -= s.markers[lowest(cells)]
        cells &= cells - 1
    return total


@inline
def differ_only_in_order(s: State, legal: int) -> bool:
    """Return whether the actions in the bitmask `legal` are marker placements whose order does not matter.

    That is so when all of them must be played in this turn anyway, and every order gives the same position.
    """
    if s.stage != MARKER:
        return False
    left = quota(s.mover) - s.marked_count
    if s.mover == DOCTOR:
        return 0 < plague_markers(s, legal) <= left
    # Order matters if two cells hold five markers: the first to become a colony may make the other illegal.
    return bool(count(legal) <= left and count(legal & s.fives & s.held[PLAGUE]) < 2)


@inline
def distinct_actions(s: State, skips_order: bool) -> int:
    """Return a bitmask of the legal actions. With `skips_order`, keep only the lowest if they differ only in order."""
    legal = legal_actions(s)
    return legal & -legal if skips_order and differ_only_in_order(s, legal) else legal


@kernel
def only_action(states: Array, skips_order: bool) -> int:
    """Return the forced action of a position, or −1 if there is a choice or the game is over.

    Args:
        states: `STATE` [1]. The position.
        skips_order: Whether marker placements that differ only in order count as forced.
    """
    actions = distinct_actions(states[0], skips_order)
    return lowest(actions) if count(actions) == 1 else -1
