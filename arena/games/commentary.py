"""Turns and mistakes in plain words, for an analysis's summary and the comments of its SGF."""

from collections.abc import Sequence
from dataclasses import dataclass

from players.tactics.analysis import GameAnalysis, Mistake, TurnAnalysis
from referee import Game, Side
from referee.types import CENTRE, Stage, letters


def spell(actions: bytes | Sequence[int]) -> str:
    return " ".join(map(letters, actions))


@dataclass(frozen=True, slots=True)
class TurnParts:
    """A whole turn taken apart. A pass has only its `place`."""

    place: int
    rotation: int | None
    """Where Plague's token was put, if Doctor chose the centre."""
    route: tuple[int, ...]
    markers: tuple[int, ...]


def parts_of(start: Game, actions: bytes | Sequence[int]) -> TurnParts:
    if len(actions) == 1:
        return TurnParts(actions[0], None, (), ())
    before_last = Game(start.tiles, start.history + bytes(actions[:-1])).view()
    route = (*before_last.route, actions[-1]) if before_last.stage is Stage.STEP else tuple(before_last.route)
    rotates = actions[0] == CENTRE and start.to_move is Side.DOCTOR
    return TurnParts(actions[0], actions[1] if rotates else None, route, tuple(actions[1 + rotates + len(route) :]))


def describe_turn(start: Game, actions: bytes | Sequence[int]) -> str:
    """A whole turn as its compass place, route and markers, such as `ik, ab-bb-db, marking ab ab bb bb`."""
    parts = parts_of(start, actions)
    if not parts.route:
        return "a pass"
    place = letters(parts.place) + ("" if parts.rotation is None else f" turning Plague to {letters(parts.rotation)}")
    markers = f", marking {spell(parts.markers)}" if parts.markers else ""
    return f"{place}, {'-'.join(map(letters, parts.route))}{markers}"


def describe_mistake(turn: TurnAnalysis) -> str | None:
    """What follows the side's name, as in `missed a forced win in 2 turns`."""
    if turn.mistake is Mistake.MISSED_WIN:
        return "missed a win in this very turn" if turn.wins_in == 1 else f"missed a forced win in {turn.wins_in} turns"
    if turn.mistake is Mistake.ALLOWED_LOSS:
        how = "at once" if turn.loses_in == 1 else f"by force in {turn.loses_in} turns"
        return f"let {turn.side.other.title()} win {how}, which could have been avoided"
    if turn.mistake is Mistake.BLUNDER:
        return f"let its chance of winning fall {_fall(turn, turn.side)}"
    return None


def summarise(analysis: GameAnalysis, starts: list[Game], winner: Side | None, is_over: bool) -> str:
    """The turn that decided the game. `starts` has the position at the start of each turn."""
    turns = {turn.turn: turn for turn in analysis.turns}
    if not turns:
        return "No whole turn has been played, so there is nothing to analyse."
    if winner is None:
        chance = analysis.turns[-1].doctor_win_chance_after
        return "The game was drawn." if is_over else f"The game is unfinished, and Doctor's chance is {chance:.0%}."
    loser = winner.other.title()
    if analysis.deciding_turn is None:
        return (
            f"No one turn decided it: {winner.title()} was ahead from the start, and no mistake of {loser}'s was found."
        )
    turn = turns[analysis.deciding_turn]
    if turn.side is not winner and (mistake := describe_mistake(turn)):
        better = describe_turn(starts[turn.turn - 1], turn.best)
        return f"Turn {turn.turn} decided it: {loser} {mistake}. Better was {better}."
    return f"Turn {turn.turn} decided it: with no clear mistake, {loser}'s chance went {_fall(turn, winner.other)}."


def _fall(turn: TurnAnalysis, side: Side) -> str:
    chances = turn.doctor_win_chance, turn.doctor_win_chance_after
    before, after = (chance if side is Side.DOCTOR else 1 - chance for chance in chances)
    return f"from {before:.0%} to {after:.0%}"
