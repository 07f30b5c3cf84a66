"""The model behind the ratings, and the search for its most probable parameters.

P(Doctor scores) = 1 / (1 + 10^(−(elo[doctor] − elo[plague] + advantage[family]) / 400)); a draw is half a win.
The parameters are in natural log-odds: each player's strength, and then Doctor's advantage in each family of
starting positions.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse, special
from scipy.sparse.csgraph import connected_components

Array: TypeAlias = np.ndarray[Any, Any]

ELO = 400 / math.log(10)
"""Elo points in one unit of log-odds."""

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


class Model:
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
        signs = np.tile([1.0, -1.0, 1.0], len(keys))
        self.design = sparse.csr_array((signs, (rows, columns)), (len(keys), self.parameters))
        self.played: Array = np.bincount(self.pairing)
        self.scored: Array = np.bincount(self.pairing, games.score)
        # The parameters are `_offset + values[_free]`, so players held together share one free value.
        leader, self._offset = np.arange(self.parameters), np.zeros(self.parameters)
        for elos in filter(None, held):
            values = np.array(list(elos.values())) / ELO
            leader[list(elos)], self._offset[list(elos)] = min(elos), values - values.mean()
        self._free = np.unique(leader, return_inverse=True)[1]
        self.subgroup = self._find_subgroups(leader[:n])

    def is_fixed(self, contrasts: Array) -> Array:
        """Which contrasts involve only differences that are held fixed."""
        fixed: Array = np.abs(self._merge(contrasts.T)).max(0) < 1e-12
        return fixed

    def covariance(self, curvature: Array) -> Array:
        """The inverse of the log-posterior's curvature, with no variance in the differences that are held fixed."""
        inverse = np.linalg.inv(self._merge(self._merge(curvature).T))
        covariance: Array = inverse[np.ix_(self._free, self._free)]
        return covariance

    def information(self, expected: Array) -> Array:
        """The Fisher information [parameters, parameters], given Doctor's expected score in each pairing."""
        weighted = self.design * (self.played * expected * (1 - expected))[:, None]
        information: Array = (self.design.T @ weighted).toarray()
        return information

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
            curvature = self.information(expected) + np.diag(precision)
            step = np.linalg.solve(self._merge(self._merge(curvature).T), self._merge(gradient))[self._free]
            before = cost(strengths)
            while np.abs(step).max() > 1e-7 and cost(strengths + step) > before + 1e-12 * abs(before):
                step /= 2
            strengths = strengths + step
            if np.abs(step).max() < 1e-6:
                break
        return strengths

    def _merge(self, rows: Array) -> Array:
        """Sum the rows, one for each parameter, into one for each free value."""
        count = int(self._free.max()) + 1
        if count == self.parameters:
            return rows
        merged = np.zeros((count, *rows.shape[1:]))
        np.add.at(merged, self._free, rows)
        return merged

    def _find_subgroups(self, leader: Array) -> Array:
        scored_against = np.zeros((self.games.players,) * 2, bool)
        won, lost = self.scored > 0, self.scored < self.played
        scored_against[self.doctor[won], self.plague[won]] = True
        scored_against[self.plague[lost], self.doctor[lost]] = True
        players = np.arange(len(leader))
        scored_against[players, leader] = scored_against[leader, players] = True
        labels: Array = connected_components(sparse.csr_array(scored_against), connection="strong")[1]
        return labels.astype(int)
