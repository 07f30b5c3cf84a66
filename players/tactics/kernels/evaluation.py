"""The alpha-beta player's evaluation: a weighted sum of terms, in 256ths of a logit for the side to move.

The terms of the side to move count for it, and those of the other side against it. The weights depend on the turn.
"""

from itertools import accumulate

import numpy as np

from players.tactics.kernels.decorators import inline
from players.tactics.kernels.routes import TRAFFIC_BITS
from referee.rules.bits import count, mask_of
from referee.rules.geometry import BOARD, BOTTOM, LEFT, RIGHT, TOP, X, Y
from referee.rules.play import with_neighbours
from referee.rules.state import Array, State, Struct
from referee.types import ACTIONS, CELLS

MAX_SCORE = 8000
FAR = 5
"""Larger connection distances count as this."""
_USUAL_DISTANCE = 2
LATE_TURN = 24
"""From this turn on, each side's weights stay the same."""

TERMS = {
    "distance": FAR + 1,  # by the connection distance, with each cell within reach a marker cheaper
    "colonies": 4,  # by their number
    "cells": 3,  # for each cell held, by its distance from the edge
    "stacks": 6,  # for each cell of at least 2, 3 and 4 markers; and of 1, 2 and 4 in a quadrant with no colony
    "shape": 4,  # for each pair of cells side by side, each diagonal pair, each empty and each enemy neighbour
    "traffic": 3,  # times the sum of Doctor's traffic over the cells of at least 1, 2 and 3 markers
    "reach": 8,  # for each kind of cell that the trails for the opponent's present token cover
    "range": 4,  # for each kind of cell that the trails for any token cover
    "mobility": 2,  # for each route for the opponent's present token, up to 8; for each cell in either's range
    "standing": 6,  # for each character on each kind of cell
    "character": 6,  # by its cell, up to symmetry
    "token": 5,  # by its place, up to symmetry
}
(
    _DISTANCE,
    _COLONIES,
    _CELLS,
    _STACKS,
    _SHAPE,
    _TRAFFIC,
    _REACH,
    _RANGE,
    _MOBILITY,
    _STANDING,
    _CHARACTER,
    _TOKEN,
    TERM_COUNT,
) = accumulate(TERMS.values(), initial=0)


def _symmetry_classes() -> Array:
    folded = [sorted((min(X[a], 5 - X[a]), min(Y[a], 5 - Y[a]))) for a in range(CELLS)]
    folded += [sorted((abs(X[a]), abs(Y[a]))) for a in range(CELLS, ACTIONS)]
    return np.array([high * (high + 1) // 2 + low for low, high in folded])


_CLASS = _symmetry_classes()
_EDGE, _RING, _MIDDLE = (
    mask_of(c for c in range(CELLS) if min(X[c], Y[c], 5 - X[c], 5 - Y[c]) == distance) for distance in range(3)
)


@inline
def reach_of(table: Struct, s: State, side: int) -> int:
    """The cells that the side's trails cover, for the opponent's present token."""
    reaches = table.reach[side, s.tokens[1 - side] - CELLS & 31]
    return int(reaches[s.characters[side, 0] & 63] | reaches[s.characters[side, 1] & 63])


@inline
def range_of(table: Struct, s: State, side: int) -> int:
    """The cells that a side's trails can cover, with the opponent's token on any inner place."""
    return int(table.range[side, s.characters[side, 0] & 63] | table.range[side, s.characters[side, 1] & 63])


@inline
def route_count(table: Struct, s: State, side: int) -> int:
    """The side's routes for the opponent's present token, blocked ones included."""
    token, routes = s.tokens[1 - side] - CELLS & 31, 0
    for world in range(2):
        cell = s.characters[side, world] & 63
        routes += table.first[side, token, cell + 1] - table.first[side, token, cell]
    return routes


@inline
def connection_distance(s: State, side: int, reach: int) -> int:
    """The fewest markers that link opposite edges, up to `FAR`, if each cell in `reach` takes one less.

    Cells that would take more than two are closed. Both axes are flooded together, a marker at a time.
    """
    held, enemy = s.held[side], s.held[1 - side]
    empty, singles = BOARD & ~(held | enemy), enemy & ~s.twos
    free, ones, twos = held | reach & empty, empty | reach & singles, singles | reach & enemy & ~s.threes
    across = down = across_before = down_before = 0
    for distance in range(FAR):
        while True:
            across_border, down_border = with_neighbours(across) | LEFT, with_neighbours(down) | TOP
            if (across_border & ~across | down_border & ~down) & free == 0:
                break
            across, down = across | across_border & free, down | down_border & free
        if across & RIGHT | down & BOTTOM:
            return distance
        across |= across_border & ones | across_before & twos
        down |= down_border & ones | down_before & twos
        across_before, down_before = across_border, down_border
    return FAR


@inline
def _traffic(table: Struct, cells: int) -> int:
    total = 0
    for bit in range(TRAFFIC_BITS):
        total += count(cells & table.traffic[bit]) << bit
    return total


@inline
def _side_score(table: Struct, s: State, side: int, w: Array) -> int:
    """Every term but the distance."""
    held, colonies = s.held[side], s.colonies[side]
    own, enemy, empty = held & ~colonies, s.held[1 - side] & ~s.colonies[1 - side], BOARD & ~(held | s.held[1 - side])
    growing, twos, threes, fours = own & ~s.settled[side], s.twos, s.threes, s.fours
    first, second = s.characters[side, 0] & 63, s.characters[side, 1] & 63
    reach, in_range = reach_of(table, s, side), range_of(table, s, side)

    score = w[_COLONIES + count(colonies)]
    score += w[_CELLS] * count(held & _EDGE) + w[_CELLS + 1] * count(held & _RING)
    score += w[_CELLS + 2] * count(held & _MIDDLE)
    score += w[_STACKS] * count(own & twos) + w[_STACKS + 1] * count(own & threes)
    score += w[_STACKS + 2] * count(own & fours) + w[_STACKS + 3] * count(growing)
    score += w[_STACKS + 4] * count(growing & twos) + w[_STACKS + 5] * count(growing & fours)

    below, above, beside = (held & ~BOTTOM) << 1, (held & ~TOP) >> 1, with_neighbours(held)
    score += w[_SHAPE] * (count(held & below) + count(held & held << 6))
    score += w[_SHAPE + 1] * (count(held & below << 6) + count(held & above << 6))
    score += w[_SHAPE + 2] * count(beside & empty) + w[_SHAPE + 3] * count(beside & enemy)
    score += w[_TRAFFIC] * _traffic(table, own) + w[_TRAFFIC + 1] * _traffic(table, own & twos)
    score += w[_TRAFFIC + 2] * _traffic(table, own & threes)

    score += w[_REACH] * count(reach & empty) + w[_REACH + 1] * count(reach & enemy)
    score += w[_REACH + 2] * count(reach & own) + w[_REACH + 3] * count(reach & beside & empty)
    score += w[_REACH + 4] * count(reach & growing) + w[_REACH + 5] * count(reach & enemy & twos)
    score += w[_REACH + 6] * count(reach & colonies) + w[_REACH + 7] * count(reach & s.colonies[1 - side])
    score += w[_RANGE] * count(in_range & empty) + w[_RANGE + 1] * count(in_range & enemy)
    score += w[_RANGE + 2] * count(in_range & own) + w[_RANGE + 3] * count(in_range & enemy & twos)
    score += w[_MOBILITY] * min(route_count(table, s, side), 8) + w[_MOBILITY + 1] * count(in_range)

    standing = 1 << first | 1 << second
    score += w[_STANDING] * count(standing & own) + w[_STANDING + 1] * count(standing & enemy)
    score += w[_STANDING + 2] * count(standing & growing & threes) + w[_STANDING + 3] * count(standing & enemy & threes)
    score += w[_STANDING + 4] * count(standing & s.settled[side]) + w[_STANDING + 5] * count(standing & growing)
    score += w[_CHARACTER + _CLASS[first]] + w[_CHARACTER + _CLASS[second]] + w[_TOKEN + _CLASS[s.tokens[side]]]
    return int(score)


@inline
def _row(s: State) -> int:
    return int(min(s.turn, LATE_TURN + (s.turn & 1)))


@inline
def quick_score(table: Struct, s: State, weights: Array) -> int:
    """The score for the side to move, with the usual connection distances in place of the real ones.

    `weights` is [`LATE_TURN` + 2 turns, the mover then the other, `TERM_COUNT`].
    """
    score = 0
    for k in range(2):
        w = weights[_row(s), k]
        score += (1 - 2 * k) * (_side_score(table, s, s.mover ^ k, w) + w[_DISTANCE + _USUAL_DISTANCE])
    return score


@inline
def distance_score(s: State, weights: Array, side: int, distance: int) -> int:
    """What a side's real connection distance adds to `quick_score`."""
    k = side ^ s.mover
    w = weights[_row(s), k]
    return int((1 - 2 * k) * (w[_DISTANCE + distance] - w[_DISTANCE + _USUAL_DISTANCE]))


@inline
def evaluate(table: Struct, s: State, weights: Array, ceiling: int) -> int:
    """The score for the side to move. If the quick score is above `ceiling`, the distances are not worked out."""
    score = quick_score(table, s, weights)
    if score <= ceiling:
        for side in range(2):
            score += distance_score(s, weights, side, connection_distance(s, side, reach_of(table, s, side)))
    return max(-MAX_SCORE, min(MAX_SCORE, score))
