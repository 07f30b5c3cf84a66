"""The commands `games`, `export`, `import` and `verify`."""

from arena import columns, games as game_jobs
from arena.base.text import plural
from arena.cli.calling import Call, command
from arena.cli.output import print_error, print_line, print_note
from arena.cli.tables import Format, print_results
from arena.facade import Arena
from arena.games.options import GAMES_IN_A_TABLE


@command(Arena.games, main="player tournament limit format")
def games(call: "Call[list[game_jobs.GameInfo]]", *, format: Format = "table") -> None:
    """List stored games.

    \b
    Example:
      arena games --player gen1 --winner plague
    """
    filters = dict(call.options)
    limit = filters.pop("limit")
    if limit is None and format == "table":
        limit = GAMES_IN_A_TABLE
    found = call.run(limit=limit)
    print_results(found, columns.GAMES, format, "No stored game matches.")
    if limit and (total := call.arena.count_games(**filters)) > len(found):
        print_note(f"These are the newest {len(found):,} of {total:,}; --limit 0 lists all.")


@command(Arena.export, main="model player tournament force")
def export(call: "Call[game_jobs.ExportResult]") -> None:
    """Export games as SGF or training data, or export an entrant's weights.

    Given a folder DIR, it writes one SGF file for each game. Given a FILE that ends in .npz or .bin, it writes training
    data in the same format as `arena selfplay`.

    \b
    Examples:
      arena export sgf/ --tournament league
      arena export games.npz --player gen5
      arena export share/ --model gen5
    """
    result = call.run()
    if model := call.options["model"]:
        print_line(f"Wrote {model} to {result.file}, with its search settings (--sims {result.sims}).")
    else:
        positions = f" ({plural(result.positions, 'position')})" if result.positions else ""
        print_line(f"Exported {plural(result.games, 'game')}{positions} to {call.options['folder']}.")


@command(Arena.import_games, name="import")
def import_games(call: "Call[game_jobs.ImportResult]") -> None:
    """Import SGF game records, checking each against the rules.

    PATHS are files, folders or archives, with any extension. A record that is already stored is skipped.

    \b
    Example:
      arena import old_games/ --doctor gen7 --plague gen6
    """
    result = call.run()
    rest = {
        "unfinished, and so not rated": result.unfinished,
        "already stored": result.known,
        "refused": result.refused,
    }
    if result.added or result.known:
        parts = [f"Imported {plural(result.added, 'game')}", *(f"{n:,} {what}" for what, n in rest.items() if n)]
        print_line("; ".join(parts) + ".")


@command(Arena.verify, main="replay tournament")
def verify(call: "Call[game_jobs.VerifyResult]") -> int:
    """Check the stored weights against their checksums, and the stored games against the rules.

    \b
    Example:
      arena verify --replay 20
    """
    result = call.run()
    for problem in result.problems:
        print_error(problem.problem if problem.id is None else f"game {problem.id}: {problem.problem}")
    again = f", and played {plural(result.replayed, 'fixture')} again" if call.options["replay"] else ""
    problems = plural(len(result.problems), "problem")
    print_line(f"Checked {plural(result.checked, 'game')} against the rules{again}: {problems}.")
    return int(bool(result.problems))
