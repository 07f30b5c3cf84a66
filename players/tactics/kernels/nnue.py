"""`expert`'s network, which corrects the evaluation's weighted sum. It is an NNUE, as in Stockfish.

Its inputs are bits, held in words of 36. Most words are sets of cells; then come the tokens, and counts in unary. The
hidden layer is a sum of one row of weights for each bit that is set. The sum for the last position evaluated is kept,
so the next costs only the bits that differ. Everything is in integers, so it plays the same on every machine.
"""

import numpy as np

from players.tactics.kernels.decorators import inline, inner, kernel
from players.tactics.kernels.evaluation import (
    MAX_SCORE,
    connection_distance,
    distance_score,
    quick_score,
    range_of,
    reach_of,
    route_count,
)
from players.tactics.kernels.vectors import ONE_BITS, WIDTH, activated_dot, add_or_subtract
from referee.rules.bits import count, has, lowest
from referee.rules.geometry import BOARD
from referee.rules.state import Array, State, Struct, character_cells
from referee.types import CELLS

_PER_SIDE = 17
CELL_WORDS = 2 * _PER_SIDE
TOKEN_WORDS = 2
WORDS = CELL_WORDS + TOKEN_WORDS + 3
HIDDEN = WIDTH
ONE = 1 << ONE_BITS
"""The integer that stands for 1 in the hidden layer and in scores."""

NETWORK = np.dtype(
    [
        ("hidden", "i2", (2, WORDS * CELLS, HIDDEN)),  # each field is by the side to move
        ("hidden_bias", "i2", (2, HIDDEN)),
        ("output", "i2", (2, HIDDEN)),
        ("output_bias", "i4", 2),
    ]
)
ACCUMULATOR = np.dtype(
    [
        ("words", "i8", WORDS),  # work space
        ("last_words", "i8", (2, WORDS)),  # the rest is by the side to move, and all zeros is a valid start
        ("sums", "i2", (2, HIDDEN)),
        ("gain", "i8", 2),  # by how much the last full evaluation exceeded its quick score
    ]
)


@inline
def _unary(number: int, width: int) -> int:
    return (1 << max(0, min(number, width))) - 1


@inline
def _write_side(table: Struct, s: State, side: int, words: Array) -> int:
    """Returns the side's connection distance."""
    held, standing = s.held[side], character_cells(s, side)
    own, enemy, empty = held & ~s.colonies[side], s.held[1 - side] & ~s.colonies[1 - side], ~(held | s.held[1 - side])
    reach, in_range, growing = reach_of(table, s, side), range_of(table, s, side), own & ~s.settled[side]
    at = side * _PER_SIDE
    words[at], words[at + 1], words[at + 2] = held, held & s.twos, held & s.threes
    words[at + 3], words[at + 4] = held & s.fours, s.colonies[side]
    words[at + 5], words[at + 6], words[at + 7] = standing, standing & own, standing & enemy
    words[at + 8], words[at + 9], words[at + 10] = reach & empty, reach & enemy, reach & own
    words[at + 11], words[at + 12], words[at + 13] = in_range & empty, in_range & enemy, in_range & own
    words[at + 14], words[at + 15] = growing & s.threes, growing & s.twos & in_range
    words[at + 16] = held & table.traffic[2]
    words[CELL_WORDS + side] = 1 << s.tokens[side] - CELLS
    distance = connection_distance(s, side, reach)
    counts = _unary(distance, 5) | _unary(connection_distance(s, side, in_range), 5) << 5
    counts |= _unary(count(s.colonies[side]), 3) << 10 | _unary(route_count(table, s, side) // 2, 11) << 13
    words[CELL_WORDS + TOKEN_WORDS + side] = (counts | _unary(count(in_range) // 2, 12) << 24) & BOARD
    return distance


@inline
def _write_inputs(table: Struct, s: State, weights: Array, score: int, words: Array) -> int:
    """`score` is the quick score. Returns the whole weighted sum."""
    for side in range(2):
        score += distance_score(s, weights, side, _write_side(table, s, side, words))
    words[WORDS - 1] = _unary(s.turn // 2, 12) | _unary((score + 800) // 100, 16) << 12
    return score


@inline
def _correction(side: int, network: Struct, accumulator: Struct) -> int:
    words, sums = accumulator.words, accumulator.sums[side]
    for word in range(WORDS):
        changed = words[word] ^ accumulator.last_words[side, word]
        accumulator.last_words[side, word] = words[word]
        while changed:
            bit = lowest(changed)
            add_or_subtract(sums, network.hidden[side, word * CELLS + bit], has(words[word], bit))
            changed &= changed - 1
    total = activated_dot(sums, network.hidden_bias[side], network.output[side])
    return int((total >> ONE_BITS) + network.output_bias[side])


@inner
def evaluate_with_network(table: Struct, s: State, engine: Struct, accumulator: Struct, ceiling: int) -> int:
    """The score for the side to move.

    Positions that are evaluated one after another are alike. So the quick score plus the last one's gain is a fair
    guess, and if that is above `ceiling` it will do.
    """
    quick = quick_score(table, s, engine.weights)
    if quick + accumulator.gain[s.mover] <= ceiling:
        score = _write_inputs(table, s, engine.weights, quick, accumulator.words)
        accumulator.gain[s.mover] = score + _correction(s.mover, engine.network, accumulator) - quick
    return int(max(-MAX_SCORE, min(MAX_SCORE, quick + accumulator.gain[s.mover])))


@kernel
def write_inputs(tables: Array, states: Array, weights: Array, words: Array, scores: Array) -> None:
    """Write the inputs [N, `WORDS`] and the weighted sums [N] of some states on the same tiles, for training."""
    for index in range(len(states)):
        quick = quick_score(tables[0], states[index], weights)
        scores[index] = _write_inputs(tables[0], states[index], weights, quick, words[index])
