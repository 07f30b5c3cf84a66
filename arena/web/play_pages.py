"""The pages on which a person plays against an entrant."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from typing import Annotated, Literal

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from arena.base.defaults import seed_or_drawn
from arena.entrants import roster
from arena.entrants.kinds import kind_of
from arena.human import wording
from arena.human.game import TOURNAMENT, check_persons_name
from arena.human.hints import hint_for
from arena.web.game_pages import stored_game
from arena.web.sessions import GameOptions, PlaySession
from arena.web.site import Site, body_of, site_of
from records import Record, games, read_sgf, starts, tournaments
from records.store import Store
from referee import ArenaError, Game, Side
from referee.types import ACTIONS, MAX_TURN_ACTIONS

LEVELS = {
    "random": ("Beginner", "moves at random"),
    "mcts-100": ("Easy", "takes a win that it sees"),
    "starter": ("Medium", "a small network"),
    "alphabeta-10": ("Hard", "looks five turns ahead"),
    "expert": ("Expert", "looks about seven turns ahead"),
}
MAX_SECONDS_PER_GAME = 100
"""Of an opponent's thinking, by its own estimate."""
_Action = Annotated[int, msgspec.Meta(ge=0, lt=ACTIONS)]
_Count = Annotated[int, msgspec.Meta(ge=0)]


class _NewGame(msgspec.Struct):
    """What the form for a new game sends. With `game`, play goes on from that stored game's position at `ply`."""

    opponent: str
    side: Side
    start: Literal["dealt", "balanced", "setup"] = "dealt"
    name: str | None = None
    game: _Count | None = None
    ply: _Count | None = None


class Choice(msgspec.Struct):
    """An action, with the position that it is for: a game's ply, or the `choices` so far in a puzzle."""

    action: _Action = 0
    ply: int = -1
    choices: Annotated[list[_Action], msgspec.Meta(max_length=MAX_TURN_ACTIONS)] = []


def new_game(request: Request) -> Response:
    site, query, names, unfinished = site_of(request), request.query_params, [], []
    site.check_playable()
    if site.has_database:
        with site.store() as store:
            names = [entrant.name for entrant in roster.registered(store) if kind_of(entrant).is_hosted]
            unfinished = _unfinished(store) if tournaments.find(store, TOURNAMENT) else []
    source, ply = (int(text[:18]) if (text := query.get(key, "")).isdecimal() else None for key in ("game", "ply"))
    position = None if source is None else _position_in(site, source, ply)
    return site.page(
        "new_game.html",
        levels=LEVELS,
        names=names,
        opponent=query.get("opponent", "random" if position is None else "expert"),
        side=query.get("side") or (position.to_move if position else Side.PLAGUE),
        source=source,
        position=position,
        open_games=site.sessions.open_games(),
        unfinished=unfinished,
    )


def _unfinished(store: Store) -> list[tuple[games.StoredGame, Side]]:
    """A person's latest games against an entrant that were left and not taken up again, each with the person's side."""
    people = {entrant.name for entrant in roster.registered(store) if not kind_of(entrant).is_playable}
    found, later = [], list[bytes]()
    for game in reversed(list(games.select(store, games.Filter(tournaments=(TOURNAMENT,)), last=10))):
        record = read_sgf(game.sgf)[0]
        was_continued = any(other.startswith(record.tiles + record.history) for other in later)
        if game.reason is None and game.turns and not was_continued and not {game.doctor, game.plague} <= people:
            found.append((game, Side.DOCTOR if game.doctor in people else Side.PLAGUE))
        later.append(record.tiles + record.history)
    return found


def _position_in(site: Site, game_id: int, ply: int | None) -> Game:
    record = read_sgf(stored_game(site, game_id).sgf)[0]
    if (game := Game(record.tiles, record.history[:ply])).is_over:
        raise ArenaError("the game has ended by that position; step back a turn to go on from it")
    return game


async def start(request: Request) -> Response:
    form = await body_of(request, _NewGame)
    return JSONResponse(await run_in_threadpool(_start, site_of(request), form))


def _start(site: Site, form: _NewGame) -> dict[str, str]:
    with site.store() if site.has_database else nullcontext() as store:
        opponent = roster.resolve(store, form.opponent)
        name = (form.name or "").strip() or None
        if name:
            check_persons_name(store, name)
    if not opponent.is_hosted:
        raise ArenaError(f"{form.opponent!r} is another program; here you can play built-ins and networks")
    if opponent.seconds_per_game > MAX_SECONDS_PER_GAME:
        raise ArenaError(f"{form.opponent!r} would think for minutes; choose a smaller budget, or use `arena play`")
    seed = seed_or_drawn()
    position = starts.BY_WORD["balanced" if form.start == "balanced" else "dealt"].position(seed, 0, None)
    game = Game(position.tiles, position.history) if form.game is None else _position_in(site, form.game, form.ply)
    record = None if form.start == "setup" and form.game is None else Record.of(game)
    options = GameOptions(form.opponent, form.side, name, record, form.start)
    return {"address": f"/play/{site.sessions.start(options)}"}


def _session(request: Request) -> PlaySession:
    site = site_of(request)
    site.check_playable()
    if (session := site.sessions.find(request.path_params["token"])) is None:
        raise HTTPException(404, "That game is no longer open. If it was unfinished, the Play page can go on with it.")
    return session


def game(request: Request) -> Response:
    return site_of(request).page("play.html", token=request.path_params["token"], options=_session(request).options)


async def command(request: Request) -> Response:
    site, session, name = site_of(request), _session(request), request.path_params["command"]
    if name == "hint":
        position = await run_in_threadpool(session.position)
        hint = await site.search(partial(hint_for, position))
        return JSONResponse({"ply": position.ply, "words": wording.hint(hint), "choices": hint.choices if hint else []})
    if name == "rematch":
        options = session.options
        form = msgspec.convert(
            {"opponent": options.opponent, "side": options.side.other, "start": options.start_kind}, _NewGame
        )
        return JSONResponse(await run_in_threadpool(_start, site, msgspec.structs.replace(form, name=options.name)))
    choice = await body_of(request, Choice)
    jobs: dict[str, Callable[[], None]] = {
        "play": partial(session.play, choice.action, choice.ply),
        "undo": session.undo,
        "take-back": session.take_back,
    }
    if name in jobs:
        await run_in_threadpool(jobs[name])
    return JSONResponse(await run_in_threadpool(session.state))
