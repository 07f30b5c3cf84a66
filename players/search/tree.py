"""The memory of one search: nodes, their edges, and what is known of each.

A node is a position with a real choice, or the end of the game: forced actions are played on the way to it.
Every value here is Doctor's, from −1 to 1. A side reads it through `sign`, so that it changes only when
the mover does.
"""

from typing import NamedTuple

import numpy as np

from players.jit import inline, inner
from players.search.shortcuts import distinct_actions
from referee.rules.bits import count, lowest
from referee.rules.legal import legal_actions
from referee.rules.play import play
from referee.rules.state import NOBODY, OVER, Array, Struct, sign

ROOT, NONE = 0, -1
MAX_EDGES = 36

NODE = np.dtype(
    [
        ("parent", "i4"),
        ("first_edge", "i4"),
        ("end_edge", "i4"),  # exclusive
        ("visits", "i4"),
        ("total", "f4"),  # the sum of the values of those visits
        ("sign", "i1"),  # the mover's
        ("proof", "i1"),  # ±1 once a side is sure to win from here
    ],
    align=True,
)
EDGE = np.dtype([("prior", "f4"), ("child", "i4"), ("action", "i1")], align=True)
HEAD = np.dtype(
    [
        ("key", "i8"),  # the source of this search's randomness
        ("budget", "i8"),  # simulations
        ("nodes", "i8"),
        ("edges", "i8"),
        ("leaf", "i8"),  # the node that waits for an evaluation
        ("entry", "i8"),  # where in the cache that evaluation will be
        ("shown_mover", "i8"),  # the side that its value is for
        ("has_policy", "?"),  # whether its logits are for the leaf itself, and not for a completion of its set-up
        ("c_puct", "f8"),
        ("fpu", "f8"),
        ("noise", "f8"),
        ("gumbel", "f8"),
        ("skips_order", "?"),
        ("action_only", "?"),
    ],
    align=True,
)


class Tree(NamedTuple):
    """One search's rows of the shared arrays: its `HEAD`, and its states, nodes and edges."""

    head: Struct
    states: Array
    nodes: Array
    edges: Array


@inner
def add_node(tree: Tree, parent: int) -> int:
    """Add a node for the next state in `tree.states`, with an edge for each legal action, and return its index."""
    index: int = tree.head.nodes
    tree.head.nodes += 1
    s, node = tree.states[index], tree.nodes[index]
    legal = legal_actions(s) if parent == NONE else distinct_actions(s, tree.head.skips_order)
    while count(legal) == 1:
        play(s, lowest(legal))
        legal = distinct_actions(s, tree.head.skips_order)
    node.parent, node.visits, node.total, node.sign = parent, 0, 0.0, sign(s.mover)
    node.proof = sign(s.winner) if s.stage == OVER and s.winner != NOBODY else 0
    node.first_edge = tree.head.edges
    while legal:
        edge = tree.edges[tree.head.edges]
        edge.action, edge.child = lowest(legal), NONE
        tree.head.edges += 1
        legal &= legal - 1
    node.end_edge = tree.head.edges
    return index


@inline
def visits_of(tree: Tree, edge: Struct) -> int:
    return 0 if edge.child == NONE else int(tree.nodes[edge.child].visits)


@inline
def proof_of(tree: Tree, edge: Struct) -> int:
    return 0 if edge.child == NONE else int(tree.nodes[edge.child].proof)


@inline
def mean_value(node: Struct) -> float:
    return float(node.proof) if node.proof else float(node.total / node.visits)


@inline
def prove(tree: Tree, node: Struct) -> None:
    """Update a node's proven result: a win for the mover if any action is one, and a loss if every action is."""
    best = -1
    for index in range(node.first_edge, node.end_edge):
        best = max(best, proof_of(tree, tree.edges[index]) * node.sign)
    node.proof = best * node.sign


@inner
def back_up(tree: Tree, index: int, value: float) -> None:
    proven = False
    while index != NONE:
        node = tree.nodes[index]
        node.visits += 1
        node.total += value
        if proven:
            prove(tree, node)
        proven = node.proof != 0
        index = node.parent
