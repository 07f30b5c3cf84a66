"""The input encoding `planes-1`, which describes a position, even in the set-up, from the side to move's perspective.

A turn begins with the choice of a *place* on the compass, a 5×5 grid. That choice determines the *routes* along which
the side's characters may move and mark cells.

One position is encoded as four float32 arrays:

- board [36, 32]: the tower's input planes, indexed by cell.
- summary [22]: global features, for the heads.
- cover [25, 36, 3]: for each legal compass place, the cells that its routes can mark, the cells on which they can end,
  and the cells that the opponent's reply can mark. Each set of cells is scaled to unit norm.
- places [25, 14]: features of each legal compass place.

Saved networks depend on these exact values. To change any of them, add a new encoding.
"""

import math

import numpy as np

from players.jit import inline, inner, kernel
from players.networks.encoding.connection_distance import distance_by_cell
from players.networks.encoding.lookahead import (
    MEMO_ROWS,
    Lookahead,
    merge,
    no_lookahead,
    place_lookahead,
    reply_lookahead,
    routes_lookahead,
    vector_lookahead,
)
from referee.rules.bits import count, has, lowest
from referee.rules.geometry import BOARD, INNER_PLACES, X, Y
from referee.rules.legal import legal_actions, open_cells
from referee.rules.play import quota
from referee.rules.state import (
    CHARACTER,
    COMPASS,
    DOCTOR,
    HUMANITY,
    MARKER,
    NOWHERE,
    PLAGUE,
    ROTATION,
    Array,
    State,
    character_cells,
    empty_state,
    sign,
    world_of,
)
from referee.types import CELLS, CENTRE

BOARD_PLANES, SUMMARY, PLACES, COVERS, PLACE_FACTS = 32, 22, 25, 3, 14

# The indices of the board's planes. The first nine describe the side to move, and the next nine its opponent.
MARKERS, HELD, COLONIES, FIVES, SETTLED, CHARACTERS, NEARNESS, URGENCY, CHEAPEST, PER_SIDE = range(10)
WORLD, LEGAL, OPEN, HEAD, MAY_MARK, MAY_END, BEST, REPLY, BEST_REPLY = range(18, 27)
ONES, IS_DOCTOR, MARKERS_LEFT, ON_COMPASS, MARKING = range(27, 32)


@inner
def paint(planes: Array, plane: int, cells: int, value: float) -> None:
    """Set `planes[cell, plane]` to `value` for each cell in the bitmask `cells`. `planes` has shape [36, planes]."""
    cells &= BOARD
    while cells:
        planes[lowest(cells), plane] = value
        cells &= cells - 1


@inline
def encode_side(s: State, side: int, board: Array, summary: Array, work: Array) -> None:
    """Write one side's nine planes into `board` [36, 32], and its six global features into `summary` [22].

    `work` is the scratch array [3, 36] for `distance_by_cell`.
    """
    first = 0 if side == s.mover else PER_SIDE
    characters = character_cells(s, side)
    if side == s.mover and s.route_length:
        characters = characters & ~(1 << s.route[0]) | 1 << s.route[s.route_length - 1]
    paint(board, first + HELD, s.held[side], 1.0)
    paint(board, first + COLONIES, s.colonies[side], 1.0)
    paint(board, first + FIVES, s.fives & s.held[side], 1.0)
    paint(board, first + SETTLED, s.settled[side], 1.0)
    paint(board, first + CHARACTERS, characters, 1.0)
    cheapest = distance_by_cell(s, side, work)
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
def urgency(distance: int) -> float:
    """Return a score in (0, 1] for how close a side is to winning by linking opposite edges.

    `distance` is the number of markers that the side still needs. The score is 1 if it needs no more.
    """
    return 1 / (1 + distance)


@inline
def encode_places(s: State, legal: int, cover: Array, facts: Array, memo: Array) -> tuple[Lookahead, Lookahead]:
    """Write the input features of each legal place on the compass, the 5×5 grid on which a turn's movement is chosen.

    Args:
        s: A position whose next action is a compass place.
        legal: A bitmask of the legal actions.
        cover: Shape [25, 36, 3], zeroed. Receives the cells that each place reaches.
        facts: Shape [25, 14], zeroed. Receives the features of each place.
        memo: The cache for `vector_lookahead`.

    Returns:
        The `Lookahead` of the mover's routes over all places, and that of the opponent's replies. The distance in the
        second is the number of markers that the opponent would still need to link opposite edges after its best reply,
        if the mover chooses the place that makes this number largest.
    """
    all_own, all_replies, safest = no_lookahead(), no_lookahead(), 0
    while legal:
        place = lowest(legal)
        legal &= legal - 1
        token, other = (CENTRE, place) if s.stage == ROTATION else (place, s.tokens[1 - s.mover])
        if s.stage == ROTATION:
            own = vector_lookahead(s, s.mover, -X[place], -Y[place], memo)
        elif s.stage == COMPASS and place != s.tokens[s.mover]:
            own = place_lookahead(s, s.mover, place, other, memo)
        else:
            own = no_lookahead()
        reply, choices = reply_lookahead(s, token, other, memo)
        for k, cells in enumerate((own.trails, own.ends, reply.trails)):
            paint(cover[place - CELLS], k, cells, 1 / math.sqrt(max(1, count(cells))))
        row = facts[place - CELLS]
        row[0], row[1], row[2] = token == CENTRE, has(INNER_PLACES, token), (abs(X[token]) + abs(Y[token])) / 2
        row[3] = 0.0 if other == NOWHERE else (abs(X[token] - X[other]) + abs(Y[token] - Y[other])) / 3
        row[4], row[5], row[6], row[7] = count(own.trails) / 6, count(reply.trails) / 12, choices / 6, choices == 0
        row[8], row[9], row[10] = own.distance == 0, 2 * urgency(own.distance), own.distance / 3
        row[11], row[12], row[13] = reply.distance == 0, 2 * urgency(reply.distance), reply.distance / 3
        all_own, all_replies, safest = merge(all_own, own), merge(all_replies, reply), max(safest, reply.distance)
    return all_own, Lookahead(all_replies.trails, all_replies.ends, safest, all_replies.best)


@inline
def encode_route(s: State, board: Array, summary: Array, memo: Array) -> tuple[Lookahead, Lookahead]:
    """Write the features of a turn whose compass place is already chosen into `board` [36, 32] and `summary` [22].

    If the route is complete, this also moves the character in `s` to the route's end, so `s` must be a copy.

    Returns:
        The `Lookahead` of the rest of this turn, and that of the opponent's reply.
    """
    if s.stage == CHARACTER:
        own = vector_lookahead(s, s.mover, s.dx, s.dy, memo)
    else:
        head = s.route[s.route_length - 1]
        own = routes_lookahead(s, s.mover, head, s.dx, s.dy, s.trail, quota(s.mover) - s.marked_count, memo)
        paint(board, HEAD, 1 << head, 1.0)
        if s.stage == MARKER:
            s.characters[s.mover, world_of(s, head)] = head
    reply, choices = reply_lookahead(s, s.place, s.origin, memo)
    paint(board, OPEN, open_cells(s), 1.0)
    summary[14], summary[15] = choices / 6, choices == 0
    return own, reply


@inline
def encode_lookaheads(own: Lookahead, reply: Lookahead, board: Array, summary: Array) -> None:
    """Write the features that show what the side to move can reach in this turn, and the opponent in its reply.

    They go into `board` [36, 32] and `summary` [22].
    """
    paint(board, MAY_MARK, own.trails, 1.0)
    paint(board, MAY_END, own.ends, 1.0)
    paint(board, REPLY, reply.trails, 1.0)
    paint(board, BEST, own.best, 0.5 + urgency(own.distance))
    paint(board, BEST_REPLY, reply.best, 0.5 + urgency(reply.distance))
    for k, distance in enumerate((own.distance, reply.distance)):
        summary[16 + 3 * k], summary[17 + 3 * k], summary[18 + 3 * k] = (
            distance == 0,
            2 * urgency(distance),
            distance / 3,
        )


@kernel
def encode_all(
    states: Array, boards: Array, summaries: Array, covers: Array, places: Array, work: Array, memo: Array, copy: Array
) -> None:
    """Encode a batch of positions into zeroed float32 arrays.

    Args:
        states: Shape [N], dtype `STATE`.
        boards: Output of shape [N, 36, 32].
        summaries: Output of shape [N, 22].
        covers: Output of shape [N, 25, 36, 3].
        places: Output of shape [N, 25, 14].
        work: Shape [3, 36], int64. Scratch space for `distance_by_cell`.
        memo: Shape [2, `MEMO_ROWS`, 4], int64. Scratch space for `vector_lookahead`.
        copy: Shape [1], dtype `STATE`. Scratch space for the position being encoded.
    """
    for index in range(len(states)):
        copy[0] = states[index]
        s, board, summary = copy[0], boards[index], summaries[index]
        for side in range(DOCTOR, PLAGUE + 1):
            encode_side(s, side, board, summary, work)
            for slot in range(MEMO_ROWS):
                memo[side, slot, 0] = -1
        legal = legal_actions(s)
        paint(board, WORLD, s.worlds[HUMANITY], 1.0)
        paint(board, LEGAL, legal, 1.0)
        summary[12], summary[13] = s.mover == DOCTOR, (quota(s.mover) - s.marked_count) / 4
        own = reply = no_lookahead()
        if legal > BOARD:
            own, reply = encode_places(s, legal, covers[index], places[index], memo)
        elif CHARACTER <= s.stage <= MARKER:
            own, reply = encode_route(s, board, summary, memo)
        encode_lookaheads(own, reply, board, summary)
        for cell in range(CELLS):
            row = board[cell]
            row[ONES], row[IS_DOCTOR], row[MARKERS_LEFT] = 1.0, summary[12], summary[13]
            row[ON_COMPASS], row[MARKING] = legal > BOARD, s.stage == MARKER


def encode(states: Array) -> tuple[Array, ...]:
    """Encode positions as `planes-1` inputs.

    Args:
        states: Shape [N], dtype `STATE`.

    Returns:
        Four float32 arrays: `board` [N, 6, 6, 32], `summary` [N, 22], `cover` [N, 25, 108] and `places` [N, 25, 14].
    """
    n = len(states)
    shapes = ((CELLS, BOARD_PLANES), (SUMMARY,), (PLACES, CELLS, COVERS), (PLACES, PLACE_FACTS))
    boards, summaries, covers, places = (np.zeros((n, *shape), np.float32) for shape in shapes)
    work, memo = np.empty((3, CELLS), np.int64), np.empty((2, MEMO_ROWS, len(Lookahead._fields)), np.int64)
    encode_all(states, boards, summaries, covers, places, work, memo, empty_state())
    return boards.reshape(n, 6, 6, BOARD_PLANES), summaries, covers.reshape(n, PLACES, CELLS * COVERS), places
