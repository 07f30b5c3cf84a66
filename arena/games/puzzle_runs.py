"""Scoring entrants on puzzles. Each puzzle is a game of one turn under the referee, so any kind of entrant can play."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import Emit, ProgressReporter
from arena.base.results import Result
from arena.entrants import roster
from arena.entrants.run_settings import prepared_for
from arena.execution.compiling import ensure_compiled
from arena.execution.schedule import Fixture, Schedule
from arena.execution.unstored import play_unstored
from arena.games.sgf_files import all_records
from arena.ratings.proportions import wilson_interval
from players.tactics.puzzles import Puzzle, PuzzleKind
from players.tactics.suite import shipped_suite
from records import entrants as stored_entrants
from referee import ArenaError, Side

_OPPONENT = "random~999"
"""It has the other seat, and never moves."""


@dataclass(frozen=True)
class PuzzleTally(Result):
    """How many of some puzzles were solved, with the 95% interval of that share."""

    solved: int
    total: int
    share: float
    low: float
    high: float


@dataclass(frozen=True)
class PuzzleScore(Result):
    """An entrant's score on a suite."""

    name: str
    solved: int
    total: int
    share: float
    low: float
    high: float
    by_turns: dict[str, PuzzleTally]
    """Wins by their number of turns, `1` to `3`, and then `defence`."""
    by_side: dict[str, PuzzleTally]


def run_puzzles(context: Context, names: Sequence[str], suite: Path | None, seed: int) -> list[PuzzleScore]:
    store, emit = context.store, context.emit
    if not names:
        raise UsageError("name at least one entrant")
    entrants = roster.resolve_all(store, names) | roster.resolve_all(None, [_OPPONENT])
    context = prepared_for(entrants, context)
    ensure_compiled(emit, with_tactics=True)
    puzzles = _read_suite(suite, emit) if suite else shipped_suite()
    schedule = Schedule(_fixture(name, number, puzzle, seed) for name in names for number, puzzle in enumerate(puzzles))
    answers: dict[str, dict[int, bool]] = {name: {} for name in names}
    with ProgressReporter(emit, "puzzles", "answers") as progress:
        for done, played in enumerate(play_unstored(context, entrants, schedule), 1):
            fixture, puzzle = played.fixture, puzzles[played.fixture.number]
            name = fixture.doctor if puzzle.side is Side.DOCTOR else fixture.plague
            answers[name][fixture.number] = puzzle.is_solved_by(played.ended.history[len(fixture.start.history) :])
            progress.update(done, len(names) * len(puzzles))
    if unfinished := [name for name in names if len(answers[name]) < len(puzzles)]:
        raise ArenaError(f"{unfinished[0]} had to be withdrawn after {len(answers[unfinished[0]])} puzzles")
    scores = [_score(name, [(puzzles[number], solved) for number, solved in answers[name].items()]) for name in names]
    if store.is_writable and suite is None:
        with store.transaction():
            for score in scores:
                if roster.is_current(store, entrants[score.name]):  # Nothing kept it from being renamed meanwhile.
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


def _score(name: str, answers: list[tuple[Puzzle, bool]]) -> PuzzleScore:
    def by(label: Callable[[Puzzle], str]) -> dict[str, PuzzleTally]:
        labels = sorted({label(puzzle) for puzzle, _ in answers})
        return {each: _tally([solved for puzzle, solved in answers if label(puzzle) == each]) for each in labels}

    return PuzzleScore(
        name=name,
        **vars(_tally([solved for _, solved in answers])),
        by_turns=by(lambda puzzle: str(puzzle.turns if puzzle.kind is PuzzleKind.WIN else puzzle.kind)),
        by_side=by(lambda puzzle: str(puzzle.side)),
    )


def _tally(solved: list[bool]) -> PuzzleTally:
    share = sum(solved) / len(solved)
    return PuzzleTally(sum(solved), len(solved), share, *wilson_interval(share, len(solved)))
