"""The commands `train`, `selfplay`, `runs` and `demo`."""

import math
from functools import partial

from arena import columns, ratings, training
from arena.base.events import Event
from arena.base.text import duration, listed, plural
from arena.cli.calling import Call, command
from arena.cli.elo_output import print_ratings
from arena.cli.output import print_line, print_note
from arena.cli.tables import Format, print_results, print_table
from arena.facade import Arena
from arena.training.comparison import RunSummary
from arena.training.events import GenerationFinished
from arena.training.rating import Leaders
from referee.support import suggestions

_ELO_LABEL = "Elo of the newest"


@command(Arena.train, main="minutes generations name blocks channels init class tensorboard")
def train(call: "Call[training.TrainResult]") -> None:
    """Train a network, and rate each generation.

    Repeat the same command to resume a training run that was stopped. To train further, raise --minutes or
    --generations.

    \b
    Examples:
      arena train --minutes 10
      arena train --name big --blocks 8 --channels 108 --generations 20
      arena train --name mine --class mynet:Net
      arena train --name tuned --init gen23 --data dataset.bin --minutes 30
    """
    run = call.run(on_event=partial(_print_generation, call.arena))
    if run.tournament and call.options["pairs"] is None and run.leaders.contenders:
        print_ratings(call.arena.elo(tournament=run.tournament))
        print_line()
        print_line(_conclusion(run.leaders, call.options["error"]))
    if not run.added:
        print_note(
            f"The run {run.name!r} has already reached its target; raise --minutes or --generations to train further."
        )


def _conclusion(leaders: Leaders, aim: float) -> str:
    """Return the sentences that say which generation is best. `aim` is the target error of the ratings, in Elo."""
    top, *rivals = leaders.contenders
    sentences = [] if leaders.error is None else [f"Every generation is rated to ±{math.ceil(leaders.error)}."]
    if leaders.best:
        sentences.append(f"{top} is the best.")
    elif rivals:
        closer = ratings.command_to_halve(min(aim, leaders.error or aim), leaders.contenders)
        sentences.append(
            f"{top} leads, but not significantly over {listed(rivals)}. To narrow the intervals, run {closer}."
        )
    return " ".join(sentences)


def _print_generation(arena: Arena, event: Event) -> None:
    if isinstance(event, GenerationFinished):
        print_line(f"Registered {event.name}.")
        if event.tournament:
            print_line()
            print_ratings(arena.elo(tournament=event.tournament))
            print_line()


@command(Arena.selfplay, main="games out sims inputs openings")
def selfplay(call: "Call[training.SelfPlayData]") -> None:
    """Write an entrant's games against itself as training data.

    NAME is a network, mcts-N, alphabeta-N or expert. If the command is stopped, repeat it to resume.

    \b
    Example:
      arena selfplay starter --games 1000 --openings balanced --out games.npz
    """
    data = call.run()
    print_line(f"Wrote {plural(data.positions, 'position')} of {plural(data.games, 'game')} to {data.out}.")


@command(Arena.runs)
def runs(call: Call[list[RunSummary]], *, format: Format = "table") -> None:
    """Compare training runs side by side.

    NAMES are runs from `arena train`, or of registered checkpoints. With none, all are shown.

    \b
    Example:
      arena runs small big
    """
    if not (found := call.run()):
        train, register = suggestions.command("train"), suggestions.command("register", "FOLDER")
        print_note(f"There are no training runs; {train} starts one, and {register} adds your own.")
        return
    columns = [_run_column(run) for run in found]
    settings = (_label(key) for run in found for key in run.settings)
    labels = dict.fromkeys([*settings, *(label for column in columns for label in column)])
    labels |= {_ELO_LABEL: labels.pop(_ELO_LABEL)}  # Move it to the end, after the losses of every run.
    rows = [[label, *(column.get(label) for column in columns)] for label in labels]
    print_table(["Run", *(run.name for run in found)], [row for row in rows if any(row[1:])], format)


def _run_column(run: RunSummary) -> dict[str, str | None]:
    """Return one training run's column of the comparison table, keyed by row label."""
    column = {_label(key): _setting(value) for key, value in run.settings.items()}
    counts = {key: getattr(run, key) for key in ("parameters", "generations", "games", "steps")}
    counts = counts if run.is_trained else {"checkpoints": run.checkpoints} | counts
    column |= {key: f"{count:,}" for key, count in counts.items() if count or (run.is_trained and count == 0)}
    column["time"] = None if run.seconds is None else duration(run.seconds)
    for head, loss in run.losses.items():
        column[f"{head} loss, training"] = f"{loss.training:.3f}"
        column[f"{head} loss, held out"] = None if loss.held_out is None else f"{loss.held_out:.3f}"
    return column | {_ELO_LABEL: f"{run.rating.elo:.0f} {run.rating.spread}" if run.rating else None}


def _label(key: str) -> str:
    return key.replace("_", " ")


def _setting(value: object) -> str | None:
    if isinstance(value, list):
        return ", ".join(value)
    return None if value is None or value is False else str(value)


@command(Arena.demo, default_db="arena-demo/arena.db")
def demo(call: "Call[ratings.EloTable]") -> None:
    """Try the arena: train a few small networks, and rate them.

    It takes about a minute on two cores, and uses a separate database by default.

    \b
    Example:
      arena demo
    """
    table = call.run(on_event=partial(_print_generation, call.arena))
    print_line()
    print_ratings(table)
    print_line()
    print_results(generations := call.arena.generations(), columns.GENERATIONS, "table")
    print_line()
    print_line(generations.summary[0])
    print_line()
    own = [suggestions.suggestion(*words, db=None) for words in (("register", "FOLDER"), ("rate",), ("generations",))]
    print_line(f"For your own networks:  {' && '.join(own)}")
    print_line(f"To study these games, and play, in a browser:  {suggestions.suggestion('serve')}")
