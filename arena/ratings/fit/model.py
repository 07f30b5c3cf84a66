"""The Bradley-Terry rating model with a side advantage, fitted by Newton's method.

    P(Doctor scores) = 1 / (1 + 10^(−(elo[doctor] − elo[plague] + advantage[family]) / 400))

A draw is half a win. A *family* is a source of starting positions, such as an opening book. The parameters are in
natural log-odds: first each player's strength, then Doctor's advantage in each family. A *pairing* here is one
combination of Doctor, Plague and family. "The model" in docs/ratings.md has more.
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
"""The coefficients of Doctor's strength, Plague's strength and the family's advantage in Doctor's log-odds."""
_MAX_SOLVED_DIRECTLY = 300
"""Above this many parameters, a Newton step is solved by conjugate gradients, which need no dense matrix."""

Held: TypeAlias = Sequence[Mapping[int, float]]
"""Mappings from player index to Elo. The fit holds the Elo differences within each mapping fixed."""


@dataclass(frozen=True, slots=True)
class Games:
    """The game results to rate, as arrays with one entry for each game.

    Attributes:
        players: The number of players. They are indexed from 0.
        doctor: Shape [games], int. The index of the player that had Doctor.
        plague: Shape [games], int. The index of the player that had Plague.
        score: Shape [games]. Doctor's score, from 0 to 1.
        setup: Shape [games], int. The index of the set-up, from 0. Errors are clustered by set-up.
        family: Shape [games], int. The index, from 0, of the family of starting positions, such as dealt set-ups or an
            opening book. None puts all games in family 0.
    """

    players: int
    doctor: Array
    plague: Array
    score: Array
    setup: Array
    family: Array | None = None


class RatingModel:
    """The Bradley-Terry likelihood of some games, summed by pairing.

    A pairing is one Doctor, one Plague and one family (source of starting positions).

    Args:
        games: The results.
        held: Sets of players whose Elo differences are held fixed.

    Attributes:
        parameters: The number of parameters: the players plus the families.
        pairing: Shape [games], int. The index of each game's pairing.
        doctor: Shape [pairings], int. The player that has Doctor.
        plague: Shape [pairings], int. The player that has Plague.
        family: Shape [pairings], int. The family of starting positions.
        played: Shape [pairings], int. The number of games.
        scored: Shape [pairings]. Doctor's total points.
        design: Sparse, shape [pairings, parameters]. The design matrix, which maps parameters to Doctor's log-odds.
        subgroup: Shape [players], int. Each player's strongly connected component in the graph of which player scored
            against which. The games bound a difference in both directions only within a subgroup. Players whose
            differences are held fixed share a subgroup.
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
        # The parameters are `_offset + values[_free]`, so players whose differences are held share one free value.
        leader, self._offset = np.arange(self.parameters), np.zeros(self.parameters)
        for elos in filter(None, held):
            values = np.array(list(elos.values())) / ELO
            leader[list(elos)], self._offset[list(elos)] = min(elos), values - values.mean()
        self._free = np.unique(leader, return_inverse=True)[1]
        self._merge = sparse.csr_array((np.ones(self.parameters), (self._free, np.arange(self.parameters))))
        self._free_columns = self._free[columns].reshape(-1, 3)
        self.subgroup = self._find_subgroups(leader[:n])

    def is_fixed(self, contrasts: Array) -> Array:
        """Return which contrasts (weighted sums of parameters) involve only Elo differences that are held fixed.

        Args:
            contrasts: Shape [contrasts, parameters]. The weights.

        Returns:
            Shape [contrasts], bool.
        """
        fixed: Array = np.abs(self._merge @ contrasts.T).max(0) < 1e-12
        return fixed

    def information(self, expected: Array) -> Array:
        """Compute the Fisher information about the log-odds in each pairing's games.

        Args:
            expected: Shape [pairings]. Doctor's expected score, from 0 to 1.

        Returns:
            Shape [pairings].
        """
        information: Array = self.played * expected * (1 - expected)
        return information

    def covariance(self, expected: Array, precision: Array) -> Array:
        """Compute the covariance of the parameters, as the inverse of the negative Hessian of the log-posterior.

        Args:
            expected: Shape [pairings]. Doctor's expected score, from 0 to 1.
            precision: Shape [parameters]. The prior's inverse variance, on the log-odds scale.

        Returns:
            Shape [parameters, parameters], in squared log-odds. Differences that are held fixed have zero variance.
        """
        inverse = _symmetric_inverse(self._curvature(expected, precision).toarray(order="F"))
        return inverse if len(inverse) == self.parameters else inverse[np.ix_(self._free, self._free)]

    def maximise(self, scored: Array, precision: Array, start: Array | None = None) -> Array:
        """Find the maximum a posteriori parameters by Newton's method, halving any step that overshoots.

        The prior is a Gaussian about zero. The games say nothing about the players' mean, so this is the same as a
        prior about that mean.

        Args:
            scored: Shape [pairings]. Doctor's total points.
            precision: Shape [parameters]. The prior's inverse variance, on the log-odds scale.
            start: Shape [parameters]. An initial guess in log-odds. Any rating differences that the constructor's
                `held` argument fixes must already have their fixed values.

        Returns:
            Shape [parameters], in log-odds.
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
        """Return the negative Hessian of the log-posterior with respect to the free parameters, as a sparse matrix.

        Players whose Elo differences are held fixed share one free parameter. The matrix is square, and is the sum of
        the prior's diagonal precision and one 3×3 block per pairing. The arguments are as for `covariance`.
        """
        values = np.outer(self.information(expected), np.outer(_SIGNS, _SIGNS))
        rows, columns = np.repeat(self._free_columns, 3, 1), np.tile(self._free_columns, 3)
        indices = (np.append(rows, self._free), np.append(columns, self._free))
        return sparse.coo_array((np.append(values, precision), indices))

    def _find_subgroups(self, leader: Array) -> Array:
        """Find the subgroups: the strongly connected components of the graph of which player scored against which.

        The graph has an edge from A to B if A won or drew a game against B. Two players are in the same subgroup if a
        path leads from each to the other. Players whose Elo differences are held fixed, such as several anchors, are
        also joined in both directions, so they always share a subgroup.

        Args:
            leader: Shape [players], int. For a player in one of the constructor's `held` sets, whose Elo differences
                are fixed, the lowest player index in that set. For any other player, its own index.

        Returns:
            Shape [players], int. Each player's subgroup, numbered from 0.
        """
        won, lost, players = self.scored > 0, self.scored < self.played, np.arange(len(leader))
        scorers = np.concatenate([self.doctor[won], self.plague[lost], players, leader])
        opponents = np.concatenate([self.plague[won], self.doctor[lost], leader, players])
        return components(len(leader), scorers, opponents, "strong")


def components(nodes: int, starts: Array, ends: Array, connection: Literal["weak", "strong"] = "weak") -> Array:
    """Label the connected components of a directed graph.

    Args:
        nodes: The number of nodes.
        starts: Shape [edges], int. The node at which each edge starts.
        ends: Shape [edges], int. The node at which each edge ends.
        connection: "weak" ignores the edges' directions, and "strong" finds strongly connected components.

    Returns:
        Shape [nodes], int. Each node's component, numbered from 0.
    """
    edges = (starts.astype(np.int32), ends.astype(np.int32))  # Older SciPy needs 32-bit indices.
    graph = sparse.csr_array((np.ones(len(starts)), edges), (nodes, nodes))
    labels: Array = connected_components(graph, connection=connection)[1]
    return labels.astype(int)


def _solve(curvature: sparse.coo_array, gradient: Array) -> Array:
    """Solve `curvature @ step = gradient` for a Newton step.

    A large system is solved inexactly by conjugate gradients, and later Newton steps correct the error.

    Args:
        curvature: Sparse, shape [n, n]. The negative Hessian.
        gradient: Shape [n].

    Returns:
        Shape [n], in log-odds.
    """
    if len(gradient) <= _MAX_SOLVED_DIRECTLY:
        return np.linalg.solve(curvature.toarray(), gradient)
    matrix = curvature.tocsr()
    step: Array = cg(matrix, gradient, M=sparse.diags(1 / matrix.diagonal()), atol=1e-11)[0]
    return step


def _symmetric_inverse(matrix: Array) -> Array:
    """Invert a positive definite matrix of shape [n, n], overwriting the input.

    This uses the Cholesky factorization, which takes a third of the time of a general inverse.
    """
    factor = linalg.cholesky(matrix, lower=True, overwrite_a=True, check_finite=False)
    lower = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0]
    lower += np.tril(lower, -1).T
    inverse: Array = lower.T  # The matrix is symmetric, so transposing only makes its rows contiguous in memory.
    return inverse
