"""The alpha-beta player's static evaluation: a linear function of hand-designed features.

A score is an integer for the side to move, in 256ths of a logit: that side's weighted features minus the opponent's.
The weights depend on the turn number. The features use these terms:

- trail: the cells that a character leaves behind in a turn, on which markers are then placed.
- reach: the cells on any of a side's possible trails, given the current place of the opponent's token.
- range: the same, but with the opponent's token on any inner compass place.
- traffic: a measure, from 0 to 7, of how many of Doctor's possible trails cross a cell on this board.
- connection distance: the fewest markers that a side needs to link two opposite edges of the board.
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
"""The cap on connection distances."""
_USUAL_DISTANCE = 2
LATE_TURN = 24
"""The turn number from which each side's weights stop changing."""

TERMS = {
    "distance": FAR + 1,  # one-hot connection distance, where each cell in the side's reach costs one marker less
    "colonies": 4,  # one-hot number of colonies
    "cells": 3,  # counts of the cells held, by distance from the edge
    "stacks": 6,  # counts of cells with at least 2, 3 and 4 markers; and at least 1, 2 and 4 in colony-free quadrants
    "shape": 4,  # counts of adjacent pairs, diagonal pairs, empty neighbours and enemy neighbours
    "traffic": 3,  # total traffic of the cells with at least 1, 2 and 3 markers
    "reach": 8,  # counts of each kind of cell (empty, enemy, own and so on) in the side's reach
    "range": 4,  # counts of each kind of cell in the side's range
    "mobility": 2,  # the number of routes, capped at 8, and the number of cells in the side's range
    "standing": 6,  # counts of the side's characters on each kind of cell
    "character": 6,  # piece-square table for the characters, by symmetry class of the cell
    "token": 5,  # piece-square table for the token, by symmetry class of the compass place
}
"""The number of weights in each group of features, in the order in which the groups are stored."""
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
    """Return an array [61] that gives each cell and compass place the index of its class under the eight symmetries."""
    folded = [sorted((min(X[a], 5 - X[a]), min(Y[a], 5 - Y[a]))) for a in range(CELLS)]
    folded += [sorted((abs(X[a]), abs(Y[a]))) for a in range(CELLS, ACTIONS)]
    return np.array([high * (high + 1) // 2 + low for low, high in folded])


_CLASS = _symmetry_classes()
_EDGE, _RING, _MIDDLE = (
    mask_of(c for c in range(CELLS) if min(X[c], Y[c], 5 - X[c], 5 - Y[c]) == distance) for distance in range(3)
)


@inline
def reach_of(table: Struct, s: State, side: int) -> int:
    """Return a bitmask of the cells that the side's characters could leave behind in one turn, and so put markers on.

    The opponent's compass token, which determines the possible movement vectors, is taken to stay where it is.
    """
    reaches = table.reach[side, s.tokens[1 - side] - CELLS & 31]
    return int(reaches[s.characters[side, 0] & 63] | reaches[s.characters[side, 1] & 63])


@inline
def range_of(table: Struct, s: State, side: int) -> int:
    """Return a bitmask of the side's *range*: the cells that it could mark in one turn if the opponent's token moved.

    This is the union of `reach_of` over the nine places of the compass's central 3×3 square on which that token could
    be.
    """
    return int(table.range[side, s.characters[side, 0] & 63] | table.range[side, s.characters[side, 1] & 63])


@inline
def route_count(table: Struct, s: State, side: int) -> int:
    """Return the number of the side's routes given the opponent's current token, including blocked routes."""
    token, routes = s.tokens[1 - side] - CELLS & 31, 0
    for world in range(2):
        cell = s.characters[side, world] & 63
        routes += table.first[side, token, cell + 1] - table.first[side, token, cell]
    return routes


@inline
def connection_distance(s: State, side: int, reach: int) -> int:
    """Return the fewest markers that the side needs to link two opposite edges, capped at `FAR`.

    Each cell in the bitmask `reach` costs one marker less, and a cell that would still cost more than two is
    impassable. The method is a bitboard flood fill along both axes at once, which advances by one marker per iteration.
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
    """Sum, over the cells in a bitmask, each cell's *traffic*: a score from 0 to 7 for how many routes of Doctor's
    cross it.
    """
    total = 0
    for bit in range(TRAFFIC_BITS):
        total += count(cells & table.traffic[bit]) << bit
    return total


@inline
def _side_score(table: Struct, s: State, side: int, w: Array) -> int:
    """Return the weighted sum of one side's features, except the connection distance. `w` has shape [`TERM_COUNT`]."""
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
    """Return the index, along the first axis of the evaluation weights, of the weights for the state's turn number.

    Turns after `LATE_TURN` share two rows: one for even turns and one for odd turns.
    """
    return int(min(s.turn, LATE_TURN + (s.turn & 1)))


@inline
def quick_score(table: Struct, s: State, weights: Array) -> int:
    """Return a fast approximation of `evaluate`, which assumes that both sides are a typical distance from linking two
    edges.

    Args:
        table: The board's route table.
        s: The position.
        weights: Shape [`LATE_TURN` + 2, 2, `TERM_COUNT`], indexed by turn, side (the mover first) and feature.
    """
    score = 0
    for k in range(2):
        w = weights[_row(s), k]
        score += (1 - 2 * k) * (_side_score(table, s, s.mover ^ k, w) + w[_DISTANCE + _USUAL_DISTANCE])
    return score


@inline
def distance_score(s: State, weights: Array, side: int, distance: int) -> int:
    """Return the correction to `quick_score` for one side's actual connection distance.

    The connection distance, `distance`, is the fewest markers that `side` needs to link two opposite edges.
    `quick_score` assumes a typical distance instead.
    """
    k = side ^ s.mover
    w = weights[_row(s), k]
    return int((1 - 2 * k) * (w[_DISTANCE + distance] - w[_DISTANCE + _USUAL_DISTANCE]))


@inline
def evaluate(table: Struct, s: State, weights: Array, ceiling: int) -> int:
    """Return the static evaluation for the side to move, in 256ths of a logit, clipped to ±`MAX_SCORE`.

    Args:
        table: The board's route table.
        s: The position.
        weights: Shape [`LATE_TURN` + 2, 2, `TERM_COUNT`], indexed by turn, side (the mover first) and feature.
        ceiling: The threshold for lazy evaluation. If `quick_score` exceeds it, the connection distances are skipped.
    """
    score = quick_score(table, s, weights)
    if score <= ceiling:
        for side in range(2):
            score += distance_score(s, weights, side, connection_distance(s, side, reach_of(table, s, side)))
    return max(-MAX_SCORE, min(MAX_SCORE, score))
