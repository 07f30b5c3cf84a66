"""Compare what `--dry-run` says with what the real run takes. Run it on a quiet machine:

    python -m tests.arena.scheduler.estimates [DEVICE [WORKERS]]

Each job is estimated on an empty database, and again once its kinds of entrant have played. The exit status is 1 if
an estimate is off by more than a factor of 1.5.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

from arena import Arena
from arena.execution.compiling import ensure_compiled
from tests.support import save_checkpoint

MAX_FACTOR = 1.5


def register(library, numbers, **size):
    files = [save_checkpoint(library.path.with_name(f"gen{number}.pt"), number, **size) for number in numbers]
    return [each.name for each in library.register_all(*files)]


def jobs(library):
    """Yield each job's title, its method and its arguments. Those after the first of a kind have stored times."""
    yield "match of built-ins", library.match, ("mcts-300", "alphabeta-10"), {"pairs": 150}
    yield "the same, larger budgets", library.match, ("mcts-1000", "alphabeta-30"), {"pairs": 50}
    yield "match of starter", library.match, ("starter@64", "starter"), {"pairs": 150}
    yield "rate 8 small networks", library.rate, register(library, range(8)), {}
    yield "rate 8 more", library.rate, register(library, range(8, 16)), {}
    larger = register(library, range(16, 20), blocks=4, channels=64)
    yield "tournament of larger ones", library.tournament, larger, {"pairs": 20}


def main(device="auto", workers=None):
    ensure_compiled(print, with_tactics=True)
    settings, worst = {"device": device, "workers": workers and int(workers), "seed": 1}, 1.0
    with tempfile.TemporaryDirectory() as folder:
        for title, method, names, options in jobs(Arena(Path(folder, "arena.db"))):
            estimate = method(*names, dry_run=True, **options, **settings)
            began, cpu = time.monotonic(), sum(os.times()[:4])
            played = method(*names, **options, **settings).played
            seconds, cpu = time.monotonic() - began, sum(os.times()[:4]) - cpu
            worst = max(worst, estimate.seconds / seconds, seconds / estimate.seconds)
            print(
                f"{title:26} estimated {estimate.games:5} games in {estimate.seconds:5.1f} s;"
                f" played {played:5} in {seconds:5.1f} s, with {cpu:5.1f} s of CPU",
                flush=True,
            )
    return int(worst > MAX_FACTOR)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
