"""What tells one alpha-beta player from another: its evaluation, and how selectively it searches.

A change to a released engine changes its games, so it would have to be a new engine.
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
        # Below the root, a frame searches at most this many turns that do not lose for each turn of its depth.
        ("turns_per_depth", "i8"),
        # Each iteration is this many turns deeper than the last.
        ("depth_step", "i8"),
        # Whether a budget is only the mean, so that an iteration that is begun is nearly always finished.
        ("finishes_iterations", "i8"),
        # From this depth on, turns are ordered by the evaluation after them, and below it by the history heuristic.
        ("sort_depth", "i8"),
        # How quickly late turns are searched less deeply.
        ("reduction", "i8"),
        # A frame of depth 1 tries this many routes, and more only while all lose.
        ("last_turn_routes", "i8"),
        # At depth 1, a placement that falls this far short of alpha ends the search of its route.
        ("route_margin", "i8"),
        # At depth 1, a turn that falls this far short of alpha is scored by the quick terms alone.
        ("lazy_margin", "i8"),
        ("network", NETWORK),
    ]
)


@cache
def plain_engine() -> Array:
    """The engine of `alphabeta-N`, as an array of one `ENGINE`. It is shared, so do not change it."""
    return _engine(
        depth_step=1, turns_per_depth=8, sort_depth=3, reduction=3, last_turn_routes=9, route_margin=120, lazy_margin=60
    )


@cache
def expert_engine() -> Array:
    return network_engine(safetensors.numpy.load_file(EXPERT_FILE))


def network_engine(tensors: dict[str, Array] | None) -> Array:
    """`expert`'s engine with these weights, which have the fields of `NETWORK`; or its search with no network."""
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
    engine = np.zeros(1, ENGINE)
    for name, value in (settings | {"weights": WEIGHTS}).items():
        engine[name] = value
    return engine
