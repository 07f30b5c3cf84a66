"""The leading rows of the Elo table, shown under the progress bar of a running tournament."""

from arena import ratings
from arena.ratings.tables.table import Row
from arena.scheduler.events import Standing
from records.db import games
from records.db.database import Store
from records.db.tournaments import Tournament

ROWS = 5
MAX_GAMES = 50_000
"""The most stored games for which a live Elo table is shown, since a fit's time and memory grow with the games."""


def leading_rows(store: Store, tournament: Tournament) -> Standing | None:
    """Return the top rows of the entrants that are being rated, with the ranks and ratings that `elo` gives them."""
    if tournament.plan is None or games.count(store, games.Filter()) > MAX_GAMES:
        return None
    try:
        standings = ratings.rate(store, ratings.Scope.for_play(tournament.play_setup))
    except ratings.NoGames:
        return None
    rated = set(tournament.plan.gauntlets or tournament.plan.entrants)
    if not (rows := [row for row in standings.rows if row.name in rated][:ROWS]):
        return None
    width, has_groups = max(len(row.name) for row in rows), standings.rows[-1].group > 1
    digits = max(len(str(row.rank or 0)) for row in rows)
    lines = [
        f"{row.rank or '':<{digits}}  {row.name:{width}}  {row.rating.elo:5.0f} {_margin(row):>6}"
        f"  {row.score:6.1%} of {row.games:,}" + (f"  in group {row.group}" if has_groups else "")
        for row in rows
    ]
    return Standing(tournament.name, lines)


def _margin(row: Row) -> str:
    """Format a rating's ± margin. A one-sided bound is left blank, since it needs the table's notes to make sense."""
    return "" if row.rating.bound else row.rating.spread
