"""Turn evaluators for game analysis: functions from a position to the best turn and Doctor's win probability."""

from collections.abc import Sequence

from players.search.search import Evaluator, Search, forced_action
from players.search.settings import SearchSettings
from players.tactics import analysis
from referee import Game, Side

alphabeta_turn_evaluator = analysis.alphabeta_evaluator


def search_turn_evaluator(settings: SearchSettings, evaluator: Evaluator | None) -> analysis.TurnEvaluator:
    """Return a turn evaluator that uses MCTS.

    Its win probability comes from the search's value at the first unforced decision. If the whole turn is forced, that
    decision is in a later turn.
    """

    def evaluate(start: Game) -> tuple[Sequence[int], float]:
        search = Search[None](settings, evaluator)  # One per call, because several threads may be analysing.
        game, actions, chance = start.copy(), list[int](), None
        while not game.is_over and (game.turn == start.turn or chance is None):
            if (action := forced_action(game, settings)) is None:
                decision = search.decide(game, 0)
                action, for_doctor = decision.action, decision.value * (1 if game.to_move is Side.DOCTOR else -1)
                chance = (1 + for_doctor) / 2 if chance is None else chance
            if game.turn == start.turn:
                actions.append(action)
            game.play(action)
        return actions, {Side.DOCTOR: 1.0, Side.PLAGUE: 0.0, None: 0.5}[game.winner] if chance is None else chance

    return evaluate
