"""Deciding which ratings are too uncertain ("vague") to be given a rank."""

from collections.abc import Sequence

import numpy as np

from arena.ratings.fit.estimates import Rating

MIN_VAGUE_MARGIN = 100.0
"""A rating whose margin of error is at most this many Elo is always ranked."""
VAGUE_RATIO = 3.0
"""A margin of error counts as wide if it is over this multiple of the lower quartile of the margins.

Only the entrants that are connected by games are compared.
"""
MAX_GOOD_MARGIN = 300.0
"""The largest margin of error, in Elo, that can count as precise when deciding which ratings to leave unranked.

If the lower quartile of the margins is above it, all the ratings are rough, so none is singled out and all are ranked.
"""


def vague_ratings(ratings: Sequence[Rating]) -> list[bool]:
    """Return, for each rating in a group of entrants connected by games, whether it is too uncertain to rank.

    A rating is too uncertain if its interval is much wider than the group's narrow intervals, and also contains the Elo
    of an entrant with a narrow interval. So an entrant that is clearly above all the others keeps its rank, however
    wide its interval is.
    """
    margins = [rating.margin for rating in ratings if rating.bound is None and rating.margin > 0]
    if not margins or (good_margin := float(np.quantile(margins, 0.25))) > MAX_GOOD_MARGIN:
        return [False] * len(ratings)
    limit = max(MIN_VAGUE_MARGIN, VAGUE_RATIO * good_margin)
    well_rated = np.array([rating.elo for rating in ratings if rating.margin <= limit])

    def overlaps_the_well_rated(rating: Rating) -> bool:
        low = -np.inf if rating.bound in ("upper", "neither") else rating.low
        high = np.inf if rating.bound in ("lower", "neither") else rating.high
        return bool(((low < well_rated) & (well_rated < high)).any())

    return [rating.margin > limit and overlaps_the_well_rated(rating) for rating in ratings]
