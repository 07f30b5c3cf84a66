"""`tournaments`, `rename`, `edit`, `remove`, `merge` and `clean`."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING

import click

from arena.api import Arena
from arena.cli import options
from arena.cli.output import print_json, print_line, print_note
from arena.cli.tables import Cell, print_results, print_table
from arena.errors import UsageError
from arena.text import listed, local_time, plural, size

if TYPE_CHECKING:
    from arena.housekeeping import TournamentInfo


@click.command()
@options.style
@options.with_arena()
def tournaments(arena: Arena, style: str, as_json: bool) -> None:
    """List the tournaments and matches.

    \b
    Example:
      arena tournaments
    """
    empty = "There are no tournaments; `arena tournament` plays one."
    print_results(arena.tournaments(), _tournament_columns, "json" if as_json else style, empty)


def _tournament_columns(tournament: "TournamentInfo") -> dict[str, Cell]:
    return {
        "Name": tournament.name,
        "Entrants": listed(tournament.entrants, 3),
        "Games": f"{tournament.games:,}",
        "Due": None if tournament.due is None else f"{tournament.due:,}",
        "Starts": tournament.starts,
        "Verdict": tournament.verdict,
        "Last game": local_time(tournament.last_activity),
        "Running": "now" if tournament.running else None,
    }


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--tournament", is_flag=True, help="OLD is the tournament, where an entrant has that name too.")
@options.as_json
@options.with_arena()
def rename(arena: Arena, old: str, new: str, tournament: bool, as_json: bool) -> None:
    """Rename an entrant or a tournament. Its games stay its own.

    \b
    Example:
      arena rename gne5 gen5
    """
    result = arena.rename(old, new, tournament=tournament)
    if as_json:
        print_json(result)
        return
    print_line(f"Renamed the {result.kind} {old} to {new}, in {plural(result.games, 'game')}.")
    for before, after in result.also.items():
        print_line(f"With it, {before} is now {after}.")


@click.command()
@click.argument("name")
@options.count("--generation", "Its generation.")
@click.option("--note", metavar="TEXT", help="A note about it. An empty one removes the note.")
@click.option("--tag", multiple=True, metavar="TAG", help="Add a tag. Repeatable.")
@click.option("--untag", multiple=True, metavar="TAG", help="Remove a tag. Repeatable.")
@options.as_json
@options.with_arena()
def edit(
    arena: Arena,
    name: str,
    generation: int | None,
    note: str | None,
    tag: tuple[str, ...],
    untag: tuple[str, ...],
    as_json: bool,
) -> None:
    """Set an entrant's generation, note and tags.

    `elo`, `players` and `tournament` take --tag, to choose entrants.

    \b
    Example:
      arena edit gen5 --generation 5 --tag wide --note "first with 128 channels"
    """
    player = arena.edit(name, generation=generation, note=note, tag=tag, untag=untag)
    if as_json:
        print_json(player)
        return
    facts = {"generation": player.generation, "tags": ", ".join(player.tags), "note": player.note}
    facts |= {"run": player.run, "trained from": player.parent}
    said = [f"{what} {value}" for what, value in facts.items() if value not in (None, "")]
    print_line(f"{player.name}: {'; '.join(said) or 'no generation, tags or note'}")


@click.command()
@click.argument("name", required=False)
@click.option("--tournament", metavar="NAME", help="Remove this tournament or match instead.")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@options.as_json
@options.with_arena()
def remove(arena: Arena, name: str | None, tournament: str | None, yes: bool, as_json: bool) -> int:
    """Remove an entrant or a tournament, with its games.

    This cannot be undone. `arena retire` keeps an entrant's games.

    \b
    Examples:
      arena remove gen5
      arena remove --tournament mistake --yes
    """
    if not yes:
        print_note(f"This would remove {arena.remove(name, tournament=tournament, yes=False)}.")
        print("Remove it? [y/N] ", end="", file=sys.stderr, flush=True)
        if not (answer := sys.stdin.readline()):
            print_note("")
            raise UsageError("nothing was removed, as nobody answered; --yes removes without asking")
        if answer.strip().lower() not in ("y", "yes"):
            print_note("Nothing was removed.")
            return 1
    removal = arena.remove(name, tournament=tournament, yes=True)
    if as_json:
        print_json(removal)
    else:
        print_line(f"Removed {removal}. `arena clean` frees the space.")
    return 0


@click.command()
@click.argument("other", metavar="OTHER.db", type=options.PATH)
@click.option("--map", "names", multiple=True, metavar="OLD=NEW", help="Merge their entrant OLD as NEW. Repeatable.")
@click.option("--prefix", metavar="TEXT", help="Put this before each of their names that clashes with one here.")
@click.option("--trust", is_flag=True, help="Also take their commands, and their networks that can run code.")
@options.as_json
@options.with_arena()
def merge(arena: Arena, other: Path, names: tuple[str, ...], prefix: str | None, trust: bool, as_json: bool) -> None:
    """Bring in everything from another database.

    OTHER.db.files must be beside it, for the weights. Neither is changed, and merging twice adds nothing.

    \b
    Examples:
      arena merge laptop.db
      arena merge laptop.db --map gen5=laptop-gen5
    """
    result = arena.merge(other, map=names, prefix=prefix, trust=trust)
    if as_json:
        print_json(result)
        return
    counts = {"game": result.games, "entrant": len(result.entrants), "tournament": len(result.tournaments)}
    added = listed(
        [plural(count, noun) for noun, count in (counts | {"training run": len(result.runs)}).items() if count]
    )
    print_line(
        f"Added {added or 'nothing'}" + f"; {plural(result.known, 'game')} already here" * bool(result.known) + "."
    )
    for kind, renamed in (("", result.entrant_names), ("tournament ", result.tournament_names)):
        for old, new in renamed.items():
            print_line(f"Their {kind}{old} is {new} here.")


@click.command()
@click.option("--runs", is_flag=True, help="Also remove finished runs' checkpoints, so that they cannot be resumed.")
@click.option("--dry-run", is_flag=True, help="Only show what would go.")
@options.as_json
@options.with_arena()
def clean(arena: Arena, runs: bool, dry_run: bool, as_json: bool) -> None:
    """Show what takes the space, and remove what nothing needs.

    That is weights which no entrant has, logs over a week old, and the room left by removed games.

    \b
    Example:
      arena clean --dry-run
    """
    result = arena.clean(runs=runs, dry_run=dry_run)
    if as_json:
        print_json(result)
        return
    rows: list[list[Cell]] = [
        [each.what, each.files, size(each.bytes), size(each.removable_bytes) if each.removable_bytes else None]
        for each in result.usage
    ]
    print_table(["What", "Files", "Size", "Can go" if dry_run else "Freed"], rows)
    print_line()
    print_line(
        f"{'This would free' if dry_run else 'Freed'} {size(result.freed)}." if result.freed else "Nothing to remove."
    )
    if result.finished_runs_bytes:
        more = size(result.finished_runs_bytes)
        print_line(f"--runs would free {more} more: the optimiser states and replay buffers of finished runs.")


@click.command()
@click.argument("file", type=options.FILE)
@options.as_json
@options.with_arena()
def backup(arena: Arena, file: Path, as_json: bool) -> None:
    """Copy the database and its weights, even during a run.

    FILE is a whole database, and FILE.files beside it gets the weights. Use it with --db FILE.

    \b
    Example:
      arena backup backups/monday.db
    """
    result = arena.backup(file)
    if as_json:
        print_json(result)
    else:
        files = f", with the weights and runs in {result.folder}" if result.folder else ""
        print_line(f"Copied {plural(result.games, 'game')} to {result.path}{files}.")
