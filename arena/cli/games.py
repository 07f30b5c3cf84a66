"""`games`, `export`, `import` and `verify`."""

from pathlib import Path
from typing import Any

import click

from arena.cli import options
from arena.cli.output import complain, plural, say, show, show_json, warn
from referee.errors import ArenaError

_SHOWN = 50


@click.command()
@options.filters
@click.option(
    "--limit",
    type=options.Whole(),
    help=f"Only this many of the newest; 0 for all.  [default: {_SHOWN} in a table, else all]",
)
@options.style
@options.as_json
@options.db
def games(limit: int | None, style: str, as_json: bool, db: Path, **filters: Any) -> None:
    """List stored games.

    \b
    Example:
      arena games --player gen1 --winner plague
    """
    from records import games as stored

    style, which = "json" if as_json else style, options.filter_from(filters)
    limit = _SHOWN if limit is None and style == "table" else limit or None
    columns = {key: key.title() for key in ("id", "tournament", "doctor", "plague", "winner", "reason", "turns")}
    with options.store(db) as store:
        found = stored.select(store, which, last=limit, with_sgf=False)
        rows = [{key: getattr(game, key) for key in columns} for game in found]
        total = stored.count(store, which)
    if style in ("table", "md"):
        rows = [row | {"reason": row["reason"] or "unfinished"} for row in rows]
    options.show_listing(rows, columns, style, "No stored game matches.")
    if total > len(rows):
        say(f"These are the newest {len(rows):,} of {total:,}; --limit 0 lists all.")


@click.command()
@click.argument("folder", metavar="DIR", type=options.FOLDER)
@options.filters
@options.db
def export(folder: Path, db: Path, **filters: Any) -> None:
    """Write stored games as SGF files, one for each.

    \b
    Example:
      arena export sgf/ --tournament league
    """
    from arena.games import exporting

    with options.store(db) as store:
        count = exporting.export(store, options.filter_from(filters), folder)
    show(f"Exported {plural(count, 'game')} to {folder}.")


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=options.PATH)
@click.option("--doctor", type=options.Name(), help="Who played Doctor, where a record does not say.")
@click.option("--plague", type=options.Name(), help="Who played Plague, where a record does not say.")
@click.option(
    "--tournament", type=options.Name(), help="Store them under this name.  [default: each record's EV, or `imported`]"
)
@options.as_json
@options.db
def import_(
    paths: tuple[Path, ...], doctor: str | None, plague: str | None, tournament: str | None, as_json: bool, db: Path
) -> int:
    """Replay SGF records by the rules, and store them.

    PATHS are files or folders, whatever the extension. Importing a record twice adds nothing.

    \b
    Example:
      arena import old_games/ --doctor gen7 --plague gen6
    """
    from dataclasses import asdict

    from arena.games.importing import Importer

    with options.store(db, "create") as store:
        importer = Importer(store, doctor, plague, tournament)
        importer.take(paths)
    tally = importer.tally
    if not tally.added + tally.known + tally.refused:
        raise ArenaError(f"there is no SGF record in {', '.join(map(str, paths))}")
    if tally.unnamed:
        warn(f"{plural(tally.unnamed, 'game')} cannot be rated without both players' names; see --doctor and --plague")
    if as_json:
        show_json(asdict(tally))
    elif tally.added or tally.known:
        rest = {
            "unfinished, and so not rated": tally.unfinished,
            "already stored": tally.known,
            "refused": tally.refused,
        }
        show(
            "; ".join([f"Imported {plural(tally.added, 'game')}", *(f"{n:,} {what}" for what, n in rest.items() if n)])
            + "."
        )
    return int(tally.refused > 0)


@click.command()
@options.filters
@click.option(
    "--replay",
    type=options.Whole(),
    default=0,
    help="Also play N stored fixtures again, and compare them action by action.",
)
@options.workers
@options.device
@options.as_json
@options.db
def verify(replay: int, workers: int | None, device: str, as_json: bool, db: Path, **filters: Any) -> int:
    """Replay every stored SGF by the rules.

    \b
    Example:
      arena verify --replay 20
    """
    from arena.games.verifying import verify_games

    conditions = options.conditions_from({"workers": workers, "device": device})
    with options.store(db) as store:
        checked, replayed, problems = verify_games(store, options.filter_from(filters), replay, conditions)
    for game, problem in problems:
        complain(f"game {game}: {problem}")
    if as_json:
        show_json(
            {
                "checked": checked,
                "replayed": replayed,
                "problems": [{"id": game, "problem": text} for game, text in problems],
            }
        )
    else:
        again = f", and played {plural(replayed, 'fixture')} again" if replay else ""
        show(f"Checked {plural(checked, 'game')} by the rules{again}: {plural(len(problems), 'problem')}.")
    return int(bool(problems))
