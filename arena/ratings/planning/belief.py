"""The planner's estimate of every entrant's strength: a Bradley-Terry fit to real games and virtual ones.

A *hint* is a prior guess at the Elo gap between two entrants. It enters this fit as one virtual pair of games with the
expected score for that gap. Hints never enter the reported ratings. Strengths are in natural log-odds. See "Playing to
a target" in docs/ratings.md.
"""

from itertools import pairwise

import numpy as np
from scipy import sparse, special

from arena.ratings.fit.model import ELO, Array, Games, RatingModel, components
from arena.ratings.fit.prior import MAX_SD
from arena.ratings.planning.goal import Goal
from arena.ratings.tables.table import RatingTable

_VIRTUAL_FAMILY = 0
"""The family (source of starting positions) of the virtual games that encode prior guesses at Elo gaps.

The real families are numbered from 1.
"""


class Belief:
    """The planner's posterior over strengths, fitted to the real games plus one virtual pair of games per hint.

    A hint says that two entrants are equally strong, or as far apart as their guessed Elos. Hints give a strength even
    to entrants with no games, and keep the strength finite of an entrant that has won or lost all of its games. Real
    games soon outweigh them.

    Args:
        goal: The entrants to plan for, with the hints.
        table: The ratings so far, or None if there are no games.

    Attributes:
        names: The table's entrants in the table's order, followed by the goal's other entrants.
        number: The index in `names` of each name.
        games: Shape [entrants]. Each entrant's number of real games.
        strengths: Shape [entrants], in log-odds.
        covariance: Shape [entrants, entrants], in squared log-odds. It is centred on the mean strength, and treats the
            games as independent.
    """

    def __init__(self, goal: Goal, table: RatingTable | None) -> None:
        self.names = list(dict.fromkeys([*(table.names if table else ()), *goal.entrants]))
        self.number = {name: number for number, name in enumerate(self.names)}
        n = len(self.names)
        model = RatingModel(self._with_hints(goal, table))
        real = model.played * (model.family != _VIRTUAL_FAMILY)
        self._played = sparse.csr_array((real, (model.doctor, model.plague)), (n, n))
        self._played += self._played.T
        self.games: Array = self._played.sum(1)
        # The hints connect all entrants, so their prior can be almost flat. A side advantage has sd 1 in log-odds.
        precision = np.r_[np.full(n, (ELO / MAX_SD) ** 2), np.ones(model.parameters - n)]
        parameters = model.maximise(model.scored, precision)
        self.strengths: Array = parameters[:n]
        covariance = model.covariance(special.expit(model.design @ parameters), precision)[:n, :n]
        # Centre the covariance. Only differences matter, and the mean's huge variance would bury them in rounding.
        covariance -= covariance.mean(0)
        covariance -= covariance.mean(1)[:, None]
        self.covariance: Array = covariance

    def games_between(self, first: Array, second: Array) -> Array:
        """Return the number of real games between `first[i]` and `second[i]`. All three arrays have shape [k]."""
        games: Array = self._played[first, second] if len(first) else first
        return games

    def _with_hints(self, goal: Goal, table: RatingTable | None) -> Games:
        """Return two virtual games for each hint (a guessed Elo gap), one on each side, followed by the real games."""
        first, second, leads = map(np.array, zip(*self._hints(goal), strict=True))
        doctor, plague, score = np.r_[first, second], np.r_[second, first], special.expit(np.r_[leads, -leads] / ELO)
        family = np.full(len(score), _VIRTUAL_FAMILY)
        if table:
            real = table.games
            doctor, plague, score = np.r_[doctor, real.doctor], np.r_[plague, real.plague], np.r_[score, real.score]
            family = np.r_[family, 1 + table.fit.model.family[table.fit.model.pairing]]
        return Games(len(self.names), doctor, plague, score, np.zeros(len(score), int), family)

    def _hints(self, goal: Goal) -> list[tuple[int, int, float]]:
        """Return the prior guesses at Elo gaps, each as (first entrant's index, second entrant's index, the gap).

        For example, (3, 2, 280.0) says that entrant 3 is probably 280 Elo stronger than entrant 2. Together the guesses
        connect all entrants.

        An entrant that is not in `goal.guesses` is assumed to be as strong as its predecessor. If it has no
        predecessor, the previous such entrant in `names` is used instead, or failing that, the entrant with the median
        guess.
        """
        guessed = sorted(goal.guesses.keys() & self.number.keys(), key=lambda name: (goal.guesses[name], name))
        hints = [(high, low, goal.guesses[high] - goal.guesses[low]) for low, high in pairwise(guessed)]
        previous = guessed[(len(guessed) - 1) // 2] if guessed else None
        for name in self.names:
            if name not in goal.guesses:
                predecessor = goal.predecessors.get(name)
                if like := predecessor if predecessor in self.number else previous:
                    hints.append((name, like, 0.0))
                previous = name
        numbered = [(self.number[first], self.number[second], lead) for first, second, lead in hints]
        # A predecessor that is listed later, or a cycle of predecessors, can leave the graph disconnected. Join it up.
        ends = np.array([hint[:2] for hint in numbered], int).reshape(-1, 2).T
        leaders = np.unique(components(len(self.names), *ends), return_index=True)[1]
        return numbered + [(int(first), int(second), 0.0) for first, second in pairwise(leaders)]
