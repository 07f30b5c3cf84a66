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
ADVANTAGE_SHARE = 0.2
"""The prior's sd for Doctor's advantage, as a share of the entrants'. Were it as wide, sweeping one side of a match
would send the advantage and the rating off together."""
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
    inward_error: Array
    """Towards zero. It is the smaller where a sweep shows that a gap is wide, but not how wide."""

    def interval(self, index: int) -> tuple[float, float]:
        """How far the 95% interval reaches below and above the value."""
        outward, inward = (
            special.stdtrit(self.freedom[index], 0.975) * np.array([self.error, self.inward_error])[:, index]
        )
        return (inward, outward) if self.value[index] > 0 else (outward, inward)

    @property
    def chance_positive(self) -> Array:
        chance: Array = special.stdtr(self.freedom, self.value / np.maximum(self.inward_error, 1e-9))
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
        spread = np.append(np.full(n, prior), prior * ADVANTAGE_SHARE).clip(1e-3, _NO_PRIOR)
        self._precision = (ELO / (spread if prior else np.full(n + 1, _NO_PRIOR))) ** 2
        self._played = np.bincount(self._pairing)
        self._scored = np.bincount(self._pairing, games.score)
        self._strengths = self._maximise(self._scored)
        self._expected = special.expit(self._design @ self._strengths)
        information = self._information(self._expected)
        self._own_information = information.diagonal()
        self.covariance: Array = np.linalg.inv(information + np.diag(self._precision))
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
        estimated = 1 - self._precision @ influence**2 / np.maximum(variance, 1e-300)
        freedom = np.maximum(clusters - 1, 2) / np.maximum(estimated, 0.01) ** 2
        value = contrasts @ self.elo
        inward = np.minimum(variance, self._inward_variance(contrasts * np.sign(value)[:, None]))
        return Estimates(value, np.sqrt(variance) * ELO, freedom, np.sqrt(inward) * ELO)

    def _inward_variance(self, contrasts: Array) -> Array:
        """For positive contrasts that a sweep stretches; infinite for the rest."""
        slack = self._sweep_slack()
        stretch = np.maximum(contrasts * slack, 0).max(1) / special.ndtri(0.975)
        rest = contrasts**2 @ np.where(slack == 0, 1 / (self._own_information + self._precision), 0)
        return np.where(stretch > 0, stretch**2 + rest, np.inf)

    def _sweep_slack(self) -> Array:
        """For a player with only wins, how far it can fall before that has a chance of 2.5%; for losses, minus that.

        The likelihood of a sweep is flat on one side, so its curvature would put even 40–0 in doubt.
        """
        games, design = self._games, self._design.tocsc()
        margins = (design.T @ (2 * self._scored - self._played))[:-1]
        slack, odds = np.zeros(games.players + 1), design @ self._strengths
        for player in np.flatnonzero((np.abs(margins) == (abs(design).T @ self._played)[:-1]) & (margins != 0)):
            column, direction = design[:, [player]], np.sign(margins[player])
            leads, played = direction * column.data * odds[column.indices], self._played[column.indices]
            setups = len(np.unique(games.setup[(games.doctor == player) | (games.plague == player)]))
            weights = played * min(1, 2 * setups / played.sum())  # A set-up counts for one pair at most.
            falls = np.linspace(0.05, 40, 800)
            surprise = np.logaddexp(0, falls[:, None] - leads) @ weights
            slack[player] = direction * np.interp(-math.log(0.025), surprise, falls)
        return slack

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
            return float(self._played @ np.logaddexp(0, odds) - scored @ odds + self._precision @ strengths**2 / 2)

        strengths = np.zeros(self._games.players + 1)
        for _ in range(200):
            expected = special.expit(self._design @ strengths)
            gradient = self._design.T @ (scored - self._played * expected) - self._precision * strengths
            step = np.linalg.solve(self._information(expected) + np.diag(self._precision), gradient)
            before = cost(strengths)
            while np.abs(step).max() > 1e-7 and cost(strengths + step) > before + 1e-12 * abs(before):
                step /= 2
            strengths = strengths + step
            if np.abs(step).max() < 1e-6:
                break
        return strengths
