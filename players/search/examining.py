"""Analysis of one position for display: a noise-free search that reports visit counts and the principal variation."""

from dataclasses import dataclass, replace

import numpy as np

from players.search.search import Evaluator, Search, forced_action
from players.search.settings import SearchSettings
from players.search.tree import NONE, ROOT
from referee import Game
from referee.rules.state import Array


@dataclass(frozen=True, slots=True)
class Examined:
    """The result of analysing a position. All values are for the side to move, from −1 to 1.

    Attributes:
        value: The search's value of the position.
        tried: The visit count and the mean value of each visited action, keyed by action.
        line: The principal variation: the chosen action, then the most visited action at each later node (a proven
            result outranks visits), including the forced actions in between.
    """

    value: float
    tried: dict[int, tuple[int, float]]
    line: list[int]


def without_chance(settings: SearchSettings) -> SearchSettings:
    """Return a copy of `settings` with the root noise and the sampling temperature set to zero."""
    return replace(settings, noise=0.0, temperature=0.0)


def examine(game: Game, settings: SearchSettings, evaluator: Evaluator) -> Examined:
    """Search the position of an unfinished game, without noise.

    If only one action is legal, the search runs at the next position that offers a choice.
    """
    if len(legal := game.legal_actions()) == 1:
        return _through_the_only_action(game, legal[0], settings, evaluator)
    search = Search[None](without_chance(settings), evaluator)
    decision = search.decide(game, 0)
    nodes, edges = search.first_tree
    sign = int(nodes[ROOT]["sign"])
    tried = {
        action: (int(child["visits"]), sign * float(child["proof"] or child["total"] / child["visits"]))
        for action, child in _children(nodes[ROOT], nodes, edges).items()
    }
    after, node, action = game.copy(), nodes[ROOT], decision.action
    while True:
        after.play(action)
        while (forced := forced_action(after, settings)) is not None:
            after.play(forced)
        node = _children(node, nodes, edges).get(action)
        if node is None or not (children := _children(node, nodes, edges)):
            return Examined(decision.value, tried, list(after.history[game.ply :]))
        ranks = {each: (child["proof"] * node["sign"], child["visits"]) for each, child in children.items()}
        action = max(ranks, key=ranks.__getitem__)


def _children(node: np.void, nodes: Array, edges: Array) -> dict[int, np.void]:
    """Return the visited children of a node, keyed by action.

    Args:
        node: One `NODE` record.
        nodes: The tree's `NODE` array.
        edges: The tree's `EDGE` array.
    """
    own = edges[node["first_edge"] : node["end_edge"]]
    return {
        int(edge["action"]): nodes[edge["child"]]
        for edge in own
        if edge["child"] != NONE and nodes[edge["child"]]["visits"]
    }


def _through_the_only_action(game: Game, action: int, settings: SearchSettings, evaluator: Evaluator) -> Examined:
    """Play the only legal action, analyse the resulting position, and express the result for the original mover."""
    (after := game.copy()).play(action)
    if after.is_over:
        value, line = {game.to_move: 1.0, None: 0.0}.get(after.winner, -1.0), []
    else:
        later = examine(after, settings, evaluator)
        value, line = later.value if after.to_move is game.to_move else -later.value, later.line
    return Examined(value, {action: (settings.simulations, value)}, [action, *line])
