"""`setups generate`, `evaluate`, `train` and `predict`."""

from pathlib import Path
from typing import Any

import click

from arena.cli import options
from arena.cli.output import percent, plural, say, show, show_json
from arena.cli.training import size
from arena.errors import UsageError

_threads = click.option("--workers", type=options.Whole(1, 1024), help="Cores to use.  [default: all]")
_MODEL = click.Path(exists=True, dir_okay=False, path_type=Path)
_USUAL_MODEL = "setups.safetensors"


@click.group()
def setups() -> None:
    """Make set-ups, and find out which are fair.

    \b
    Example:
      arena setups generate --count 100 --seed 1 --balanced --out fair/
      arena tournament --name fair --setups fair/
    """


@setups.command()
@click.option("--count", type=options.Whole(1), default=100, help="How many.  [default: 100]")
@click.option("--seed", type=options.SEED, help="A tournament with this seed has the same set-ups.  [default: drawn]")
@click.option("--out", type=options.FOLDER, required=True, metavar="DIR", help="Gets one SGF file for each.")
@click.option(
    "--balanced", is_flag=True, help="Keep only set-ups that Doctor wins about half the time, under random play."
)
@click.option(
    "--tolerance",
    type=options.Number(0.1, 50),
    default=2.0,
    show_default=True,
    metavar="POINTS",
    help="How far from 50% is balanced.",
)
@click.option("--playouts", type=options.Whole(1), default=10_000, help="To judge each by.  [default: 10000]")
@click.option("--model", type=_MODEL, help="Judge by this predictor instead of by playouts.")
@_threads
@options.db
def generate(
    count: int,
    seed: int | None,
    out: Path,
    balanced: bool,
    tolerance: float,
    playouts: int,
    model: Path | None,
    workers: int | None,
    db: Path,
) -> None:
    """Write random set-ups as SGF files.

    \b
    Example:
      arena setups generate --count 1000 --seed 1 --out setups/
    """
    import secrets

    from arena.setups.generating import balanced_setups, drawn_setups, write_setups

    if model and not balanced:
        raise UsageError("--model goes with --balanced")
    seed = secrets.randbelow(10**9) if seed is None else seed
    chosen = (
        balanced_setups(seed, count, tolerance / 100, playouts, model, workers)
        if balanced
        else drawn_setups(seed, count)
    )
    write_setups(chosen, seed, count, out)
    basis = f", within {tolerance:g} points of 50% by {model or 'random play'}," if balanced else ""
    show(f"Wrote {plural(count, 'set-up')} of seed {seed}{basis} to {out}.")


@setups.command()
@click.argument("paths", nargs=-1, required=True, type=options.EXISTING)
@click.option(
    "--playouts",
    "--games",
    "games",
    type=options.Whole(1),
    help="Games on each set-up.  [default: 10000, or 100 with --player]",
)
@click.option("--player", metavar="NAME", help="This entrant plays both sides, instead of random playouts.")
@click.option("--seed", type=options.SEED, default=0, help="For the games' randomness.  [default: 0]")
@click.option("--out", type=options.FILE, help="Write the results as a CSV dataset for `arena setups train`.")
@_threads
@options.device
@options.style
@options.as_json
@options.db
def evaluate(
    paths: tuple[Path, ...],
    games: int | None,
    player: str | None,
    seed: int,
    out: Path | None,
    style: str,
    as_json: bool,
    db: Path,
    **given: Any,
) -> None:
    """Measure Doctor's win rate and the game length on each set-up.

    \b
    Examples:
      arena setups evaluate setups/ --out labels.csv
      arena setups evaluate setups/ --player mcts-1000 --games 50
    """
    from arena.games.sgf_files import all_records, starting_position
    from arena.setups.dataset import check_destination, write_labels
    from arena.setups.evaluating import by_entrant, by_playouts

    if out:
        check_destination(out)
    found, conditions = all_records(paths), options.conditions_from(given)
    positions = [starting_position(item.record) for item in found]
    if player is None:
        labels = by_playouts(positions, games or 10_000, seed, conditions.workers, "evaluate")
    else:
        labels = by_entrant(db, player, positions, games or 100, seed, conditions)
    if out:
        write_labels(out, labels)
    rows: list[dict[str, Any]] = [
        {"file": item.name} | label.figures() for item, label in zip(found, labels, strict=True)
    ]
    style = "json" if as_json else style
    if style in ("table", "md"):
        rows = [
            row
            | {key: percent(row[key]) for key in ("doctor_win_rate", "low", "high")}
            | {"mean_turns": f"{row['mean_turns']:.1f}"}
            for row in rows
        ]
    columns = {
        "file": "Set-up",
        "doctor_win_rate": "Doctor wins",
        "low": "95% low",
        "high": "high",
        "mean_turns": "Mean turns",
        "games": "Games",
    }
    options.show_listing(rows, columns, style, "")
    mean = sum(label.win_rate for label in labels) / len(labels)
    say(f"With {labels[0].player} playing both sides, Doctor wins {percent(mean)} over these set-ups.")


@setups.command()
@click.argument("datasets", nargs=-1, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--minutes",
    type=options.POSITIVE,
    default=10.0,
    show_default=True,
    metavar="M",
    help="For labelling and learning together.",
)
@click.option("--out", type=options.FILE, default=_USUAL_MODEL, show_default=True, help="The predictor's file.")
@size
@click.option("--seed", type=options.SEED, default=0, help="For the first weights and the set-ups.  [default: 0]")
@_threads
@options.device
@options.as_json
@options.db
def train(
    datasets: tuple[Path, ...],
    minutes: float,
    out: Path,
    blocks: int | None,
    channels: int | None,
    seed: int,
    as_json: bool,
    db: Path,
    **given: Any,
) -> None:
    """Train a network to predict Doctor's win rate from the set-up.

    DATASETS come from `arena setups evaluate --out`. With none, it labels set-ups by random playouts itself.

    \b
    Example:
      arena setups train --minutes 10
    """
    from dataclasses import asdict

    from arena.setups.predictor import train_predictor

    fit = train_predictor(list(datasets), out, 60 * minutes, blocks, channels, seed, options.conditions_from(given))
    if as_json:
        show_json(asdict(fit))
        return
    show(f"Wrote {out}, for play by {fit.player}, from {plural(fit.setups, 'set-up')}.")
    show(f"Root mean square error on {fit.held_out:,} held-out set-ups, in points of win rate:")
    for what, error in (
        ("the network", fit.error),
        ("always guessing the mean", fit.mean_error),
        ("the labels' own noise", fit.noise),
    ):
        show(f"  {100 * error:5.2f}  {what}")
    show(f"It explains {percent(fit.explained)} of the variance.")


@setups.command()
@click.argument("paths", nargs=-1, required=True, type=options.EXISTING)
@click.option(
    "--model", type=_MODEL, default=_USUAL_MODEL, show_default=True, help="The file from `arena setups train`."
)
@options.style
@options.as_json
@options.db
def predict(paths: tuple[Path, ...], model: Path, style: str, as_json: bool, db: Path) -> None:
    """Predict Doctor's win rate on each set-up.

    \b
    Example:
      arena setups predict setups/ --model setups.safetensors
    """
    from arena.games.sgf_files import all_records
    from arena.setups.predictor import Predictor, setup_of

    predictor, found = Predictor.load(model), all_records(paths)
    rates = predictor.win_rates([setup_of(item) for item in found]).tolist()
    style = "json" if as_json else style
    rows = [
        {
            "file": item.name,
            "player": predictor.player,
            "doctor_win_rate": percent(rate) if style in ("table", "md") else rate,
        }
        for item, rate in zip(found, rates, strict=True)
    ]
    options.show_listing(
        rows, {"file": "Set-up", "doctor_win_rate": "Doctor wins", "player": "When played by"}, style, ""
    )
