"""The leading rows of a tournament while it is played."""

from arena import ratings
from arena.ratings.table import Row
from arena.scheduler.events import Standing
from records import games
from records.store import Store

ROWS = 5
MAX_GAMES = 50_000
"""Beyond this many games the rows are no longer updated, since a fit's time and memory grow with the games."""


def leading_rows(store: Store, tournament: str) -> Standing | None:
    if games.count(store, games.Filter(tournaments=(tournament,))) > MAX_GAMES:
        return None
    try:
        rows = ratings.rate(store, ratings.Scope((tournament,))).rows[:ROWS]
    except ratings.NoGames:
        return None
    width = max(len(row.name) for row in rows)
    lines = [
        f"{place}  {row.name:{width}}  {row.rating.elo:5.0f} {_margin(row):>6}  {row.score:6.1%} of {row.games:,}"
        for place, row in enumerate(rows, 1)
    ]
    return Standing(tournament, lines)


def _margin(row: Row) -> str:
    """The ± of a rating, or nothing if it has only a bound, which would puzzle without the table's notes."""
    return "" if row.rating.bound else row.rating.spread
