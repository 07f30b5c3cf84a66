"""Request handlers for the pages on which a person solves the puzzles that ship with the package."""

from functools import cache
from typing import Annotated, Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from arena.human.puzzle_play import PuzzlePlay
from arena.web.position_state import Action, position_state
from arena.web.replays import turns_of
from arena.web.site import body_of, site_of
from players.tactics.puzzles.puzzle import MAX_PUZZLE_TURNS, Puzzle, PuzzleKind
from players.tactics.puzzles.suite import shipped_suite
from referee import Game
from referee.types import MAX_TURN_ACTIONS


@cache
def _puzzles() -> list[Puzzle]:
    return shipped_suite()


def _kind(puzzle: Puzzle) -> str:
    """Return the title of a puzzle's category, such as "Win in 2 turns"."""
    if puzzle.kind is PuzzleKind.WIN:
        return "Win in this turn" if puzzle.turns == 1 else f"Win in {puzzle.turns} turns"
    return "Stop an immediate win" if puzzle.turns == 1 else f"Stop a win in {puzzle.turns} turns"


def _numbers_by_kind() -> dict[str, list[int]]:
    """Return the puzzles' numbers (from 1), grouped by category title. Categories with fewer turns come first."""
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
    following = alike[(alike.index(number) + 1) % len(alike)]
    values = {"number": number, "kind": _kind(found), "side": found.side, "following": following}
    return site_of(request).page("puzzle.html", **values)


class _Choices(msgspec.Struct):
    """The body of a puzzle request: every action that the person has chosen so far.

    The page resends the whole list each time, so the server needs no state.
    """

    choices: Annotated[list[Action], msgspec.Meta(max_length=MAX_PUZZLE_TURNS * MAX_TURN_ACTIONS)]


async def attempt(request: Request) -> Response:
    """Replay the person's choices in a puzzle, and return the resulting state as JSON."""
    found, asked = await run_in_threadpool(_puzzle, request), await body_of(request, _Choices)
    return JSONResponse(await site_of(request).search(lambda: _state(found, PuzzlePlay(found, asked.choices))))


async def hint(request: Request) -> Response:
    """Return JSON with the solver's next action after the person's choices, and a sentence about it."""
    found, asked = await run_in_threadpool(_puzzle, request), await body_of(request, _Choices)
    action, words = await site_of(request).search(lambda: PuzzlePlay(found, asked.choices).hint())
    return JSONResponse({"action": action, "words": words})


async def solution(request: Request) -> Response:
    """Play a puzzle's solution to the end, and return the resulting state as JSON."""
    found = await run_in_threadpool(_puzzle, request)
    return JSONResponse(await site_of(request).search(lambda: _state(found, PuzzlePlay.solution_of(found))))


def _state(found: Puzzle, play: PuzzlePlay) -> dict[str, Any]:
    """Return the puzzle page's JSON: the current position, the attempt's progress and the solver's feedback.

    Its key `line` holds the position after each turn since the start of the puzzle.
    """
    game = play.game
    ends = (turn["to"] for turn in turns_of(game) if turn["to"] > len(found.position.history))
    line = [position_state(Game(game.tiles, game.history[:ply]), None) for ply in ends]
    verdict = {"line": line, "progress": play.progress, "words": play.message, "task": play.task}
    return position_state(game, play.editor) | verdict
