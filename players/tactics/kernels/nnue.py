"""The `expert` player's NNUE (efficiently updatable neural network, as in Stockfish).

The network outputs a correction to the linear evaluation. Its inputs are binary, and are packed into `WORDS` words of
36 bits: bitmasks of cells first, then the two compass tokens, then counts in unary (thermometer) code.

The hidden layer's pre-activation is the sum of one row of weights per set bit. An accumulator keeps that sum for the
last position evaluated, so the next evaluation adds or subtracts only the rows of the bits that changed. All arithmetic
is in integers, so the results are the same on every machine.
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
"""The fixed-point representation of 1.0, in the hidden layer and in scores."""

NETWORK = np.dtype(
    [
        ("hidden", "i2", (2, WORDS * CELLS, HIDDEN)),  # the first axis of every field is the side to move
        ("hidden_bias", "i2", (2, HIDDEN)),
        ("output", "i2", (2, HIDDEN)),
        ("output_bias", "i4", 2),
    ]
)
ACCUMULATOR = np.dtype(
    [
        ("words", "i8", WORDS),  # scratch space for the current position's inputs
        (
            "last_words",
            "i8",
            (2, WORDS),
        ),  # this field and those below are indexed by side to move, and may start at zero
        ("sums", "i2", (2, HIDDEN)),
        ("gain", "i8", 2),  # the last full evaluation minus its quick score
    ]
)


@inline
def _unary(number: int, width: int) -> int:
    """Encode a number in unary: set that many low bits, with the number clipped to [0, `width`]."""
    return (1 << max(0, min(number, width))) - 1


@inline
def _write_side(table: Struct, s: State, side: int, words: Array) -> int:
    """Write one side's input words into `words` (shape [`WORDS`]), and return that side's connection distance."""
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
    """Write all inputs into `words` (shape [`WORDS`]), and return the full linear evaluation.

    `score` must be the position's `quick_score`.
    """
    for side in range(2):
        score += distance_score(s, weights, side, _write_side(table, s, side, words))
    words[WORDS - 1] = _unary(s.turn // 2, 12) | _unary((score + 800) // 100, 16) << 12
    return score


@inline
def _correction(side: int, network: Struct, accumulator: Struct) -> int:
    """Update the accumulator for the inputs in `accumulator.words`, and return the network's output in score units."""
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
    """Return the linear evaluation plus the network's correction, for the side to move.

    Evaluation is lazy. Consecutive positions in a search are similar, so the function first estimates the score as
    `quick_score` plus the amount that the previous full evaluation added to its quick score. If that estimate exceeds
    `ceiling`, it is returned without running the network.
    """
    quick = quick_score(table, s, engine.weights)
    if quick + accumulator.gain[s.mover] <= ceiling:
        score = _write_inputs(table, s, engine.weights, quick, accumulator.words)
        accumulator.gain[s.mover] = score + _correction(s.mover, engine.network, accumulator) - quick
    return int(max(-MAX_SCORE, min(MAX_SCORE, quick + accumulator.gain[s.mover])))


@kernel
def write_inputs(tables: Array, states: Array, weights: Array, words: Array, scores: Array) -> None:
    """Compute the network's training inputs for a batch of positions on the same board.

    Args:
        tables: Shape [1], dtype `ROUTE_TABLE`.
        states: Shape [N], dtype `SEARCH_STATE`.
        weights: The linear evaluation's weights (see `evaluate`).
        words: Shape [N, `WORDS`], int64. Receives the packed input bits.
        scores: Shape [N], int64. Receives the linear evaluations.
    """
    for index in range(len(states)):
        quick = quick_score(tables[0], states[index], weights)
        scores[index] = _write_inputs(tables[0], states[index], weights, quick, words[index])
