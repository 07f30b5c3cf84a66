"""The encoding `planes-1`: a position from the mover's side, set-up included.

Saved networks depend on every number here. A change needs a new encoding beside this one.

board   [36, 32]     the tower's input, by cell
summary [16]         facts about the whole position, for the heads
cover   [25, 36, 3]  for each legal compass place: cells it may mark, may end on, and the reply may mark
places  [25, 8]      facts about each legal compass place
"""

import math

import numpy as np

from players.compiler import inline, inner, kernel
from players.networks.prospects import connection_costs, reply_cells, route_cells, vector_cells
from referee.rules.bits import count, has, lowest
from referee.rules.geometry import BOARD, INNER_PLACES, ROTATIONS, X, Y
from referee.rules.legal import legal_actions, open_cells, places_in_reach
from referee.rules.play import quota
from referee.rules.state import (
    CHARACTER,
    COMPASS,
    DOCTOR,
    FIRST_TOKEN,
    HUMANITY,
    MARKER,
    NOWHERE,
    PLAGUE,
    ROTATION,
    STEP,
    Array,
    State,
    character_cells,
    sign,
)
from referee.terms import CELLS, CENTRE

BOARD_PLANES, SUMMARY, PLACES, COVERS, PLACE_FACTS = 32, 16, 25, 3, 8

# Planes. Each side has nine, the mover's first.
MARKERS, HELD, COLONIES, FIVES, SETTLED, CHARACTERS, NEARNESS, URGENCY, CHEAPEST, PER_SIDE = range(10)
WORLD, LEGAL, OPEN, HEAD, MAY_MARK, MAY_END, REPLY = range(18, 25)
ONES, IS_DOCTOR, MARKERS_LEFT, IN_SETUP, ON_COMPASS, ON_ROUTE, MARKING = range(25, 32)


@inner
def paint(planes: Array, plane: int, cells: int, value: float) -> None:
    cells &= BOARD
    while cells:
        planes[lowest(cells), plane] = value
        cells &= cells - 1


@inline
def encode_side(s: State, side: int, board: Array, summary: Array, work: Array) -> None:
    first = 0 if side == s.mover else PER_SIDE
    characters = character_cells(s, side)
    if side == s.mover and s.route_length:
        characters = characters & ~(1 << s.route[0]) | 1 << s.route[s.route_length - 1]
    paint(board, first + HELD, s.held[side], 1.0)
    paint(board, first + COLONIES, s.colonies[side], 1.0)
    paint(board, first + FIVES, s.fives & s.held[side], 1.0)
    paint(board, first + SETTLED, s.settled[side], 1.0)
    paint(board, first + CHARACTERS, characters, 1.0)
    cheapest = connection_costs(s, side, work)
    for cell in range(CELLS):
        board[cell, first + MARKERS] = max(0, s.markers[cell] * sign(side)) / 3
        board[cell, first + NEARNESS] = max(0.0, 1 - work[0, cell] / 12)
        board[cell, first + URGENCY] = 2 / (1 + work[0, cell])
        board[cell, first + CHEAPEST] = work[0, cell] == cheapest and not has(s.held[side], cell)
    token = s.place if side == s.mover else s.origin
    token = s.tokens[side] if token == NOWHERE else token
    at = 0 if side == s.mover else 6
    summary[at], summary[at + 1] = count(s.colonies[side]) / 2, count(s.colonies[side]) == 3
    summary[at + 2], summary[at + 3] = min(cheapest, 16) / 6, 2 / (1 + cheapest)
    summary[at + 4], summary[at + 5] = token == CENTRE, has(INNER_PLACES, token)


@inline
def place_cells(s: State, place: int) -> tuple[int, int, int, int]:
    """For a legal compass action: cells it may mark, cells it may end on, and where the two tokens then stand."""
    own, other = (CENTRE, place) if s.stage == ROTATION else (place, s.tokens[1 - s.mover])
    if s.stage == FIRST_TOKEN or (s.stage == COMPASS and place == s.tokens[s.mover]):
        return 0, 0, own, other
    rotates = s.stage == COMPASS and s.mover == DOCTOR and place == CENTRE
    trails = ends = 0
    origins = ROTATIONS[other] if rotates else 1 << other
    while origins:
        behind, last = vector_cells(s, s.mover, X[own] - X[lowest(origins)], Y[own] - Y[lowest(origins)])
        trails, ends = trails | behind, ends | last
        origins &= origins - 1
    return trails, ends, own, other


@inline
def encode_places(s: State, legal: int, board: Array, cover: Array, facts: Array, known: Array) -> None:
    all_trails = all_ends = all_replies = 0
    while legal:
        place = lowest(legal)
        legal &= legal - 1
        trails, ends, own, other = place_cells(s, place)
        replies, choices = reply_cells(s, own, places_in_reach(1 - s.mover, other, own), known)
        for k, cells in enumerate((trails, ends, replies)):
            paint(cover[place - CELLS], k, cells, 1 / math.sqrt(max(1, count(cells))))
        row = facts[place - CELLS]
        row[0], row[1], row[2] = own == CENTRE, has(INNER_PLACES, own), (abs(X[own]) + abs(Y[own])) / 2
        row[3] = 0.0 if other == NOWHERE else (abs(X[own] - X[other]) + abs(Y[own] - Y[other])) / 3
        row[4], row[5], row[6], row[7] = count(trails) / 6, count(replies) / 12, choices / 6, choices == 0
        all_trails, all_ends, all_replies = all_trails | trails, all_ends | ends, all_replies | replies
    paint(board, MAY_MARK, all_trails, 1.0)
    paint(board, MAY_END, all_ends, 1.0)
    paint(board, REPLY, all_replies, 1.0)


@inline
def encode_route(s: State, board: Array, summary: Array, known: Array) -> None:
    if s.stage == CHARACTER:
        trails, ends = vector_cells(s, s.mover, s.dx, s.dy)
    else:
        trails, ends = route_cells(s, s.mover, s.route[s.route_length - 1], s.dx, s.dy)
        paint(board, HEAD, 1 << s.route[s.route_length - 1], 1.0)
    replies, choices = reply_cells(s, s.place, places_in_reach(1 - s.mover, s.origin, s.place), known)
    paint(board, OPEN, open_cells(s), 1.0)
    paint(board, MAY_MARK, trails | open_cells(s), 1.0)
    paint(board, MAY_END, ends, 1.0)
    paint(board, REPLY, replies, 1.0)
    summary[14], summary[15] = choices / 6, choices == 0


@kernel
def encode_all(
    states: Array, boards: Array, summaries: Array, covers: Array, places: Array, work: Array, known: Array
) -> None:
    for index in range(len(states)):
        s, board, summary = states[index], boards[index], summaries[index]
        for vector in range(len(known)):
            known[vector] = -1
        for side in range(DOCTOR, PLAGUE + 1):
            encode_side(s, side, board, summary, work)
        legal = legal_actions(s)
        paint(board, WORLD, s.worlds[HUMANITY], 1.0)
        paint(board, LEGAL, legal, 1.0)
        summary[12], summary[13] = s.mover == DOCTOR, (quota(s.mover) - s.marked_count) / 4
        for cell in range(CELLS):
            row = board[cell]
            row[ONES], row[IS_DOCTOR], row[MARKERS_LEFT] = 1.0, summary[12], summary[13]
            row[IN_SETUP], row[ON_COMPASS] = s.stage < COMPASS, legal > BOARD
            row[ON_ROUTE], row[MARKING] = CHARACTER <= s.stage <= STEP, s.stage == MARKER
        if legal > BOARD:
            encode_places(s, legal, board, covers[index], places[index], known)
        elif CHARACTER <= s.stage <= MARKER:
            encode_route(s, board, summary, known)


def encode(states: Array) -> tuple[Array, ...]:
    """The four float32 inputs for each state, with the board as [N, 6, 6, 32] and the cover as [N, 25, 108]."""
    n = len(states)
    shapes = ((CELLS, BOARD_PLANES), (SUMMARY,), (PLACES, CELLS, COVERS), (PLACES, PLACE_FACTS))
    boards, summaries, covers, places = (np.zeros((n, *shape), np.float32) for shape in shapes)
    encode_all(states, boards, summaries, covers, places, np.empty((6, CELLS), np.int64), np.empty(81, np.int64))
    return boards.reshape(n, 6, 6, BOARD_PLANES), summaries, covers.reshape(n, PLACES, CELLS * COVERS), places
