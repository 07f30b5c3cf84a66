"""The policy and value heads of the built-in architecture `ArenaNet`, as one compiled CPU kernel.

A small network's heads are ten tiny layers. If they were called one by one from Python, the call overhead would exceed
the cost of the whole forward pass on a batch of a few positions. Such small batches are usual in short matches, and in
tournaments between many networks.
"""

from players.networks.backends.cpu.kernels import linear_rows
from players.networks.backends.cpu.matmul import PANEL, multiply
from players.networks.backends.cpu.target import inline, inner, kernel
from referee.rules.state import Array

_NO_FLOOR = -float("inf")


@inline
def _add(total: Array, term: Array) -> None:
    for index in range(len(term)):
        total[index] += term[index]


@inner
def _pool(features: Array, channels: int, summary: Array, out: Array) -> None:
    """Write one position's pooled features to `out`: each channel's mean and maximum over the board cells.

    The position's global input features (`summary`) are written after them.
    """
    mean, largest, rest = out[:channels], out[channels : 2 * channels], out[2 * channels :]
    for channel in range(channels):
        mean[channel] = largest[channel] = features[0, channel]
    for cell in range(1, len(features)):
        row = features[cell]
        for channel in range(channels):
            mean[channel] += row[channel]
            largest[channel] = row[channel] if row[channel] > largest[channel] else largest[channel]
    for channel in range(channels):
        mean[channel] /= len(features)
    for index in range(len(summary)):
        rest[index] = summary[index]


@inner
def _score(
    hidden: Array, context: Array, extra: Array, weights: Array, bias: Array, work: Array, logits: Array
) -> None:
    """Compute one position's policy `logits` [actions] from the policy head's hidden units [actions × `PANEL`].

    `context` [`PANEL`] is added to every action's units, and then `extra` [actions × `PANEL`] unless that is empty. A
    ReLU and the output layer (`weights` and `bias`) follow. `hidden` is modified in place.
    """
    for action in range(len(logits)):
        _add(hidden[action * PANEL :], context)
    _add(hidden, extra)
    for index in range(len(logits) * PANEL):
        hidden[index] = 0 if hidden[index] < 0 else hidden[index]
    linear_rows(hidden, len(logits), PANEL, weights, bias, _NO_FLOOR, work)
    for action in range(len(logits)):
        logits[action] = work[action * PANEL]


@kernel
def arena_heads(
    features: Array, channels: int, summary: Array, cover: Array, facts: Array, by_action: Array,
    work: Array, logits: Array, values: Array,
    pool: Array, pool_bias: Array, context: Array, context_bias: Array,
    value_hidden: Array, value_hidden_bias: Array, value: Array, value_bias: Array,
    cell_hidden: Array, cell_hidden_bias: Array, cell: Array, cell_bias: Array,
    covered: Array, covered_bias: Array, place_facts: Array, place_facts_bias: Array, place: Array, place_bias: Array,
) -> None:  # fmt: skip
    """Compute the policy and value heads, as `ArenaNet.logits` does. The policy's hidden width must equal `PANEL`.

    Args:
        features: Shape [N, 36, padded channels]. The tower's output.
        channels: The number of channels without padding.
        summary: Shape [N, S]. Global features of each position.
        cover: Shape [N, 25, 108]. For each place on the game's compass, weights over the board cells that it reaches.
        facts: Shape [N, 25, 14]. Features of each compass place.
        by_action: Shape [N, 61 × `PANEL`], to add to each action's hidden units, or [N, 0] for nothing.
        pool, ..., place_bias: Each layer's packed weights [panels, inputs, `PANEL`] and padded bias.
        work: Scratch space, of the size that `ArenaHeads` computes.
        logits: Shape [N, 61]. Overwritten.
        values: Shape [N]. Overwritten with the value before its tanh.
    """
    count, cells, width = features.shape
    places, inputs = cover.shape[1], pool.shape[1]
    pooled = work[count * inputs :]
    contexts = pooled[count * len(pool_bias) :]
    hidden = contexts[count * len(context_bias) :]
    for position in range(count):
        _pool(features[position], channels, summary[position], work[position * inputs :])
    linear_rows(work, count, inputs, pool, pool_bias, 0.0, pooled)
    linear_rows(pooled, count, len(pool_bias), context, context_bias, _NO_FLOOR, contexts)
    linear_rows(pooled, count, len(pool_bias), value_hidden, value_hidden_bias, 0.0, hidden)
    linear_rows(hidden, count, len(value_hidden_bias), value, value_bias, _NO_FLOOR, work)
    for position in range(count):
        values[position] = work[position * PANEL]

    products = hidden[cells * PANEL :]
    by_cell = products[cells * PANEL :]
    for position in range(count):
        board, extra, shared = features[position].reshape(-1), by_action[position], contexts[position * 2 * PANEL :]
        linear_rows(board, cells, width, cell_hidden, cell_hidden_bias, _NO_FLOOR, hidden)
        _score(hidden, shared[:PANEL], extra[: cells * PANEL], cell, cell_bias, products, logits[position][:cells])
        linear_rows(board, cells, width, covered, covered_bias, _NO_FLOOR, by_cell)
        multiply(cover[position].reshape(-1), places, cover.shape[2], by_cell, cover.shape[2], products, PANEL, 1)
        linear_rows(
            facts[position].reshape(-1), places, facts.shape[2], place_facts, place_facts_bias, _NO_FLOOR, hidden
        )
        _add(hidden, products[: places * PANEL])
        _score(
            hidden,
            shared[PANEL : 2 * PANEL],
            extra[cells * PANEL :],
            place,
            place_bias,
            products,
            logits[position][cells:],
        )
