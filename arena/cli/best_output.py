"""The text output of `best`."""

from arena.base.text import plural
from arena.cli.output import print_line
from arena.cli.tables import print_results
from arena.columns import Column, with_run_if_unclear
from arena.scheduler.best_result import BestResult, Contender

_MIN_ROWS, _MAX_ROWS, _MIN_CHANCE = 5, 15, 0.01
"""The limits of the table of `best`.

With over `_MAX_ROWS` contenders, it shows the first `_MIN_ROWS`, and the likeliest others whose chance of being best is
at least `_MIN_CHANCE`.
"""


def _chance(chance: float) -> str:
    """Format a probability as a whole percentage, or as `<1%` or `>99%`."""
    return "<1%" if chance < 0.01 else ">99%" if chance > 0.99 else f"{chance:.0%}"


_COLUMNS: list[Column[Contender]] = [
    Column("Name", lambda row: row.name, is_text=True),
    Column("Elo", lambda row: round(row.elo)),
    Column("95%", lambda row: f"±{(row.high - row.low) / 2:.0f}"),
    Column("Chance best", lambda row: _chance(row.chance_best)),
    Column("Games", lambda row: row.games),
]


def print_best(result: BestResult) -> None:
    """Print the leading contenders, and then the pick with its expected Elo shortfall from the true best."""
    pick, others = result.contenders[0], sorted(result.contenders[_MIN_ROWS:], key=lambda row: -row.chance_best)
    hidden = {row.name for k, row in enumerate(others, _MIN_ROWS) if k >= _MAX_ROWS or row.chance_best < _MIN_CHANCE}
    hidden = hidden if len(result.contenders) > _MAX_ROWS else set()
    shown = [row for row in result.contenders if row.name not in hidden]
    print_results(shown, with_run_if_unclear(_COLUMNS, result.contenders), "table")
    if hidden:
        chance = _chance(sum(row.chance_best for row in others if row.name in hidden))
        print_line(f"Not shown: {plural(len(hidden), 'contender')}, with a chance of {chance} in all.")
    print_line()
    print_line(f"Pick {pick.name}. Its expected loss against the true best is {result.expected_loss:.1f} Elo.")
    if pick.table_elo is not None and round(pick.table_elo) != round(pick.elo):
        in_table = f"the Elo table has {round(pick.table_elo)}"
        print_line(f"Its rating of {round(pick.elo)} allows for luck (the winner's curse); {in_table}.")
