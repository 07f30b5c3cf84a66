"""The kernels that run simulations. Each takes the arrays of many trees, one row for each."""

import math

from players.jit import inline, inner, kernel
from players.search.cache import NOT_FOUND, READY, EvaluationCache, add, find, key_of
from players.search.selection import chosen_edge, gumbel, gumbel_edge, is_choice_certain, puct_edge, search_policy
from players.search.tree import NONE, ROOT, Tree, add_node, back_up
from referee.rules.play import play
from referee.rules.playout import finish_setup, play_out
from referee.rules.rng import mix, uniform
from referee.rules.state import COMPASS, NOBODY, Array, sign
from referee.types import ACTIONS


@inner
def next_leaf(tree: Tree) -> int:
    """Run simulations until one needs an evaluation, and return its node; NONE once the search is finished."""
    if tree.head.nodes == 0:
        return add_node(tree, NONE)
    root = tree.nodes[ROOT]
    while root.visits <= tree.head.budget and root.proof == 0:
        index, node = ROOT, root
        while node.visits and node.proof == 0 and node.end_edge > node.first_edge:
            edge = tree.edges[gumbel_edge(tree) if index == ROOT and tree.head.gumbel else puct_edge(tree, node)]
            if edge.child == NONE:
                tree.states[tree.head.nodes] = tree.states[index]
                play(tree.states[tree.head.nodes], edge.action)
                edge.child = add_node(tree, index)
            index = edge.child
            node = tree.nodes[index]
        if node.visits == 0 and node.end_edge > node.first_edge:
            return index
        back_up(tree, index, float(node.proof))
    return NONE


@inline
def set_even_priors(tree: Tree, index: int) -> None:
    """Give a node's edges equal priors, with slight noise so that ties do not always go to the lowest action."""
    node = tree.nodes[index]
    for k in range(node.first_edge, node.end_edge):
        trace = 0.01 * uniform(mix(tree.head.key + 1, k))
        tree.edges[k].prior = (1 + trace) / (node.end_edge - node.first_edge)


@inline
def set_priors(tree: Tree, index: int, logits: Array) -> None:
    """Set a node's priors to the softmax of its legal actions' logits. At the root, noise is added first."""
    node = tree.nodes[index]
    top, total = -math.inf, 0.0
    for k in range(node.first_edge, node.end_edge):
        top = max(top, logits[tree.edges[k].action])
    for k in range(node.first_edge, node.end_edge):
        edge = tree.edges[k]
        noise = tree.head.noise * gumbel(tree, edge.action) if index == ROOT else 0.0
        edge.prior = math.exp(logits[edge.action] - top + noise)
        total += edge.prior
    for k in range(node.first_edge, node.end_edge):
        tree.edges[k].prior /= total


@inner
def expand_leaf(tree: Tree, logits: Array, value: float) -> None:
    """Give the tree's leaf its priors, and back up its value."""
    head = tree.head
    if head.has_policy:
        set_priors(tree, head.leaf, logits)
    else:
        set_even_priors(tree, head.leaf)
    back_up(tree, head.leaf, value * sign(head.shown_mover))


@kernel
def gather_leaves(
    heads: Array,
    states: Array,
    nodes: Array,
    edges: Array,
    entries: Array,
    places: Array,
    counts: Array,
    rows: Array,
    batch_start: int,
    finish_setups: bool,
    reads_order: bool,
    leaves: Array,
) -> int:
    """Advance each tree in `rows` to its next leaf that is not in the cache.

    Appends those leaves' states to the batch in `leaves`, without duplicates, and returns the batch's new size.
    `batch_start` is the cache's miss count when the batch was empty. With `finish_setups`, an unfinished set-up is
    first completed at random, for a network that cannot evaluate one.
    """
    cache = EvaluationCache(entries, places, counts)
    gathered: int = counts[0].misses - batch_start
    for row in rows:
        tree = Tree(heads[row], states[row], nodes[row], edges[row])
        head = tree.head
        while True:
            head.leaf = next_leaf(tree)
            if head.leaf == NONE:
                break
            if head.action_only and is_choice_certain(tree, head.leaf):
                back_up(tree, head.leaf, 0.0)
                continue
            leaves[gathered] = tree.states[head.leaf]
            shown = leaves[gathered]
            head.has_policy = not finish_setups or shown.stage >= COMPASS
            if not head.has_policy:
                finish_setup(shown, mix(head.key, head.leaf))
            key = key_of(shown, reads_order)
            head.shown_mover, head.entry = shown.mover, find(cache, key, batch_start)
            if head.entry == NOT_FOUND:
                head.entry = add(cache, key)
                gathered += 1
            if entries[head.entry].waiting != READY:
                break
            expand_leaf(tree, entries[head.entry].logits, float(entries[head.entry].value))
    return gathered


@kernel
def expand_and_backup(
    heads: Array,
    states: Array,
    nodes: Array,
    edges: Array,
    entries: Array,
    rows: Array,
    batch_start: int,
    logits: Array,
    values: Array,
) -> None:
    """Cache a batch's logits [N, 61] and values [N], then expand the waiting leaf of each tree in `rows`."""
    ring_mask = len(entries) - 1
    for k in range(len(values)):
        entry = entries[(batch_start + k) & ring_mask]
        if entry.waiting == batch_start + k:  # A search that shares the cache may have taken the entry meanwhile.
            entry.value, entry.waiting = values[k], READY
            for action in range(ACTIONS):
                entry.logits[action] = logits[k, action]
    for row in rows:
        k = (heads[row].entry - batch_start) & ring_mask
        expand_leaf(Tree(heads[row], states[row], nodes[row], edges[row]), logits[k], float(values[k]))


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
