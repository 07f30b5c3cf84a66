"""Measuring a network on fixed test positions: value accuracy, policy, symmetry and tactical puzzles.

A *value* is the value head's output, from −1 to 1 for the side to move, and a *result* is 1 if that side won and −1 if
it lost. The *prior* is the softmax of the policy logits. "How a network is diagnosed" in docs/tactics.md defines the
measures.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import softmax

from arena.base.results import Result, Results
from arena.insight.diagnostic_positions import STAGES, LabelledPosition, diagnostic_puzzles, labelled_positions
from players.search.examining import without_chance
from players.search.search import Evaluator, Search, forced_action
from players.search.settings import SearchSettings
from players.tactics.puzzles.puzzle import PuzzleKind
from referee import Game, Side
from referee.game import states_of
from referee.rules.geometry import SYMMETRIES
from referee.rules.state import Array
from referee.types import ACTIONS, CELLS

_BINS, _WORST, _SYMMETRY_STRIDE, _WIDTH = 10, 5, 7, 64
CHANCE_MARGIN = 0.05
"""A value head's ROC AUC (`ordering`) within this of 0.5 could be due to chance.

Over 400 games, the standard error of the AUC is at most 0.03.
"""


@dataclass(frozen=True)
class ValueQuality(Result):
    """The accuracy of a value head on a set of positions.

    Attributes:
        ordering: The area under the ROC curve: the chance that a won position gets a higher value than a lost one,
            with ties counting half. 0.5 is no knowledge, and less is an inverted head. It ignores the values' scale.
        overconfidence: The mean chance of winning that it gives to the side it favours, minus the fraction of those
            sides that won. It is negative for a head that is too cautious.
        value_error: The mean squared error against game results of 1 and −1. Always predicting 0 gives 1.
        calibration: The expected calibration error: the mean gap between the predicted win probability and the fraction
            really won, over ten bins. 0 is perfect.
        correlation: The Pearson correlation between values and results. Unlike the error, it ignores the values' scale.
    """

    ordering: float
    overconfidence: float
    value_error: float
    calibration: float
    correlation: float

    @property
    def is_informative(self) -> bool:
        """Whether the values rank won positions above lost ones better than chance.

        If they do not, the value head's confidence means nothing.
        """
        return self.ordering > 0.5 + CHANCE_MARGIN


@dataclass(frozen=True)
class BadPosition(Result):
    """A test position on which the network's value is far from the game's result.

    Attributes:
        game: The game's name for `arena inspect`, such as `diagnostic:12`.
        ply: The number of actions before the position, as `--ply` takes it.
        value: The network's value, from −1 to 1 for the side to move.
        result: 1 if the side to move won, and −1 if it lost.
    """

    game: str
    ply: int
    value: float
    result: int


@dataclass(frozen=True)
class Measures(ValueQuality):
    """All the measurements of one network. The inherited fields cover all the test positions.

    Attributes:
        by_side: The value head's accuracy for each side to move.
        by_stage: The value head's accuracy in each third of the games.
        symmetry_agreement: The overlap, from 0 to 1, of the policy on a position and on a rotated or mirrored copy.
        symmetry_value_spread: The mean standard deviation of the value over a position's eight symmetries.
        illegal_weight: The mean probability that the unmasked policy gives to illegal actions. Play masks those, so a
            high figure does no harm by itself.
        prior_wins: The fraction of forced-win puzzles solved without search.
        prior_defences: The fraction of defence puzzles solved without search.
        search_wins: The fraction of forced-win puzzles solved with search.
        search_defences: The fraction of defence puzzles solved with search.
        worst: The positions with the largest value error, the largest first.
    """

    by_side: dict[str, ValueQuality]
    by_stage: dict[str, ValueQuality]
    symmetry_agreement: float
    symmetry_value_spread: float
    illegal_weight: float
    prior_wins: float
    prior_defences: float
    search_wins: float
    search_defences: float
    worst: list[BadPosition]


def measure(evaluator: Evaluator, settings: SearchSettings) -> Measures:
    """Measure a network on the test positions and puzzles. `settings` is the search that it uses for the puzzles."""
    positions = labelled_positions()
    games, results = [each.game for each in positions], np.array([each.result for each in positions])
    logits, values = evaluator.evaluate_states(states_of(games))

    def quality(chosen: Sequence[bool]) -> ValueQuality:
        return _value_quality(values[np.array(chosen)], results[np.array(chosen)])

    worst = np.argsort(-np.abs(values - results), kind="stable")[:_WORST]
    agreement, spread = _symmetry(evaluator)
    prior_wins, prior_defences = _solved(evaluator, replace(settings, simulations=0))
    search_wins, search_defences = _solved(evaluator, settings)
    return Measures(
        **vars(_value_quality(values, results)),
        by_side={str(side): quality([game.to_move is side for game in games]) for side in Side},
        by_stage={stage: quality([each.stage == stage for each in positions]) for stage in STAGES},
        symmetry_agreement=agreement,
        symmetry_value_spread=spread,
        illegal_weight=float(np.mean(np.sum(softmax(logits, 1) * ~_legal(games), 1))),
        prior_wins=prior_wins,
        prior_defences=prior_defences,
        search_wins=search_wins,
        search_defences=search_defences,
        worst=Results(_bad_position(positions[k], float(values[k])) for k in worst),
    )


def _bad_position(position: LabelledPosition, value: float) -> BadPosition:
    return BadPosition(f"diagnostic:{position.number}", position.game.ply, value, position.result)


def _value_quality(values: Array, results: Array) -> ValueQuality:
    """Compare predicted values with game results.

    Args:
        values: Shape [positions]. From −1 to 1, for the side to move.
        results: Shape [positions]. 1 if the side to move won, and −1 if it lost.
    """
    errors = (values - results).astype(np.float64)
    bins = np.minimum((_BINS * (1 + values) / 2).astype(int), _BINS - 1)
    correlation = np.corrcoef(values, results)[0, 1] if values.std() > 1e-6 else 0.0
    calibration = np.abs(np.bincount(bins, errors / 2)).sum() / len(values)
    return ValueQuality(
        ordering=_area_under_roc(values[results > 0], values[results < 0]),
        overconfidence=float(np.mean(np.abs(values) - np.sign(values) * results) / 2),
        value_error=float(np.mean(errors**2)),
        calibration=float(calibration),
        correlation=float(correlation),
    )


def _area_under_roc(won: Array, lost: Array) -> float:
    """Return the area under the ROC curve, given the network's values of the `won` and the `lost` positions.

    This is the fraction of (won, lost) pairs in which the won position has the higher value. Ties count half.
    """
    return float(np.mean(1 + np.sign(np.subtract.outer(won, lost).astype(np.float64))) / 2)


def _symmetry(evaluator: Evaluator) -> tuple[float, float]:
    """Measure how consistent a network's policy and value are across rotations and reflections of the board.

    Return `Measures.symmetry_agreement` and `Measures.symmetry_value_spread`.
    """
    states, legal = _symmetric_states()
    logits, values = evaluator.evaluate_states(states)
    priors = softmax(np.where(legal, logits, -np.inf), 1).reshape(len(SYMMETRIES), -1, ACTIONS)
    plain, *others = (prior[:, images] for prior, images in zip(priors, SYMMETRIES, strict=True))
    agreement = np.mean([np.minimum(plain, other).sum(1) for other in others])
    return float(agreement), float(values.reshape(len(SYMMETRIES), -1).std(0).mean())


@cache
def _symmetric_states() -> tuple[Array, Array]:
    """Return a sample of k test positions under each of the board's eight symmetries, one symmetry after another.

    Returns:
        The game states (shape [8k]) and their legal-action masks (shape [8k, ACTIONS], bool).
    """
    games = [
        Game(
            np.frombuffer(game.tiles, np.uint8)[np.argsort(images[:CELLS])].tolist(),
            images[list(game.history)].tolist(),
        )
        for images in SYMMETRIES
        for game in (each.game for each in labelled_positions()[::_SYMMETRY_STRIDE])
    ]
    return states_of(games), _legal(games)


def _solved(evaluator: Evaluator, settings: SearchSettings) -> tuple[float, float]:
    """Return the fractions of the forced-win puzzles and of the defence puzzles that a network solves."""
    puzzles, search = diagnostic_puzzles(), Search[int](without_chance(settings), evaluator, _WIDTH)
    games = [puzzle.game() for puzzle in puzzles]

    def advance(number: int) -> None:
        """Play any forced actions of a puzzle's turn, then queue a search for the next choice if the turn goes on."""
        game = games[number]
        while game.is_mid_turn or game.history == puzzles[number].position.history:
            if (action := forced_action(game, settings)) is None:
                search.add(number, game, 0)
                return
            game.play(action)

    for number in range(len(games)):
        advance(number)
    while len(search):
        for number, decision in search.step():
            games[number].play(decision.action)
            advance(number)
    answers = zip(puzzles, games, strict=True)
    solved = np.array([puzzle.is_solved_by(game.history[len(puzzle.position.history) :]) for puzzle, game in answers])
    is_win = np.array([puzzle.kind is PuzzleKind.WIN for puzzle in puzzles])
    return float(solved[is_win].mean()), float(solved[~is_win].mean())


def _legal(games: Sequence[Game]) -> Array:
    """Return the legal-action masks of some positions, as a boolean array of shape [len(games), ACTIONS]."""
    legal = np.zeros((len(games), ACTIONS), bool)
    for row, game in zip(legal, games, strict=True):
        row[game.legal_actions()] = True
    return legal
