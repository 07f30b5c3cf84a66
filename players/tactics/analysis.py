"""Analysis of one game: win probabilities, the best turns, the mistakes, and the turn that decided the game."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import pairwise

from players.tactics.actions import turn_starts
from players.tactics.alphabeta import best_turn
from players.tactics.solver import Answer, Solution, find_defence, find_win
from referee import Game, Side
from referee.rules.state import Array

TurnEvaluator = Callable[[Game], tuple[Sequence[int], float]]
"""A function that maps a game at the start of a turn to the best turn's actions and Doctor's win probability."""

BLUNDER = 0.2
"""A turn that lowers its side's win probability by at least this much is a blunder."""
HOPELESS = 0.1
"""A side whose win probability is below this is treated as lost when finding the deciding turn."""


class Mistake(StrEnum):
    """The kinds of mistake that game analysis reports."""

    MISSED_WIN = "missed_win"
    """The side had a forced win before this turn, and has none within the solver's depth after it."""
    ALLOWED_LOSS = "allowed_loss"
    """The opponent has a forced win after this turn, which another turn would have prevented."""
    BLUNDER = "blunder"
    """The turn lowered the side's win probability by at least 0.2, and the best turn would have kept that much more."""


@dataclass(frozen=True, slots=True)
class TurnAnalysis:
    """The analysis of one played turn, compared with the best turn found.

    Attributes:
        turn: The turn number.
        side: The side that played the turn.
        doctor_win_chance: Doctor's win probability before the turn.
        doctor_win_chance_after: Doctor's win probability after the turn.
        actions: The actions that were played.
        best: The actions of the best turn found. Equal to `actions` if the played turn is equivalent to it, or is part
            of the opening.
        mistake: The kind of mistake, or None if the turn was not one.
        wins_in: The fewest of its own turns in which `side` could force a win, or None if the solver found no win.
        loses_in: The number of its own turns in which the opponent can force a win after this turn, or None if the
            solver found no such win.
        budget_ran_out: Whether the solver ran out of nodes on this turn, so that it may have missed a forced win.
        is_opening: Whether the turn was part of a prescribed opening. Such a turn is never a mistake.
        refutation: The opponent's best reply to a mistake that can be punished. Otherwise empty.
        forced: The side that has a forced win after this turn, and the number of its own turns that it needs, which is
            0 if it has already won. None if no win is proven.
    """

    turn: int
    side: Side
    doctor_win_chance: float
    doctor_win_chance_after: float
    actions: tuple[int, ...]
    best: tuple[int, ...]
    mistake: Mistake | None
    wins_in: int | None
    loses_in: int | None
    budget_ran_out: bool
    is_opening: bool
    refutation: tuple[int, ...]
    forced: tuple[Side, int] | None

    def chances_of(self, side: Side) -> tuple[float, float]:
        """Return the given side's win probability before the turn and after it."""
        return _chance(side, self.doctor_win_chance), _chance(side, self.doctor_win_chance_after)


@dataclass(frozen=True, slots=True)
class GameAnalysis:
    """The analysis of one game.

    Attributes:
        turns: The analysis of each completed turn, in order.
        deciding_turn: The number of the turn after which the loser's win probability stayed below `HOPELESS`. None if
            the game has no winner, if the loser was below that level from the start, or if the loser was still above it
            when the game was forfeited.
    """

    turns: tuple[TurnAnalysis, ...]
    deciding_turn: int | None


def alphabeta_evaluator(nodes: int = 200_000, engine: Array | None = None) -> TurnEvaluator:
    """Return a `TurnEvaluator` that calls `best_turn` with this node budget and engine, and with the seed 0."""

    def evaluate(game: Game) -> tuple[Sequence[int], float]:
        result = best_turn(game, 0, nodes, engine)
        return result.actions, result.doctor_win_chance

    return evaluate


def analyse(
    game: Game,
    evaluator: TurnEvaluator | None = None,
    *,
    winner: Side | None = None,
    opening: int = 0,
    solver_turns: int = 3,
    solver_nodes: int = 1_000_000,
) -> GameAnalysis:
    """Analyse each completed turn of a game.

    Args:
        game: The game, which need not be finished.
        evaluator: Supplies the best turn and the win probability where the solver has no proof. The default is
            `alphabeta_evaluator()`.
        winner: The winner of a game that ended by forfeit, such as a resignation.
        opening: The number of initial actions, set-up included, that were prescribed rather than chosen by the players.
        solver_turns: The solver's depth, counted in the turns of one side.
        solver_nodes: The maximum number of positions that the solver visits per query.
    """
    analyst = _Analyst(evaluator or alphabeta_evaluator(), solver_turns, solver_nodes)
    positions = [analyst.assess(start) for start in (*turn_starts(game), *([game] if game.is_over else []))]
    turns = tuple(analyst.compare(before, after, before.game.ply < opening) for before, after in pairwise(positions))
    return GameAnalysis(turns, _deciding_turn(turns, game.winner or winner))


@dataclass(frozen=True, slots=True)
class _Assessment:
    """The combined findings of the solver and the evaluator for one position.

    Attributes:
        game: The position.
        best: The actions of the best turn found.
        doctor_win_chance: Doctor's win probability.
        win: The result of `find_win` for the side to move.
        defence: The result of `find_defence` for the side to move, or `win` if that side has a forced win.
    """

    game: Game
    best: tuple[int, ...]
    doctor_win_chance: float
    win: Solution
    defence: Solution


class _Analyst:
    """A helper that assesses positions and classifies turns. A proof from the solver overrides the evaluator."""

    def __init__(self, evaluator: TurnEvaluator, turns: int, nodes: int) -> None:
        self._evaluator, self._turns, self._nodes = evaluator, turns, nodes

    def assess(self, game: Game) -> _Assessment:
        """Run the solver, and if needed the evaluator, on a game that is at the start of a turn or is over."""
        side = game.to_move
        if side is None:
            no_win, is_lost = Solution(Answer.NONE, 0, (), 0), game.winner is not None
            defence = Solution(Answer.NONE if is_lost else Answer.FOUND, 0, (), 0)
            return _Assessment(game, (), float(game.winner is Side.DOCTOR) if is_lost else 0.5, no_win, defence)
        win = find_win(game, self._turns, self._nodes)
        if win.answer is Answer.FOUND:
            return _Assessment(game, win.actions, float(side is Side.DOCTOR), win, win)
        defence = find_defence(game, self._turns, self._nodes)
        best, chance = self._evaluator(game.copy())
        if defence.answer is Answer.NONE:
            chance = float(side is Side.PLAGUE)
        if defence.actions and self._loses_within(game.after_move(bytes(best)), defence):
            best = defence.actions
        return _Assessment(game, tuple(best), chance, win, defence)

    def _loses_within(self, after: Game, defence: Solution) -> bool:
        """Return whether the turn that led to `after` is proven to lose sooner than the solver's `defence` does."""
        return not after.is_over and find_win(after, _turns_survived(defence), self._nodes).answer is Answer.FOUND

    def compare(self, before: _Assessment, after: _Assessment, is_opening: bool) -> TurnAnalysis:
        """Classify a played turn by comparing the assessments of the positions before and after it."""
        game, side = before.game, before.game.to_move
        assert side is not None
        actions, best = tuple(after.game.history[game.ply :]), before.best
        has_win, opponent_has_win = before.win.answer is Answer.FOUND, after.win.answer is Answer.FOUND
        lost_chance = _chance(side, before.doctor_win_chance) - _chance(side, after.doctor_win_chance)
        is_open = Answer.UNKNOWN in (before.win.answer, before.defence.answer, after.win.answer, after.defence.answer)
        wins_as_soon = has_win and after.defence.answer is Answer.NONE and after.defence.turns < before.win.turns
        is_best = wins_as_soon or _is_same_position(game.after_move(bytes(best)), after.game)
        survives = _turns_survived(before.defence)
        mistake = None
        if is_opening:
            is_best = True
        elif has_win and (opponent_has_win or after.defence.answer is Answer.FOUND):
            mistake = Mistake.MISSED_WIN
        elif opponent_has_win and before.defence.answer is not Answer.NONE and survives >= after.win.turns:
            mistake = Mistake.ALLOWED_LOSS
        elif lost_chance >= BLUNDER and not is_best and not has_win:
            # The two probabilities come from different searches, so confirm the drop by assessing the best turn too.
            with_best = self.assess(game.after_move(bytes(best))).doctor_win_chance
            if _chance(side, with_best) - _chance(side, after.doctor_win_chance) >= BLUNDER:
                mistake = Mistake.BLUNDER
        return TurnAnalysis(
            turn=game.turn,
            side=side,
            doctor_win_chance=before.doctor_win_chance,
            doctor_win_chance_after=after.doctor_win_chance,
            actions=actions,
            best=actions if is_best else best,
            mistake=mistake,
            wins_in=before.win.turns if has_win else None,
            loses_in=after.win.turns if opponent_has_win else None,
            budget_ran_out=is_open and not is_opening,
            is_opening=is_opening,
            refutation=after.best if mistake and (opponent_has_win or mistake is Mistake.BLUNDER) else (),
            forced=_forced_result(after),
        )


def _turns_survived(defence: Solution) -> int:
    """Return the number of the opponent's turns that the best defence is proven to survive."""
    return defence.turns - 1 if defence.answer is Answer.NONE else defence.turns


def _chance(side: Side, doctor_win_chance: float) -> float:
    return doctor_win_chance if side is Side.DOCTOR else 1 - doctor_win_chance


def _forced_result(position: _Assessment) -> tuple[Side, int] | None:
    """Return the side with a proven win and the number of its own turns that it needs, or None if there is no proof."""
    side = position.game.to_move
    if side is None:
        return (position.game.winner, 0) if position.game.winner else None
    if position.win.answer is Answer.FOUND:
        return side, position.win.turns
    return (side.other, position.defence.turns) if position.defence.answer is Answer.NONE else None


def _is_same_position(one: Game, other: Game) -> bool:
    return all((one.state()[field] == other.state()[field]).all() for field in ("markers", "characters", "tokens"))


def _deciding_turn(turns: Sequence[TurnAnalysis], winner: Side | None) -> int | None:
    """Return the number of the turn after which the loser never recovered, as `GameAnalysis` defines it, or None."""
    played = [turn for turn in turns if not turn.is_opening]
    if winner is None or not played or played[-1].chances_of(winner.other)[1] >= HOPELESS:
        return None
    with_a_chance = [turn.turn for turn in played if turn.chances_of(winner.other)[0] >= HOPELESS]
    since = max(with_a_chance, default=0)
    # A missed forced win gave the loser a new chance, however small. Then only a proven loss decides the game.
    if any(turn.side is winner and turn.mistake is Mistake.MISSED_WIN for turn in played if turn.turn > since):
        return max(turn.turn for turn in played if turn.chances_of(winner.other)[0] > 0 or turn.mistake)
    return since or None
