"""Request handlers for stored games: the list, the viewer, the SGF download, the analysis and network inspection."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Annotated, Any

import msgspec
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from arena.api import Library
from arena.entrants import roster
from arena.games.analysis import Analysis
from arena.insight.diagnostic_positions import shipped_record
from arena.insight.inspection import own_chances
from arena.insight.networks import network_spec
from arena.ratings.tables.standings import Scope
from arena.web.links import tournament_name
from arena.web.replays import replay_of, turn_of
from arena.web.site import Site, body_of, site_of
from players.agents.builtins import STARTER
from players.tactics.actions import turn_starts
from records import read_sgf, write_sgf
from records.db import entrants, games, tournaments
from records.db.database import Store, open_store
from records.db.games import StoredGame
from records.files.writing import natural_key
from records.record import GameFlags, Seat
from referee.support.errors import ArenaError
from referee.support.suggestions import command

PAGE_SIZE, LATEST = 50, 8
_MAX_INSPECTED_SIMS = 5000
_FILTERS = ("player", "side", "result", "opponent", "tournament", "rated")


def latest_games(store: Store, which: games.Filter, count: int = LATEST) -> list[StoredGame]:
    """Return up to `count` of the matching games, the newest first, without their SGF text."""
    return list(games.select(store, which, last=count, with_sgf=False))[::-1]


def game_list(request: Request) -> Response:
    """Render one page of the list of games, filtered by the query parameters."""
    site, found, total, names, events = site_of(request), [], 0, [], []
    query = {key: request.query_params.get(key, "") for key in _FILTERS}
    if not query["player"]:  # These filters refer to a player, and the form hides them when none is chosen.
        query |= {"side": "", "opponent": "", "result": "" if query["result"] in ("won", "lost") else query["result"]}
    before = request.query_params.get("before", "")
    if site.has_database:
        with site.store() as store:
            for key in filter(query.get, ("player", "opponent")):
                query[key] = site.permalinks.entrant(store, query[key]).name
            query["tournament"] = query["tournament"] and tournament_name(store, query["tournament"])
            which = _filter(**query)
            total = games.count(store, which)
            page = replace(which, before=min(int(before[:20]), games.MAX_ID) if before.isdecimal() else None)
            found = latest_games(store, page, PAGE_SIZE + 1) if total else []
            names = sorted((entrant.name for entrant in entrants.everyone(store)), key=natural_key)
            events = tournaments.names(store)[::-1]
    older = found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None
    short = site.short_names()
    return site.page(
        "games.html",
        short=short,
        games=found[:PAGE_SIZE],
        older=older,
        is_first_page=not before,
        query=query | {key: site.permalinks(query[key]) for key in ("player", "opponent")},
        total=total,
        players=[(site.permalinks(name), name) for name in names],
        tournaments=events,
    )


def _filter(player: str, side: str, result: str, opponent: str, tournament: str, rated: str) -> games.Filter:
    """Convert the game list's query parameters to a database filter. An empty string means no condition.

    `side`, and the results `won` and `lost`, refer to `player`. A non-empty `rated` keeps only the games that the
    ratings count; see `flags_in`. A player that is its own opponent must have played both sides.
    """
    if side not in ("", "doctor", "plague") or result not in ("", "won", "lost", "doctor", "plague", "draw"):
        raise HTTPException(400, "The side must be doctor or plague, and the result won, lost, doctor, plague or draw.")
    own, events = player or None, tuple(filter(None, [tournament]))
    return games.Filter(
        tournaments=events,
        players=tuple(filter(None, [player, opponent])),
        doctor=own if side == "doctor" or opponent == player else None,
        plague=own if side == "plague" or opponent == player else None,
        winner=result if result in ("doctor", "plague", "draw") else None,
        won_by=own if result == "won" else None,
        lost_by=own if result == "lost" else None,
        rated_with=Scope(events, flags_in(rated)).flags if rated else None,
    )


def flags_in(rated: str) -> GameFlags:
    """Parse the `rated` query parameter into the `GameFlags` that a game may have and still count in the ratings.

    `counted_games` writes that parameter into links.
    """
    return GameFlags(int(rated[:2]) & ~GameFlags.UNRATED) if rated.isdecimal() else GameFlags.ORDINARY


def stored_game(site: Site, game_id: int) -> StoredGame:
    """Return the stored game with this id. Raise `ArenaError` if there is none, which says if it was removed."""
    with site.store() as store:
        found = games.get(store, min(game_id, games.MAX_ID))
    if not found.sgf:
        raise HTTPException(404, f"There is no game {game_id}. The Games page lists all stored games.")
    return found


def game(request: Request) -> Response:
    """Render the viewer page for one stored game."""
    site = site_of(request)
    stored = stored_game(site, request.path_params["id"])
    networks = _networks(site)
    record, short = read_sgf(stored.sgf)[0], site.short_names()
    replay, is_unrated = replay_of(stored.id, record, short), GameFlags.UNRATED in record.kind
    return site.page("game.html", short=short, game=stored, networks=networks, replay=replay, is_unrated=is_unrated)


def diagnostic_game(request: Request) -> Response:
    """Render the viewer page for one of the games from which `diagnose` takes its positions."""
    site, (name, sgf) = site_of(request), _game_in(request)
    replay = replay_of(name, read_sgf(sgf)[0], short := site.short_names())
    return site.page("diagnostic_game.html", short=short, networks=_networks(site), replay=replay)


def _networks(site: Site) -> list[str]:
    """Return the names of the networks that the viewer offers to inspect."""
    with site.store() as store:
        registered = [each.name for each in roster.registered(store) if each.kind is entrants.EntrantKind.NETWORK]
    return [*sorted(registered, key=natural_key), STARTER.name]


def _game_in(request: Request) -> tuple[int | str, str]:
    """Return the identifier and the SGF of the game that a request's path names.

    The identifier is a stored game's id, or a name such as `diagnostic:12` for a game that ships with the package.
    """
    if "diagnostic" in request.path_params:
        name = f"diagnostic:{request.path_params['diagnostic']}"
        seat = Seat("a built-in")
        return name, write_sgf(replace(shipped_record(name), doctor=seat, plague=seat))
    stored = stored_game(site_of(request), request.path_params["id"])
    return stored.id, stored.sgf


def game_file(request: Request) -> Response:
    """Return a stored game as an SGF download."""
    stored = stored_game(site_of(request), request.path_params["id"])
    headers = {"Content-Disposition": f'attachment; filename="game-{stored.id}.sgf"'}
    return Response(stored.sgf_to_share, media_type="application/x-go-sgf", headers=headers)


async def analysis(request: Request) -> Response:
    """Analyse a stored game, and return the JSON for the viewer."""
    site = site_of(request)
    return JSONResponse(await site.search(lambda: _analyse(site.arena.path, _game_in(request)[1])))


class _InspectionRequest(msgspec.Struct):
    """The body of the viewer's request for a network's policy and value in one position.

    Attributes:
        name: The name or permalink of the network to inspect.
        ply: The position, as the number of actions played.
        beside: A second network to compare with, if any.
    """

    name: Annotated[str, msgspec.Meta(min_length=1)]
    ply: Annotated[int, msgspec.Meta(ge=0)]
    beside: str | None = None


async def inspection(request: Request) -> Response:
    """Return a network's policy, value and search statistics for one position of a stored game, as JSON."""
    site, asked = site_of(request), await body_of(request, _InspectionRequest)
    return JSONResponse(await site.search(lambda: _inspect(site, *_game_in(request), asked)))


def _inspect(site: Site, game_id: int | str, sgf: str, asked: _InspectionRequest) -> dict[str, Any]:
    """Inspect a network on one position of a stored game, and return the same JSON as `arena inspect --json`."""
    record = read_sgf(sgf)[0]
    if asked.ply >= len(record.history) and record.game().is_over:
        raise ArenaError("The game is over here. Step back to see what a network thinks.")
    with site.store() as store:
        names = [site.permalinks.current_name(store, each) for each in (asked.name, asked.beside) if each]
        for name in names:
            if network_spec(roster.resolve(store, name)).sims > _MAX_INSPECTED_SIMS:
                remedy = command("inspect", name, game_id, ply=asked.ply)
                raise ArenaError(f"{name} has too many simulations to inspect in the browser; use {remedy}")
    return site.arena.inspect(names[0], record, ply=asked.ply, beside=names[-1] if asked.beside else None).to_dict()


@lru_cache(maxsize=64)
def _analyse(database: Path, sgf: str) -> dict[str, Any]:
    """Analyse a game, and return the JSON of `arena analyse --json` with two more keys for the viewer.

    `better` holds the best alternative to each turn, in the format of `turn_of`. `own_chances` holds, for each side
    that a network played, Doctor's winning chance at the start of each turn according to that network's value head.
    """
    record = read_sgf(sgf)[0]
    found = Library(database).analyse(record)
    assert isinstance(found, Analysis)
    better = [turn_of(start, turn.best) for start, turn in zip(turn_starts(record.game()), found.turns, strict=False)]
    with open_store(database) as store:
        return found.to_dict() | {"better": better, "own_chances": own_chances(store, record)}
