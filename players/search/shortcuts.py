"""Finding the actions that need no search."""

from players.jit import inline, kernel
from referee.rules.bits import count, lowest
from referee.rules.legal import legal_actions
from referee.rules.play import quota
from referee.rules.state import DOCTOR, MARKER, PLAGUE, Array, State


@inline
def plague_markers(s: State, cells: int) -> int:
    total = 0
    cells &= s.held[PLAGUE]
    while cells:
        total -= s.markers[lowest(cells)]
        cells &= cells - 1
    return total


@inline
def is_only_order(s: State, legal: int) -> bool:
    """Whether each of these markers must be placed in this turn anyway, and any order gives the same position."""
    if s.stage != MARKER:
        return False
    left = quota(s.mover) - s.marked_count
    if s.mover == DOCTOR:
        return 0 < plague_markers(s, legal) <= left
    # Of two cells with five markers, the first to become a colony may close the other.
    return bool(count(legal) <= left and count(legal & s.fives & s.held[PLAGUE]) < 2)


@inline
def distinct_actions(s: State, skips_order: bool) -> int:
    """The legal actions, or with `skips_order` just one of them where they differ only in order."""
    legal = legal_actions(s)
    return legal & -legal if skips_order and is_only_order(s, legal) else legal


@kernel
def only_action(states: Array, skips_order: bool) -> int:
    """The action to play if the position offers no real choice, or else −1."""
    actions = distinct_actions(states[0], skips_order)
    return lowest(actions) if count(actions) == 1 else -1
