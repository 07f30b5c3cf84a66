"""`elo`, `report` and `serve`."""

from pathlib import Path
from typing import TypedDict, Unpack

import click

from arena import defaults
from arena.api import Arena
from arena.arguments import INCLUDABLE
from arena.cli import options
from arena.cli.elo_output import print_cross_table, print_ratings
from arena.cli.output import print_json, print_line, print_note
from referee.runtime.compiler import before_compiling


class _RatingFlags(TypedDict):
    """What `_rating_options` passes."""

    tournament: tuple[str, ...]
    include: tuple[str, ...]
    exclude: tuple[str, ...]
    anchor: tuple[str, ...]
    prior: float | None


_rating_options = options.together(
    options.tournament,
    click.option(
        "--include",
        multiple=True,
        type=click.Choice(INCLUDABLE),
        help="Also rate games of this kind. Repeatable. --tournament takes all of its own.",
    ),
    click.option("--exclude", multiple=True, metavar="NAME", help="Leave out this entrant or tournament. Repeatable."),
    click.option(
        "--anchor",
        multiple=True,
        metavar="NAME[=ELO]",
        help="Fix this entrant at 0 or at ELO, and give intervals of the difference from it. Repeatable with ELO.",
    ),
    options.amount("--prior", "ELO", "The prior's sd; 0 for none.  [default: 1000, or wider if the field needs it]"),
)


@click.command()
@options.tag
@click.option("--hide-retired", is_flag=True, help="Leave out the rows of retired entrants. Their games still count.")
@click.option("--by-side", is_flag=True, help="Rate each entrant as Doctor and as Plague.")
@click.option("--cross-table", is_flag=True, help="Add everyone's score against everyone.")
@click.option("--best-per-generation", is_flag=True, help="Only the top entrant of each generation.")
@click.option("--plot", type=options.FILE, help="Save the chart too, as .png or .svg.")
@options.style
@_rating_options
@options.with_arena()
def elo(
    arena: Arena,
    tag: tuple[str, ...],
    hide_retired: bool,
    by_side: bool,
    cross_table: bool,
    best_per_generation: bool,
    plot: Path | None,
    style: str,
    as_json: bool,
    **flags: Unpack[_RatingFlags],
) -> None:
    """Show the Elo table, with 95% intervals.

    \b
    Examples:
      arena elo
      arena elo --anchor gen0 --by-side --format md
      arena elo --best-per-generation --plot elo.png
    """
    table = arena.elo(
        **flags,
        tag=tag,
        hide_retired=hide_retired,
        by_side=by_side,
        cross_table=cross_table,
        best_per_generation=best_per_generation,
        plot=plot,
    )
    if as_json or style == "json":
        print_json(table)
    elif cross_table and style == "csv":
        print_cross_table(table, style)
    else:
        if cross_table:
            print_cross_table(table, style)
            print_line()
        print_ratings(table, style, is_ranking=not best_per_generation)
    if plot:
        print_note(f"Saved {plot}.")


@click.command()
@click.argument("file", type=options.FILE)
@_rating_options
@options.with_arena()
def report(arena: Arena, file: Path, **flags: Unpack[_RatingFlags]) -> None:
    """Write one HTML page with ratings, charts and a game viewer.

    The page works offline, and stays under 5 MB.

    \b
    Example:
      arena report report.html
    """
    print_line(f"Wrote {file} ({arena.report(file, **flags).size / 1e6:.1f} MB).")


@click.command()
@click.option("--port", default=defaults.WEB_PORT, show_default=True, metavar="N", help="0 for any free one.")
@click.option(
    "--host", default="127.0.0.1", show_default=True, metavar="ADDRESS", help="On any other, it is read-only."
)
@options.with_arena()
def serve(arena: Arena, port: int, host: str) -> None:
    """Follow the league, study games and play, in a browser.

    It prints its address, and serves until Ctrl-C. It needs no network.

    \b
    Example:
      arena serve
    """
    before_compiling.clear()  # The pages say that they are waiting.
    with arena.serve(host=host, port=port, wait=False) as server:
        print_line(server.url)
        limits = " Others can reach it, so it is read-only." * server.is_read_only
        print_note(f"Serving {arena.path.name}.{limits} Ctrl-C stops.")
        server.wait()
