"""MCTS selection rules: which edge a simulation follows, and which action a finished search plays.

PUCT is AlphaZero's rule (Silver et al., 2018). At the root, self-play replaces it with Gumbel search and sequential
halving (Danihelka et al., 2022), which improves the policy even with few simulations.

Notation: for an action a at a node, P(a) is its prior, N(a) its visit count, and Q(a) its mean value for the side to
move. N is the node's own visit count, and g(a) is a sample of Gumbel(0, 1) noise.
"""

import math

from players.jit import inline, inner
from players.search.tree import NONE, ROOT, Tree, mean_value, proof_of, visits_of
from referee.rules.rng import mix, uniform
from referee.rules.state import Array, Struct

GUMBEL_ACTIONS = 8
"""The maximum number of root actions that Gumbel search considers (m in the paper)."""
VISIT_OFFSET = 50
"""The constant c_visit of Gumbel search; see `improved_logit`."""
PROOF_BONUS = 1e6
"""Added to the PUCT score of a proven win and subtracted from that of a proven loss, to outweigh all other terms."""


@inline
def gumbel(tree: Tree, action: int) -> float:
    """Return the Gumbel(0, 1) noise g(a) of a root action. It is the same on every call within one search."""
    return -math.log(-math.log(uniform(mix(tree.head.key, -2 - action))))


@inner
def puct_edge(tree: Tree, node: Struct) -> int:
    """Return the index of the node's edge with the highest PUCT score, Q(a) + c_puct · P(a) · √N / (1 + N(a)).

    For an unvisited edge, Q(a) is the node's mean value plus fpu · √(the total prior of the visited edges), where fpu
    is the first-play urgency setting. Proven wins are preferred to all other edges, and proven losses are avoided.
    """
    tried = 0.0
    for index in range(node.first_edge, node.end_edge):
        if tree.edges[index].child != NONE:
            tried += tree.edges[index].prior
    untried_value = mean_value(node) * node.sign + tree.head.fpu * math.sqrt(tried)
    exploration = tree.head.c_puct * math.sqrt(node.visits)
    best: int = node.first_edge
    best_score = -PROOF_BONUS
    for index in range(node.first_edge, node.end_edge):
        edge = tree.edges[index]
        if edge.child == NONE:
            score = untried_value + exploration * edge.prior
        else:
            child = tree.nodes[edge.child]
            score = child.total / child.visits * node.sign + exploration * edge.prior / (1 + child.visits)
            score += child.proof * node.sign * PROOF_BONUS
        if score > best_score:
            best, best_score = index, score
    return best


@inline
def visits_due(actions: int, budget: int, simulation: int) -> int:
    """Return the visit count that a root action must have to receive this simulation under sequential halving.

    Args:
        actions: The number of root actions considered in the first phase, at least 2.
        budget: The total number of simulations.
        simulation: The index of this simulation, from 0.
    """
    phases, visits = math.ceil(math.log2(actions)), 0
    while True:
        rounds = max(1, budget // (phases * actions))
        if simulation < rounds * actions:
            return visits + simulation // actions
        simulation -= rounds * actions
        visits += rounds
        actions = max(2, actions // 2)


@inner
def completed_value(tree: Tree, edge: Struct) -> float:
    """Return the completed Q-value of a root edge for the side to move: Q(a), or the root's mean value if unvisited."""
    root = tree.nodes[ROOT]
    return float((root.total / root.visits if edge.child == NONE else mean_value(tree.nodes[edge.child])) * root.sign)


@inner
def improved_logit(tree: Tree, edge: Struct) -> float:
    """Return the score by which Gumbel search ranks an action at the root: its prior logit plus a bonus for its value.

    This is the logit of the "improved policy" of Danihelka et al. (2022): log P(a) + c_scale · (c_visit + N / 2) ·
    Q(a).

    - P(a) is the action's prior probability.
    - Q(a) is its mean value for the side to move, or the root's mean value if the action is unvisited.
    - N is the root's visit count. Where this uses N / 2, the paper uses the visit count of the most visited action.
    - c_scale is the `gumbel` search setting, and c_visit is `VISIT_OFFSET`.
    """
    scale = tree.head.gumbel * (VISIT_OFFSET + tree.nodes[ROOT].visits / 2)
    return float(math.log(edge.prior + 1e-30) + scale * completed_value(tree, edge))


@inner
def gumbel_edge(tree: Tree) -> int:
    """Return the index of the root edge that Gumbel search visits next.

    Among the edges with the visit count that sequential halving calls for, this is the one with the highest improved
    logit plus g(a).
    """
    root = tree.nodes[ROOT]
    due = visits_due(min(GUMBEL_ACTIONS, root.end_edge - root.first_edge), tree.head.budget, root.visits - 1)
    best: int = root.first_edge
    best_score = -PROOF_BONUS
    for index in range(root.first_edge, root.end_edge):
        edge = tree.edges[index]
        if visits_of(tree, edge) == due:
            score = improved_logit(tree, edge) + gumbel(tree, edge.action)
            if score > best_score:
                best, best_score = index, score
    return best


@inner
def chosen_edge(tree: Tree) -> int:
    """Return the index of the root edge to play, ranking by proven result, then visit count, then score.

    The score is the improved logit plus g(a) in Gumbel search. Under PUCT it is Q(a), or P(a) for an unvisited edge.
    """
    root = tree.nodes[ROOT]
    best: int = root.first_edge
    best_rank = (-2, 0, 0.0)
    for index in range(root.first_edge, root.end_edge):
        edge = tree.edges[index]
        visits = visits_of(tree, edge)
        if tree.head.gumbel:
            score = improved_logit(tree, edge) + gumbel(tree, edge.action)
        else:
            score = completed_value(tree, edge) if visits else float(edge.prior)
        rank = (proof_of(tree, edge) * root.sign, visits, score)
        if rank > best_rank:
            best, best_rank = index, rank
    return best


@inner
def is_choice_certain(tree: Tree, leaf: int) -> bool:
    """Return whether the search's choice of action is already decided, so that `leaf` need not be evaluated.

    That is so if `leaf` was reached by the last simulation of the budget, and no value for it could change the result
    of `chosen_edge`.
    """
    root = tree.nodes[ROOT]
    if leaf == ROOT or root.visits < tree.head.budget:
        return False
    while tree.nodes[leaf].parent != ROOT:
        leaf = tree.nodes[leaf].parent
    best_rank, is_tied = (-2, 0), False
    for index in range(root.first_edge, root.end_edge):
        edge = tree.edges[index]
        rank = (proof_of(tree, edge) * root.sign, visits_of(tree, edge) + (edge.child == leaf))
        if rank >= best_rank:
            best_rank, is_tied = rank, rank == best_rank
    return not is_tied


@inner
def search_policy(tree: Tree, chosen: int, policy: Array) -> float:
    """Compute the search policy at the root.

    The policy is one-hot if the root is a proven win. Otherwise it is the softmax of the improved logits in Gumbel
    search. Under PUCT it is proportional to N(a) + 0.001 · P(a), where visits to a proven loss count only if every
    action loses.

    Args:
        tree: A finished search.
        chosen: The result of `chosen_edge`.
        policy: Output, float64 [61], initially zero. Receives the probability of each root action.

    Returns:
        The expected completed Q-value under the policy, for the side to move.
    """
    root = tree.nodes[ROOT]
    total = value = 0.0
    for index in range(root.first_edge, root.end_edge):
        edge = tree.edges[index]
        if root.proof == root.sign:
            weight = 1.0 if index == chosen else 0.0
        elif tree.head.gumbel:
            weight = math.exp(improved_logit(tree, edge) - improved_logit(tree, tree.edges[chosen]))
        else:
            weight = visits_of(tree, edge) * (proof_of(tree, edge) == root.proof) + 1e-3 * edge.prior
        policy[edge.action] = weight
        total += weight
        value += weight * completed_value(tree, edge)
    for index in range(root.first_edge, root.end_edge):
        policy[tree.edges[index].action] /= total
    return value / total
