"""The commands `elo`, `generations`, `report` and `serve`."""

from arena import columns, ratings, web
from arena.cli.calling import Call, command
from arena.cli.elo_output import print_cross_table, print_ratings
from arena.cli.output import print_line, print_note
from arena.cli.tables import Format, escape_markdown, print_results
from arena.facade import Arena
from referee.support.compile_cache import before_compiling


@command(Arena.elo)
def elo(call: "Call[ratings.EloTable]", *, format: Format = "table") -> None:
    """Show the Elo ratings, with 95% confidence intervals.

    \b
    Examples:
      arena elo
      arena elo --anchor gen0 --by-side --format md
      arena elo --best-per-generation --plot elo.png
    """
    table = call.run()
    if table.cross_table is not None and format == "csv":
        print_cross_table(table, format)
    elif format != "json":
        if table.cross_table is not None:
            print_cross_table(table, format)
            print_line()
        print_ratings(table, format, is_ranking=not call.options["best_per_generation"])
    if plot := call.options["plot"]:
        print_note(f"Saved {plot}.")


@command(Arena.generations)
def generations(call: "Call[ratings.Generations]", *, format: Format = "table") -> None:
    """Show whether each generation improved, and which run is best.

    It uses the stored games, such as those of `arena rate`, and plays none. RUNS are names or glob patterns of training
    runs; with none, all are shown.

    \b
    Examples:
      arena generations
      arena generations trial2 --format csv
    """
    rows = call.run()
    groups = sorted({row.group for row in rows if row.group})
    if len(groups) < 2 or format in ("csv", "json"):
        print_results(rows, columns.GENERATIONS, format)
    else:
        for group in (*groups, None):
            if members := [row for row in rows if row.group == group]:
                if group != groups[0]:
                    print_line()
                print_line(f"Group {group}" if group else "Not rated")
                print_line()
                print_results(members, columns.GENERATIONS, format)
    say = print_note if format == "csv" else print_line
    for sentence in rows.summary:
        say("")
        say(f"- {escape_markdown(sentence)}" if format == "md" else sentence)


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
