"""Analysis of one game: each side's chances, the best turns, the mistakes, and the turn that decided it."""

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
"""From the start of a turn to the actions of the best turn found, and Doctor's chance of winning."""

BLUNDER = 0.2
"""A turn that gives away this much of its side's chance of winning is a blunder."""
HOPELESS = 0.1
"""A side with less than this chance of winning counts as having none."""


class Mistake(StrEnum):
    """The ways in which a turn can be wrong."""

    MISSED_WIN = "missed_win"
    """The side had a forced win, and after this turn has none within as many turns as the solver looks ahead."""
    ALLOWED_LOSS = "allowed_loss"
    """After this turn the opponent wins by force, and another turn would have prevented that."""
    BLUNDER = "blunder"


@dataclass(frozen=True, slots=True)
class TurnAnalysis:
    """One whole turn of a game, beside the best turn found."""

    turn: int
    side: Side
    doctor_win_chance: float
    """Doctor's chance of winning before the turn."""
    doctor_win_chance_after: float
    actions: tuple[int, ...]
    best: tuple[int, ...]
    mistake: Mistake | None
    wins_in: int | None
    """The fewest of its own turns in which `side` could win by force, if the solver found a win."""
    loses_in: int | None
    """The number of turns in which the opponent wins by force after this turn, if that is proven."""
    budget_ran_out: bool
    """Whether the solver left a question about this turn open, so that a forced win may have been overlooked."""
    is_opening: bool
    """Whether the players were given this turn. Then it is nobody's mistake."""
    refutation: tuple[int, ...]
    """After a mistake that can be punished, the opponent's best reply."""
    forced: tuple[Side, int] | None
    """Who wins by force after this turn, and in how many of its own turns. With 0, it has won."""

    def chances_of(self, side: Side) -> tuple[float, float]:
        """That side's chance of winning before the turn, and after it."""
        return _chance(side, self.doctor_win_chance), _chance(side, self.doctor_win_chance_after)


@dataclass(frozen=True, slots=True)
class GameAnalysis:
    """The whole turns of a game, in order."""

    turns: tuple[TurnAnalysis, ...]
    deciding_turn: int | None
    """The turn after which the loser never had a chance again. None if nobody has won, if the loser had no chance
    from its first turn on, or if it still had one when the game ended off the board."""


def alphabeta_evaluator(nodes: int = 200_000, engine: Array | None = None) -> TurnEvaluator:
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
    """Analyse each whole turn of a game, which need not be finished.

    `winner` is for a game that ended off the board, as by resignation. The players were given its first `opening`
    actions. The solver looks `solver_turns` of a side's own turns ahead, and
    visits at most `solver_nodes` positions for each question.
    """
    analyst = _Analyst(evaluator or alphabeta_evaluator(), solver_turns, solver_nodes)
    positions = [analyst.assess(start) for start in (*turn_starts(game), *([game] if game.is_over else []))]
    turns = tuple(analyst.compare(before, after, before.game.ply < opening) for before, after in pairwise(positions))
    return GameAnalysis(turns, _deciding_turn(turns, game.winner or winner))


@dataclass(frozen=True, slots=True)
class _Assessment:
    """What the solver and the evaluator say of one position."""

    game: Game
    best: tuple[int, ...]
    doctor_win_chance: float
    win: Solution
    defence: Solution


class _Analyst:
    """Puts the questions to the evaluator and the solver. Where the solver has a proof, that prevails."""

    def __init__(self, evaluator: TurnEvaluator, turns: int, nodes: int) -> None:
        self._evaluator, self._turns, self._nodes = evaluator, turns, nodes

    def assess(self, game: Game) -> _Assessment:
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
        """Whether the turn that led to `after` loses sooner than the solver's own."""
        return not after.is_over and find_win(after, _turns_survived(defence), self._nodes).answer is Answer.FOUND

    def compare(self, before: _Assessment, after: _Assessment, is_opening: bool) -> TurnAnalysis:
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
            # The two chances come from different searches, so the best turn must also look that much better afterwards.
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
    """How many of the opponent's turns the best defence is proven to survive."""
    return defence.turns - 1 if defence.answer is Answer.NONE else defence.turns


def _chance(side: Side, doctor_win_chance: float) -> float:
    return doctor_win_chance if side is Side.DOCTOR else 1 - doctor_win_chance


def _forced_result(position: _Assessment) -> tuple[Side, int] | None:
    side = position.game.to_move
    if side is None:
        return (position.game.winner, 0) if position.game.winner else None
    if position.win.answer is Answer.FOUND:
        return side, position.win.turns
    return (side.other, position.defence.turns) if position.defence.answer is Answer.NONE else None


def _is_same_position(one: Game, other: Game) -> bool:
    return all((one.state()[field] == other.state()[field]).all() for field in ("markers", "characters", "tokens"))


def _deciding_turn(turns: Sequence[TurnAnalysis], winner: Side | None) -> int | None:
    played = [turn for turn in turns if not turn.is_opening]
    if winner is None or not played or played[-1].chances_of(winner.other)[1] >= HOPELESS:
        return None
    with_a_chance = [turn.turn for turn in played if turn.chances_of(winner.other)[0] >= HOPELESS]
    since = max(with_a_chance, default=0)
    # A win that was let go gave the loser another chance, however small. Then only a proof ends that.
    if any(turn.side is winner and turn.mistake is Mistake.MISSED_WIN for turn in played if turn.turn > since):
        return max(turn.turn for turn in played if turn.chances_of(winner.other)[0] > 0 or turn.mistake)
    return since or None
