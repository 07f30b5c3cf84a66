"""`games`, `export`, `import`, `verify` and `backup`."""

from pathlib import Path
from typing import Unpack

import click

from arena.api import Arena
from arena.cli import options
from arena.cli.output import print_error, print_json, print_line, print_note
from arena.cli.tables import Cell, print_results
from arena.games.listing import GameInfo
from arena.text import plural

_TABLE_ROWS = 50


@click.command()
@options.filters
@options.count("--limit", f"Only this many of the newest; 0 for all.  [default: {_TABLE_ROWS} in a table, else all]")
@options.style
@options.with_arena()
def games(arena: Arena, limit: int | None, style: str, as_json: bool, **filters: Unpack[options.FilterFlags]) -> None:
    """List stored games.

    \b
    Example:
      arena games --player gen1 --winner plague
    """
    style = "json" if as_json else style
    found = arena.games(**filters, limit=_TABLE_ROWS if limit is None and style == "table" else limit)
    print_results(found, _game_columns, style, "No stored game matches.")
    if (total := arena.count_games(**filters)) > len(found) and limit != 0 and (limit or style == "table"):
        print_note(f"These are the newest {len(found):,} of {total:,}; --limit 0 lists all.")


def _game_columns(game: GameInfo) -> dict[str, Cell]:
    return {key.title(): value for key, value in game.to_dict().items()} | {"Reason": game.reason or "unfinished"}


@click.command()
@click.argument("folder", metavar="DIR|FILE", type=options.PATH)
@options.filters
@click.option("--model", metavar="NAME", help="Write this entrant's weights instead of games.")
@options.as_json
@options.with_arena()
def export(
    arena: Arena, folder: Path, model: str | None, as_json: bool, **filters: Unpack[options.FilterFlags]
) -> None:
    """Write games as SGF or training data, or an entrant's weights.

    DIR gets one SGF file for each game. A FILE that ends in .npz or .bin gets the rows that `selfplay` writes.

    \b
    Examples:
      arena export sgf/ --tournament league
      arena export games.npz --player gen5
      arena export share/ --model gen5
    """
    result = arena.export(folder, **filters, model=model)
    if as_json:
        print_json(result)
    elif model:
        print_line(f"Wrote the weights of {model} to {result.file}. It plays here with --sims {result.sims}.")
    else:
        positions = f" ({plural(result.positions, 'position')})" if result.positions else ""
        print_line(f"Exported {plural(result.games, 'game')}{positions} to {folder}.")


@click.command("import")
@click.argument("paths", nargs=-1, required=True, type=options.PATH)
@click.option("--doctor", metavar="NAME", help="Who played Doctor, where a record does not say.")
@click.option("--plague", metavar="NAME", help="Who played Plague, where a record does not say.")
@click.option(
    "--tournament", metavar="NAME", help="Store them under this name.  [default: each record's EV, or `imported`]"
)
@options.encoding
@options.as_json
@options.with_arena()
def import_games(
    arena: Arena,
    paths: tuple[Path, ...],
    doctor: str | None,
    plague: str | None,
    tournament: str | None,
    encoding: str | None,
    as_json: bool,
) -> None:
    """Replay SGF records by the rules, and store them.

    PATHS are files, folders or archives, whatever the extension. Importing a record twice adds nothing.

    \b
    Example:
      arena import old_games/ --doctor gen7 --plague gen6
    """
    result = arena.import_games(*paths, doctor=doctor, plague=plague, tournament=tournament, encoding=encoding)
    if as_json:
        print_json(result)
    elif result.added or result.known:
        rest = {
            "unfinished, and so not rated": result.unfinished,
            "already stored": result.known,
            "refused": result.refused,
        }
        parts = [f"Imported {plural(result.added, 'game')}", *(f"{n:,} {what}" for what, n in rest.items() if n)]
        print_line("; ".join(parts) + ".")


@click.command()
@options.filters
@click.option(
    "--replay", default=0, metavar="N", help="Also play N stored fixtures again, and compare them action by action."
)
@options.workers
@options.device
@options.as_json
@options.with_arena()
def verify(
    arena: Arena, replay: int, workers: int | None, device: str, as_json: bool, **filters: Unpack[options.FilterFlags]
) -> int:
    """Replay every stored SGF by the rules.

    \b
    Example:
      arena verify --replay 20
    """
    result = arena.verify(**filters, replay=replay, workers=workers, device=device)
    for problem in result.problems:
        print_error(f"game {problem.id}: {problem.problem}")
    if as_json:
        print_json(result)
    else:
        again = f", and played {plural(result.replayed, 'fixture')} again" if replay else ""
        print_line(
            f"Checked {plural(result.checked, 'game')} by the rules{again}: {plural(len(result.problems), 'problem')}."
        )
    return int(bool(result.problems))
