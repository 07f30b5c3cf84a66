"""The model behind the ratings, and the search for its most probable parameters.

P(Doctor scores) = 1 / (1 + 10^(−(elo[doctor] − elo[plague] + advantage[family]) / 400)); a draw is half a win.
The parameters are in natural log-odds: each player's strength, and then Doctor's advantage in each family of
starting positions.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from scipy import linalg, sparse, special
from scipy.sparse.csgraph import connected_components
from scipy.sparse.linalg import cg

Array: TypeAlias = np.ndarray[Any, Any]

ELO = 400 / math.log(10)
"""Elo points in one unit of log-odds."""

_SIGNS = (1.0, -1.0, 1.0)
"""How Doctor's strength, Plague's and the family's advantage enter Doctor's log-odds."""
_MAX_SOLVED_DIRECTLY = 300
"""With more parameters, a Newton step is found by conjugate gradients, which need no dense matrix."""

Held: TypeAlias = Sequence[Mapping[int, float]]
"""Sets of players with their Elo. The fit holds the differences within each set fixed."""


@dataclass(frozen=True, slots=True)
class Games:
    """The results to rate, as arrays with one entry for each game.

    Players are numbered from 0, and so are set-ups. `score` is Doctor's, from 0 to 1. `family` numbers each game's
    family of starting positions from 0, such as dealt set-ups and a book's openings. None puts all games in family 0.
    """

    players: int
    doctor: Array
    plague: Array
    score: Array
    setup: Array
    family: Array | None = None


class RatingModel:
    """The games summed by pairing, and their likelihood. A pairing here is one Doctor, one Plague and one family.

    Attributes:
        pairing: by game, the number of its pairing.
        doctor, plague, family, played, scored: by pairing, its players, its family, its games and Doctor's points.
        design: sparse [pairings, parameters]; times the parameters, it gives Doctor's log-odds.
        subgroup: by player, its strongly connected component in the graph of who scored against whom. The games
            limit a difference in both directions only within a subgroup. Players held together share one.
    """

    def __init__(self, games: Games, held: Held = ()) -> None:
        self.games = games
        n = games.players
        family = 0 if games.family is None else games.family.astype(int)
        self.parameters = n + int(np.max(family)) + 1
        keys, self.pairing = np.unique((family * n + games.doctor) * n + games.plague, return_inverse=True)
        self.family, self.doctor, self.plague = keys // n**2, keys // n % n, keys % n
        columns = np.stack([self.doctor, self.plague, n + self.family], 1).ravel()
        rows = np.repeat(np.arange(len(keys)), 3)
        signs = np.tile(_SIGNS, len(keys))
        self.design = sparse.csr_array((signs, (rows, columns)), (len(keys), self.parameters))
        self.played: Array = np.bincount(self.pairing)
        self.scored: Array = np.bincount(self.pairing, games.score)
        # The parameters are `_offset + values[_free]`, so players held together share one free value.
        leader, self._offset = np.arange(self.parameters), np.zeros(self.parameters)
        for elos in filter(None, held):
            values = np.array(list(elos.values())) / ELO
            leader[list(elos)], self._offset[list(elos)] = min(elos), values - values.mean()
        self._free = np.unique(leader, return_inverse=True)[1]
        self._merge = sparse.csr_array((np.ones(self.parameters), (self._free, np.arange(self.parameters))))
        self._free_columns = self._free[columns].reshape(-1, 3)
        self.subgroup = self._find_subgroups(leader[:n])

    def is_fixed(self, contrasts: Array) -> Array:
        """Which rows of `contrasts` involve only differences that are held fixed."""
        fixed: Array = np.abs(self._merge @ contrasts.T).max(0) < 1e-12
        return fixed

    def information(self, expected: Array) -> Array:
        """The Fisher information in each pairing's games, given Doctor's expected score in it."""
        information: Array = self.played * expected * (1 - expected)
        return information

    def covariance(self, expected: Array, precision: Array) -> Array:
        """The inverse of the log-posterior's curvature, with no variance in the differences that are held fixed."""
        inverse = _symmetric_inverse(self._curvature(expected, precision).toarray(order="F"))
        return inverse if len(inverse) == self.parameters else inverse[np.ix_(self._free, self._free)]

    def maximise(self, scored: Array, precision: Array, start: Array | None = None) -> Array:
        """The most probable parameters, given Doctor's points and the precision of a Gaussian prior about zero.

        The games say nothing of the players' mean, so a prior about zero is a prior about that mean.
        This is Newton's method, halving any step that overshoots.
        """

        def cost(strengths: Array) -> float:
            odds = self.design @ strengths
            return float(self.played @ np.logaddexp(0, odds) - scored @ odds + precision @ strengths**2 / 2)

        strengths = self._offset if start is None else start
        for _ in range(200):
            expected = special.expit(self.design @ strengths)
            gradient = self.design.T @ (scored - self.played * expected) - precision * strengths
            step = _solve(self._curvature(expected, precision), self._merge @ gradient)[self._free]
            before = cost(strengths)
            while np.abs(step).max() > 1e-7 and cost(strengths + step) > before + 1e-12 * abs(before):
                step /= 2
            strengths = strengths + step
            if np.abs(step).max() < 1e-6:
                break
        return strengths

    def _curvature(self, expected: Array, precision: Array) -> sparse.coo_array:
        """The log-posterior's negated second derivatives in the free values: a 3×3 block for each pairing, summed."""
        values = np.outer(self.information(expected), np.outer(_SIGNS, _SIGNS))
        rows, columns = np.repeat(self._free_columns, 3, 1), np.tile(self._free_columns, 3)
        places = (np.append(rows, self._free), np.append(columns, self._free))
        return sparse.coo_array((np.append(values, precision), places))

    def _find_subgroups(self, leader: Array) -> Array:
        won, lost, players = self.scored > 0, self.scored < self.played, np.arange(len(leader))
        scorers = np.concatenate([self.doctor[won], self.plague[lost], players, leader])
        opponents = np.concatenate([self.plague[won], self.doctor[lost], leader, players])
        return components(len(leader), scorers, opponents, "strong")


def components(nodes: int, starts: Array, ends: Array, connection: Literal["weak", "strong"] = "weak") -> Array:
    """Each node's connected component, numbered from 0, in the graph with an edge from each start to its end."""
    edges = (starts.astype(np.int32), ends.astype(np.int32))  # Older scipy needs 32 bits here.
    graph = sparse.csr_array((np.ones(len(starts)), edges), (nodes, nodes))
    labels: Array = connected_components(graph, connection=connection)[1]
    return labels.astype(int)


def _solve(curvature: sparse.coo_array, gradient: Array) -> Array:
    """A Newton step. One from conjugate gradients is inexact, which the steps after it make up for."""
    if len(gradient) <= _MAX_SOLVED_DIRECTLY:
        return np.linalg.solve(curvature.toarray(), gradient)
    step: Array = cg(curvature.tocsr(), gradient, M=sparse.diags(1 / curvature.diagonal()), atol=1e-11)[0]
    return step


def _symmetric_inverse(matrix: Array) -> Array:
    """The inverse of a positive definite matrix, which is overwritten. Cholesky's method takes a third of the time."""
    factor = linalg.cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)
    lower = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    lower += np.tril(lower, -1).T
    inverse: Array = lower.T  # The same numbers, with each row contiguous in memory.
    return inverse
