"""Choosing the pairings that narrow the intervals most for each game played."""

import math
from collections import Counter
from collections.abc import Mapping

import numpy as np
from scipy import special

from arena.ratings.model import ELO
from arena.ratings.table import Table

Pairing = tuple[str, str]

FIRST_PAIRS = 4
GROWTH = 0.3
"""A round adds at most this share of the games so far, and then the ratings are fitted again."""
SWEEP_GAMES = 200
"""An entrant or subgroup with this many games against the rest, all of them in sweeps, is out of reach."""
_PICKS = 300


def first_round(names: list[str], allowed: list[Pairing]) -> dict[Pairing, int]:
    """The first pairs to play, enough to link everyone: near neighbours in `names`, or all of a gauntlet."""
    place = {name: index for index, name in enumerate(names)}
    is_complete = len(allowed) == math.comb(len(names), 2)
    return {(a, b): FIRST_PAIRS for a, b in allowed if not is_complete or abs(place[a] - place[b]) <= 3}


def out_of_reach(table: Table) -> list[str]:
    """The entrants that have only a bound after so many games that more are unlikely to give an interval."""
    swept: Counter[tuple[str, ...]] = Counter()
    for sweep in table.sweeps:
        swept.update({sweep.winners: sweep.games, sweep.losers: sweep.games})
    settled = {name for subgroup, games in swept.items() if games >= SWEEP_GAMES for name in subgroup}
    return [
        row.name for row in table.rows if row.name in settled and (row.sweep or row.rating.bound not in (None, "both"))
    ]


def next_round(table: Table, pairs: Mapping[Pairing, int], target: float, cap: int) -> dict[Pairing, int]:
    """How many pairs each pairing should have next, given those in `pairs`. Empty when no more are called for.

    Greedy: each pick most reduces the summed variance of the ratings that still miss the target.
    """
    margin_of = {row.name: row.rating.margin for row in table.rows} | dict.fromkeys(out_of_reach(table), 0.0)
    margins = np.array([margin_of[name] for name in table.names])
    index = {name: number for number, name in enumerate(table.names)}
    pairings = [pairing for pairing, count in pairs.items() if count < cap and set(pairing) <= index.keys()]
    if margins.max() <= target or not pairings:
        return {}
    first, second = np.array([[index[name] for name in pairing] for pairing in pairings]).T
    counts = np.array([pairs[pairing] for pairing in pairings])
    expected = special.expit((table.fit.elo[first] - table.fit.elo[second]) / ELO)
    covariance, contrasts = table.fit.covariance.copy(), table.contrasts
    # The plan works with independent games, scaled so that it starts from the intervals really measured.
    scale = margins**2 / np.maximum(np.einsum("ij,ij->i", contrasts @ covariance, contrasts), 1e-12)
    budget = max(len(index) * FIRST_PAIRS, int(GROWTH * len(table.games.score) / 2))
    stride = math.ceil(budget / _PICKS)
    information = 2 * stride * expected * (1 - expected)
    least = budget // 8  # Cores stand idle at the end of each round, so very small rounds waste time.
    for planned in range(0, budget, stride):
        shared = contrasts @ covariance
        predicted = scale * np.einsum("ij,ij->i", shared, contrasts)
        if (predicted.max() <= target**2 and planned >= least) or counts.min() >= cap:
            break
        overlap = shared.T @ (shared * (scale * (predicted >= min(target**2, 0.9 * predicted.max())))[:, None])
        reduction = overlap[first, first] + overlap[second, second] - 2 * overlap[first, second]
        spread = covariance[first, first] + covariance[second, second] - 2 * covariance[first, second]
        best = np.argmax(np.where(counts < cap, reduction / (1 / information + spread), -1))
        counts[best] = min(cap, counts[best] + stride)
        direction = covariance[:, first[best]] - covariance[:, second[best]]
        covariance -= np.outer(direction, direction) / (1 / information[best] + spread[best])
    return {pairing: int(count) for pairing, count in zip(pairings, counts, strict=True) if count > pairs[pairing]}
