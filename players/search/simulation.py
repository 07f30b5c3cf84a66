"""The compiled inner loop of MCTS: selection, expansion, evaluation and backup.

The kernels take the *tree arrays* of `Search`, which have one row per tree. With W trees of at most S nodes, they are:

- `heads`: `HEAD` [W], the counters and settings of each tree;
- `states`: `STATE` [W, S], the position at each node;
- `nodes`: `NODE` [W, S];
- `edges`: `EDGE` [W, S · `MAX_EDGES`].

N is the number of positions in a network batch.
"""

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
    """Run simulations until one reaches a leaf that needs an evaluation, and return the leaf's node index.

    Terminal and proven nodes are backed up without an evaluation. Returns `NONE` once the simulation budget is spent or
    the root's result is proven.
    """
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
    """Give the edges of node `index` uniform priors, with slight noise so that ties do not favour the lowest action."""
    node = tree.nodes[index]
    for k in range(node.first_edge, node.end_edge):
        trace = 0.01 * uniform(mix(tree.head.key + 1, k))
        tree.edges[k].prior = (1 + trace) / (node.end_edge - node.first_edge)


@inline
def set_priors(tree: Tree, index: int, logits: Array) -> None:
    """Set the priors of node `index` to the softmax of `logits` [61] over its edges, with Gumbel noise at the root."""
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
    """Set the priors of the tree's waiting leaf, and back up its value.

    Args:
        tree: A tree whose `head.leaf` is waiting for this evaluation.
        logits: float32 [61]. Replaced by uniform priors unless `head.has_policy` is set.
        value: The network's value, for the side to move in the position that it evaluated (`head.shown_mover`).
    """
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
    buckets: Array,
    counts: Array,
    rows: Array,
    batch_start: int,
    finish_setups: bool,
    reads_order: bool,
    leaves: Array,
) -> int:
    """Run simulations in each given tree until it finishes or reaches a leaf whose evaluation is not cached.

    Those leaves are appended to the batch, without duplicates. Afterwards a tree's `head.leaf` is its waiting leaf, or
    `NONE` if its search has finished.

    Args:
        heads: `HEAD` [trees].
        states: `STATE` [trees, max nodes].
        nodes: `NODE` [trees, max nodes].
        edges: `EDGE` [trees, max edges].
        entries: `EvaluationCache.entries`.
        buckets: `EvaluationCache.buckets`.
        counts: `EvaluationCache.counts`.
        rows: int64 [R]. The indices of the trees to advance.
        batch_start: The cache's miss count when the batch was empty.
        finish_setups: Whether to complete an unfinished set-up at random before it is evaluated, for a network that
            cannot evaluate set-up positions.
        reads_order: Whether the network sees the order in which this turn's markers were placed.
        leaves: Output, `STATE` [trees]. The batch of positions to evaluate.

    Returns:
        The new size of the batch.
    """
    cache = EvaluationCache(entries, buckets, counts)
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
    """Store a batch's evaluations in the cache, then expand and back up the waiting leaf of each given tree.

    Args:
        heads: `HEAD` [trees].
        states: `STATE` [trees, max nodes].
        nodes: `NODE` [trees, max nodes].
        edges: `EDGE` [trees, max edges].
        entries: `EvaluationCache.entries`.
        rows: int64 [R]. The indices of the trees that are waiting for this batch.
        batch_start: The cache's miss count when the batch was empty.
        logits: float32 [N, 61]. The policy logits.
        values: float32 [N]. The values, for the side to move.
    """
    ring_mask = len(entries) - 1
    for k in range(len(values)):
        entry = entries[(batch_start + k) & ring_mask]
        if entry.waiting == batch_start + k:  # Another search that shares the cache may have overwritten the entry.
            entry.value, entry.waiting = values[k], READY
            for action in range(ACTIONS):
                entry.logits[action] = logits[k, action]
    for row in rows:
        k = (heads[row].entry - batch_start) & ring_mask
        expand_leaf(Tree(heads[row], states[row], nodes[row], edges[row]), logits[k], float(values[k]))


@kernel
def run_playouts(heads: Array, states: Array, nodes: Array, edges: Array, row: int, limit: int, scratch: Array) -> None:
    """Run simulations in one tree, valuing each new leaf by one random playout.

    Args:
        heads: `HEAD` [trees].
        states: `STATE` [trees, max nodes].
        nodes: `NODE` [trees, max nodes].
        edges: `EDGE` [trees, max edges].
        row: The index of the tree. Its `head.leaf` becomes `NONE` when its search has finished.
        limit: The maximum number of playouts.
        scratch: `STATE` [1 or more]. Working memory for the playouts.
    """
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
    """Extract the result of a finished search.

    Args:
        heads: `HEAD` [trees].
        states: `STATE` [trees, max nodes].
        nodes: `NODE` [trees, max nodes].
        edges: `EDGE` [trees, max edges].
        row: The index of the tree.
        policy: Output, float64 [61], initially zero. Receives the search policy.

    Returns:
        The action to play, the root's value for the side to move, and the number of simulations that were run.
    """
    tree = Tree(heads[row], states[row], nodes[row], edges[row])
    chosen = chosen_edge(tree)
    return tree.edges[chosen].action, search_policy(tree, chosen, policy), tree.nodes[ROOT].visits - 1


@kernel
def init_root(heads: Array, states: Array, row: int, root: Array, seed: int, ply: int) -> None:
    """Reset one tree to start a new search.

    Args:
        heads: `HEAD` [trees].
        states: `STATE` [trees, max nodes].
        row: The index of the tree.
        root: `STATE` [1]. The position to search.
        seed: The random seed.
        ply: The number of actions played so far. It is mixed into the seed, so that each decision has its own noise.
    """
    head = heads[row]
    head.key, head.nodes, head.edges = mix(mix(seed, 1), ply), 0, 0
    states[row, ROOT] = root[0]
