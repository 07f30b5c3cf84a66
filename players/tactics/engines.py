"""The settings of the alpha-beta players. An *engine* is an `ENGINE` record of evaluation weights and pruning options.

Never change a released engine, because that would change its games. Add a new engine instead.
"""

from functools import cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from players.tactics.kernels.nnue import NETWORK
from players.tactics.weights import WEIGHTS
from referee.rules.state import Array

EXPERT_FILE = Path(__file__).with_name("expert.safetensors")

ENGINE = np.dtype(
    [
        ("weights", "i8", WEIGHTS.shape),
        ("has_network", "i8"),
        # Late move pruning: a node below the root searches at most this number × its depth of non-losing turns.
        ("turns_per_depth", "i8"),
        # The increase in depth between iterations of iterative deepening.
        ("depth_step", "i8"),
        # Whether the node budget is an average rather than a limit, so that nearly every iteration is completed.
        ("finishes_iterations", "i8"),
        # Nodes of at least this depth order turns by static evaluation. Shallower nodes use the history heuristic.
        ("sort_depth", "i8"),
        # The scale factor of late move reductions.
        ("reduction", "i8"),
        # A depth-1 node tries this many routes, and more only while every route tried so far loses.
        ("last_turn_routes", "i8"),
        # At depth 1, a marker placement that scores this far below alpha prunes its route's other placements.
        ("route_margin", "i8"),
        # Lazy evaluation: at depth 1, a turn whose quick score is this far below alpha is not evaluated in full.
        ("lazy_margin", "i8"),
        ("network", NETWORK),
    ]
)


@cache
def plain_engine() -> Array:
    """Return the settings of the `alphabeta-N` players.

    Returns:
        Shape [1], dtype `ENGINE`. The array is cached, so do not modify it.
    """
    return _engine(
        depth_step=1, turns_per_depth=8, sort_depth=3, reduction=3, last_turn_routes=9, route_margin=120, lazy_margin=60
    )


@cache
def expert_engine() -> Array:
    """Return the settings and NNUE weights of the `expert` player.

    Returns:
        Shape [1], dtype `ENGINE`. The array is cached, so do not modify it.
    """
    return network_engine(safetensors.numpy.load_file(EXPERT_FILE))


def network_engine(tensors: dict[str, Array] | None) -> Array:
    """Return the alpha-beta settings of the built-in player `expert`, with the given weights for its evaluation
    network.

    Args:
        tensors: Arrays with the names and shapes of `NETWORK`'s fields, or None to use only the linear evaluation.

    Returns:
        Shape [1], dtype `ENGINE`.
    """
    engine = _engine(
        has_network=tensors is not None,
        depth_step=2,
        finishes_iterations=1,
        turns_per_depth=8,
        sort_depth=3,
        reduction=3,
        last_turn_routes=6,
        route_margin=50,
        lazy_margin=150,
    )
    for name, tensor in (tensors or {}).items():
        engine["network"][name] = tensor
    return engine


def _engine(**settings: int) -> Array:
    """Return an array of shape [1] and dtype `ENGINE` with the given fields and the standard evaluation weights."""
    engine = np.zeros(1, ENGINE)
    for name, value in (settings | {"weights": WEIGHTS}).items():
        engine[name] = value
    return engine
