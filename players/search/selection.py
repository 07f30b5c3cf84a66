"""Choosing which edge of the tree a simulation follows, and which action the finished search plays.

PUCT is AlphaZero's rule (Silver et al., 2018). Self-play replaces it at the root by Gumbel search with
sequential halving (Danihelka et al., 2022), which improves the policy even with few simulations.
"""

import math

from players.jit import inline, inner
from players.search.tree import NONE, ROOT, Tree, mean_value, proof_of, visits_of
from referee.rules.rng import mix, uniform
from referee.rules.state import Array, Struct

GUMBEL_ACTIONS = 8
"""How many root actions Gumbel search looks at."""
VISIT_OFFSET = 50
PROOF_BONUS = 1e6


@inline
def gumbel(tree: Tree, action: int) -> float:
    return -math.log(-math.log(uniform(mix(tree.head.key, -2 - action))))


@inner
def puct_edge(tree: Tree, node: Struct) -> int:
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
    """The schedule of sequential halving: this simulation must go to a root action that has this many visits."""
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
    """The value of a root edge for the side to move. An edge that was never tried gets the root's mean value."""
    root = tree.nodes[ROOT]
    return float((root.total / root.visits if edge.child == NONE else mean_value(tree.nodes[edge.child])) * root.sign)


@inner
def improved_logit(tree: Tree, edge: Struct) -> float:
    scale = tree.head.gumbel * (VISIT_OFFSET + tree.nodes[ROOT].visits / 2)
    return float(math.log(edge.prior + 1e-30) + scale * completed_value(tree, edge))


@inner
def gumbel_edge(tree: Tree) -> int:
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
    """The root edge to play. Edges rank by proven result first, then by visits, then by score."""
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
    """Whether `leaf` is the last simulation's, and `chosen_edge` will be the same whatever its value."""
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
    """Write the policy that the search arrived at, and return the root mover's value under it."""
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
