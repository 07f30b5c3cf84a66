"""The pages about ratings: the league, an entrant and the tournaments."""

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
from arena.web.cache import Need
from arena.web.game_pages import flags_in, latest_games
from arena.web.rendering import MAX_ROWS, ratings_values
from arena.web.site import Site, site_of
from records.db import entrants, games, runs, tournaments
from records.db.database import Store


@dataclass(frozen=True)
class Rated:
    """A fit with what the pages make of it, or else why there is none."""

    standings: Standings | None = None
    values: dict[str, Any] | None = None
    why_not: str = ""


def _rate(scope: Scope, store: Store) -> Rated:
    try:
        standings = rate(store, scope).with_gates(store)
    except NoGames as error:
        return Rated(why_not=str(error))
    return Rated(standings, ratings_values(standings))


def rated_in(site: Site, scope: Scope, need: Need = Need.NONE) -> Rated | None:
    """The ratings of these games, or None while they are being worked out for the first time."""
    return site.cache.get(scope, partial(_rate, scope), need) if site.has_database else Rated()


def _scope(request: Request) -> Scope:
    query = request.query_params
    return Scope.of(filter(None, query.getlist("tournament")), INCLUDABLE.keys() & query.getlist("include"), ())


def _tournaments(site: Site) -> list[listing.TournamentInfo] | None:
    """The tournaments, from the cache. Which are running is looked up afresh, as the database does not show that."""
    if not site.has_database:
        return []
    if (found := site.cache.get("tournaments", listing.list_tournaments)) is None:
        return None
    with site.store() as store:
        return [replace(each, running=store.is_running(tournaments.lock_name(each.name))) for each in found]


def league(request: Request) -> Response:
    site, scope = site_of(request), _scope(request)
    scope = replace(scope, tournaments=scope.tournaments[-1:])  # Its list can show only one.
    rated = rated_in(site, scope, Need.FIRST_IF_SOON if scope == Scope() else Need.NONE)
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
    """The comparison of the two entrants that the query names, or by default of the two that lead."""
    if standings is None:
        return None
    rows = {row.name: row for row in standings.rows}
    first, second = (
        request.query_params.get(key) or standings.rows[place].name for place, key in enumerate(("first", "second"))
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
    """For each `pair` of identities, the chance that the first is the stronger. Null where it cannot be known."""
    query = request.query_params
    scope = Scope(tuple(query.getlist("tournament")), flags_in(query.get("rated", "")))
    rated = rated_in(site_of(request), scope, Need.ANY)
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
    return len(rows) == 2 and rows[0] is not rows[1] and rows[0].group == rows[1].group


def elo_json(request: Request) -> Response:
    """The JSON of `arena elo`. It takes `tournament` and `include`."""
    rated = rated_in(site_of(request), _scope(request), Need.FRESH)
    if rated is None or rated.standings is None:
        raise HTTPException(404, (rated and rated.why_not) or "There are no games to rate yet.")
    return JSONResponse(elo_table(rated.standings).to_dict())


def entrant(request: Request) -> Response:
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


def _describe(name: str, store: Store) -> tuple[Any, Any, Rated]:
    if (stored := tournaments.find(store, name)) is None:
        raise HTTPException(404, f"No tournament is named {name!r} any more.")
    return *listing.describe(store, stored), _rate(Scope((name,)), store)
