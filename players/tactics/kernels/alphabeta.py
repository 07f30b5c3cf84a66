"""Principal variation search (PVS) over whole turns, with iterative deepening and a transposition table.

The search also uses the history heuristic, late move reductions and late move pruning. It keeps an explicit stack of
frames instead of recursing, so that it can pause and resume. A ply is one whole turn here.

Scores are for the side to move (negamax), and a win in turn t scores `WIN - t`. A node prunes no turn until it has
found one that does not lose, so a score whose magnitude exceeds `PROVEN` is a proof.
"""

import numpy as np

from players.tactics.kernels.decorators import inline, inner, kernel
from players.tactics.kernels.evaluation import evaluate
from players.tactics.kernels.nnue import ACCUMULATOR, evaluate_with_network
from players.tactics.kernels.state import exact_key
from players.tactics.kernels.turns import (
    HISTORY_SHAPE,
    MAX_LEGAL_TURNS,
    MAX_ROUTES,
    NO_TURN,
    PRIORITY,
    TURN_MASK,
    add_turns,
    list_routes,
    list_turns,
    make_turn,
    take_best,
    update_history,
)
from players.tactics.kernels.wins import winning_turn
from referee.rules.bits import highest
from referee.rules.placements import MAX_PLACEMENTS
from referee.rules.rng import mix
from referee.rules.state import DOCTOR, PLAGUE, Array, State, Struct
from referee.types import TURN_LIMIT

WIN, PROVEN = 30_000, 29_000
MAX_DEPTH = 40
_INFINITY, _UNFINISHED = 31_000, 32_000
_LOWER, _UPPER = 1, 2
_FIRST_TURN, _LIKELY_TURNS, _ALL_TURNS, _CUT_OFF = range(4)
_REDUCED, _NULL_WINDOW, _FULL_WINDOW = range(3)

_NOISE = 8
"""The maximum magnitude of the seeded noise that is added to each evaluation."""

HEADER = np.dtype(
    [
        ("seed", "i8"),
        ("given", "i8"),  # if not 0, the root is restricted to this many turns, which are already in its frame
        ("margin", "i8"),  # root turns within this distance of the best score get exact scores
        ("enough", "i8"),  # if not 0, no new iteration starts after this many nodes
        ("nodes", "i8"),
        ("ply", "i8"),
        ("done", "i8"),
        ("depth", "i8"),  # the depth of the last completed iteration
        ("turn", "i8"),  # the best root turn so far
        ("score", "i8"),
        ("scored", "i8"),  # the number of root turns that the latest iteration has searched
        ("scored_turns", "i8", MAX_LEGAL_TURNS + 1),  # those turns, each with its score in the priority bits
        ("history", "i8", HISTORY_SHAPE),
        ("accumulator", ACCUMULATOR),
        ("routes", "i8", MAX_ROUTES),  # this field and those below are scratch space
        ("placements", "i8", MAX_PLACEMENTS + 1),
        ("work", "i8", MAX_PLACEMENTS + 1),
    ]
)
"""The state of a search as a whole: its options, its progress, its best result so far, and scratch arrays."""
FRAME = np.dtype(
    [
        ("key", "i8"),
        ("depth", "i8"),
        ("first_alpha", "i8"),
        ("alpha", "i8"),
        ("beta", "i8"),
        ("best", "i8"),
        ("best_turn", "i8"),
        ("first_turn", "i8"),  # the turn to try first, from the transposition table or the previous iteration
        ("stage", "i8"),
        ("size", "i8"),
        ("taken", "i8"),
        ("searched", "i8"),  # the number of searched turns that were not proven to lose
        ("turn", "i8"),  # the turn being searched
        ("window", "i8"),
        ("reduction", "i8"),
        ("again", "i8"),  # whether `turn` needs a re-search, at full depth or with a wider window
        ("turns", "i8", MAX_LEGAL_TURNS),
    ]
)
"""One frame of the search stack, which holds the state of one node."""
ENTRY = np.dtype([("key", "i8"), ("turn", "i8"), ("score", "i4"), ("depth", "i2"), ("bound", "i2")])
"""One transposition-table entry. `bound` has the flags `_LOWER` and `_UPPER`, and has both for an exact score."""


@inner
def _static_score(h: Struct, table: Struct, s: State, engine: Struct, ceiling: int) -> int:
    """Return the static evaluation, plus seeded noise so that different seeds give different games.

    `ceiling` is the threshold for lazy evaluation (see `evaluate`). The call counts as one node.
    """
    h.nodes += 1
    if s.turn > TURN_LIMIT:
        return 0
    noise = (mix(h.seed ^ s.held[DOCTOR], s.held[PLAGUE]) & 255) - 128
    if engine.has_network:
        score = evaluate_with_network(table, s, engine, h.accumulator, ceiling)
    else:
        score = evaluate(table, s, engine.weights, ceiling)
    return int(score + (noise * _NOISE >> 7))


@inline
def _open_frame(f: Struct, depth: int, alpha: int, beta: int, first_turn: int) -> None:
    """Initialise a stack frame with its depth, its alpha-beta window, and the turn to try first (or `NO_TURN`)."""
    f.depth, f.first_alpha, f.alpha, f.beta = depth, alpha, alpha, beta
    f.best, f.best_turn, f.first_turn = -_INFINITY, first_turn, first_turn
    f.stage, f.size, f.taken, f.searched, f.again = _FIRST_TURN, 0, 0, 0, 0


@inner
def _close_frame(h: Struct, table: Struct, s: State, f: Struct, entries: Array) -> int:
    """Finish a node: update the history heuristic and the transposition table, and return the node's score."""
    if f.best > f.first_alpha:
        update_history(table, s.mover, f.best_turn, min(512, 32 * f.depth * f.depth), h.history)
    entry = entries[f.key & len(entries) - 1]
    if entry.key == f.key or entry.depth <= f.depth + 2:
        entry.key, entry.turn, entry.score, entry.depth = f.key, f.best_turn, f.best, f.depth
        entry.bound = (_LOWER if f.best > f.first_alpha else 0) | (_UPPER if f.best < f.beta else 0)
    return int(f.best)


@inner
def _try_last_turn(h: Struct, table: Struct, states: Array, ply: int, f: Struct, turn: int, engine: Struct) -> int:
    """Evaluate one turn of a depth-1 node, update the node's best turn and alpha, and return the turn's score."""
    states[ply + 1] = states[ply]
    child = states[ply + 1]
    make_turn(table, child, turn)
    score = -_static_score(h, table, child, engine, engine.lazy_margin - f.alpha)
    # Check for an immediate win by the opponent only if this turn would otherwise become the best.
    matters = score > f.best and (score > f.alpha or f.best < -PROVEN)
    if matters and child.turn <= TURN_LIMIT and winning_turn(table, child, h.work) != NO_TURN:
        score = child.turn - WIN
    if score > f.best:
        f.best, f.best_turn, f.alpha = score, turn, max(f.alpha, score)
    return score


@inner
def _search_last_turn(h: Struct, table: Struct, states: Array, ply: int, f: Struct, engine: Struct) -> None:
    """Search a depth-1 node to completion, generating each route's marker placements only when that route is tried."""
    s = states[ply]
    if f.first_turn != NO_TURN:
        _try_last_turn(h, table, states, ply, f, f.first_turn, engine)
        if f.best >= f.beta:
            return
    routes = list_routes(table, s, h.history, h.routes)
    for attempt in range(2):
        for taken in range(routes):
            bare_turn = take_best(h.routes, taken, routes)
            for k in range(add_turns(table, s, bare_turn, attempt == 0, h.placements, 0)):
                score = _try_last_turn(h, table, states, ply, f, h.placements[k], engine)
                if f.best >= f.beta:
                    return
                if f.best > -PROVEN and score + engine.route_margin < f.alpha:
                    break
            if taken + 1 >= engine.last_turn_routes and f.best > -PROVEN:
                return
            if f.best > -PROVEN:
                update_history(table, s.mover, bare_turn, -8, h.history)
        if f.best > -PROVEN or s.mover == PLAGUE:
            return


@inner
def _enter(h: Struct, table: Struct, states: Array, ply: int, f: Struct, entries: Array, engine: Struct) -> int:
    """Start a node whose frame has been initialised, and probe the transposition table.

    Returns:
        The node's score if it is terminal, a leaf, or decided by the table. Otherwise `_UNFINISHED`, and the node's
        turns must be searched.
    """
    s = states[ply]
    h.nodes += f.depth > 0
    static = 0 if f.depth > 0 else _static_score(h, table, s, engine, _INFINITY)
    if s.turn > TURN_LIMIT:
        return 0
    if winning_turn(table, s, h.work) != NO_TURN:
        return int(WIN - s.turn)
    if f.depth <= 0:
        return static
    first, second, third = exact_key(s)
    f.key = mix(mix(mix(first, s.turn), second), third)
    entry = entries[f.key & len(entries) - 1]
    if entry.key == f.key:
        f.first_turn = f.best_turn = entry.turn
        decides = (entry.bound & _LOWER != 0 and entry.score >= f.beta) or (
            entry.bound & _UPPER != 0 and entry.score <= f.alpha
        )
        if decides and (entry.depth >= f.depth or abs(entry.score) > PROVEN):
            return int(entry.score)
    return _UNFINISHED


@inner
def _list_in_order(h: Struct, table: Struct, states: Array, ply: int, f: Struct, engine: Struct) -> None:
    """Generate a node's turns into `f.turns`, each with a move-ordering priority.

    Move generation is staged, and `f.stage` says whether to generate only the promising turns or all of them. A root
    that is restricted to given turns (`h.given`) keeps those instead.
    """
    if ply == 0 and h.given:
        f.size, f.stage = h.given, _ALL_TURNS
    else:
        f.size = list_turns(table, states[ply], f.stage == _LIKELY_TURNS, h.history, h.routes, f.turns)
    f.taken = 0
    for k in range(f.size if f.depth >= engine.sort_depth else 0):
        turn = f.turns[k] & TURN_MASK
        states[ply + 1] = states[ply]
        make_turn(table, states[ply + 1], turn)
        f.turns[k] = -_static_score(h, table, states[ply + 1], engine, _INFINITY) << PRIORITY | turn


@inline
def _reduction(f: Struct, engine: Struct) -> int:
    """Return the late move reduction, in plies, for the frame's current turn.

    The reduction grows with the number of turns already searched, with the depth, and with how far the turn's static
    evaluation is below alpha. It is always even, so that the same side plays the last turn of the line: scores taken
    after turns of different sides are not comparable.
    """
    shortfall = max(0, f.alpha - (f.turns[f.taken - 1] >> PRIORITY))
    sixteenths = engine.reduction * highest(f.searched) * (1 + highest(f.depth)) + shortfall // 16
    return int(min(sixteenths // 16, f.depth - 2) & ~1)


@inner
def _choose_turn(h: Struct, table: Struct, states: Array, ply: int, f: Struct, engine: Struct) -> bool:
    """Select the frame's next turn to search, with its window and reduction. Return False if no turn is left."""
    if f.again:
        f.again = 0
        return True
    f.reduction, f.window = 0, _FULL_WINDOW
    if f.stage == _CUT_OFF or (ply > 0 and f.searched >= engine.turns_per_depth * f.depth):
        return False
    if f.stage == _FIRST_TURN and f.first_turn != NO_TURN and f.best == -_INFINITY:
        f.turn = f.first_turn
        return True
    while True:
        if f.taken == f.size:
            widens = f.stage == _LIKELY_TURNS and f.best < -PROVEN and states[ply].mover == DOCTOR
            if f.stage != _FIRST_TURN and not widens:
                return False
            f.stage += 1
            _list_in_order(h, table, states, ply, f, engine)
        f.turn = take_best(f.turns, f.taken, f.size)
        f.taken += 1
        if f.turn != f.first_turn:
            break
    if f.searched > 0:
        f.reduction = _reduction(f, engine) if f.depth >= engine.sort_depth and f.alpha < PROVEN else 0
        f.window = _REDUCED if f.reduction else _NULL_WINDOW
    return True


@inner
def _back_up(h: Struct, ply: int, f: Struct, score: int) -> None:
    """Update a frame with the score of its current turn.

    If a reduced or null-window search exceeded alpha, schedule a re-search of the turn instead, unless a null-window
    search already reached beta.
    """
    if score > f.alpha and (f.window == _REDUCED or (f.window == _NULL_WINDOW and score < f.beta)):
        f.window, f.reduction, f.again = f.window + 1, 0, 1
        return
    f.searched += score > -PROVEN
    if ply == 0:
        h.scored = min(MAX_LEGAL_TURNS, h.scored) + 1 if f.best > -_INFINITY else 1
        h.scored_turns[h.scored - 1] = score << PRIORITY | f.turn
    if score > f.best:
        f.best = score
        if score > f.alpha or f.best_turn == NO_TURN:
            f.best_turn, f.alpha = f.turn, max(f.alpha, score - h.margin if ply == 0 else score)
        if score >= f.beta:
            f.stage = _CUT_OFF
        if ply == 0 and score > -PROVEN:
            h.turn, h.score = f.turn, score


@inline
def _needs_alternative(root: Struct) -> bool:
    """Return whether the root's best turn has just been proven to lose, with no alternative to it generated yet.

    That turn is the best of the previous iteration of iterative deepening. It is searched before the root's other turns
    are generated.
    """
    return bool(-_INFINITY < root.best < -PROVEN and root.size == 0)


@kernel
def advance(
    headers: Array, tables: Array, states: Array, frames: Array, entries: Array, engines: Array, nodes: int, budget: int
) -> bool:
    """Start or resume a search. The result does not depend on where the search pauses.

    Before the first call, zero `entries` and every field of the header from `nodes` on.

    Args:
        headers: Shape [1], dtype `HEADER`. Receives the best turn, its score and the depth.
        tables: Shape [1], dtype `ROUTE_TABLE`.
        states: Shape [`MAX_DEPTH` + 1], dtype `SEARCH_STATE`. The stack of positions, with the root in `states[0]`.
        frames: Shape [`MAX_DEPTH` + 1], dtype `FRAME`. The search stack.
        entries: Dtype `ENTRY`. The transposition table, whose length is a power of two.
        engines: Shape [1], dtype `ENGINE`.
        nodes: Pause when the total node count reaches this number.
        budget: Finish when the total node count reaches this number. The first iteration is always completed.

    Returns:
        Whether the search has finished.
    """
    h, table, root, engine = headers[0], tables[0], frames[0], engines[0]
    if h.nodes == 0:
        h.nodes, h.turn = 1, NO_TURN if h.given else winning_turn(table, states[0], h.work)
        if h.turn != NO_TURN:
            h.score, h.depth, h.done = WIN - states[0].turn, 1, 1
            h.scored, h.scored_turns[0] = 1, h.score << PRIORITY | h.turn
        _open_frame(root, 1, -_INFINITY, _INFINITY, NO_TURN)
    while not h.done and (h.nodes < min(nodes, budget) or h.depth == 0 or _needs_alternative(root)):
        ply = h.ply
        f = frames[ply]
        is_last = ply > 0 and f.depth == 1
        if is_last:
            _search_last_turn(h, table, states, ply, f, engine)
        if not is_last and _choose_turn(h, table, states, ply, f, engine):
            states[ply + 1] = states[ply]
            make_turn(table, states[ply + 1], f.turn)
            beta = f.beta if f.window == _FULL_WINDOW else f.alpha + 1
            _open_frame(frames[ply + 1], f.depth - 1 - f.reduction, -beta, -f.alpha, NO_TURN)
            score = _enter(h, table, states, ply + 1, frames[ply + 1], entries, engine)
        elif ply > 0:
            score, ply = _close_frame(h, table, states[ply], f, entries), ply - 1
        else:
            h.turn, h.score, h.depth = root.best_turn, root.best, root.depth
            h.done = abs(root.best) > PROVEN or root.depth + engine.depth_step > MAX_DEPTH or 0 < h.enough <= h.nodes
            _open_frame(root, root.depth + engine.depth_step, -_INFINITY, _INFINITY, root.best_turn)
            continue
        if score == _UNFINISHED:
            h.ply = ply + 1
        else:
            h.ply = ply
            _back_up(h, ply, frames[ply], -score)
    if not h.done and h.nodes >= budget:
        h.done = 1
        if -_INFINITY < root.best < -PROVEN and root.taken < root.size:
            # Every turn searched in this iteration loses, including the previous best, so play an unrefuted turn.
            h.turn = root.turn if h.ply > 0 else take_best(root.turns, root.taken, root.size)
    return bool(h.done)
