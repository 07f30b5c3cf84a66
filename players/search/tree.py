"""The MCTS tree: its node and edge records, node creation, and backup.

A node is a position that offers a choice of actions, or a terminal position. Forced actions are played on the way to a
node, and have no nodes of their own.

Values are stored from Doctor's point of view, from −1 to 1. Multiplying by a node's `sign` gives the value for the side
to move. A side plays several actions in a row, so the sign does not simply alternate with depth.

Proven wins and losses are propagated towards the root, as in MCTS-Solver.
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
        ("total", "f4"),  # the sum of the values backed up through this node
        ("sign", "i1"),  # +1 if Doctor is to move, −1 if Plague is
        ("proof", "i1"),  # +1 for a proven Doctor win, −1 for a proven Plague win, otherwise 0
    ],
    align=True,
)
EDGE = np.dtype([("prior", "f4"), ("child", "i4"), ("action", "i1")], align=True)
HEAD = np.dtype(
    [
        ("key", "i8"),  # the random key of this search
        ("budget", "i8"),  # the number of simulations to run
        ("nodes", "i8"),  # the number of nodes in use
        ("edges", "i8"),  # the number of edges in use
        ("leaf", "i8"),  # the node that is waiting for an evaluation
        ("entry", "i8"),  # the index of the cache entry for the leaf's evaluation
        ("shown_mover", "i8"),  # the side to move in the evaluated position, which the value is relative to
        ("has_policy", "?"),  # False if a random completion of the leaf's set-up was evaluated instead of the leaf
        # The remaining fields are copied from `SearchSettings`.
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
    """One search tree, as views of one row of each of the arrays that `Search` allocates for all its trees.

    Attributes:
        head: One `HEAD` record, with the tree's counters and settings.
        states: `STATE` [max nodes]. The position at each node.
        nodes: `NODE` [max nodes].
        edges: `EDGE` [max edges]. A node's edges are `edges[first_edge:end_edge]`.
    """

    head: Struct
    states: Array
    nodes: Array
    edges: Array


@inner
def add_node(tree: Tree, parent: int) -> int:
    """Add a node for the position in `tree.states[tree.head.nodes]`, and return the node's index.

    Forced actions are first played on that position. The node then gets one edge for each remaining choice of action.
    """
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
    """Return the visit count of an edge's child, or 0 if the edge has no child yet."""
    return 0 if edge.child == NONE else int(tree.nodes[edge.child].visits)


@inline
def proof_of(tree: Tree, edge: Struct) -> int:
    """Return the proven result of an edge's child: 1 if Doctor wins, −1 if Plague wins, and otherwise 0."""
    return 0 if edge.child == NONE else int(tree.nodes[edge.child].proof)


@inline
def mean_value(node: Struct) -> float:
    """Return a visited node's value for Doctor: its proven result if it has one, else the mean of its
    backed-up values.
    """
    return float(node.proof) if node.proof else float(node.total / node.visits)


@inline
def prove(tree: Tree, node: Struct) -> None:
    """Update a node's proven result: a win for the mover if any action wins, and a loss if every action loses."""
    best = -1
    for index in range(node.first_edge, node.end_edge):
        best = max(best, proof_of(tree, tree.edges[index]) * node.sign)
    node.proof = best * node.sign


@inner
def back_up(tree: Tree, index: int, value: float) -> None:
    """Add one visit and `value` (for Doctor) to node `index` and all its ancestors, propagating proven results."""
    proven = False
    while index != NONE:
        node = tree.nodes[index]
        node.visits += 1
        node.total += value
        if proven:
            prove(tree, node)
        proven = node.proof != 0
        index = node.parent
