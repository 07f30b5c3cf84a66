"""The `setups` commands: `generate`, `openings`, `evaluate`, `train` and `predict`."""

import click

from arena import columns, setups as setup_jobs
from arena.api.setups import SetupTools
from arena.base.text import listed, percent, plural
from arena.cli.calling import Call, command
from arena.cli.output import print_line, print_note
from arena.cli.tables import Format, print_results


@click.group()
def setups() -> None:
    """Generate set-ups (starting positions), and measure how fair they are.

    \b
    Example:
      arena setups generate --count 100 --seed 1 --balanced --out fair/
      arena tournament --name fair --setups fair/
    """


@command(SetupTools.generate, group=setups)
def generate(call: "Call[setup_jobs.GeneratedSetups]") -> None:
    """Write random set-ups as SGF files.

    \b
    Example:
      arena setups generate --count 1000 --seed 1 --out setups/
    """
    result, options = call.run(), call.options
    basis = f", within {options['tolerance']:g} points of 50% by {options['model'] or 'random play'},"
    setups = f"{plural(result.count, 'set-up')} of seed {result.seed}"
    print_line(f"Wrote {setups}{basis if options['balanced'] else ''} to {result.out}.")


@command(SetupTools.openings, main="out count player", group=setups)
def openings(call: "Call[setup_jobs.OpeningBook]") -> None:
    """Make a book of openings in which both sides have even chances, for given entrants.

    \b
    Example:
      arena setups openings --player gen5 --out gen5.sgf
      arena match gen6 gen5 --setups gen5.sgf
    """
    book = call.run()
    print_line(f"Wrote {plural(book.openings, 'opening')} for {listed(book.players)} to {book.out}.")


@command(SetupTools.evaluate, main="player games out", group=setups)
def evaluate(call: "Call[list[setup_jobs.SetupEvaluation]]", *, format: Format = "table") -> None:
    """Measure Doctor's win rate and the game length on each set-up.

    PATHS are SGF files of set-ups, or folders of them.

    \b
    Examples:
      arena setups evaluate setups/ --out labels.csv
      arena setups evaluate setups/ --player mcts-1000 --games 50
    """
    results = call.run()
    print_results(results, columns.SETUP_EVALUATIONS, format)
    mean = sum(result.doctor_win_rate for result in results) / len(results)
    print_note(f"With {results[0].player} playing both sides, Doctor wins {percent(mean)} over these set-ups.")


@command(SetupTools.train, main="out minutes", group=setups)
def train(call: "Call[setup_jobs.PredictorQuality]") -> None:
    """Train a network to predict Doctor's win rate from the set-up.

    DATASETS are CSV files from `arena setups evaluate --out`. With none, it first labels random set-ups by random
    playouts.

    \b
    Example:
      arena setups train --minutes 10
    """
    quality = call.run()
    print_line(
        f"Wrote {call.options['out']}, trained on games by {quality.player} on {plural(quality.setups, 'set-up')}."
    )
    print_line(f"Root mean square error on {quality.held_out:,} held-out set-ups, in percentage points of win rate:")
    errors = {
        "the network": quality.error,
        "always guessing the mean": quality.mean_error,
        "the labels' own noise": quality.noise,
    }
    for what, error in errors.items():
        print_line(f"  {100 * error:5.2f}  {what}")
    print_line(f"It explains {percent(quality.explained)} of the variance.")


@command(SetupTools.predict, group=setups)
def predict(call: "Call[list[setup_jobs.SetupPrediction]]", *, format: Format = "table") -> None:
    """Predict Doctor's win rate on each set-up, with a network from `arena setups train`.

    PATHS are SGF files of set-ups, or folders of them.

    \b
    Example:
      arena setups predict setups/ --model setups.safetensors
    """
    print_results(call.run(), columns.SETUP_PREDICTIONS, format)
