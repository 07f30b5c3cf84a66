"""Generating candidate openings for a book of balanced starting positions.

Plague is the stronger side on a random set-up, so it plays its first turns at random to give away its lead. Each
position on the way is a candidate, and is evaluated by alpha-beta search and by the built-in network `starter`.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from players.agents.builtins import STARTER_WEIGHTS
from players.networks.network import Network
from players.networks.reading import parse_model
from players.tactics.alphabeta import best_turn
from players.tactics.sampling import random_turn
from players.tactics.solver import Answer, find_defence, find_win
from records.seeds import derived_seed
from referee import Game, Side, random_setup
from referee.rules.state import Array
from referee.types import Position

FEATURES = 5
_MAX_LOG_ODDS = 4.0
_SOLVER_TURNS, _SOLVER_NODES = 3, 100_000


@dataclass(frozen=True, slots=True)
class Handicap:
    """The settings for giving away Plague's lead, by having Plague play at random while Doctor searches.

    The defaults gave a balanced candidate on 40% of 128 set-ups. With `doctor_nodes=2000` it was 30%, and with only two
    or three Plague turns it was 18% to 24%.

    Attributes:
        plague_turns: The largest number of turns that Plague plays at random.
        doctor_nodes: The number of positions that alpha-beta may search for each of Doctor's turns.
        judge_nodes: The number of positions that alpha-beta may search to evaluate each candidate.
    """

    plague_turns: int = 6
    doctor_nodes: int = 200
    judge_nodes: int = 8_000


@dataclass(frozen=True, slots=True)
class Candidate:
    """A candidate opening: a position at the start of a turn, with the features that predict its result.

    Attributes:
        position: The tiles and the actions so far.
        features: Shape [FEATURES]. Doctor's log-odds according to alpha-beta and to `starter`, 1 if Doctor is to move
            (else 0), the turn number divided by 10, and a constant 1.
    """

    position: Position
    features: Array


class CandidateMaker:
    """A generator of candidate openings from the random set-ups of one seed. Alpha-beta uses `threads` threads."""

    def __init__(self, seed: int, handicap: Handicap, threads: int) -> None:
        self._seed, self._handicap, self._threads = seed, handicap, threads
        self._network = Network(parse_model(STARTER_WEIGHTS.read()))

    def of_setups(self, numbers: range) -> list[list[Candidate]]:
        """Return a list of candidates for each numbered set-up.

        The candidates are the set-up itself and the position after each turn, in which Plague plays at random and
        Doctor by alpha-beta. They end when alpha-beta proves a winner, or after `plague_turns` turns of Plague.
        """
        with ThreadPoolExecutor(self._threads) as pool:
            lines = list(pool.map(self._play_line, numbers))
        values = iter(self._network.evaluate([game for line in lines for game, _ in line])[1].tolist())
        return [[_candidate(game, chance, next(values)) for game, chance in line] for line in lines]

    def _play_line(self, number: int) -> list[tuple[Game, float]]:
        """Play the first turns of set-up `number`, with Plague moving at random and Doctor by alpha-beta search.

        Return each position on the way, with Doctor's win probability as alpha-beta estimates it.
        """
        handicap, key, setup = self._handicap, derived_seed(self._seed, number), random_setup(self._seed, number)
        game, line = Game(setup.tiles, setup.history), []
        while not game.is_over and game.turn <= 2 * handicap.plague_turns + 1:
            verdict = best_turn(game, key, handicap.judge_nodes)
            if verdict.proven_winner is not None:
                break
            line.append((game, verdict.doctor_win_chance))
            if game.to_move is Side.DOCTOR:
                game = game.after_move(best_turn(game, key, handicap.doctor_nodes).actions)
            else:
                game = game.after_move(random_turn(game, key))
        return line


def is_undecided(position: Position) -> bool:
    """Return whether the solver finds no forced win for either side within `_SOLVER_TURNS` turns."""
    game = Game(position.tiles, position.history)
    return (
        find_win(game, _SOLVER_TURNS, _SOLVER_NODES).answer is not Answer.FOUND
        and find_defence(game, _SOLVER_TURNS, _SOLVER_NODES).answer is not Answer.NONE
    )


def _candidate(game: Game, chance: float, movers_value: float) -> Candidate:
    is_doctor = game.to_move is Side.DOCTOR
    by_network = (1 + movers_value * (1 if is_doctor else -1)) / 2
    features = np.array([_log_odds(chance), _log_odds(by_network), is_doctor, game.turn / 10, 1.0])
    return Candidate(Position(game.tiles, game.history), features)


def _log_odds(chance: float) -> float:
    odds = math.log(max(chance, 1e-9) / max(1 - chance, 1e-9))
    return max(-_MAX_LOG_ODDS, min(_MAX_LOG_ODDS, odds))
