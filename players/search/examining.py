"""Searching one position for a person to look at: with no noise, and with all that the tree has learnt."""

from dataclasses import dataclass, replace

import numpy as np

from players.search.search import Evaluator, Search, forced_action
from players.search.settings import SearchSettings
from players.search.tree import NONE, ROOT
from referee import Game
from referee.rules.state import Array


@dataclass(frozen=True, slots=True)
class Examined:
    """What a search found. Values are for the side to move.

    Attributes:
        tried: for each action that it tried, its visits and its mean value.
        line: the action that it would play, and then the most visited ones, with the forced actions between them.
    """

    value: float
    tried: dict[int, tuple[int, float]]
    line: list[int]


def without_chance(settings: SearchSettings) -> SearchSettings:
    return replace(settings, noise=0.0, temperature=0.0)


def examine(game: Game, settings: SearchSettings, evaluator: Evaluator) -> Examined:
    """Search an unfinished game's position. If it has only one action, the search is of the next real choice."""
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
    """The node's children that have been visited, by their action."""
    own = edges[node["first_edge"] : node["end_edge"]]
    return {
        int(edge["action"]): nodes[edge["child"]]
        for edge in own
        if edge["child"] != NONE and nodes[edge["child"]]["visits"]
    }


def _through_the_only_action(game: Game, action: int, settings: SearchSettings, evaluator: Evaluator) -> Examined:
    (after := game.copy()).play(action)
    if after.is_over:
        value, line = {game.to_move: 1.0, None: 0.0}.get(after.winner, -1.0), []
    else:
        later = examine(after, settings, evaluator)
        value, line = later.value if after.to_move is game.to_move else -later.value, later.line
    return Examined(value, {action: (settings.simulations, value)}, [action, *line])
