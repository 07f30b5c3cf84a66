"""`elo` and `report`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from arena import defaults
from arena.cli import options
from arena.cli.output import say, show, show_json
from referee.errors import ArenaError

if TYPE_CHECKING:
    from arena.ratings.standings import Scope

_rating = options.together(
    options.tournaments,
    click.option(
        "--include",
        multiple=True,
        type=click.Choice(["sprt", "people", "played-setup"]),
        help="Also rate games of this kind. Repeatable. --tournament takes all of its own.",
    ),
    click.option(
        "--anchor", metavar="NAME", help="Put this entrant at 0, and give intervals of the difference from it."
    ),
    click.option(
        "--prior",
        type=options.Number(0),
        default=defaults.PRIOR,
        show_default=True,
        metavar="ELO",
        help="The prior's sd; 0 for none.",
    ),
    options.db,
)


def _scope(tournaments: tuple[str, ...], include: tuple[str, ...]) -> "Scope":
    from arena.ratings.standings import KINDS, Scope
    from records.record import GameFlags

    return Scope(tournaments, GameFlags(sum({KINDS[word] for word in include})))


@click.command()
@click.option("--by-side", is_flag=True, help="Rate each entrant as Doctor and as Plague.")
@click.option("--cross-table", is_flag=True, help="Add everyone's score against everyone.")
@click.option("--best-per-generation", is_flag=True, help="Only the top entrant of each generation.")
@click.option("--plot", type=options.FILE, help="Save the chart too, as .png or .svg.")
@options.style
@options.as_json
@_rating
def elo(
    by_side: bool,
    cross_table: bool,
    best_per_generation: bool,
    plot: Path | None,
    style: str,
    as_json: bool,
    tournaments: tuple[str, ...],
    include: tuple[str, ...],
    anchor: str | None,
    prior: float,
    db: Path,
) -> None:
    """Show the Elo table, with 95% intervals.

    \b
    Examples:
      arena elo
      arena elo --anchor gen0 --by-side --format md
      arena elo --best-per-generation --plot elo.png
    """
    from arena.cli import elo_output as display
    from arena.ratings.standings import standings

    if plot and plot.suffix.lower() not in (".png", ".svg"):
        raise click.BadParameter("the file's name must end in .png or .svg", param_hint="--plot")
    with options.store(db) as store:
        found = standings(store, _scope(tournaments, include), prior, anchor)
    rows = display.best_per_generation(found) if best_per_generation else None
    if rows == []:
        raise ArenaError("no rated entrant has a generation; `arena register --generation` gives one")
    sides = found.table.side_ratings() if by_side else None
    if as_json or style == "json":
        show_json(display.as_json(found, rows or found.table.rows, sides, cross_table))
    else:
        if cross_table:
            display.show_cross_table(found.table, rows or found.table.rows, style)
        if cross_table and style != "csv":
            show()
        if not cross_table or style != "csv":
            display.show_ratings(found, style, rows, sides)
    if plot:
        from arena.web.charts import save_elo_chart

        save_elo_chart(found, plot)
        say(f"Saved {plot}.")


@click.command()
@click.argument("file", type=options.FILE)
@_rating
def report(
    file: Path, tournaments: tuple[str, ...], include: tuple[str, ...], anchor: str | None, prior: float, db: Path
) -> None:
    """Write one HTML page with ratings, charts and a game viewer.

    The page works offline, and stays under 5 MB.

    \b
    Example:
      arena report report.html
    """
    from arena.web.report import write_report

    if file.suffix.lower() not in (".html", ".htm"):
        raise click.BadParameter("the file's name must end in .html", param_hint="FILE")
    with options.store(db) as store:
        size = write_report(store, _scope(tournaments, include), prior, anchor, file)
    show(f"Wrote {file} ({size / 1e6:.1f} MB).")
