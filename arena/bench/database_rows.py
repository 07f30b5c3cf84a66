"""The benchmarks on large databases: storing games, fitting ratings and serving web pages."""

import subprocess
import sys
import time
import urllib.request
from dataclasses import replace
from pathlib import Path

import numpy as np

from arena.bench.harness import BenchReading, Harness, Readings
from arena.ratings.fit.model import Array
from records import read_sgf
from records.db import entrants, games
from records.db.database import open_store
from records.db.game_writer import add, add_bare_results
from referee.support.errors import ArenaError

_PAGES = (
    "",
    "api/elo",
    "?first=gen7&second=gen150",
    "entrant?name=gen7",
    "tournaments",
    "tournament?name=synthetic",
    "games",
    "games?player=gen7&side=doctor&result=lost",
    "games?tournament=synthetic&result=draw",
    "runs",
    "play",
)


def _synthetic_database(path: Path, doctor: Array, plague: Array, setups: Array, elo_step: float) -> None:
    """Create a database of simulated game results, with no SGF records.

    Args:
        path: The database to create.
        doctor: Shape [games], integers. The index of the entrant that plays Doctor. Index i is named `gen{i}`.
        plague: Shape [games], integers. The index of the entrant that plays Plague.
        setups: Shape [games], integers. The id of each game's set-up.
        elo_step: The true Elo lead of each entrant over the one with the previous index.
    """
    wins = np.random.default_rng(2).random(len(doctor)) < 1 / (1 + 10 ** ((plague - doctor) * elo_step / 400))
    columns = (doctor + 1, plague + 1, np.where(wins, "doctor", "plague"), setups, np.arange(len(doctor)))
    with open_store(path, "create") as store, store.transaction():
        for number in range(max(doctor.max(), plague.max()) + 1):
            entrants.save(store, entrants.Entrant(f"gen{number}", entrants.EntrantKind.IMPORTED))
        add_bare_results(store, "synthetic", zip(*(column.tolist() for column in columns), strict=True))


def _million_games(harness: Harness) -> tuple[Path, int]:
    """Create a database of 200 entrants and a million results, times `scale`. Return its path and its game count."""
    path, count = harness.store.path.with_name("million.db"), harness.scaled(1_000_000)
    if not path.exists():
        random = np.random.default_rng(1)
        doctor = random.integers(200, size=count)
        plague = (doctor + random.integers(1, 200, size=count)) % 200
        _synthetic_database(path, doctor, plague, random.integers(5000, size=count), elo_step=5)
    return path, count


def field(harness: Harness) -> Readings:
    """Time and memory of `arena elo` on 2,000 entrants, paired as by `arena rate` and paired at random."""
    size, random = max(harness.scaled(2000), 10), np.random.default_rng(1)
    # Each value is: opponents drawn per entrant, pairs per pairing, and the greatest index distance to an opponent.
    shapes = {"near opponents": (10, 8, size // 5), "random opponents": (15, 1, size - 1)}
    for name, (pairings, pairs, reach) in shapes.items():
        first = np.repeat(np.arange(size), pairings)
        second = (first + random.integers(1, reach + 1, size=len(first))) % size
        first, second = np.repeat([first, second], pairs, axis=1)
        setups = np.tile(random.integers(5003, size=len(first)), 2)
        path = harness.store.path.with_name(f"{name}.db")
        _synthetic_database(path, np.r_[first, second], np.r_[second, first], setups, elo_step=600 / size)
        seconds, peak = harness.command("elo", "--db", path)
        yield BenchReading(f"arena elo, {size:,} entrants and {len(setups):,} games with {name}", seconds, "s")
        yield BenchReading("peak memory of that command", peak, "MB")


def serve(harness: Harness) -> Readings:
    """Response times of the pages of `arena serve`, with 200 entrants and a million games."""
    path, count = _million_games(harness)
    words = [sys.executable, "-Pm", "arena", "serve", "--port", "0", "--db", str(path)]
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            assert server.stdout is not None
            url, seconds = server.stdout.readline().strip(), []
            if not url:
                raise ArenaError("`arena serve` did not start in the benchmark; run it by itself to see why")
            root, _, token = url.partition("?")
            for page in ("", "api/elo", *_PAGES):
                began = time.perf_counter()
                direct.open(f"{root}{page}{'&' if '?' in page else '?'}{token}").read()
                seconds.append(time.perf_counter() - began)
        finally:
            server.terminate()
    yield BenchReading(f"arena serve: first page, 200 entrants and {count:,} games", seconds[0], "s")
    yield BenchReading("arena serve: first page with its ratings fitted", sum(seconds[:2]), "s")
    yield BenchReading(f"arena serve: slowest of {len(_PAGES)} later pages", max(seconds[2:]), "s")


def storing(harness: Harness) -> Readings:
    """Games per second that one scheduler can write as SGF and store."""
    harness.tournament(["random", "random~2"], 500)
    played = [read_sgf(game.sgf)[0] for game in games.select(harness.store, games.Filter(), last=1000)]
    stored, seconds = 0, 0.0
    for k in range(harness.scaled(50)):
        batch = [replace(record, number=1000 * k + n) for n, record in enumerate(played)]
        began = time.perf_counter()
        stored += len(add(harness.store, "copies", batch, fixtures=True))
        seconds += time.perf_counter() - began
    yield BenchReading("one scheduler writing SGF records and storing them", stored / seconds, "games/s")
