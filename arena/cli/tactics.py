"""`analyse` and `puzzles`."""

from pathlib import Path
from typing import Unpack

import click

from arena import defaults
from arena.api import Arena
from arena.cli import options
from arena.cli.analysis_output import print_analysis, print_mistake_rates
from arena.cli.output import print_json, print_line, print_note
from arena.cli.tables import print_table
from arena.games.analysis import Analysis
from arena.games.puzzle_runs import PuzzleScore, PuzzleTally
from arena.text import describe_record, plural


@click.command()
@click.argument("source", metavar="[ID|FILE]", required=False)
@options.analyst
@click.option("--out", type=options.FILE, help="Write the game as SGF, with comments and the better turns.")
@options.encoding
@options.filters
@options.count("--limit", "Over many games, only this many of the newest; 0 for all.", defaults.ANALYSED_GAMES)
@options.count("--workers", "Cores to use over many games.  [default: all]")
@options.as_json
@options.with_arena()
def analyse(
    arena: Arena,
    source: str | None,
    with_: str,
    out: Path | None,
    encoding: str | None,
    limit: int,
    workers: int | None,
    as_json: bool,
    **filters: Unpack[options.FilterFlags],
) -> None:
    """Find a game's mistakes, or how often an entrant makes each kind.

    It is also spelt `analyze`. `arena show ID --analyse` steps through the same analysis.

    \b
    Examples:
      arena analyse 17
      arena analyse game.sgf --with gen5 --out analysed.sgf
      arena analyse --lost-by gen5
    """
    record = arena.show(options.game_source(source), encoding=encoding) if source else None
    result = arena.analyse(record, with_=with_, out=out, limit=limit, workers=workers, **filters)
    if as_json:
        print_json(result)
    elif not isinstance(result, Analysis):
        print_mistake_rates(result)
    elif record:
        print_line(describe_record(record))
        print_line()
        print_analysis(result)
    if out:
        print_note(f"Wrote {out}.")


@click.group()
def puzzles() -> None:
    """Score entrants on proven wins and defences.

    \b
    Example:
      arena puzzles run gen1 gen2 starter
    """


@puzzles.command()
@click.argument("names", nargs=-1, required=True)
@click.option("--suite", type=options.EXISTING, help="A file from `arena puzzles make`.  [default: the shipped suite]")
@options.count("--seed", "For the entrants' randomness.", 0)
@options.amount("--turn-time", "SECONDS", "The clock of outside programs.", defaults.TURN_TIME)
@click.option("--listen", metavar="ENDPOINT", help=f"Where remote players join.  [default: {defaults.LISTEN}]")
@options.workers
@options.device
@options.as_json
@options.with_arena()
def run(
    arena: Arena,
    names: tuple[str, ...],
    suite: Path | None,
    seed: int,
    turn_time: float,
    listen: str | None,
    workers: int | None,
    device: str,
    as_json: bool,
) -> None:
    """Show the share of the puzzles that each entrant solves.

    Any turn that keeps the proven result counts. No game is stored and no rating changes, but `arena players`
    shows the score.

    \b
    Example:
      arena puzzles run gen1 alphabeta-10 starter
    """
    scores = arena.puzzles.run(
        *names, suite=suite, seed=seed, turn_time=turn_time, listen=listen, workers=workers, device=device
    )
    if as_json:
        print_json(scores)
        return
    rows = [_score_columns(score) for score in scores]
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    print_line()
    print_line(f"{plural(scores[0].total, 'puzzle')}. Each figure is the percentage solved, with its 95% margin.")


def _score_columns(score: PuzzleScore) -> dict[str, str]:
    by_turns = {f"Win in {key}" if key.isdigit() else key.title(): tally for key, tally in score.by_turns.items()}
    by_side = {side.title(): tally for side, tally in score.by_side.items()}
    tallies: dict[str, PuzzleScore | PuzzleTally] = {"Solved": score, **by_turns, **by_side}
    return {"Name": score.name} | {
        title: f"{100 * tally.share:.0f} ±{100 * max(tally.high - tally.share, tally.share - tally.low):.0f}"
        for title, tally in tallies.items()
    }


@puzzles.command()
@click.option("--out", type=options.FILE, default="puzzles.sgf", show_default=True, help="The suite's file.")
@options.count("--count", "How many puzzles.", 100)
@options.count("--seed", "For the fresh games.", 0)
@click.option("--dataset", type=options.FILE, help="Write the solutions there too, as the reference's dataset rows.")
@click.option("--stored", is_flag=True, help="Mine stored games, not fresh ones. Any filter below means this too.")
@options.filters
@options.as_json
@options.with_arena()
def make(
    arena: Arena,
    out: Path,
    count: int,
    seed: int,
    dataset: Path | None,
    stored: bool,
    as_json: bool,
    **filters: Unpack[options.FilterFlags],
) -> None:
    """Mine a suite of puzzles from fresh or stored games.

    \b
    Examples:
      arena puzzles make --count 200 --out mine.sgf --dataset mine.bin
      arena puzzles make --lost-by gen5 --out gen5.sgf
    """
    suite = arena.puzzles.make(out=out, count=count, seed=seed, dataset=dataset, stored=stored, **filters)
    if as_json:
        print_json(suite)
    else:
        rows = f", and {plural(suite.rows, 'row')} to {dataset}" if suite.rows else ""
        print_line(f"Wrote {plural(suite.puzzles, 'puzzle')} to {out}{rows}.")
