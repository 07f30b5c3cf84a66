"""The joint fit of all ratings, and the error of any difference between them.

P(Doctor scores) = 1 / (1 + 10^(−(elo[doctor] − elo[plague] + advantage) / 400)), and a draw is half a win.
Inside, strengths are in natural log-odds, and the last parameter is Doctor's advantage.
"""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from scipy import sparse, special

from arena import defaults

Array: TypeAlias = np.ndarray[Any, Any]

ELO = 400 / math.log(10)
_NO_PRIOR = 1e5
"""An sd so wide that it moves no rating that the games determine, and keeps the others finite."""
FLOOR = 3.0
"""However well G set-ups agree, a variance is at least FLOOR / G of what independent games would give."""
_CELLS_AT_ONCE = 4_000_000


@dataclass(frozen=True, slots=True)
class Games:
    """Players are numbered from 0, and so are set-ups. `score` is Doctor's, from 0 to 1."""

    players: int
    doctor: Array
    plague: Array
    score: Array
    setup: Array


@dataclass(frozen=True, slots=True)
class Estimates:
    """In Elo, one entry for each contrast."""

    value: Array
    error: Array
    freedom: Array

    @property
    def margin(self) -> Array:
        """Half the width of the 95% interval."""
        margin: Array = self.error * special.stdtrit(self.freedom, 0.975)
        return margin

    @property
    def chance_positive(self) -> Array:
        chance: Array = special.stdtr(self.freedom, self.value / np.maximum(self.error, 1e-9))
        return chance


class Fit:
    """The most probable ratings under a Gaussian prior about their mean, with sd `prior` (0 for none)."""

    def __init__(self, games: Games, prior: float = defaults.PRIOR) -> None:
        self._games = games
        n = games.players
        keys, self._pairing = np.unique(games.doctor * n + games.plague, return_inverse=True)
        columns = np.stack([keys // n, keys % n, np.full(len(keys), n)], 1).ravel()
        rows = np.repeat(np.arange(len(keys)), 3)
        self._design = sparse.csr_array((np.tile([1.0, -1.0, 1.0], len(keys)), (rows, columns)), (len(keys), n + 1))
        # The games say nothing of the mean, so a prior about zero is one about the mean.
        self._precision = (ELO / min(prior or _NO_PRIOR, _NO_PRIOR)) ** 2
        self._played = np.bincount(self._pairing)
        self._strengths = self._maximise(np.bincount(self._pairing, games.score))
        self._expected = special.expit(self._design @ self._strengths)
        information = self._information(self._expected)
        self._own_information = information.diagonal()
        self.covariance: Array = np.linalg.inv(information + self._precision * np.eye(n + 1))
        """As if the games were independent."""

    @property
    def elo(self) -> Array:
        """About their mean, with Doctor's advantage last."""
        return self._strengths * ELO

    def estimate(self, contrasts: Array) -> Estimates:
        """For each row of weights over the parameters: its value, and its error clustered by set-up.

        The variance is the sandwich estimate (Liang and Zeger, 1986) with the prior's share added. Its degrees
        of freedom come from the effective number of set-ups behind that contrast, (Σw)² / Σw².
        """
        influence = self.covariance @ contrasts.T
        squares, clusters = self._by_setup(self._design @ influence)
        clusters = np.maximum(clusters, 1)
        # Residuals show no surprise that has not yet happened, so each parameter is allowed one more.
        unseen = self._precision + np.minimum(self._own_information, 1)
        sandwich = squares * clusters / np.maximum(clusters - 1, 1) + unseen @ influence**2
        independent = np.einsum("ij,ji->i", contrasts, influence)
        variance = np.maximum(sandwich, independent * np.minimum(1, FLOOR / clusters))
        # The prior's share of a variance is known, not estimated, so it adds freedom (Satterthwaite, 1946).
        estimated = 1 - self._precision * (influence**2).sum(0) / np.maximum(variance, 1e-300)
        freedom = np.maximum(clusters - 1, 2) / np.maximum(estimated, 0.01) ** 2
        return Estimates(contrasts @ self.elo, np.sqrt(variance) * ELO, freedom)

    def _by_setup(self, leverage: Array) -> tuple[Array, Array]:
        """For each column of `leverage` [pairings, contrasts]: Σ (set-up's score)², and the effective set-ups."""
        games, expected = self._games, self._expected[self._pairing]
        where = (games.setup, self._pairing)
        residuals = sparse.csr_array(((games.score - expected).astype(np.float32), where))
        variances = sparse.csr_array(((expected * (1 - expected)).astype(np.float32), where))
        leverage = leverage.astype(np.float32)
        squared = leverage**2
        scores, weights, weights_squared = np.zeros((3, leverage.shape[1]))
        step = max(1, _CELLS_AT_ONCE // leverage.shape[1])
        for start in range(0, residuals.shape[0], step):
            score, weight = (residuals[start : start + step] @ leverage, variances[start : start + step] @ squared)
            scores += np.einsum("ij,ij->j", score, score)
            weights += weight.sum(0)
            weights_squared += np.einsum("ij,ij->j", weight, weight)
        return scores, weights**2 / np.maximum(weights_squared, 1e-300) * (weights_squared > 0)

    def _information(self, expected: Array) -> Array:
        weighted = self._design * (self._played * expected * (1 - expected))[:, None]
        information: Array = (self._design.T @ weighted).toarray()
        return information

    def _maximise(self, scored: Array) -> Array:
        """Newton's method, halving any step that overshoots."""

        def cost(strengths: Array) -> float:
            odds = self._design @ strengths
            return float(
                self._played @ np.logaddexp(0, odds) - scored @ odds + self._precision * strengths @ strengths / 2
            )

        strengths = np.zeros(self._games.players + 1)
        for _ in range(200):
            expected = special.expit(self._design @ strengths)
            gradient = self._design.T @ (scored - self._played * expected) - self._precision * strengths
            step = np.linalg.solve(self._information(expected) + self._precision * np.eye(len(strengths)), gradient)
            before = cost(strengths)
            while np.abs(step).max() > 1e-7 and cost(strengths + step) > before + 1e-12 * abs(before):
                step /= 2
            strengths = strengths + step
            if np.abs(step).max() < 1e-6:
                break
        return strengths
