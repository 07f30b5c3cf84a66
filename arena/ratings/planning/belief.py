"""The planner's idea of everyone's strength: the games so far, and hints that never enter the ratings."""

from itertools import pairwise

import numpy as np
from scipy import sparse, special

from arena.ratings.fit.model import ELO, Array, Games, RatingModel, components
from arena.ratings.fit.prior import MAX_SD
from arena.ratings.planning.goal import Goal
from arena.ratings.tables.table import RatingTable

_IMAGINED = 0
"""The family of the imagined games. The real families follow it."""


class Belief:
    """A fit to the real games and to one imagined pair for each hint, which places even entrants with no games.

    A hint says that two entrants are equal, or as far apart as their guesses. It is soon outweighed by real games,
    and it keeps a sweep from sending an entrant further than the games justify.

    Attributes:
        names: the table's entrants in its order, and then the goal's others. `number` gives each one's place.
        games: by entrant, its real games.
        strengths, covariance: by entrant, in log-odds, with the games taken as independent.
    """

    def __init__(self, goal: Goal, table: RatingTable | None) -> None:
        self.names = list(dict.fromkeys([*(table.names if table else ()), *goal.entrants]))
        self.number = {name: number for number, name in enumerate(self.names)}
        n = len(self.names)
        model = RatingModel(self._with_hints(goal, table))
        real = model.played * (model.family != _IMAGINED)
        self._played = sparse.csr_array((real, (model.doctor, model.plague)), (n, n))
        self._played += self._played.T
        self.games: Array = self._played.sum(1)
        # The hints connect everyone, so the entrants need no prior. The worth of a side has an sd of one.
        precision = np.r_[np.full(n, (ELO / MAX_SD) ** 2), np.ones(model.parameters - n)]
        parameters = model.maximise(model.scored, precision)
        self.strengths: Array = parameters[:n]
        covariance = model.covariance(special.expit(model.design @ parameters), precision)[:n, :n]
        # Only differences are known. The huge variance of the mean would swamp theirs in rounding.
        covariance -= covariance.mean(0)
        covariance -= covariance.mean(1)[:, None]
        self.covariance: Array = covariance

    def games_between(self, first: Array, second: Array) -> Array:
        """The games that each of `first` has played against its match in `second`."""
        games: Array = self._played[first, second] if len(first) else first
        return games

    def _with_hints(self, goal: Goal, table: RatingTable | None) -> Games:
        first, second, leads = map(np.array, zip(*self._hints(goal), strict=True))
        doctor, plague, score = np.r_[first, second], np.r_[second, first], special.expit(np.r_[leads, -leads] / ELO)
        family = np.full(len(score), _IMAGINED)
        if table:
            real = table.games
            doctor, plague, score = np.r_[doctor, real.doctor], np.r_[plague, real.plague], np.r_[score, real.score]
            family = np.r_[family, 1 + table.fit.model.family[table.fit.model.pairing]]
        return Games(len(self.names), doctor, plague, score, np.zeros(len(score), int), family)

    def _hints(self, goal: Goal) -> list[tuple[int, int, float]]:
        """Two entrants and the first one's lead in Elo, for each hint. Together they connect all the entrants.

        An entrant with neither a guess nor a predecessor is taken to be like the one listed before it, and the first
        such entrant like the middle one of those with guesses.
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
        # Predecessors that point forward or in a circle may leave some entrants apart from the rest.
        ends = np.array([hint[:2] for hint in numbered], int).reshape(-1, 2).T
        leaders = np.unique(components(len(self.names), *ends), return_index=True)[1]
        return numbered + [(int(first), int(second), 0.0) for first, second in pairwise(leaders)]
