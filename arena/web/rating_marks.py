"""How ratings are drawn in any chart: as a dot with an error bar, as a curve with a band, or as a horizontal line."""

from collections.abc import Sequence

from arena.ratings.fit.estimates import Rating
from arena.ratings.fit.model import Array
from arena.ratings.tables.table import RatingTable, Row
from arena.web.charts import Level, Point

CURVE_POINTS = 49
MAX_BARS = 40
"""A training run with more checkpoints than this is drawn without error bars, which would hide its trend."""
MAX_FIRM_MARGIN = 60.0
"""An entrant whose margin of error is over this many Elo is not drawn as a horizontal line."""


def elo_label(table: RatingTable) -> str:
    """Return the title of an Elo axis. It gives the anchor entrant's fixed rating, or says that the mean is 0."""
    return f"Elo ({table.anchor} = {table.pins.get(table.anchor, 0):g})" if table.anchor else "Elo (mean = 0)"


def rating_point(name: str, x: float, rating: Rating, has_bar: bool = True) -> Point:
    """Return the dot for one entrant, with or without its error bar."""
    low, high = _ends(rating) if has_bar else (None, None)
    return Point(x, rating.elo, low, high, _title(name, rating), name)


def curve_points(xs: Array, ratings: Sequence[Rating]) -> list[Point]:
    """Return the points of a curve and its band, given its ratings at the x values `xs`."""
    return [Point(float(x), each.elo, each.low, each.high) for x, each in zip(xs, ratings, strict=True)]


def rating_level(row: Row) -> Level:
    """Return the horizontal line that marks an entrant's rating.

    If the margin of error is over `MAX_FIRM_MARGIN`, or the games do not bound the rating on both sides, the result
    also holds the confidence interval, which is then drawn instead of the line.
    """
    rating = row.rating
    is_firm = rating.bound is None and rating.margin <= MAX_FIRM_MARGIN
    return Level(row.name, rating.elo, _title(row.name, rating), None if is_firm else (rating.low, rating.high))


def _title(name: str, rating: Rating) -> str:
    return f"{name}: {rating.elo:.0f} {rating.spread}"


def _ends(rating: Rating) -> tuple[float, float]:
    """Return the lower and upper end of a rating's error bar.

    If an entrant won all its games or lost them all, its rating has a bound in at most one direction. In an unbounded
    direction the bar stops at the rating itself.
    """
    return (
        rating.elo if rating.bound in ("upper", "neither") else rating.low,
        rating.elo if rating.bound in ("lower", "neither") else rating.high,
    )
