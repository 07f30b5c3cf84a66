"""Deciding which ratings are too vague to take a rank."""

from collections.abc import Sequence

import numpy as np

from arena.ratings.fit.estimates import Rating

MIN_VAGUE_MARGIN = 100.0
"""A rating within this many Elo always takes a rank."""
VAGUE_RATIO = 3.0
"""A margin is wide if it is over this multiple of the lower quartile of its group's margins."""
MAX_GOOD_MARGIN = 300.0
"""If even that quartile is wider, the table is rough throughout, and no row is singled out."""


def vague_ratings(ratings: Sequence[Rating]) -> list[bool]:
    """Return, for each rating of one group, whether it is too vague to rank.

    A rating is vague if its interval is much wider than the group's good ones, and also holds the Elo of an entrant
    that is well rated. So an entrant that is surely above all the others keeps its rank, however wide its interval.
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
