"""Printing the analysis of one game, and the rates of mistakes over many."""

from arena.base.text import listed, percent, plural
from arena.cli.output import print_line
from arena.cli.tables import print_table
from arena.columns import Cell
from arena.games.analysis import Analysis, MistakeRates
from arena.games.commentary import spell

_KINDS = {"missed_win": "Missed win", "allowed_loss": "Allowed loss", "blunder": "Blunder"}


def print_analysis(analysis: Analysis) -> None:
    if analysis.turns:
        rows: list[list[Cell]] = [
            [
                turn.turn,
                turn.side.title(),
                f"{turn.doctor_win_chance:.0%}",
                spell(turn.actions),
                "the same" if turn.best == turn.actions else spell(turn.best),
                _KINDS[turn.mistake].lower() if turn.mistake else None,
            ]
            for turn in analysis.turns
        ]
        print_table(["Turn", "Side", "Doctor", "Played", "Best found", "Mistake"], rows)
        print_line()
        print_line(f"'Doctor' is its chance of winning before the turn, by {analysis.analysed_by} and the solver.")
        if unsolved := [str(turn.turn) for turn in analysis.turns if turn.budget_ran_out]:
            turns = f"turn{'s' * (len(unsolved) > 1)} {listed(unsolved)}"
            print_line(f"The solver's budget ran out at {turns}, so a forced win there may have been overlooked.")
        print_line()
    print_line(analysis.summary)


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
        games = f"the newest {result.games:,} of {result.matching:,} games (--limit 0 takes all)"
    print_line(f"Each rate is the share of its turns in {games}, by {result.analysed_by} and the solver.")
    if unsolved := sum(side.unsolved_turns for side in result.sides):
        print_line(
            f"The solver's budget ran out in {plural(unsolved, 'turn')}, where it may have overlooked a forced win."
        )
