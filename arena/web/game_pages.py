"""The pages about stored games: the list, the viewer, the download and the analysis."""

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
from arena.insight.inspection import own_chances
from arena.insight.networks import network_spec
from arena.ratings.tables.standings import Scope
from arena.web.replays import replay_of, turn_of
from arena.web.site import Site, body_of, site_of
from players.agents.builtins import STARTER
from players.tactics.actions import turn_starts
from records import read_sgf
from records.db import entrants, games, tournaments
from records.db.database import Store, open_store
from records.db.games import StoredGame
from records.files.writing import natural_key
from records.record import GameFlags
from referee.support.errors import ArenaError
from referee.support.suggestions import command

PAGE_SIZE, LATEST = 50, 8
_MAX_INSPECTED_SIMS = 5000
_FILTERS = ("player", "side", "result", "opponent", "tournament", "rated")


def latest_games(store: Store, which: games.Filter, count: int = LATEST) -> list[StoredGame]:
    return list(games.select(store, which, last=count, with_sgf=False))[::-1]


def game_list(request: Request) -> Response:
    site, found, total, names, events = site_of(request), [], 0, [], []
    query = {key: request.query_params.get(key, "") for key in _FILTERS}
    if not query["player"]:  # These describe a player's games, and the form hides them without one.
        query |= {"side": "", "opponent": "", "result": "" if query["result"] in ("won", "lost") else query["result"]}
    before = request.query_params.get("before", "")
    if site.has_database:
        with site.store() as store:
            which = _filter(**query)
            total = games.count(store, which)
            page = replace(which, before=min(int(before[:20]), games.MAX_ID) if before.isdecimal() else None)
            found = latest_games(store, page, PAGE_SIZE + 1) if total else []
            names = sorted((entrant.name for entrant in entrants.everyone(store)), key=natural_key)
            events = tournaments.names(store)[::-1]
    older = found[PAGE_SIZE - 1].id if len(found) > PAGE_SIZE else None
    return site.page(
        "games.html",
        games=found[:PAGE_SIZE],
        older=older,
        is_first_page=not before,
        query=query,
        total=total,
        names=names,
        tournaments=events,
    )


def _filter(player: str, side: str, result: str, opponent: str, tournament: str, rated: str) -> games.Filter:
    """`side`, and the results `won` and `lost`, are the player's."""
    if side not in ("", "doctor", "plague") or result not in ("", "won", "lost", "doctor", "plague", "draw"):
        raise HTTPException(400, "A side is doctor or plague, and a result is won, lost, doctor, plague or draw.")
    own, events = player or None, tuple(filter(None, [tournament]))
    return games.Filter(
        tournaments=events,
        players=tuple(filter(None, [player, opponent])),
        doctor=own if side == "doctor" else None,
        plague=own if side == "plague" else None,
        winner=result if result in ("doctor", "plague", "draw") else None,
        won_by=own if result == "won" else None,
        lost_by=own if result == "lost" else None,
        rated_with=Scope(events, flags_in(rated)).flags if rated else None,
    )


def flags_in(rated: str) -> GameFlags:
    """The flags that rated games may have, from the number that `counted_games` puts into a link."""
    return GameFlags(int(rated[:2]) & ~GameFlags.UNRATED) if rated.isdecimal() else GameFlags.ORDINARY


def stored_game(site: Site, game_id: int) -> StoredGame:
    with site.store() as store:
        found = next(games.select(store, games.Filter(ids=(min(game_id, games.MAX_ID),))), None)
    if found is None or not found.sgf:
        raise HTTPException(404, f"There is no game {game_id}. The list of games has all that are stored.")
    return found


def game(request: Request) -> Response:
    site = site_of(request)
    stored = stored_game(site, request.path_params["id"])
    with site.store() as store:
        registered = [each.name for each in roster.registered(store) if each.kind is entrants.EntrantKind.NETWORK]
    networks = [*sorted(registered, key=natural_key), STARTER.name]
    record, short = read_sgf(stored.sgf)[0], site.short_names()
    replay, is_unrated = replay_of(stored.id, record, short), GameFlags.UNRATED in record.kind
    return site.page("game.html", short=short, game=stored, networks=networks, replay=replay, is_unrated=is_unrated)


def game_file(request: Request) -> Response:
    stored = stored_game(site_of(request), request.path_params["id"])
    headers = {"Content-Disposition": f'attachment; filename="game-{stored.id}.sgf"'}
    return Response(stored.sgf_to_share, media_type="application/x-go-sgf", headers=headers)


async def analysis(request: Request) -> Response:
    site = site_of(request)
    return JSONResponse(
        await site.search(lambda: _analyse(site.arena.path, stored_game(site, request.path_params["id"]).sgf))
    )


class _Inspecting(msgspec.Struct):
    """Whose thoughts the viewer asks for, and at which position."""

    name: str
    ply: Annotated[int, msgspec.Meta(ge=0)]
    beside: str | None = None


async def inspection(request: Request) -> Response:
    site, asked = site_of(request), await body_of(request, _Inspecting)
    return JSONResponse(await site.search(lambda: _inspect(site, request.path_params["id"], asked)))


def _inspect(site: Site, game_id: int, asked: _Inspecting) -> dict[str, Any]:
    """The JSON of `inspect`."""
    record = read_sgf(stored_game(site, game_id).sgf)[0]
    if asked.ply >= len(record.history) and record.game().is_over:
        raise ArenaError("The game is over here. Step back to see what a network thinks.")
    with site.store() as store:
        for name in filter(None, (asked.name, asked.beside)):
            if network_spec(roster.resolve(store, name)).sims > _MAX_INSPECTED_SIMS:
                remedy = command("inspect", name, game_id, ply=asked.ply)
                raise ArenaError(f"{name} searches too long for a page; use {remedy}")
    return site.arena.inspect(asked.name, record, ply=asked.ply, beside=asked.beside).to_dict()


@lru_cache(maxsize=64)
def _analyse(database: Path, sgf: str) -> dict[str, Any]:
    """The JSON of `analyse`, with each best turn as the viewer draws it, and each network's own values."""
    record = read_sgf(sgf)[0]
    found = Library(database).analyse(record)
    assert isinstance(found, Analysis)
    better = [turn_of(start, turn.best) for start, turn in zip(turn_starts(record.game()), found.turns, strict=False)]
    with open_store(database) as store:
        return found.to_dict() | {"better": better, "own_chances": own_chances(store, record)}
