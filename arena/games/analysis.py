"""Analysing one game, or counting an entrant's mistakes over many."""

from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import islice, repeat
from pathlib import Path

from arena.base.context import Context
from arena.base.errors import UsageError
from arena.base.events import ProgressReporter
from arena.base.results import Result
from arena.entrants import roster
from arena.execution.compiling import ensure_compiled
from arena.games import commentary
from players.tactics.actions import turn_starts
from players.tactics.analysis import GameAnalysis, Mistake, TurnAnalysis, TurnEvaluator, analyse
from records import Record, read_sgf
from records.db import games
from records.files.writing import atomic_write
from records.sgf.annotated import Annotation, write_annotated
from referee import ArenaError, Game, Side
from referee.support.suggestions import option

_UNSOLVED = "The solver gave up here, so a forced win may have been overlooked."


@dataclass(frozen=True)
class AnalysedTurn(Result):
    """One turn of a game, beside the best that was found. Turns are lists of actions."""

    turn: int
    side: str
    doctor_win_chance: float
    """Doctor's chance of winning before the turn."""
    doctor_win_chance_after: float
    actions: list[int]
    best: list[int]
    mistake: str | None
    """`missed_win`, `allowed_loss` or `blunder`."""
    wins_in: int | None
    """The fewest of its own turns in which the side could have won by force, if such a win was found."""
    loses_in: int | None
    """The same for the opponent, after this turn."""
    budget_ran_out: bool
    """Whether the solver gave up on a question here, so that a forced win may have been overlooked."""
    comment: str | None
    """The mistake, its refutation and the better turn, in words."""
    opening: bool
    """Whether the players were given this turn. Then it is nobody's mistake."""
    refutation: list[int]
    """The reply that punishes a mistake. It is empty where there is none."""
    outlook: str
    """In words: who wins by force after this turn and how soon, or else Doctor's chance before and after."""


@dataclass(frozen=True)
class Analysis(Result):
    """The analysis of one game."""

    doctor: str | None
    plague: str | None
    winner: str | None
    analysed_by: str
    deciding_turn: int | None
    summary: str
    turns: list[AnalysedTurn]


@dataclass(frozen=True)
class SideMistakes(Result):
    """An entrant's mistakes as one side. `counts` and `rates` are by kind, and a rate is the share of its turns."""

    name: str
    side: str
    games: int
    turns: int
    counts: dict[str, int]
    rates: dict[str, float]
    unsolved_turns: int
    """The turns in which the solver's budget ran out."""


@dataclass(frozen=True)
class MistakeRates(Result):
    """How often entrants went wrong, in `games` of the `matching` that the filters chose."""

    games: int
    matching: int
    analysed_by: str
    sides: list[SideMistakes]


def analyse_game(context: Context, record: Record, analyst: str, out: Path | None) -> Analysis:
    with _evaluator_of(context, analyst) as evaluator:
        found = _analyse(record, evaluator)
    starts, winner = turn_starts(record.game()), record.outcome.winner if record.outcome else None
    analysis = Analysis(
        doctor=record.doctor.name,
        plague=record.plague.name,
        winner=str(winner) if winner else None,
        analysed_by=analyst,
        deciding_turn=found.deciding_turn,
        summary=commentary.summarise(found, starts, record.outcome),
        turns=[_turn_result(turn, starts[turn.turn - 1]) for turn in found.turns],
    )
    if out:
        atomic_write(out, _annotated_sgf(record, analysis).encode())
    return analysis


def mistake_rates(context: Context, which: games.Filter, analyst: str, limit: int | None) -> MistakeRates:
    store = context.store
    names = list(dict.fromkeys(filter(None, [*which.players, which.doctor, which.plague, which.won_by, which.lost_by])))
    if not names:
        raise UsageError(f"give a game to analyse, or {option('player')} for an entrant's mistakes over many")
    ids = [game.id for game in games.select(store, which, last=limit, with_sgf=False)]
    if not ids:
        raise ArenaError("no stored game matches")
    tallies = {(name, side): Counter[str]() for name in names for side in Side}
    with _evaluator_of(context, analyst) as evaluator, ProgressReporter(context.emit, "analyse") as progress:
        records = (read_sgf(games.get(store, game).sgf)[0] for game in ids)
        for done, (record, found) in enumerate(_analyse_all(records, evaluator, context.cores), 1):
            for side, seat in zip(Side, (record.doctor, record.plague), strict=True):
                if (tally := tallies.get((seat.name or "", side))) is not None:
                    own = [turn for turn in found.turns if turn.side is side and not turn.is_opening]
                    tally.update(games=1, turns=len(own), unsolved=sum(turn.budget_ran_out for turn in own))
                    tally.update(turn.mistake for turn in own if turn.mistake)
            progress.update(done, len(ids))
    sides = [_side_mistakes(name, side, tally) for (name, side), tally in tallies.items() if tally["turns"]]
    return MistakeRates(len(ids), games.count(store, which), analyst, sides)


@contextmanager
def _evaluator_of(context: Context, name: str) -> Iterator[TurnEvaluator]:
    entrant = roster.resolve(context.store, name)
    if entrant.agent is None or not entrant.agent.is_search:
        raise UsageError(f"{name!r} has no opinion of a position; use expert, a network, alphabeta-N or mcts-N")
    ensure_compiled(context.emit, with_tactics=True)
    with entrant.one_thread():
        yield entrant.agent.turn_evaluator("cpu")


def _analyse(record: Record, evaluator: TurnEvaluator) -> GameAnalysis:
    winner = record.outcome.winner if record.outcome else None
    return analyse(record.game(), evaluator, winner=winner, opening=record.opening or 0)


def _analyse_all(
    records: Iterator[Record], evaluator: TurnEvaluator, threads: int
) -> Iterator[tuple[Record, GameAnalysis]]:
    """Analyse in threads, as the searches release the GIL. Only this thread, which owns the database, reads records."""
    with ThreadPoolExecutor(threads) as pool:
        while batch := list(islice(records, 16 * threads)):
            yield from zip(batch, pool.map(_analyse, batch, repeat(evaluator)), strict=True)


def _side_mistakes(name: str, side: Side, tally: Counter[str]) -> SideMistakes:
    counts = {str(kind): tally[kind] for kind in Mistake}
    rates = {kind: count / tally["turns"] for kind, count in counts.items()}
    return SideMistakes(name, str(side), tally["games"], tally["turns"], counts, rates, tally["unsolved"])


def _turn_result(turn: TurnAnalysis, start: Game) -> AnalysedTurn:
    return AnalysedTurn(
        turn=turn.turn,
        side=str(turn.side),
        doctor_win_chance=float(turn.doctor_win_chance),
        doctor_win_chance_after=float(turn.doctor_win_chance_after),
        actions=list(turn.actions),
        best=list(turn.best),
        mistake=str(turn.mistake) if turn.mistake else None,
        wins_in=turn.wins_in,
        loses_in=turn.loses_in,
        budget_ran_out=turn.budget_ran_out,
        comment=commentary.describe_mistake(turn, start),
        opening=turn.is_opening,
        refutation=list(turn.refutation),
        outlook=commentary.describe_outlook(turn),
    )


def _annotated_sgf(record: Record, analysis: Analysis) -> str:
    annotations = {}
    for turn in analysis.turns:
        comment = " ".join(
            filter(
                None,
                [
                    "The opening." if turn.opening else None,
                    turn.outlook,
                    turn.comment,
                    _UNSOLVED if turn.budget_ran_out else None,
                ],
            )
        )
        better = tuple(turn.best) if turn.mistake else ()
        annotations[turn.turn] = Annotation(comment, better, "The better turn.")
    summary = " ".join(filter(None, [record.notes.get("GC"), f"Analysed by {analysis.analysed_by}.", analysis.summary]))
    return write_annotated(replace(record, notes=record.notes | {"GC": summary}), annotations)
