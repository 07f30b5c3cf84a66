"""The commands `tournaments`, `rename`, `edit`, `remove`, `merge`, `clean` and `backup`."""

import sys

from arena import columns, entrants, housekeeping
from arena.base.errors import UsageError
from arena.base.text import listed, plural, size
from arena.cli.calling import Call, command
from arena.cli.output import print_line, print_note
from arena.cli.tables import Format, print_results, print_summary, print_table
from arena.columns import Cell
from arena.facade import Arena
from referee.support import suggestions


@command(Arena.tournaments)
def tournaments(call: "Call[list[housekeeping.TournamentInfo]]", *, format: Format = "table") -> None:
    """List the tournaments and matches, with the progress of any that is running or was stopped.

    \b
    Example:
      arena tournaments
    """
    empty = f"There are no tournaments; {suggestions.command('tournament')} plays one."
    print_results(found := call.run(), columns.TOURNAMENTS, format, empty)
    if format == "table":
        print_summary([_activity(each) for each in found if each.progress_text], format)


def _activity(tournament: "housekeeping.TournamentInfo") -> str:
    """Describe the progress of a tournament that is running or was stopped."""
    if tournament.running:
        return f"{tournament.name} is being played: {tournament.progress_text}."
    return f"{tournament.name} was stopped: {tournament.progress_text}. To resume it, run `{tournament.resume}`."


@command(Arena.rename)
def rename(call: "Call[entrants.Renaming]") -> None:
    """Rename an entrant or a tournament from OLD to NEW. It keeps its games.

    \b
    Example:
      arena rename gne5 gen5
    """
    result = call.run()
    print_line(f"Renamed the {result.kind} {result.old} to {result.new}, in {plural(result.games, 'game')}.")
    for before, after in result.also.items():
        print_line(f"Also renamed {before} to {after}.")


@command(Arena.edit, main="run generation step parent tag set note")
def edit(call: "Call[entrants.PlayerInfo | list[entrants.PlayerInfo]]") -> None:
    """Change entrants' training run, generation, step, parent, attributes, note or tags.

    Each NAME may be a glob pattern. Other commands can then select the entrants with --run and --tag.

    \b
    Examples:
      arena edit gen5 --generation 5 --tag wide --note "first with 128 channels"
      arena edit "*trial2*" --run wide
      arena edit --in-run wide --set lr=0.01
    """
    edited = call.run()
    for player in edited if isinstance(edited, list) else [edited]:
        facts = {"generation": player.generation, "tags": ", ".join(player.tags), "note": player.note}
        facts |= {"run": player.run, "step": player.step, "trained from": player.parent}
        facts |= {"trained from": f"{player.parent} (a guess)"} if player.parent_is_guess else {}
        facts |= {"attributes": ", ".join(f"{key}={value}" for key, value in player.attributes.items())}
        said = [f"{what} {value}" for what, value in facts.items() if value not in (None, "")]
        print_line(f"{player.name}: {'; '.join(said) or 'no generation, tags or note'}")


@command(Arena.remove)
def remove(call: "Call[housekeeping.Removal]") -> int:
    """Remove an entrant or a tournament, with all its games.

    NAME is the entrant. This cannot be undone. To stop an entrant from playing but keep its games, use `arena retire`.

    \b
    Examples:
      arena remove gen5
      arena remove --tournament mistake --yes
    """
    if not call.options["yes"]:
        print_note(f"This would remove {call.run(yes=False)}.")
        print("Remove it? [y/N] ", end="", file=sys.stderr, flush=True)
        if not (answer := sys.stdin.readline()):
            print_note("")
            raise UsageError("nothing was removed, as the question was not answered; --yes removes without asking")
        if answer.strip().lower() not in ("y", "yes"):
            print_note("Nothing was removed.")
            return 1
    print_line(f"Removed {call.run(yes=True)}. {suggestions.command('clean')} frees the space.")
    return 0


@command(Arena.merge)
def merge(call: "Call[housekeeping.MergeResult]") -> None:
    """Copy the entrants, games and training runs of another database into this one.

    The folder OTHER.db.files, which holds the weights, must be beside OTHER.db. Neither is changed, and merging a
    second time adds nothing.

    \b
    Examples:
      arena merge laptop.db
      arena merge laptop.db --map gen5=laptop-gen5
    """
    result = call.run()
    counts = {"game": result.games, "entrant": len(result.entrants), "tournament": len(result.tournaments)}
    counts["training run"] = len(result.runs)
    added = listed([plural(count, noun) for noun, count in counts.items() if count])
    known = f"; {plural(result.known, 'game')} already here" if result.known else ""
    print_line(f"Added {added or 'nothing'}{known}.")
    for kind, renamed in (("", result.entrant_names), ("tournament ", result.tournament_names)):
        for old, new in renamed.items():
            print_line(f"The other database's {kind}{old} is named {new} here.")


@command(Arena.clean)
def clean(call: "Call[housekeeping.Cleaning]") -> None:
    """Show disk usage, and delete data that is not needed.

    It deletes weights that no entrant uses, logs over a week old, and the leftovers of interrupted backups. It also
    reclaims the space of removed games in the database file.

    \b
    Example:
      arena clean --dry-run
    """
    result = call.run()
    rows: list[list[Cell]] = [
        [each.what, each.files, size(each.bytes), size(each.removable_bytes) if each.removable_bytes else None]
        for each in result.usage
    ]
    print_table(["What", "Files", "Size", "Freed" if result.removed else "Removable"], rows)
    print_line()
    verb = "Freed" if result.removed else "This would free"
    print_line(f"{verb} {size(result.freed)}." if result.freed else "Nothing to remove.")
    if result.finished_runs_bytes:
        more = size(result.finished_runs_bytes)
        print_line(f"--runs would free {more} more: the optimiser states and replay buffers of finished runs.")


@command(Arena.backup)
def backup(call: "Call[housekeeping.BackupResult]") -> None:
    """Copy the database and its weights, even while games or training are running.

    FILE is a complete database, which you can use with --db FILE. The weights go to the folder FILE.files. Unless you
    give --with-secrets, the copy holds no secrets, so it is safe to share.

    \b
    Example:
      arena backup backups/monday.db
    """
    result = call.run()
    files = f", with the weights and runs in {result.folder}" if result.folder else ""
    print_line(f"Copied {plural(result.games, 'game')} to {result.path}{files}.")
