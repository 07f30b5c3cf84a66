"""The pages on which a person plays: games against an entrant, and the puzzles."""

import secrets
from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from typing import Annotated, Any, Literal

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from arena.entrants import roster
from arena.entrants.kinds import kind_of
from arena.human import wording
from arena.human.controls import MoveEditor
from arena.human.game import TOURNAMENT
from arena.human.hints import hint_for
from arena.scheduler import books
from arena.text import plural
from arena.web.game_pages import latest_games, stored_game
from arena.web.positions import position_state
from arena.web.sessions import PlaySession, Terms
from arena.web.site import Site, body_of, site_of
from players.tactics.puzzles import Puzzle, PuzzleKind
from players.tactics.suite import shipped_suite
from records import Record, games, read_sgf, tournaments
from referee import ArenaError, Game, Side, random_setup
from referee.types import ACTIONS, MAX_TURN_ACTIONS

LEVELS = {
    "random": ("Beginner", "moves at random"),
    "mcts-100": ("Easy", "takes a win that it sees"),
    "starter": ("Medium", "a small network"),
    "alphabeta-10": ("Hard", "looks five turns ahead"),
    "expert": ("Expert", "the strongest built-in"),
}
MAX_SECONDS_PER_GAME = 120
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


class _Choice(msgspec.Struct):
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
            if tournaments.find(store, TOURNAMENT):
                recent = latest_games(store, games.Filter(tournaments=(TOURNAMENT,)), 10)
                people = {entrant.name for entrant in roster.registered(store) if not kind_of(entrant).is_playable}
                unfinished = [
                    (game, Side.DOCTOR if game.doctor in people else Side.PLAGUE)
                    for game in recent
                    if game.reason is None and game.turns and not {game.doctor, game.plague} <= people
                ]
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


def _position_in(site: Site, game_id: int, ply: int | None) -> Game:
    record = read_sgf(stored_game(site, game_id).sgf)[0]
    if (game := Game(record.tiles, record.history[:ply])).is_over:
        raise ArenaError("that game is over there; step back a turn to go on from it")
    return game


async def start(request: Request) -> Response:
    wish = await body_of(request, _NewGame)
    return JSONResponse(await run_in_threadpool(_start, site_of(request), wish))


def _start(site: Site, wish: _NewGame) -> dict[str, str]:
    with site.store() if site.has_database else nullcontext() as store:
        opponent = roster.resolve(store, wish.opponent)
    if not opponent.is_hosted:
        raise ArenaError(f"{wish.opponent!r} is another program; here you can play built-ins and networks")
    if opponent.seconds_per_game > MAX_SECONDS_PER_GAME:
        raise ArenaError(f"{wish.opponent!r} would think for minutes; choose a smaller budget, or use `arena play`")
    seed = secrets.randbelow(10**9)
    position = books.opening(books.NEWEST["balanced"], seed, 0) if wish.start == "balanced" else random_setup(seed)
    game = Game(position.tiles, position.history) if wish.game is None else _position_in(site, wish.game, wish.ply)
    record = None if wish.start == "setup" and wish.game is None else Record.of(game)
    terms = Terms(wish.opponent, wish.side, (wish.name or "").strip() or None, record, wish.start)
    return {"address": f"/play/{site.sessions.start(terms)}"}


def _session(request: Request) -> PlaySession:
    site = site_of(request)
    site.check_playable()
    if (session := site.sessions.find(request.path_params["token"])) is None:
        raise HTTPException(404, "That game is no longer open. If it was unfinished, the Play page can go on with it.")
    return session


def game(request: Request) -> Response:
    return site_of(request).page("play.html", token=request.path_params["token"], terms=_session(request).terms)


async def command(request: Request) -> Response:
    site, session, name = site_of(request), _session(request), request.path_params["command"]
    if name == "hint":
        position = await run_in_threadpool(session.position)
        hint = await site.search(partial(hint_for, position))
        return JSONResponse({"ply": position.ply, "words": wording.hint(hint), "choices": hint.choices if hint else []})
    if name == "rematch":
        terms = session.terms
        wish = msgspec.convert(
            {"opponent": terms.opponent, "side": terms.side.other, "start": terms.start_kind}, _NewGame
        )
        return JSONResponse(await run_in_threadpool(_start, site, msgspec.structs.replace(wish, name=terms.name)))
    choice = await body_of(request, _Choice)
    jobs: dict[str, Callable[[], None]] = {
        "play": partial(session.play, choice.action, choice.ply),
        "undo": session.undo,
        "take-back": session.take_back,
    }
    if name in jobs:
        await run_in_threadpool(jobs[name])
    return JSONResponse(await run_in_threadpool(session.state))


@cache
def _puzzles() -> list[Puzzle]:
    return shipped_suite()


def _kind(puzzle: Puzzle) -> str:
    if puzzle.kind is PuzzleKind.WIN:
        return "Win in this turn" if puzzle.turns == 1 else f"Win in {puzzle.turns} turns"
    return "Stop an immediate win" if puzzle.turns == 1 else f"Stop a win in {puzzle.turns} turns"


def _numbers_by_kind() -> dict[str, list[int]]:
    kinds: dict[str, list[int]] = {}
    for number, each in sorted(
        enumerate(_puzzles(), 1), key=lambda item: (item[1].turns, item[1].kind is PuzzleKind.DEFENCE)
    ):
        kinds.setdefault(_kind(each), []).append(number)
    return kinds


def _puzzle(request: Request) -> Puzzle:
    site_of(request).check_playable()
    if not 1 <= (number := request.path_params["number"]) <= len(_puzzles()):
        raise HTTPException(404, f"There is no puzzle {number}. They are numbered from 1 to {len(_puzzles())}.")
    return _puzzles()[int(number) - 1]


def puzzle_list(request: Request) -> Response:
    site = site_of(request)
    site.check_playable()
    return site.page("puzzles.html", kinds=_numbers_by_kind())


def puzzle(request: Request) -> Response:
    found, number = _puzzle(request), request.path_params["number"]
    alike = _numbers_by_kind()[_kind(found)]
    goal = {
        PuzzleKind.WIN: "Find a turn that wins"
        + f" by force, within {plural(found.turns, 'turn')}" * (found.turns > 1),
        PuzzleKind.DEFENCE: f"Nearly every turn lets {found.side.other.title()} win. Find one that does not",
    }[found.kind]
    following = alike[(alike.index(number) + 1) % len(alike)]
    return site_of(request).page(
        "puzzle.html", number=number, kind=_kind(found), side=found.side, goal=goal, following=following
    )


async def puzzle_command(request: Request) -> Response:
    found, choice = await run_in_threadpool(_puzzle, request), await body_of(request, _Choice)
    name = request.path_params["command"]
    choices = {"play": [*choice.choices, choice.action], "undo": choice.choices[:-1]}.get(name, [])
    state = await site_of(request).search(partial(_puzzle_state, found, choices, shows_solution=name == "solution"))
    return JSONResponse(state)


def _puzzle_state(found: Puzzle, choices: list[int], shows_solution: bool) -> dict[str, Any]:
    """The page keeps the choices, so the server keeps nothing."""
    editor = MoveEditor(found.game(), autoplay=not shows_solution)
    for action in found.solution if shows_solution else choices:
        if not editor.is_complete:
            editor.play(action)
    solved = found.is_solved_by(editor.actions) if editor.is_complete else None
    return position_state(editor.game, None if editor.is_complete else editor) | {"choices": choices, "solved": solved}
