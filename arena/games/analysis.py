"""Game analysis: a turn-by-turn review of one game, and an entrant's mistake rates over many games."""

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
from players.inference.service import CPU_SERVICE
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
    """The analysis of one turn: what was played, the best turn found, and any mistake.

    Attributes:
        turn: The turn's number, from 1.
        side: The side that played the turn, `doctor` or `plague`.
        doctor_win_chance: Doctor's probability of winning before the turn, from 0 to 1.
        doctor_win_chance_after: Doctor's probability of winning after the turn.
        actions: The actions that were played.
        best: The actions of the best turn found.
        mistake: `missed_win`, `allowed_loss` or `blunder`; None if the turn was no mistake.
        wins_in: The fewest of its own turns in which `side` could have forced a win. None if no forced win was found.
        loses_in: The fewest of its own turns in which the opponent can force a win after this turn, or None.
        budget_ran_out: Whether the solver reached its node limit on this turn, and so may have overlooked a forced win.
        comment: A description of the mistake, its refutation and the better turn. None if there was no mistake.
        opening: Whether the turn belongs to the opening that the players were given. Such a turn is never a mistake.
        refutation: The actions of the opponent's reply that punishes the mistake. Empty if there is no such reply.
        outlook: Text that says which side has a forced win after this turn and in how many turns, or else gives
            Doctor's probability of winning before and after the turn.
    """

    turn: int
    side: str
    doctor_win_chance: float
    doctor_win_chance_after: float
    actions: list[int]
    best: list[int]
    mistake: str | None
    wins_in: int | None
    loses_in: int | None
    budget_ran_out: bool
    comment: str | None
    opening: bool
    refutation: list[int]
    outlook: str


@dataclass(frozen=True)
class Analysis(Result):
    """The turn-by-turn analysis of one game.

    Attributes:
        doctor: The name of the Doctor player, if the record has one.
        plague: The name of the Plague player, if the record has one.
        winner: `doctor` or `plague`; None for a draw or an unfinished game.
        analysed_by: The name of the entrant that evaluated the positions.
        deciding_turn: The number of the turn after which the loser never again had a real chance. None if the game has
            no winner, or if no single turn decided it.
        summary: A few sentences on how the game ended and which turn decided it.
        turns: The analysis of each complete turn, in order.
    """

    doctor: str | None
    plague: str | None
    winner: str | None
    analysed_by: str
    deciding_turn: int | None
    summary: str
    turns: list[AnalysedTurn]


@dataclass(frozen=True)
class SideMistakes(Result):
    """One entrant's mistakes in the games that it played on one side.

    Attributes:
        name: The entrant's name.
        side: `doctor` or `plague`.
        games: The number of games analysed.
        turns: The number of the entrant's turns in those games, not counting given openings.
        counts: The number of mistakes of each kind: `missed_win`, `allowed_loss` and `blunder`.
        rates: Each count divided by `turns`.
        unsolved_turns: The number of turns on which the solver reached its node limit.
    """

    name: str
    side: str
    games: int
    turns: int
    counts: dict[str, int]
    rates: dict[str, float]
    unsolved_turns: int


@dataclass(frozen=True)
class MistakeRates(Result):
    """Entrants' mistake rates over a set of stored games.

    Attributes:
        games: The number of games analysed.
        matching: The number of stored games that match the filters. It exceeds `games` if a limit applied.
        analysed_by: The name of the entrant that evaluated the positions.
        sides: One entry for each entrant named in the filters and each side that it played.
    """

    games: int
    matching: int
    analysed_by: str
    sides: list[SideMistakes]


def analyse_game(context: Context, record: Record, analyst: str, out: Path | None) -> Analysis:
    """Analyse every complete turn of one game.

    Args:
        context: The call's database and event handler.
        record: The game, which may be unfinished.
        analyst: The name of the entrant that evaluates the positions.
        out: If given, the path at which to write the game as SGF, with the analysis in its comments.
    """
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
    """Analyse stored games, and count the mistakes of each entrant that the filter names.

    Args:
        context: The call's database, event handler and execution options.
        which: Selects the games. It must name at least one entrant.
        analyst: The name of the entrant that evaluates the positions.
        limit: If given, analyse only this many of the newest matching games.

    Raises:
        UsageError: If the filter names no entrant, or `analyst` cannot evaluate positions.
        ArenaError: If no stored game matches.
    """
    store = context.store
    names = list(dict.fromkeys(filter(None, [*which.players, which.doctor, which.plague, which.won_by, which.lost_by])))
    if not names:
        raise UsageError(
            f"give a game to analyse, or use {option('player')} to count an entrant's mistakes over many games"
        )
    ids = [game.id for game in games.select(store, which, last=limit, with_sgf=False)]
    if not ids:
        raise ArenaError("no stored game matches the filters")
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
    """Yield the named entrant's turn evaluator, which runs on one CPU thread."""
    entrant = roster.resolve(context.store, name)
    if entrant.agent is None or not entrant.agent.is_search:
        raise UsageError(f"{name!r} cannot evaluate positions; use expert, a network, alphabeta-N or mcts-N")
    ensure_compiled(context.emit, with_tactics=True)
    with entrant.one_thread():
        yield entrant.agent.turn_evaluator(CPU_SERVICE)


def _analyse(record: Record, evaluator: TurnEvaluator) -> GameAnalysis:
    winner = record.outcome.winner if record.outcome else None
    return analyse(record.game(), evaluator, winner=winner, opening=record.opening or 0)


def _analyse_all(
    records: Iterator[Record], evaluator: TurnEvaluator, threads: int
) -> Iterator[tuple[Record, GameAnalysis]]:
    """Yield each record with its analysis, in order.

    A thread pool is enough, because the searches release the GIL. `records` is consumed only in the calling thread,
    which owns the database connection.
    """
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
    """Return the game as SGF text, with a comment on each turn and the better turn for each mistake."""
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
