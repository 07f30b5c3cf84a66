"""The kernels that run simulations. Each takes the arrays of many trees, one row for each."""

import math

from players.process.compiler import inline, inner, kernel
from players.search.selection import chosen_edge, gumbel, gumbel_edge, puct_edge, search_policy
from players.search.tree import NONE, ROOT, Tree, add_node, back_up
from referee.rules.play import play
from referee.rules.playout import finish_setup, play_out
from referee.rules.rng import mix, uniform
from referee.rules.state import COMPASS, NOBODY, Array, sign


@inner
def next_leaf(tree: Tree) -> int:
    """Run simulations until one needs an evaluation, and return its node; NONE once the search is finished."""
    if tree.head.nodes == 0:
        return add_node(tree, NONE)
    root = tree.nodes[ROOT]
    while root.visits <= tree.head.budget and root.proof == 0:
        index, node = ROOT, root
        while node.visits and node.proof == 0 and node.last_edge > node.first_edge:
            edge = tree.edges[gumbel_edge(tree) if index == ROOT and tree.head.gumbel else puct_edge(tree, node)]
            if edge.child == NONE:
                tree.states[tree.head.nodes] = tree.states[index]
                play(tree.states[tree.head.nodes], edge.action)
                edge.child = add_node(tree, index)
            index = edge.child
            node = tree.nodes[index]
        if node.visits == 0 and node.last_edge > node.first_edge:
            return index
        back_up(tree, index, float(node.proof))
    return NONE


@inline
def set_even_priors(tree: Tree, index: int) -> None:
    """Equal but for a trace of noise, so that ties do not always go to the lowest action."""
    node = tree.nodes[index]
    for k in range(node.first_edge, node.last_edge):
        trace = 0.01 * uniform(mix(tree.head.key + 1, k))
        tree.edges[k].prior = (1 + trace) / (node.last_edge - node.first_edge)


@inline
def set_priors(tree: Tree, index: int, logits: Array) -> None:
    """A softmax over the legal actions, with the search's noise at the root."""
    node = tree.nodes[index]
    top, total = -math.inf, 0.0
    for k in range(node.first_edge, node.last_edge):
        top = max(top, logits[tree.edges[k].action])
    for k in range(node.first_edge, node.last_edge):
        edge = tree.edges[k]
        noise = tree.head.noise * gumbel(tree, edge.action) if index == ROOT else 0.0
        edge.prior = math.exp(logits[edge.action] - top + noise)
        total += edge.prior
    for k in range(node.first_edge, node.last_edge):
        tree.edges[k].prior /= total


@kernel
def gather_leaves(
    heads: Array, states: Array, nodes: Array, edges: Array, rows: Array, finish_setups: bool, leaves: Array
) -> int:
    """Advance each tree in `rows` to its next leaf. Writes the states to evaluate and returns their number.

    For a network that cannot read the set-up, `finish_setups` has it shown a random completion.
    """
    gathered = 0
    for row in rows:
        tree = Tree(heads[row], states[row], nodes[row], edges[row])
        tree.head.leaf = next_leaf(tree)
        if tree.head.leaf != NONE:
            leaves[gathered] = tree.states[tree.head.leaf]
            if finish_setups:
                finish_setup(leaves[gathered], mix(tree.head.key, tree.head.leaf))
            gathered += 1
    return gathered


@kernel
def expand_and_backup(
    heads: Array, states: Array, nodes: Array, edges: Array, rows: Array, leaves: Array, logits: Array, values: Array
) -> None:
    """Give each tree in `rows` the evaluation of its leaf: logits [N, 61] and the mover's values [N]."""
    for k in range(len(rows)):
        tree = Tree(heads[rows[k]], states[rows[k]], nodes[rows[k]], edges[rows[k]])
        if tree.states[tree.head.leaf].stage < COMPASS <= leaves[k].stage:
            set_even_priors(tree, tree.head.leaf)
        else:
            set_priors(tree, tree.head.leaf, logits[k])
        back_up(tree, tree.head.leaf, float(values[k]) * sign(leaves[k].mover))


@kernel
def run_playouts(heads: Array, states: Array, nodes: Array, edges: Array, row: int, limit: int, scratch: Array) -> None:
    """Advance one tree by at most `limit` leaves, each valued by one random playout."""
    tree = Tree(heads[row], states[row], nodes[row], edges[row])
    for _ in range(limit):
        leaf = tree.head.leaf = next_leaf(tree)
        if leaf == NONE:
            return
        set_even_priors(tree, leaf)
        scratch[0] = tree.states[leaf]
        play_out(scratch[0], mix(tree.head.key, leaf))
        back_up(tree, leaf, 0.0 if scratch[0].winner == NOBODY else float(sign(scratch[0].winner)))


@kernel
def select_action(
    heads: Array, states: Array, nodes: Array, edges: Array, row: int, policy: Array
) -> tuple[int, float, int]:
    """Writes a finished search's policy. Returns its action, its value for the mover, and the simulations run."""
    tree = Tree(heads[row], states[row], nodes[row], edges[row])
    chosen = chosen_edge(tree)
    return tree.edges[chosen].action, search_policy(tree, chosen, policy), tree.nodes[ROOT].visits - 1


@kernel
def init_root(heads: Array, states: Array, row: int, root: Array, seed: int, ply: int) -> None:
    head = heads[row]
    head.key, head.nodes, head.edges = mix(mix(seed, 1), ply), 0, 0
    states[row, ROOT] = root[0]
