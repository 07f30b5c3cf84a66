"""Measuring a network on the fixed positions: its value, its prior, its symmetry, and its tactics."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import softmax

from arena.base.results import Result, Results
from arena.insight.diagnostic_positions import STAGES, Labelled, diagnostic_puzzles, labelled_positions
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


@dataclass(frozen=True)
class ValueQuality(Result):
    """How good a value head is on some positions."""

    value_error: float
    """The mean squared error, against results of 1 and −1. A head that always says 0 has 1."""
    calibration: float
    """How far its chance of winning is from the share really won, on average over ten bins. 0 is perfect."""
    correlation: float
    """The correlation of its values with the results. Unlike the error, it does not depend on their scale."""


@dataclass(frozen=True)
class BadPosition(Result):
    """A position whose value is far off. `game` and `ply` are as `inspect` takes them."""

    game: str
    ply: int
    value: float
    result: int


@dataclass(frozen=True)
class Measures(ValueQuality):
    """All that is measured of one network."""

    by_side: dict[str, ValueQuality]
    by_stage: dict[str, ValueQuality]
    symmetry_agreement: float
    """How much of its prior stays the same when the board is turned or mirrored. 1 is all."""
    symmetry_value_spread: float
    """The standard deviation of its value over a position's eight images."""
    illegal_weight: float
    """The share of its unmasked prior that goes to illegal actions. Play masks them, so that alone does no harm."""
    prior_wins: float
    """The share of proven wins that it finds with no search. The next three are for defences, and with search."""
    prior_defences: float
    search_wins: float
    search_defences: float
    worst: list[BadPosition]


def measure(evaluator: Evaluator, settings: SearchSettings) -> Measures:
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


def _bad_position(position: Labelled, value: float) -> BadPosition:
    return BadPosition(f"diagnostic:{position.number}", position.game.ply, value, position.result)


def _value_quality(values: Array, results: Array) -> ValueQuality:
    errors = (values - results).astype(np.float64)
    bins = np.minimum((_BINS * (1 + values) / 2).astype(int), _BINS - 1)
    correlation = np.corrcoef(values, results)[0, 1] if values.std() > 1e-6 else 0.0
    calibration = np.abs(np.bincount(bins, errors / 2)).sum() / len(values)
    return ValueQuality(float(np.mean(errors**2)), float(calibration), float(correlation))


def _symmetry(evaluator: Evaluator) -> tuple[float, float]:
    states, legal = _images()
    logits, values = evaluator.evaluate_states(states)
    priors = softmax(np.where(legal, logits, -np.inf), 1).reshape(len(SYMMETRIES), -1, ACTIONS)
    plain, *others = (prior[:, images] for prior, images in zip(priors, SYMMETRIES, strict=True))
    agreement = np.mean([np.minimum(plain, other).sum(1) for other in others])
    return float(agreement), float(values.reshape(len(SYMMETRIES), -1).std(0).mean())


@cache
def _images() -> tuple[Array, Array]:
    """The states and the legal actions of some positions under each symmetry in turn."""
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
    """The share of the wins that it finds, and that of the defences."""
    puzzles, search = diagnostic_puzzles(), Search[int](without_chance(settings), evaluator, _WIDTH)
    games = [puzzle.game() for puzzle in puzzles]

    def go_on(number: int) -> None:
        game = games[number]
        while game.is_mid_turn or game.history == puzzles[number].position.history:
            if (action := forced_action(game, settings)) is None:
                search.add(number, game, 0)
                return
            game.play(action)

    for number in range(len(games)):
        go_on(number)
    while len(search):
        for number, decision in search.step():
            games[number].play(decision.action)
            go_on(number)
    answers = zip(puzzles, games, strict=True)
    solved = np.array([puzzle.is_solved_by(game.history[len(puzzle.position.history) :]) for puzzle, game in answers])
    is_win = np.array([puzzle.kind is PuzzleKind.WIN for puzzle in puzzles])
    return float(solved[is_win].mean()), float(solved[~is_win].mean())


def _legal(games: Sequence[Game]) -> Array:
    legal = np.zeros((len(games), ACTIONS), bool)
    for row, game in zip(legal, games, strict=True):
        row[game.legal_actions()] = True
    return legal
