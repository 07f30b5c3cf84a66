"""Request handlers for the league's page and its ratings."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from arena.entrants import roster
from arena.ratings.tables.results import elo_table
from arena.ratings.tables.standings import INCLUDABLE, NoGames, Scope, Standings, counted_scores, rate
from arena.ratings.tables.table import Row
from arena.web.cache import WaitFor
from arena.web.game_pages import flags_in, latest_games
from arena.web.links import name_in, permalink_of, tournament_name
from arena.web.ratings_values import ratings_values
from arena.web.site import Site, site_of
from records.db import entrants, games, runs, tournaments
from records.db.database import Store

_MAX_PAIRS = 300


@dataclass(frozen=True)
class RatingsView:
    """The outcome of fitting ratings for a page.

    Attributes:
        standings: The fitted ratings, or None if there are no games to rate.
        values: The template data that `ratings_values` derives from `standings`.
        why_not: If there are no standings, the message that explains why.
        left_out: The number of finished games that are not rated, keyed by reason as in `Standings.left_out`.
    """

    standings: Standings | None = None
    values: dict[str, Any] | None = None
    why_not: str = ""
    left_out: dict[str, int] = field(default_factory=dict)


def _rate(scope: Scope, store: Store) -> RatingsView:
    try:
        standings = rate(store, scope).with_gates(store)
    except NoGames as error:
        return RatingsView(why_not=str(error), left_out=counted_scores(store, scope, entrants.names_by_id(store))[1])
    return RatingsView(standings, ratings_values(standings), left_out=standings.left_out)


def rated_in(site: Site, scope: Scope, wait_for: WaitFor = WaitFor.NONE) -> RatingsView | None:
    """Return the cached ratings of the games in `scope`, or None while they are being computed for the first time."""
    return site.cache.get(scope, partial(_rate, scope), wait_for) if site.has_database else RatingsView()


def _scope(request: Request) -> Scope:
    """Return the `Scope` (the choice of games to rate) that the `tournament` and `include` parameters ask for."""
    return Scope.of(_chosen_tournaments(request), INCLUDABLE.keys() & request.query_params.getlist("include"), ())


def _chosen_tournaments(request: Request) -> tuple[str, ...]:
    """Return the current names of the tournaments in the request's `tournament` parameters."""
    if not (names := list(filter(None, request.query_params.getlist("tournament")))):
        return ()
    with site_of(request).store() as store:
        return tuple(tournament_name(store, name) for name in names)


def league(request: Request) -> Response:
    """Render the home page: the ratings, any tournaments and training runs in progress, and the latest games.

    The `run` parameters choose the runs that the chart draws.
    """
    site, scope = site_of(request), _scope(request)
    scope = replace(scope, tournaments=scope.tournaments[-1:])  # The page's drop-down list can select only one.
    rated = rated_in(site, scope, WaitFor.FIRST_IF_SOON if scope == Scope() else WaitFor.NONE)
    running, training, latest, names, registered, comparison = [], [], [], [], 0, None
    if site.has_database:
        with site.store() as store:
            names = tournaments.names(store)[::-1]
            if any(
                store.is_running(tournaments.lock_name(name)) or tournaments.progress_of(store, name) for name in names
            ):
                running = [each for each in site.tournaments() or () if each.running or each.stopped]
            training = [runs.find(store, name) for name in runs.names(store) if store.is_running(runs.lock_name(name))]
            latest = latest_games(store, games.Filter(tournaments=scope.tournaments))
            if rated and rated.standings:
                comparison = _comparison(store, rated.standings, request)
            else:
                registered = len(roster.registered(store))
    known_runs = rated.values["runs"] if rated and rated.values else ()
    chosen_runs = frozenset(request.query_params.getlist("run")).intersection(known_runs)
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
        registered=registered,
        comparison=comparison,
        chosen_runs=chosen_runs,
    )


def _comparison(store: Store, standings: Standings, request: Request) -> dict[str, Any]:
    """Return the template data that compares two entrants.

    The query parameters `first` and `second` hold their permalinks. They default to the top two.
    """
    first, second = (
        _choice(store, standings, site_of(request), request.query_params.get(key) or default.name)
        for key, default in zip(("first", "second"), standings.rows, strict=False)
    )
    found: dict[str, Any] = {"first": first, "second": second, "lead": None}
    if first.row and second.row and _are_comparable([first.row, second.row]):
        table, names = standings.table, (first.row.name, second.row.name)
        difference, at = table.difference(*names), (table.names.index(names[0]), table.names.index(names[1]))
        found |= {"lead": difference.rating(), "chance": float(difference.chance_positive[0])}
        found |= {"games": int(table.meetings[at]), "points": float(table.points[at])}
    if first.row and second.row and first.row is not second.row and not found.get("games"):
        found["uncounted"] = games.count(store, games.Filter(players=(first.name, second.name)))
    return found


@dataclass(frozen=True)
class _ChosenEntrant:
    """One of the two entrants of a comparison.

    Attributes:
        name: The entrant's current name or, if it is not stored, the name in the link.
        permalink: The value of its option in the drop-down list.
        row: Its row in the standings, or None if it has none.
        problem: If it has no row, a sentence that says why.
    """

    name: str
    permalink: str
    row: Row | None = None
    problem: str = ""


def _choice(store: Store, standings: Standings, site: Site, permalink: str) -> _ChosenEntrant:
    """Look up an entrant of a comparison by its name or permalink."""
    try:
        stored = site.permalinks.entrant(store, permalink)
    except HTTPException as error:
        return _ChosenEntrant(name_in(permalink), permalink, problem=error.detail)
    row = row_of(standings, stored)
    problem = "" if row else f"{stored.name} has no rated games here."
    return _ChosenEntrant(stored.name, permalink_of(stored.name, stored.identity), row, problem)


def row_of(standings: Standings, entrant: entrants.Entrant) -> Row | None:
    """Find an entrant's row by identity, since it may have been renamed after the ratings were fitted."""
    return next((row for row in standings.rows if standings.entrants[row.name].identity in entrant.identities), None)


def chances(request: Request) -> Response:
    """Return JSON with the probability that the first entrant of each requested pair is stronger than the second.

    Each `pair` query parameter holds two entrant identities, separated by a space. Its value in the result is null if
    the two entrants cannot be compared.
    """
    query = request.query_params
    scope = Scope(_chosen_tournaments(request), flags_in(query.get("rated", "")))
    rated = rated_in(site_of(request), scope, WaitFor.ANY)
    asked, found = query.getlist("pair")[:_MAX_PAIRS], dict[str, float]()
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
