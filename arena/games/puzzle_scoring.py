"""Scoring of entrants on a puzzle suite.

Each puzzle is played under the referee as a game of one turn, so every kind of playable entrant can be scored.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Emit, ProgressReporter
from arena.base.results import Result, Results
from arena.entrants import roster
from arena.entrants.execution_settings import prepared_for
from arena.execution.compiling import ensure_compiled
from arena.execution.schedule import Fixture, Schedule
from arena.execution.unstored import play_unstored
from arena.games.notation import describe_turn
from arena.games.sgf_files import all_records
from arena.ratings.proportions import wilson_interval
from players.tactics.puzzles.puzzle import Puzzle, PuzzleKind
from players.tactics.puzzles.suite import shipped_suite
from records.db import entrants as stored_entrants
from records.db.lineage import lineages
from referee import ArenaError, Side

_OPPONENT = "random~999"
"""The placeholder entrant for the other side. It never moves, because each puzzle game ends after one turn."""


@dataclass(frozen=True)
class PuzzleTally(Result):
    """An entrant's solve rate on one group of puzzles.

    Attributes:
        solved: The number of puzzles solved.
        total: The number of puzzles in the group.
        share: `solved / total`.
        low: The lower end of the 95% Wilson confidence interval for `share`.
        high: The upper end of that interval.
    """

    solved: int
    total: int
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class FailedPuzzle(Result):
    """A puzzle that an entrant failed to solve.

    Attributes:
        puzzle: The puzzle's number in the suite, from 1.
        task: The goal, such as "Doctor wins in 2" or "Plague defends".
        actions: The actions that the entrant played.
        played: Those actions in turn notation, or "nothing" if there were none.
        solution: A correct turn, in turn notation.
        solved_by_previous: Whether the entrant named in `PuzzleScore.previous` solved this puzzle.
    """

    puzzle: int
    task: str
    actions: list[int]
    played: str
    solution: str
    solved_by_previous: bool


@dataclass(frozen=True)
class PuzzleScore(Result):
    """An entrant's score on a puzzle suite.

    Attributes:
        name: The entrant's name.
        solved: The number of puzzles solved.
        total: The number of puzzles in the suite.
        share: `solved / total`.
        low: The lower end of the 95% Wilson confidence interval for `share`.
        high: The upper end of that interval.
        by_turns: The score by type of puzzle: `1` to `3` for a forced win in that many turns, and `defence`.
        by_side: The score by the side to move, `doctor` or `plague`.
        previous: The entrant to compare this one with: its parent checkpoint if that was scored too, or else the
            entrant named before it. None if there is neither.
        failed: The puzzles that the entrant did not solve, those with the fewest turns first.
    """

    name: str
    solved: int
    total: int
    share: float
    low: float
    high: float
    by_turns: dict[str, PuzzleTally]
    by_side: dict[str, PuzzleTally]
    previous: str | None
    failed: list[FailedPuzzle]


def run_puzzles(context: Context, names: Sequence[str], suite: Path | None, seed: int) -> list[PuzzleScore]:
    """Score each entrant on a puzzle suite. Scores on the shipped suite are also stored, if the database is writable.

    Args:
        context: The call's database, event handler and execution options.
        names: The entrants to score.
        suite: The path of a suite's SGF file, or None for the suite that ships with the package.
        seed: The seed for the entrants' randomness.

    Returns:
        The scores, in the order of `names`.

    Raises:
        UsageError: If `names` is empty.
        ArenaError: If the suite is invalid, or an entrant is withdrawn before it has answered every puzzle.
    """
    store, emit = context.store, context.emit
    if not names:
        raise UsageError("name at least one entrant")
    entrants = roster.resolve_all(store, names) | roster.resolve_all(None, [_OPPONENT])
    context = prepared_for(entrants, context)
    ensure_compiled(emit, with_tactics=True)
    puzzles = _read_suite(suite, emit) if suite else shipped_suite()
    schedule = Schedule(_fixture(name, number, puzzle, seed) for name in names for number, puzzle in enumerate(puzzles))
    answers: dict[str, dict[int, bytes]] = {name: {} for name in names}
    with ProgressReporter(emit, "puzzles", "answers") as progress:
        for done, played in enumerate(play_unstored(context, entrants, schedule), 1):
            fixture, puzzle = played.fixture, puzzles[played.fixture.number]
            name = fixture.doctor if puzzle.side is Side.DOCTOR else fixture.plague
            answers[name][fixture.number] = played.ended.history[len(fixture.start.history) :]
            progress.update(done, len(names) * len(puzzles))
    if unfinished := [name for name in names if len(answers[name]) < len(puzzles)]:
        raise ArenaError(
            f"{unfinished[0]} kept failing, and was withdrawn after answering {len(answers[unfinished[0]])} puzzles"
        )
    wrong = {
        name: {n: turn for n, turn in answers[name].items() if not puzzles[n].is_solved_by(turn)} for name in names
    }
    parents = {name: each.parent for name, each in lineages(store).items() if each.parent in names}
    previous = {name: before for before, name in pairwise(names)} | parents
    scores = [_score(name, puzzles, wrong, previous.get(name)) for name in names]
    if store.is_writable and suite is None:
        with store.transaction():
            for score in scores:
                # The entrant was not locked during scoring, so it may have been renamed in the meantime.
                if roster.is_current(store, entrants[score.name]):
                    roster.enrol(store, {score.name: entrants[score.name]})
                    stored_entrants.save_puzzle_score(store, score.name, score.solved, score.total)
    return scores


def _read_suite(path: Path, emit: Emit) -> list[Puzzle]:
    puzzles = []
    for found in all_records([path], emit):
        try:
            puzzles.append(Puzzle.from_record(found.record))
        except ArenaError as error:
            raise ArenaError(f"{found.path}: {error}") from None
    return puzzles


def _fixture(name: str, number: int, puzzle: Puzzle, seed: int) -> Fixture:
    doctor, plague = (name, _OPPONENT) if puzzle.side is Side.DOCTOR else (_OPPONENT, name)
    return Fixture(doctor, plague, number, puzzle.position, seed, one_turn=True)


def _score(name: str, puzzles: list[Puzzle], wrong: dict[str, dict[int, bytes]], previous: str | None) -> PuzzleScore:
    """Compute one entrant's score.

    Args:
        name: The entrant to score.
        puzzles: The whole suite.
        wrong: The actions of every wrong answer, keyed by entrant and then by the puzzle's index.
        previous: The entrant to compare with, if any.
    """
    answers = [(puzzle, number not in wrong[name]) for number, puzzle in enumerate(puzzles)]

    def failure(number: int) -> FailedPuzzle:
        puzzle, turn = puzzles[number], wrong[name][number]
        aim = f"wins in {puzzle.turns}" if puzzle.kind is PuzzleKind.WIN else "defends"
        played, solution = (describe_turn(puzzle.game(), each) for each in (turn, puzzle.solution))
        was_solved = previous is not None and number not in wrong[previous]
        return FailedPuzzle(
            number + 1, f"{puzzle.side.title()} {aim}", list(turn), played or "nothing", solution, was_solved
        )

    def by(label: Callable[[Puzzle], str]) -> dict[str, PuzzleTally]:
        labels = sorted({label(puzzle) for puzzle, _ in answers})
        return {each: _tally([solved for puzzle, solved in answers if label(puzzle) == each]) for each in labels}

    return PuzzleScore(
        name=name,
        **vars(_tally([solved for _, solved in answers])),
        by_turns=by(lambda puzzle: str(puzzle.turns if puzzle.kind is PuzzleKind.WIN else puzzle.kind)),
        by_side=by(lambda puzzle: str(puzzle.side)),
        previous=previous,
        failed=Results(map(failure, sorted(wrong[name], key=lambda number: (puzzles[number].turns, number)))),
    )


def _tally(solved: list[bool]) -> PuzzleTally:
    share = sum(solved) / len(solved)
    return PuzzleTally(sum(solved), len(solved), share, *wilson_interval(share, len(solved)))
