"""The pairings whose score the ratings cannot explain, as when A beats B, B beats C and C beats A."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from arena.base.results import Result
from arena.ratings.fit.joint import Fit
from arena.ratings.fit.model import ELO

FALSE_ALARMS = 0.05
"""The greatest chance of listing any pairing at all, if the ratings do explain every score."""
MIN_GAMES = 10
"""Fewer games could not show a surprise, so such a pairing is not looked at."""


@dataclass(frozen=True)
class Surprise(Result):
    """An entrant that scored far more against an opponent than their ratings lead one to expect."""

    name: str
    opponent: str
    games: int
    score: float
    expected: float


def surprises(fit: Fit, names: list[str]) -> list[Surprise]:
    """The surprising pairings, the greatest first. `FALSE_ALARMS` is shared among all that are tested (Bonferroni)."""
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
    # Games from one starting position go alike, so the suspects' variance is taken again, by starting position.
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
