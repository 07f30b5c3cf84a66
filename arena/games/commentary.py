"""English commentary for a game analysis: its summary, and the comments on its turns and in its SGF file.

Every winning chance is given from Doctor's point of view, as in the analysis chart, so that the figures within one
comment can be compared.
"""

from arena.base.text import plural
from arena.games.notation import describe_turn
from players.tactics.analysis import GameAnalysis, Mistake, TurnAnalysis
from records import Record
from referee import Game, Reason, Side
from referee.types import Outcome

_OFF_THE_BOARD = {
    Reason.TIME: "lost on time",
    Reason.RESIGNATION: "resigned",
    Reason.ILLEGAL: "forfeited by illegal moves",
}
"""What the loser did, for each way of losing that does not follow from the position."""


def describe_forfeit(record: Record) -> str | None:
    """Say who resigned or forfeited, when and why. Return None if the game is unfinished or ended on the board."""
    if (outcome := record.outcome) is None or outcome.winner is None or outcome.reason not in _OFF_THE_BOARD:
        return None
    loser, turn = outcome.winner.other, record.game().turn
    who = f"{name} ({loser.title()})" if (name := getattr(record, loser).name) else loser.title()
    return f"{who} {_OFF_THE_BOARD[outcome.reason]} {f'in turn {turn}' if turn else 'during the set-up'}."


def describe_mistake(turn: TurnAnalysis, start: Game) -> str | None:
    """Describe a turn's mistake, the reply that punishes it, and the better turn. Return None if there was no mistake.

    Args:
        turn: The analysed turn.
        start: The position at the start of that turn.
    """
    if turn.mistake is None:
        return None
    if turn.mistake is Mistake.MISSED_WIN:
        what = "missed a win in this very turn" if turn.wins_in == 1 else f"missed a forced win in {turn.wins_in} turns"
    elif turn.mistake is Mistake.ALLOWED_LOSS:
        how = "at once" if turn.loses_in == 1 else f"by force in {turn.loses_in} turns"
        what = f"let {turn.side.other.title()} win {how}, which could have been avoided"
    else:
        what = f"let Doctor's chance of winning {'fall' if turn.side is Side.DOCTOR else 'rise'} {_change(turn)}"
    sentences = [f"{turn.side.title()} {what}."]
    if turn.refutation:
        after = Game(start.tiles, start.history + bytes(turn.actions))
        sentences.append(f"{turn.side.other.title()} punishes it with {describe_turn(after, turn.refutation)}.")
    return " ".join([*sentences, f"Better was {describe_turn(start, turn.best)}."])


def describe_outlook(turn: TurnAnalysis) -> str:
    """Describe the position after a turn: which side has a forced win and how soon, or else Doctor's winning chance."""
    if turn.forced is None:
        return f"Doctor's chance: {_percent(turn.doctor_win_chance)} → {_percent(turn.doctor_win_chance_after)}."
    winner, turns = turn.forced
    result = f"{winner.title()} wins by force in {plural(turns, 'turn')}." if turns else f"{winner.title()} has won."
    was_open = 0 < turn.doctor_win_chance < 1
    return f"Doctor's chance was {_percent(turn.doctor_win_chance)}. {result}" if was_open else result


def summarise(analysis: GameAnalysis, starts: list[Game], outcome: Outcome | None) -> str:
    """Describe how the game ended and which turn decided it.

    Args:
        analysis: The analysed game.
        starts: The position at the start of each turn.
        outcome: The game's result, or None if it is unfinished.
    """
    if not analysis.turns:
        return "No whole turn has been played, so there is nothing to analyse."
    last = analysis.turns[-1]
    if outcome is None:
        return f"The game is unfinished. {_describe_last_position(last)}"
    if outcome.winner is None:
        return "The game was drawn."
    decision = _describe_deciding_turn(analysis, starts, outcome.winner)
    if (ending := _OFF_THE_BOARD.get(outcome.reason)) is None:
        return decision
    loser = outcome.winner.other
    description = f"{loser.title()} {ending} after turn {last.turn}. {_describe_last_position(last)}"
    return f"{description} {decision}" if analysis.deciding_turn else description


def _describe_last_position(last: TurnAnalysis) -> str:
    """Describe the position after the last turn of a game that was not played out on the board."""
    if last.forced:
        return f"On the board, {last.forced[0].title()} had a forced win in {plural(last.forced[1], 'turn')}."
    return f"On the board, Doctor's chance was {_percent(last.doctor_win_chance_after)}."


def _describe_deciding_turn(analysis: GameAnalysis, starts: list[Game], winner: Side) -> str:
    """Name the turn that decided the game, or say that no single turn did."""
    loser = winner.other.title()
    if analysis.deciding_turn is None:
        since = "the end of the opening" if analysis.turns[0].is_opening else "the start"
        return f"No single turn decided it: {loser} had no real chance from {since} on."
    turn = analysis.turns[analysis.deciding_turn - 1]
    if turn.side is not winner and (mistake := describe_mistake(turn, starts[turn.turn - 1])):
        return f"Turn {turn.turn} decided it: {mistake}"
    return f"Turn {turn.turn} decided it: with no clear mistake, Doctor's chance went {_change(turn)}."


def _change(turn: TurnAnalysis) -> str:
    return f"from {_percent(turn.doctor_win_chance)} to {_percent(turn.doctor_win_chance_after)}"


def _percent(chance: float) -> str:
    return "under 1%" if 0 < chance < 0.005 else "over 99%" if 0.995 <= chance < 1 else f"{chance:.0%}"
