"""Request handlers for the pages on which a person plays against an entrant."""

from collections.abc import Callable
from contextlib import nullcontext, suppress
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
from arena.human.hints import hint_for
from arena.human.players import check_persons_name
from arena.human.saving import borrowed_start
from arena.web.game_pages import stored_game
from arena.web.position_state import Action
from arena.web.sessions import GameOptions, PlaySession
from arena.web.site import Site, body_of, site_of
from players.agents.builtins import EXPERT
from records import Record, read_sgf
from records.db import entrants, games, ongoing_games
from records.db.database import Store
from records.db.games import StoredGame
from records.openings import starts
from records.record import GameFlags
from referee import ArenaError, Game, Side
from referee.support.suggestions import command as spell

LEVELS = {
    "random": ("Beginner", "moves at random"),
    "mcts-100": ("Easy", "takes a win that it sees"),
    "starter": ("Medium", "a small network"),
    "alphabeta-10": ("Hard", "looks five turns ahead"),
    "expert": ("Expert", "looks about seven turns ahead"),
}
"""The difficulty levels on the new-game form: a label and a description, keyed by the built-in's name."""
MAX_SECONDS_PER_GAME = 100
"""An opponent is refused if its estimated thinking time for a whole game exceeds this."""
_Count = Annotated[int, msgspec.Meta(ge=0)]
_StartKind = Literal["dealt", "balanced", "setup"]
_REMATCH_STARTS = {"dealt": "a new dealt set-up", "balanced": "a new even position", "setup": "an empty board"}


class _NewGame(msgspec.Struct):
    """The body of a request to start a game.

    Attributes:
        opponent: The opposing entrant's name.
        side: The person's side.
        start: `dealt` for a random set-up, `balanced` for an opening from the book, or `setup` to play the set-up too.
        name: The person's name in the record.
        game: The id of a stored game to take the starting position from. It overrides `start`.
        ply: The number of that game's actions to keep. If None, all are kept.
    """

    opponent: str
    side: Side
    start: _StartKind = "dealt"
    name: str | None = None
    game: _Count | None = None
    ply: _Count | None = None


class _Command(msgspec.Struct):
    """The body of a command from the play page.

    Attributes:
        version: The version of the game state that the page is showing; see `PlaySession`.
        action: The chosen action. Only the `play` command uses it.
    """

    version: int = -1
    action: Action = 0


def new_game(request: Request) -> Response:
    """Render the form for starting a game, with the unfinished games that can be resumed."""
    site, query, names, unfinished = site_of(request), request.query_params, [], []
    site.check_playable()
    open_games = site.sessions.open_games()
    source, ply = (int(text[:18]) if (text := query.get(key, "")).isdecimal() else None for key in ("game", "ply"))
    position = None if source is None else _position_in(site, source, ply)
    opponent, side, players = query.get("opponent"), Side.PLAGUE, {}
    if site.has_database:
        with site.store() as store:
            names = [entrant.name for entrant in roster.registered(store) if kind_of(entrant).is_hosted]
            in_play = {session.stored_as for _, session in open_games}
            unfinished = [each for each in ongoing_games.unfinished(store) if each.id not in in_play]
            unfinished = [game for game in unfinished if len(_sides_of_people(store, game)) == 1]
            opponent = opponent and site.permalinks.current_name(store, opponent)
            if source is not None and position is not None:
                players, mover = _playable_in(store, games.get(store, source)), position.view().mover
                side = mover.other if list(players) == [mover] else mover
    side = next((each for each in Side if each == query.get("side")), side)
    # When playing on from a stored game, each side's default opponent is whoever played the other side.
    opponents = {each: players.get(each.other, EXPERT.name) for each in Side} if position and not opponent else {}
    return site.page(
        "new_game.html",
        levels=LEVELS,
        names=names,
        opponent=opponent or opponents.get(side, "random"),
        opponents=opponents,
        side=side,
        source=source,
        position=position,
        open_games=open_games,
        unfinished=unfinished,
    )


def _sides_of_people(store: Store, game: StoredGame) -> list[Side]:
    seated = {side: entrants.find(store, getattr(game, side)) for side in Side}
    return [side for side, entrant in seated.items() if entrant and not kind_of(entrant).is_playable]


def _playable_in(store: Store, game: StoredGame) -> dict[Side, str]:
    """Return the names of a stored game's players that can be played in the browser, keyed by side."""
    players = {}
    for side in Side:
        with suppress(ArenaError):
            players[side] = _checked_opponent(store, getattr(game, side))
    return players


def _checked_opponent(store: Store | None, name: str) -> str:
    """Return the name of the entrant, after checking that it can be played in the browser.

    Raises:
        ArenaError: If the entrant is unknown, is not a built-in or a network, or would think for too long.
    """
    opponent = roster.look_up(store, name)
    if not opponent.is_hosted:
        raise ArenaError(f"{name!r} is an external program; in the browser you can play only built-ins and networks")
    if opponent.seconds_per_game > MAX_SECONDS_PER_GAME:
        raise ArenaError(f"{name!r} would think for minutes; choose a smaller budget, or use {spell('play', name)}")
    return roster.resolve(store, name).name


def _position_in(site: Site, game_id: int, ply: int | None) -> Game:
    """Return a stored game's position after `ply` actions. Raise `ArenaError` if the game is over in that position."""
    record = read_sgf(stored_game(site, game_id).sgf)[0]
    if (game := Game(record.tiles, record.history[:ply])).is_over:
        raise ArenaError("the game is already over in that position; step back a turn to play from there")
    return game


async def start(request: Request) -> Response:
    """Start a new game, and return the URL of its page as JSON."""
    form = await body_of(request, _NewGame)
    site = site_of(request)
    position = await run_in_threadpool(_first_position, site, form)
    options = GameOptions(form.opponent, form.side, (form.name or "").strip() or None, position)
    return _address_of(await run_in_threadpool(_start, site, options))


def _address_of(token: str) -> Response:
    return JSONResponse({"address": f"/play/{token}"})


def _start(site: Site, options: GameOptions, rematch_of: PlaySession | None = None) -> str:
    """Check the players, start a play session, and return the session's token."""
    with site.store() if site.has_database else nullcontext() as store:
        _checked_opponent(store, options.opponent)
        if options.name:
            check_persons_name(store, options.name)
    return site.sessions.start(options, site.short_names(), rematch_of)


def _rematch(site: Site, session: PlaySession) -> str:
    """Start a game with the sides swapped and the same kind of start, and return its session's token."""
    options = session.options
    position = (options.start and borrowed_start(options.start)) or _drawn_position(_kind_of_start(options.start))
    with site.store() as store:
        opponent = site.permalinks.current_name(store, options.opponent)
        name = options.name and site.permalinks.current_name(store, options.name)
    return _start(site, GameOptions(opponent, options.side.other, name, position), session)


def _first_position(site: Site, form: _NewGame) -> Record | None:
    """Return the starting position that the form asks for, or None if the players make the set-up themselves."""
    if form.game is None:
        return _drawn_position(form.start)
    position = _position_in(site, form.game, form.ply)
    return Record.of(position, kind=GameFlags.UNRATED, opening=position.ply)


def _drawn_position(kind: _StartKind) -> Record | None:
    """Choose a random starting position of this kind. Return None for `setup`."""
    if kind == "setup":
        return None
    source = starts.BY_WORD[kind]
    position = source.position(seed_or_drawn(), 0, None)
    return Record.of(Game(position.tiles, position.history), family=source.family, opening=len(position.history))


def _kind_of_start(record: Record | None) -> _StartKind:
    """Return the kind of start of a new or resumed game, given the record that its session began with."""
    if record is None or GameFlags.PLAYED_SETUP in record.kind:
        return "setup"
    return "balanced" if record.family else "dealt"


def resume(request: Request) -> Response:
    """Resume a stored unfinished game with the same two players, and return the URL of its page as JSON."""
    site = site_of(request)
    game = stored_game(site, request.path_params["id"])
    record = read_sgf(game.sgf)[0]
    with site.store() as store:
        if ongoing_games.find(store, record) is None or len(sides := _sides_of_people(store, game)) != 1:
            raise ArenaError(f"game {game.id} cannot be resumed: it is over, or is not between a person and an entrant")
        opponent = _checked_opponent(store, getattr(game, sides[0].other))
    options = GameOptions(opponent, sides[0], getattr(game, sides[0]), record, stored_as=game.id)
    return _address_of(site.sessions.start(options, site.short_names()))


def _session(request: Request) -> PlaySession:
    site = site_of(request)
    site.check_playable()
    if (session := site.sessions.find(request.path_params["token"])) is None:
        raise HTTPException(
            404, "That game is no longer open. If it was unfinished, you can resume it on the Play page."
        )
    return session


def game(request: Request) -> Response:
    options = _session(request).options
    is_borrowed = options.start and borrowed_start(options.start)
    rematch_start = "the same position" if is_borrowed else _REMATCH_STARTS[_kind_of_start(options.start)]
    return site_of(request).page("play.html", options=options, levels=LEVELS, rematch_start=rematch_start)


async def command(request: Request) -> Response:
    """Handle a command from the play page.

    `hint` returns a hint, and `rematch` the URL of the new game. `state` returns the game's state, and so do
    `play`, `undo`, `take-back` and `resign`, after they are applied.
    """
    site, session, name = site_of(request), _session(request), request.path_params["command"]
    asked = await body_of(request, _Command)
    if name == "hint":
        hint = await site.search(partial(hint_for, await run_in_threadpool(session.position, asked.version)))
        return JSONResponse({"words": wording.hint(hint), "choices": hint.choices if hint else []})
    if name == "rematch":
        return _address_of(await run_in_threadpool(_rematch, site, session))
    jobs: dict[str, Callable[[int], None]] = {
        "play": partial(session.play, action=asked.action),
        "undo": session.undo,
        "take-back": session.take_back,
        "resign": session.resign,
    }
    if name in jobs:
        await run_in_threadpool(jobs[name], asked.version)
    elif name != "state":
        raise HTTPException(404, f"There is no command {name!r}.")
    return JSONResponse(await run_in_threadpool(session.state))
