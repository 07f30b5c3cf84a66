"""The text output of `arena analyse`: the analysis of one game, or mistake rates over many games."""

from arena.base.text import listed, percent, plural
from arena.cli.output import print_line
from arena.cli.tables import print_table
from arena.columns import Cell
from arena.games.analysis import AnalysedTurn, Analysis, MistakeRates
from arena.games.notation import describe_turn
from players.tactics.actions import turn_starts
from records import Record
from referee import Game

_KINDS = {"missed_win": "Missed win", "allowed_loss": "Allowed loss", "blunder": "Blunder"}


def print_analysis(analysis: Analysis, record: Record) -> None:
    if analysis.turns:
        rows = list(map(_row, analysis.turns, turn_starts(record.game())))
        print_table(["Turn", "Side", "Doctor's chance", "Played", "Best found", "Remark"], rows)
        print_line()
        print_line(
            f"Doctor's chance of winning is estimated by {analysis.analysed_by}, before the turn."
            " 'none' and 'certain' are proven."
        )
        print_line("A turn is written as its compass place, its character's route, and the markers added to each cell.")
        if unsolved := [str(turn.turn) for turn in analysis.turns if turn.budget_ran_out]:
            turns = f"{'turns' if len(unsolved) > 1 else 'turn'} {listed(unsolved)}"
            print_line(f"The solver's budget ran out at {turns}, so a forced win there may have been overlooked.")
        print_line()
    print_line(analysis.summary)


def _row(turn: AnalysedTurn, start: Game) -> list[Cell]:
    """Return the table row for one turn. `start` is the position before that turn."""
    best = "the same" if turn.best == turn.actions else describe_turn(start, turn.best)
    chance = {0.0: "none", 1.0: "certain"}.get(turn.doctor_win_chance, f"{turn.doctor_win_chance:.0%}")
    remark = "opening" if turn.opening else _KINDS[turn.mistake].lower() if turn.mistake else None
    return [
        turn.turn,
        turn.side.title(),
        chance,
        describe_turn(start, turn.actions),
        None if turn.opening else best,
        remark,
    ]


def print_mistake_rates(result: MistakeRates) -> None:
    rows: list[list[Cell]] = [
        [
            *(side.name, side.side.title(), side.games, side.turns),
            *(f"{percent(side.rates[kind])} ({side.counts[kind]})" for kind in _KINDS),
        ]
        for side in result.sides
    ]
    print_table(["Name", "Side", "Games", "Turns", *_KINDS.values()], rows)
    print_line()
    games = plural(result.games, "game")
    if result.matching > result.games:
        games = f"the newest {result.games:,} of {result.matching:,} games (--limit 0 uses all)"
    print_line(
        f"Each rate is a share of the entrant's turns after the opening in {games},"
        f" as judged by {result.analysed_by} and the solver."
    )
    if unsolved := sum(side.unsolved_turns for side in result.sides):
        print_line(
            f"The solver's budget ran out in {plural(unsolved, 'turn')}, where it may have overlooked a forced win."
        )
