"""The commands `analyse` and `puzzles`."""

from typing import Annotated

import click

from arena.api.puzzles import PuzzleTools
from arena.base.option_types import Whole
from arena.base.text import describe_record, plural
from arena.cli.analysis_output import print_analysis, print_mistake_rates
from arena.cli.calling import Call, command
from arena.cli.output import print_line, print_note
from arena.cli.tables import print_table
from arena.columns import Cell
from arena.facade import Arena
from arena.games.analysis import Analysis, MistakeRates
from arena.games.puzzle_making import PuzzleSuite
from arena.games.puzzle_scoring import FailedPuzzle, PuzzleScore, PuzzleTally
from players.option import Option
from referee.support import suggestions


@command(Arena.analyse, main="player lost-by limit out with")
def analyse(call: Call[Analysis | MistakeRates]) -> None:
    """Find the mistakes in a game, or measure mistake rates over many games.

    ID is a stored game's id, and FILE is an SGF file. With neither, it analyses the stored games that match the
    filters.

    The command is also spelt `analyze`. `arena show ID --analyse` steps through the same analysis.

    \b
    Examples:
      arena analyse 17
      arena analyse game.sgf --with gen5 --out analysed.sgf
      arena analyse --lost-by gen5
    """
    game = call.options["game"]
    record = None if game is None else call.arena.show(game, encoding=call.options["encoding"])
    result = call.run(game=record)
    if isinstance(result, MistakeRates):
        print_mistake_rates(result)
    elif record:
        print_line(describe_record(record))
        print_line()
        print_analysis(result, record)
    if out := call.options["out"]:
        print_note(f"Wrote {out}.")


@click.group()
def puzzles() -> None:
    """Score entrants on puzzles: positions with a proven forced win or defence.

    \b
    Example:
      arena puzzles run gen1 gen2 starter
    """


@command(PuzzleTools.run, main="suite failed run tag", group=puzzles)
def run(
    call: Call[list[PuzzleScore]],
    *,
    failed: Annotated[Whole, Option("Number of failed puzzles to list for each entrant.")] = 3,
) -> None:
    """Show the share of the puzzles that each entrant in NAMES solves.

    Any turn that preserves the proven result counts as a solution. No game is stored and no rating changes, but `arena
    players` shows the score on the built-in suite.

    \b
    Example:
      arena puzzles run gen1 alphabeta-10 starter
    """
    scores = call.run()
    rows = [_score_columns(score) for score in scores]
    print_table(list(rows[0]), [list(row.values()) for row in rows])
    print_line()
    print_line(f"{plural(scores[0].total, 'puzzle')}. Each figure is the percentage solved, with its 95% margin.")
    for score in scores if failed else ():
        _print_failures(f"{score.name} failed", score.failed, failed)
        if score.previous:
            lost = [each for each in score.failed if each.solved_by_previous]
            _print_failures(f"{score.previous} solved, and {score.name} did not,", lost, failed)
    if failed and call.options["suite"] is None:
        print_line()
        inspect = suggestions.command("inspect", "NAME", "puzzle:N")
        print_line(f"{inspect} shows a network's evaluation of a puzzle. --failed lists more.")


def _print_failures(subject: str, puzzles: list[FailedPuzzle], most: int) -> None:
    print_line()
    print_line(f"{subject} {plural(len(puzzles), 'puzzle')}{', the easiest first:' if puzzles else '.'}")
    if puzzles:
        rows: list[list[Cell]] = [[each.puzzle, each.task, each.played, each.solution] for each in puzzles[:most]]
        print_table(["Puzzle", "Task", "It played", "A solution"], rows)


def _score_columns(score: PuzzleScore) -> dict[str, str]:
    by_turns = {f"Win in {key}" if key.isdigit() else key.title(): tally for key, tally in score.by_turns.items()}
    by_side = {side.title(): tally for side, tally in score.by_side.items()}
    tallies: dict[str, PuzzleScore | PuzzleTally] = {"Solved": score, **by_turns, **by_side}
    return {"Name": score.name} | {
        title: f"{100 * tally.share:.0f} ±{100 * max(tally.high - tally.share, tally.share - tally.low):.0f}"
        for title, tally in tallies.items()
    }


@command(PuzzleTools.make, main="out count", group=puzzles)
def make(call: Call[PuzzleSuite]) -> None:
    """Generate a suite of puzzles from newly played or stored games.

    \b
    Examples:
      arena puzzles make --count 200 --out mine.sgf --dataset mine.bin
      arena puzzles make --lost-by gen5 --out gen5.sgf
    """
    suite = call.run()
    rows = f", and {plural(suite.rows, 'row')} to {call.options['dataset']}" if suite.rows else ""
    print_line(f"Wrote {plural(suite.puzzles, 'puzzle')} to {suite.out}{rows}.")
