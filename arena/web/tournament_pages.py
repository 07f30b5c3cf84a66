"""Request handlers for the list of tournaments, and for one tournament's page."""

from functools import partial

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response

from arena.housekeeping import listing
from arena.ratings.tables.standings import Scope
from arena.scheduler.match_result import MatchResult
from arena.web import charts
from arena.web.game_pages import latest_games
from arena.web.league_pages import rated_in
from arena.web.links import tournament_name
from arena.web.site import site_of
from records.db import games, tournaments
from records.db.database import Store


def tournament_list(request: Request) -> Response:
    site = site_of(request)
    return site.page("tournaments.html", tournaments=site.tournaments())


def tournament(request: Request) -> Response:
    """Render the page of the tournament that the `name` parameter names."""
    site = site_of(request)
    with site.store() as store:
        name = tournament_name(store, request.query_params.get("name", ""))
        stored, withdrawals = tournaments.find(store, name), tournaments.withdrawals(store, name)
        latest = latest_games(store, games.Filter(tournaments=(name,)))
    key, scope = ("tournament", name), Scope((name,))
    info, match = site.cache.get(key, partial(_describe, name)) or (None, None)
    rated = rated_in(site, scope) if info and not match else None
    with site.store() as store:
        info = info and listing.with_activity(store, info)
    return site.page(
        "tournament.html",
        name=name,
        info=info,
        match=match,
        sprt_bounds=stored and stored.sprt,
        withdrawals=[(entrant, time, site.without_folder(cause)) for entrant, time, cause in withdrawals],
        is_behind=site.cache.is_behind(key) or (rated is not None and site.cache.is_behind(scope)),
        sprt_chart=charts.sprt_chart(match.sprt) if match and match.sprt else None,
        rated=rated,
        latest=latest,
    )


def _describe(name: str, store: Store) -> tuple[listing.TournamentInfo, MatchResult | None]:
    """Return a tournament's summary, and its result if it is a match."""
    if (stored := tournaments.find(store, name)) is None:
        raise HTTPException(404, f"No tournament is named {name!r} any more.")
    return listing.describe(store, stored)
