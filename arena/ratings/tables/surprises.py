"""A goodness-of-fit test that finds pairings whose score the ratings cannot explain.

One cause is a cycle, in which A beats B, B beats C and C beats A. Each two entrants get a two-sided z-test of their
*excess*, the points scored minus the points expected, with a Bonferroni correction. The variance is the larger of the
binomial one and the one clustered by starting position. docs/ratings.md calls such a pairing a *surprise*.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from arena.base.results import Result
from arena.ratings.fit.joint import Fit
from arena.ratings.fit.model import ELO

FALSE_ALARMS = 0.05
"""The family-wise error rate: the greatest probability of reporting any surprise if the rating model is true."""
MIN_GAMES = 10
"""A pairing with fewer games is not tested, since so few could not show a surprise."""


@dataclass(frozen=True)
class Surprise(Result):
    """A pairing in which one entrant scored significantly more than the two ratings predict.

    Attributes:
        name: The entrant that scored more than expected.
        opponent: The other entrant.
        games: The number of games between them.
        score: The mean score of `name`, from 0 to 1.
        expected: The mean score that the ratings predict for `name`.
    """

    name: str
    opponent: str
    games: int
    score: float
    expected: float


def surprises(fit: Fit, names: list[str]) -> list[Surprise]:
    """Return the pairings whose score the ratings cannot explain, the most significant first.

    The significance level `FALSE_ALARMS` is divided among all the tested pairings (Bonferroni correction).

    Args:
        fit: The joint fit.
        names: The name of each player of the fit, by index.
    """
    model, n = fit.model, len(names)
    chance = special.expit(model.design @ fit.elo / ELO)
    sign = np.where(model.doctor < model.plague, 1, -1)
    keys, meeting = np.unique(
        np.minimum(model.doctor, model.plague) * n + np.maximum(model.doctor, model.plague), return_inverse=True
    )
    games = np.bincount(meeting, model.played)
    excess = np.bincount(meeting, sign * (model.scored - model.played * chance))
    points = np.bincount(meeting, np.where(sign > 0, model.scored, model.played - model.scored))
    variance = np.bincount(meeting, model.information(chance))
    limit = special.ndtri(1 - FALSE_ALARMS / 2 / max(1, int(np.sum(games >= MIN_GAMES))))
    # Games from one starting position are correlated, so recompute each suspect's variance clustered by that position.
    is_suspect = (games >= MIN_GAMES) & (excess**2 > limit**2 * variance)
    suspect_games = np.flatnonzero(is_suspect[meeting][model.pairing])
    pairing = model.pairing[suspect_games]
    starts, start = np.unique(model.games.setup[suspect_games] * len(keys) + meeting[pairing], return_inverse=True)
    by_start = np.bincount(start, sign[pairing] * (model.games.score[suspect_games] - chance[pairing]))
    variance = np.maximum(variance, np.bincount(starts % len(keys), by_start**2, len(keys)))
    size = np.abs(excess) / np.sqrt(variance + 1e-12)
    found = []
    for k in sorted(np.flatnonzero(is_suspect & (size > limit)), key=lambda k: -size[k]):
        first, second = names[keys[k] // n], names[keys[k] % n]
        score, expected = float(points[k] / games[k]), float((points[k] - excess[k]) / games[k])
        if excess[k] < 0:
            first, second, score, expected = second, first, 1 - score, 1 - expected
        found.append(Surprise(first, second, int(games[k]), score, expected))
    return found
