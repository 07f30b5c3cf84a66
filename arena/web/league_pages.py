"""Request handlers for the pages about ratings: the league table, entrants and tournaments."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from arena.base.text import near_spelling
from arena.entrants.kinds import kind_of
from arena.entrants.listing import list_players
from arena.housekeeping import listing
from arena.ratings.tables.results import elo_table
from arena.ratings.tables.standings import INCLUDABLE, NoGames, Scope, Standings, rate
from arena.ratings.tables.table import Row
from arena.web import charts
from arena.web.cache import WaitFor
from arena.web.game_pages import flags_in, latest_games
from arena.web.rendering import MAX_ROWS, ratings_values
from arena.web.site import Site, site_of
from records.db import entrants, games, runs, tournaments
from records.db.database import Store


@dataclass(frozen=True)
class RatingsView:
    """The outcome of fitting ratings for a page.

    Attributes:
        standings: The fitted ratings, or None if there are no games to rate.
        values: The template data that `ratings_values` derives from `standings`.
        why_not: If there are no standings, the message that explains why.
    """

    standings: Standings | None = None
    values: dict[str, Any] | None = None
    why_not: str = ""


def _rate(scope: Scope, store: Store) -> RatingsView:
    try:
        standings = rate(store, scope).with_gates(store)
    except NoGames as error:
        return RatingsView(why_not=str(error))
    return RatingsView(standings, ratings_values(standings))


def rated_in(site: Site, scope: Scope, wait_for: WaitFor = WaitFor.NONE) -> RatingsView | None:
    """Return the cached ratings of the games in `scope`, or None while they are being computed for the first time."""
    return site.cache.get(scope, partial(_rate, scope), wait_for) if site.has_database else RatingsView()


def _scope(request: Request) -> Scope:
    """Return the games to rate, as selected by the request's `tournament` and `include` parameters."""
    query = request.query_params
    return Scope.of(filter(None, query.getlist("tournament")), INCLUDABLE.keys() & query.getlist("include"), ())


def _tournaments(site: Site) -> list[listing.TournamentInfo] | None:
    """Return the cached list of tournaments, or None while it is being computed for the first time.

    Each `running` flag is looked up afresh, because it can change without any write to the database.
    """
    if not site.has_database:
        return []
    if (found := site.cache.get("tournaments", listing.list_tournaments)) is None:
        return None
    with site.store() as store:
        return [replace(each, running=store.is_running(tournaments.lock_name(each.name))) for each in found]


def league(request: Request) -> Response:
    """Render the home page: the ratings, any tournaments and training runs in progress, and the latest games."""
    site, scope = site_of(request), _scope(request)
    scope = replace(scope, tournaments=scope.tournaments[-1:])  # The page's drop-down list can select only one.
    rated = rated_in(site, scope, WaitFor.FIRST_IF_SOON if scope == Scope() else WaitFor.NONE)
    running, training, latest, names = [], [], [], []
    if site.has_database:
        with site.store() as store:
            names = tournaments.names(store)[::-1]
            if any(store.is_running(tournaments.lock_name(name)) for name in names):
                running = [each for each in _tournaments(site) or () if each.running]
            training = [runs.find(store, name) for name in runs.names(store) if store.is_running(runs.lock_name(name))]
            latest = latest_games(store, games.Filter(tournaments=scope.tournaments))
    return site.page(
        "league.html",
        rated=rated,
        scope=scope,
        is_behind=site.cache.is_behind(scope),
        included=request.query_params.getlist("include"),
        tournament_names=names,
        running=running,
        training=training,
        latest=latest,
        comparison=_comparison(rated.standings if rated else None, request),
    )


def _comparison(standings: Standings | None, request: Request) -> dict[str, Any] | None:
    """Return the template data that compares two entrants, or None if there are no ratings.

    The query parameters `first` and `second` name the entrants. They default to the top two.
    """
    if standings is None:
        return None
    rows = {row.name: row for row in standings.rows}
    first, second = (
        request.query_params.get(key) or standings.rows[index].name for index, key in enumerate(("first", "second"))
    )
    missing = [name for name in dict.fromkeys((first, second)) if name not in rows]
    found: dict[str, Any] = {"first": first, "second": second, "missing": missing, "lead": None}
    if not missing and _are_comparable([rows[first], rows[second]]):
        table = standings.table
        difference, at = table.difference(first, second), (table.names.index(first), table.names.index(second))
        found |= {"lead": difference.rating(), "chance": float(difference.chance_positive[0])}
        found |= {"games": int(table.meetings[at]), "points": float(table.points[at])}
    return found


def chances(request: Request) -> Response:
    """Return JSON with the probability that the first entrant of each requested pair is stronger than the second.

    Each `pair` query parameter holds two entrant identities, separated by a space. Its value in the result is null if
    the two entrants cannot be compared.
    """
    query = request.query_params
    scope = Scope(tuple(query.getlist("tournament")), flags_in(query.get("rated", "")))
    rated = rated_in(site_of(request), scope, WaitFor.ANY)
    asked, found = query.getlist("pair")[:MAX_ROWS], dict[str, float]()
    if standings := rated.standings if rated else None:
        rows = {standings.entrants[row.name].identity: row for row in standings.rows}
        pairs = {pair: [rows[each] for each in pair.split(" ") if each in rows] for pair in asked}
        known = {pair: (two[0].name, two[1].name) for pair, two in pairs.items() if _are_comparable(two)}
        if known:
            leads = standings.table.differences(list(known.values()))
            found = dict(zip(known, leads.chance_positive.tolist(), strict=True))
    return JSONResponse({pair: found.get(pair) for pair in asked})


def _are_comparable(rows: list[Row]) -> bool:
    """Return whether `rows` holds two different entrants that are rated on the same Elo scale."""
    return len(rows) == 2 and rows[0] is not rows[1] and rows[0].group == rows[1].group


def elo_json(request: Request) -> Response:
    """Return the same JSON as `arena elo --json`. The query parameters `tournament` and `include` select the games."""
    rated = rated_in(site_of(request), _scope(request), WaitFor.FRESH)
    if rated is None or rated.standings is None:
        raise HTTPException(404, (rated and rated.why_not) or "There are no games to rate yet.")
    return JSONResponse(elo_table(rated.standings).to_dict())


def entrant(request: Request) -> Response:
    """Render the page of the entrant that the `name` parameter names."""
    site, name = site_of(request), request.query_params.get("name", "")
    with site.store() as store:
        if (stored := entrants.find(store, name)) is None or name == entrants.UNKNOWN:
            close = near_spelling(name, (each.name for each in entrants.everyone(store)))
            raise HTTPException(404, f"No entrant is named {name!r}." + (f" Did you mean {close!r}?" if close else ""))
        (player,) = list_players(store, with_builtins=True, only=name)
        latest = latest_games(store, games.Filter(players=(name,)))
        is_trained_here = player.run in runs.names(store)
    rated = rated_in(site, Scope())
    standings = rated.standings if rated else None
    row = next((row for row in standings.rows if row.name == name), None) if standings else None
    opponents = _opponents(standings, name) if standings and row else []
    return site.page(
        "entrant.html",
        rated=rated,
        is_behind=site.cache.is_behind(Scope()),
        can_play=kind_of(stored).is_hosted,
        player=player,
        row=row,
        opponents=opponents,
        latest=latest,
        is_trained_here=is_trained_here,
    )


def _opponents(standings: Standings, name: str) -> list[dict[str, Any]]:
    """Return an entrant's results against each opponent: the number of games, and its score overall and on
    each side.
    """
    table, found = standings.table, []
    own = table.names.index(name)
    for row in standings.rows:
        other = table.names.index(row.name)
        if total := int(table.meetings[own, other]):
            as_doctor, as_plague = table.played[own, other], table.played[other, own]
            doctor = table.doctor_points[own, other] / as_doctor if as_doctor else None
            plague = 1 - table.doctor_points[other, own] / as_plague if as_plague else None
            found.append(
                {
                    "row": row,
                    "games": total,
                    "score": table.points[own, other] / total,
                    "doctor": doctor,
                    "plague": plague,
                }
            )
    return found


def tournament_list(request: Request) -> Response:
    site = site_of(request)
    return site.page("tournaments.html", tournaments=_tournaments(site))


def tournament(request: Request) -> Response:
    """Render the page of the tournament that the `name` parameter names."""
    site, name = site_of(request), request.query_params.get("name", "")
    with site.store() as store:
        latest = latest_games(store, games.Filter(tournaments=(name,)))
        is_running = store.is_running(tournaments.lock_name(name))
    info, match, rated = site.cache.get(("tournament", name), partial(_describe, name)) or (None, None, None)
    return site.page(
        "tournament.html",
        name=name,
        info=info and replace(info, running=is_running),
        match=match,
        is_behind=site.cache.is_behind(("tournament", name)),
        sprt_chart=charts.sprt_chart(match.sprt) if match and match.sprt else None,
        rated=rated,
        latest=latest,
    )


def _describe(name: str, store: Store) -> tuple[Any, Any, RatingsView]:
    """Return a tournament's summary, its match result (None unless it is a match), and the ratings from its games."""
    if (stored := tournaments.find(store, name)) is None:
        raise HTTPException(404, f"No tournament is named {name!r} any more.")
    return *listing.describe(store, stored), _rate(Scope((name,)), store)
