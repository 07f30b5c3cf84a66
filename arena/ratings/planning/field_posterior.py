"""Posterior sampling of the strengths of the contenders: the entrants among which `arena best` seeks the strongest.

The Bradley-Terry log-likelihood is replaced by its quadratic expansion, hᵀθ − θᵀΛθ / 2 (Laplace's method). Under the
prior of `field_prior.py`, whose notation this module uses, the posterior is then a mixture with one component for each
choice of the scatter (the spread of checkpoints about their run's trend), the trend's kernel, and the outlier (the one
contender, if any, that is far above its trend). It is sampled exactly. All strengths are in natural log-odds.
"""

import numpy as np
from scipy import linalg, sparse, special

from arena.ratings.fit.model import ELO, Array, Games, RatingModel
from arena.ratings.planning.field_prior import OUTLIER_CHANCE, OUTLIER_SD, FieldPrior

_BYSTANDER_SD, _ADVANTAGE_SD = 2000.0 / ELO, 200.0 / ELO
"""Two prior standard deviations, in log-odds.

The first is for the strength of an opponent that is not itself a candidate for the best. The second is for the
advantage of playing Doctor.
"""
_FALLEN_Z, _FALLEN_SD = -3.5, 300.0 / ELO
"""The z-score below which a checkpoint counts as collapsed, and the wide prior sd (in log-odds) that it then gets.

The z-score compares the checkpoint's results with what the other checkpoints predict for it. Without this exception,
one collapsed checkpoint would inflate the estimated spread of all the others.
"""
_MAX_STEPS, _MAX_STEP, _CONVERGED = 50, 1.5, 0.01


def sample_strengths(prior: FieldPrior, games: Games | None, draws: int, random: np.random.Generator) -> Array:
    """Draw the contenders' strengths from the posterior.

    Args:
        prior: The prior on the n contenders.
        games: The games so far, in which the contenders are the first n players. None if there are none.
        draws: The number of samples.
        random: The source of randomness.

    Returns:
        Shape [draws, n], in Elo. Each sample has a mean of zero.
    """
    n = len(prior.names)
    information, score = _expand_likelihood(prior, games) if games else (np.zeros((n, n)), np.zeros(n))
    parts = [_GivenScatter(prior, information, score, scatter) for scatter in prior.scatters]
    likeliest = max(parts, key=lambda part: part.log_evidence)
    if (has_fallen := likeliest.residuals < _FALLEN_Z).any():
        scatters = np.where(has_fallen, np.maximum(prior.scatters, _FALLEN_SD**2), prior.scatters)
        parts = [_GivenScatter(prior, information, score, scatter) for scatter in scatters]
    counts = _apportion(special.softmax([part.log_evidence for part in parts]), draws, random)
    samples = np.vstack([part.sample(count, random) for part, count in zip(parts, counts, strict=True) if count])
    centred: Array = (samples - samples.mean(1, keepdims=True)) * ELO
    return centred


def _apportion(shares: Array, total: int, random: np.random.Generator) -> Array:
    """Split `total` in proportion to `shares`, which sum to 1, by systematic sampling. The shapes are equal."""
    points = (np.arange(total) + random.random()) / total
    return np.bincount(np.searchsorted(np.cumsum(shares)[:-1], points), minlength=len(shares))


def _expand_likelihood(prior: FieldPrior, games: Games) -> tuple[Array, Array]:
    """Approximate the log-likelihood of the n contenders' strengths θ by the quadratic hᵀθ − θᵀΛθ / 2.

    The strengths of other players, and Doctor's advantage, are integrated out.

    Returns:
        The information matrix Λ (shape [n, n]) and the linear term h (shape [n]).
    """
    model, n = RatingModel(games), len(prior.names)
    others = np.where(np.arange(n, model.parameters) < games.players, _BYSTANDER_SD, _ADVANTAGE_SD) ** -2.0
    precision, point = linalg.block_diag(prior.loose_precision, np.diag(others)), np.zeros(model.parameters)
    for _ in range(_MAX_STEPS):  # Newton's method.
        expected = special.expit(model.design @ point)
        information = (model.design.T @ sparse.diags(model.information(expected)) @ model.design).toarray()
        score = model.design.T @ (model.scored - model.played * expected) + information @ point
        step = linalg.cho_solve(linalg.cho_factor(information + precision), score) - point
        if (longest := np.abs(model.design @ step).max()) < _CONVERGED:
            break
        point += step * min(1, _MAX_STEP / longest)
    design_effect = _design_effect(games, expected[model.pairing])
    information, score = information / design_effect, score / design_effect
    through_others = linalg.cho_solve(linalg.cho_factor(information[n:, n:] + np.diag(others)), information[n:, :n]).T
    return information[:n, :n] - through_others @ information[n:, :n], score[:n] - through_others @ score[n:]


def _design_effect(games: Games, expected: Array) -> float:
    """Return how much an entrant's repeated games on one set-up inflate the variance, as a factor of at least 1.

    `expected` has shape [games], and is Doctor's expected score.
    """
    residuals = games.score - expected
    keys = np.r_[games.doctor, games.plague] + games.players * np.tile(games.setup, 2)
    sums = np.bincount(np.unique(keys, return_inverse=True)[1], np.r_[residuals, -residuals])
    return max(1.0, float(sums @ sums / (2 * expected @ (1 - expected))))


class _GivenScatter:
    """The posterior for one value of the scatter (the sd of checkpoints about their run's trend).

    It is a mixture over the trend's kernels, and over which contender, if any, is an outlier.

    Args:
        prior: The prior on the n contenders.
        information, score: Λ and h.
        scatter: Shape [n]. The variance of each contender's scatter.

    Attributes:
        log_evidence: The log of the marginal likelihood, up to a constant that all settings share.
        residuals: Shape [n]. How many standard errors each contender's games put it above what the others predict.
    """

    def __init__(self, prior: FieldPrior, information: Array, score: Array, scatter: Array) -> None:
        self._basis, self._score, self._scatter = prior.basis, score, scatter
        n, m = prior.basis.shape
        # Given B a + d, the strengths have the covariance RᵀR.
        factor = linalg.cholesky(information + np.diag(1 / scatter), lower=True)
        self._root = root = linalg.lapack.dtrtri(factor, lower=True)[0]
        whitened = root @ score
        log_evidence = whitened @ whitened / 2 - np.log(factor.diagonal()).sum() - np.log(scatter).sum() / 2

        # With the scatter integrated out, the likelihood of B a + d has the information M and the score u.
        u, scaled = root.T @ whitened / scatter, prior.basis / scatter[:, None]
        m_diagonal = (1 - (root**2).sum(0) / scatter) / scatter
        self._m_basis = m_basis = scaled - root.T @ (root @ scaled) / scatter[:, None]
        system, self._knot_score = np.eye(m) + prior.kernels @ (prior.basis.T @ m_basis), prior.basis.T @ u
        self._knot_covariances = np.linalg.solve(system, prior.kernels)
        knots = self._knot_covariances @ self._knot_score
        by_kernel = log_evidence + (knots @ self._knot_score - np.linalg.slogdet(system)[1]) / 2

        # With the trends integrated out too, these are each possible outlier's score and information: [kernels, n].
        own_score = u - knots @ m_basis.T
        own_information = np.maximum(m_diagonal - ((m_basis @ self._knot_covariances) * m_basis).sum(2), 1e-9)
        self._lead_sd = (own_information + OUTLIER_SD**-2) ** -0.5
        self._lead_z = z = own_score * self._lead_sd
        log_bayes_factors = np.log(2 * self._lead_sd / OUTLIER_SD) + z**2 / 2 + special.log_ndtr(z)
        no_outlier = np.full(len(by_kernel), np.log1p(-OUTLIER_CHANCE))
        log_weights = by_kernel[:, None] + np.c_[log_bayes_factors + np.log(OUTLIER_CHANCE / n), no_outlier]
        self.log_evidence = float(special.logsumexp(log_weights))
        self._weights = np.exp(log_weights - self.log_evidence)  # [kernels, n + 1]
        self.residuals: Array = self._weights.sum(1) @ (own_score / np.sqrt(own_information))

    def sample(self, draws: int, random: np.random.Generator) -> Array:
        """Return samples of the strengths, of shape [draws, n]."""
        n, m = self._basis.shape
        components = np.repeat(np.arange(self._weights.size), _apportion(self._weights.ravel(), draws, random))
        kernel, outlier = np.divmod(components, n + 1)
        has_outlier, outlier = outlier < n, outlier % n
        z = self._lead_z[kernel, outlier]
        truncated = z - special.ndtri_exp(special.log_ndtr(z) + np.log1p(-random.random(draws)))
        lead = np.where(has_outlier, self._lead_sd[kernel, outlier] * truncated, 0)
        knots = self._knot_score - lead[:, None] * self._m_basis[outlier]
        for k in np.unique(kernel):
            covariance, chosen = self._knot_covariances[k], kernel == k
            values, vectors = np.linalg.eigh((covariance + covariance.T) / 2)
            # The symmetric square root does not depend on the eigenvectors' signs, which rounding can flip.
            root = vectors * np.sqrt(np.maximum(values, 0)) @ vectors.T
            knots[chosen] = knots[chosen] @ covariance + random.standard_normal((chosen.sum(), m)) @ root
        # The mean is RᵀR (h + (B a + d) / scatter). Single precision halves the time of the one large product.
        pull = self._root / self._scatter
        whitened = random.standard_normal((draws, n), np.float32)
        whitened += self._root @ self._score + knots @ (pull @ self._basis).T + lead[:, None] * pull.T[outlier]
        samples: Array = whitened @ self._root.astype(np.float32)
        return samples
