"""The commands `inspect` and `diagnose`."""

from typing import Annotated

from rich.console import Console

from arena import columns, insight, terminal
from arena.base.text import describe_record, plural
from arena.cli.calling import Call, command
from arena.cli.output import print_line
from arena.cli.tables import print_results, print_table
from arena.columns import Cell
from arena.facade import Arena
from arena.games.options import GameSource
from players.option import Option
from referee import Game
from referee.support.suggestions import suggestion
from referee.types import letters

_MAX_SUMMARIES = 3
"""Above this many networks, `diagnose` summarises only the last one, regressions, and useless value heads."""


@command(Arena.inspect)
def inspect(call: "Call[insight.Inspection]", last: Annotated[GameSource | None, Option(metavar="")] = None) -> None:
    """Show a network's evaluation of one position.

    NAME is the network, and ID or FILE is a stored game or an SGF file. The output has the network's value and priors,
    and the visit counts, values and main line of its search. Give two names to compare two networks.

    \b
    Examples:
      arena inspect gen5 17 --ply 40
      arena inspect gen5 gen6 game.sgf --ply 40
    """
    beside, source = (None, call.options["game"]) if last is None else (str(call.options["game"]), last)
    record = call.arena.show(source, encoding=call.options["encoding"])
    first = call.run(game=record, beside=beside)
    views, game = [first, first.beside] if first.beside else [first], Game(record.tiles, record.history[: first.ply])
    print_line(describe_record(record))
    for view in views:
        print_line()
        print_line(
            f"{view.name}'s priors in percent, at ply {view.ply}, with {view.side.title()} to move in turn {game.turn}:"
        )
        priors = {each.action: each.prior for each in view.actions}
        Console(soft_wrap=True).print(terminal.picture(game.view(), priors=priors, legend=view is views[-1]))
    print_line()
    _print_actions(views)
    for view in views:
        searched = f"{view.search_value:+.2f} after {plural(view.sims, 'simulation')}"
        print_line()
        print_line(
            f"{view.name}: the value for {view.side.title()} is {view.value:+.2f} by the network, and {searched}."
        )
        print_line(f"Main line: {view.line_in_words}")


def _print_actions(views: "list[insight.Inspection]") -> None:
    headers, rows = ["Action"], {each.action: list[Cell]([letters(each.action)]) for each in views[0].actions}
    for view in views:
        headers += [f"{view.name}: prior" if len(views) > 1 else "Prior", "Visits", "Q"]
        for each in view.actions:
            rows[each.action] += [f"{each.prior:.1%}", each.visits, None if each.q is None else f"{each.q:+.2f}"]
    print_table(
        [*headers, ""], [[*row, "played" if action == views[0].played else None] for action, row in rows.items()]
    )


@command(Arena.diagnose)
def diagnose(call: "Call[list[insight.Diagnosis]]") -> None:
    """Find a network's weak points in seconds, without playing games.

    It measures the value head, the policy prior and the search of the networks NAMES on fixed positions with known
    results. The figures help to explain a rating, but do not replace one.

    \b
    Examples:
      arena diagnose gen5
      arena diagnose --run trial2
    """
    found = call.run()
    print_results(found, columns.DIAGNOSES, "table")
    print_line()
    print_line("Value order is how often a won position gets a higher value than a lost one: 50% is chance.")
    print_line("Overconfidence is by how much the value overstates the favoured side's chance, if it beats chance.")
    print_line("Wins and Defences are the shares of puzzles solved: first by the prior alone, then with search.")
    if len(found) == 1:
        _print_details(found[0])
    print_line()
    for each in found:
        if len(found) <= _MAX_SUMMARIES or each.fell_from or not each.is_informative or each is found[-1]:
            print_line(each.summary)


def _print_details(found: "insight.Diagnosis") -> None:
    parts = {f"{side.title()} to move": each for side, each in found.by_side.items()}
    parts |= {f"The {stage} third of a game": each for stage, each in found.by_stage.items()}
    print_line()
    rows = [[title, *(column.cell(each) for column in columns.VALUE_QUALITY)] for title, each in parts.items()]
    print_table(["Positions", *(column.title for column in columns.VALUE_QUALITY)], rows)
    print_line()
    print_line("Positions with the largest value errors:")
    for each in found.worst:
        look = suggestion("inspect", found.name, each.game, ply=each.ply)
        print_line(f"  {each.value:+.2f} where the side to move {'won ' if each.result > 0 else 'lost'}  {look}")
