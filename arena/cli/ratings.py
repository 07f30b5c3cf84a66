"""The commands `elo`, `generations`, `compare`, `report` and `serve`."""

from pathlib import Path

from arena import columns, ratings, web
from arena.cli.calling import Call, command
from arena.cli.elo_output import print_cross_table, print_ratings
from arena.cli.output import print_line, print_note
from arena.cli.tables import Format, print_heading, print_results, print_summary
from arena.facade import Arena
from referee.support.compile_cache import before_compiling


@command(Arena.elo, main="run tag plot format cross-table anchor")
def elo(call: "Call[ratings.EloTable]", *, format: Format = "table") -> None:
    """Show the Elo ratings, with 95% confidence intervals.

    \b
    Examples:
      arena elo
      arena elo --anchor gen0 --by-side --format md
      arena elo --best-per-generation --plot elo.png
      arena elo --plot elo.pdf --x step --title "Elo during training"
    """
    table = call.run()
    if table.cross_table is not None and format == "csv":
        print_cross_table(table, format)
    elif format != "json":
        if table.cross_table is not None:
            print_cross_table(table, format)
            print_line()
        print_ratings(table, format, is_ranking=not call.options["best_per_generation"])
    _print_saved(call.options["plot"], table.caption)


def _print_saved(plot: Path | None, caption: str | None) -> None:
    """Print the path of the saved chart, if there is one, and its caption, which is not drawn in the image."""
    if plot:
        print_note(f"Saved {plot}. {caption}")


@command(Arena.generations, main="x format")
def generations(call: "Call[ratings.Generations]", *, format: Format = "table") -> None:
    """Show whether each generation improved, and which run is best.

    It uses the stored games, such as those of `arena rate`, and plays none. RUNS are names or glob patterns of training
    runs; with none, all are shown.

    \b
    Examples:
      arena generations
      arena generations trial2 --format csv
      arena generations --x hours
    """
    rows, shown = call.run(), columns.generation_columns(call.options["x"])
    groups = sorted({row.group for row in rows if row.group})
    if len(groups) < 2 or format in ("csv", "json"):
        print_results(rows, shown, format, extra_fields=lambda row: row.details)
    else:
        for group in (*groups, None):
            if members := [row for row in rows if row.group == group]:
                if group != groups[0]:
                    print_line()
                print_heading(f"Group {group}" if group else "Not rated", format)
                print_results(members, shown, format)
    print_summary(rows.summary, format)


@command(Arena.compare, main="by x at plot format")
def compare(call: "Call[ratings.Comparison]", *, format: Format = "table") -> None:
    """Show which setting is better, across seeds.

    It groups training runs by an attribute, such as the learning rate, and compares the groups' Elo at the same point
    in training. The confidence intervals include the variation between the runs of a group. It uses the stored games,
    such as those of `arena rate`, and plays none. RUNS are names or glob patterns of training runs; with none, all are
    compared.

    With --x sims or --x ms_per_turn, it compares the networks that are rated at several search budgets, such as NAME@5
    and NAME@20 (5 and 20 simulations per decision). RUNS may then name networks too.

    \b
    Examples:
      arena compare --by lr
      arena compare --by channels --x hours --plot size.pdf
      arena compare --x ms_per_turn
    """
    comparison = call.run()
    point = {"x": comparison.x, "at": comparison.at}
    print_results(comparison.groups, columns.comparison_columns(comparison), format, extra_fields=lambda _group: point)
    print_summary(comparison.summary, format)
    _print_saved(call.options["plot"], comparison.caption)


@command(Arena.report)
def report(call: "Call[web.ReportResult]") -> None:
    """Write a self-contained HTML page with ratings, charts and a game viewer.

    The page works offline, and stays under 5 MB.

    \b
    Example:
      arena report report.html
    """
    result = call.run()
    print_line(f"Wrote {result.path} ({result.size / 1e6:.1f} MB).")


@command(Arena.serve, has_json=False)
def serve(call: "Call[web.WebServer]") -> None:
    """Browse ratings and games, and play, in a web browser.

    It prints its URL, which includes the access token that every visitor needs, and runs until Ctrl-C. It needs no
    internet connection.

    \b
    Example:
      arena serve
    """
    before_compiling.clear()  # Print no note about compiling, since the pages show their own.
    with call.run(wait=False) as server:
        print_line(server.url)
        limits = " Other machines can reach it, so it is read-only." if server.is_read_only else ""
        print_note(f"Serving {call.arena.path.name}.{limits} Press Ctrl-C to stop.")
        server.wait()
