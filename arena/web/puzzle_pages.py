"""The pages on which a person solves the shipped puzzles."""

from functools import cache, partial
from typing import Any

from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from arena.base.text import plural
from arena.human.controls import MoveEditor
from arena.web.play_pages import Choice
from arena.web.positions import position_state
from arena.web.site import body_of, site_of
from players.tactics.puzzles import Puzzle, PuzzleKind
from players.tactics.suite import shipped_suite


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
        + (f" by force, within {plural(found.turns, 'turn')}" if found.turns > 1 else ""),
        PuzzleKind.DEFENCE: f"Nearly every turn lets {found.side.other.title()} win. Find one that does not",
    }[found.kind]
    following = alike[(alike.index(number) + 1) % len(alike)]
    return site_of(request).page(
        "puzzle.html", number=number, kind=_kind(found), side=found.side, goal=goal, following=following
    )


async def puzzle_command(request: Request) -> Response:
    found, choice = await run_in_threadpool(_puzzle, request), await body_of(request, Choice)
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
