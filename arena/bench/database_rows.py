"""The benchmarks of large databases: storing, rating, merging and serving."""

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
from records.db.database import Store, open_store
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
    """Write results with no records, among generations that are numbered from 0 and are `elo_step` apart."""
    wins = np.random.default_rng(2).random(len(doctor)) < 1 / (1 + 10 ** ((plague - doctor) * elo_step / 400))
    columns = (doctor + 1, plague + 1, np.where(wins, "doctor", "plague"), setups, np.arange(len(doctor)))
    with open_store(path, "create") as store, store.transaction():
        for number in range(max(doctor.max(), plague.max()) + 1):
            entrants.save(store, entrants.Entrant(f"gen{number}", entrants.EntrantKind.IMPORTED))
        add_bare_results(store, "synthetic", zip(*(column.tolist() for column in columns), strict=True))


def _million_games(harness: Harness) -> tuple[Path, int]:
    """A database of 200 entrants and synthetic results, and the number of those."""
    path, count = harness.store.path.with_name("million.db"), harness.scaled(1_000_000)
    if not path.exists():
        random = np.random.default_rng(1)
        doctor = random.integers(200, size=count)
        plague = (doctor + random.integers(1, 200, size=count)) % 200
        _synthetic_database(path, doctor, plague, random.integers(5000, size=count), elo_step=5)
    return path, count


def ratings(harness: Harness) -> Readings:
    """arena elo on 200 entrants and a million synthetic results."""
    path, count = _million_games(harness)
    seconds, peak = harness.command("elo", "--db", path)
    yield BenchReading(f"arena elo, 200 entrants and {count:,} games", seconds, "s")
    yield BenchReading("its peak memory", peak, "MB")


def field(harness: Harness) -> Readings:
    """arena elo on 2,000 entrants: with games like those of arena rate, and with opponents drawn at random."""
    size, random = max(harness.scaled(2000), 10), np.random.default_rng(1)
    # By field: the pairings that each entrant begins, the pairs in each, and how far down the list an opponent may be.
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
        yield BenchReading("its peak memory", peak, "MB")


def serve(harness: Harness) -> Readings:
    """arena serve's pages on the same database."""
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
    yield BenchReading(f"the first page, 200 entrants and {count:,} games", seconds[0], "s")
    yield BenchReading("until its ratings are fitted", sum(seconds[:2]), "s")
    yield BenchReading(f"the slowest of {len(_PAGES)} pages after that", max(seconds[2:]), "s")


def _store_copies(harness: Harness, store: Store, count: int) -> float:
    """Store about that many games, copied from a thousand real ones. Returns how many that was each second."""
    harness.tournament(["random", "random~2"], 500)
    played = [read_sgf(game.sgf)[0] for game in games.select(harness.store, games.Filter(), last=1000)]
    for entrant in entrants.everyone(harness.store):
        entrants.save(store, entrant)
    stored, seconds = 0, 0.0
    for k in range(harness.scaled(count // 1000)):
        batch = [replace(record, number=1000 * k + n) for n, record in enumerate(played)]
        began = time.perf_counter()
        stored += len(add(store, "copies", batch, fixtures=True))
        seconds += time.perf_counter() - began
    return stored / seconds


def storing(harness: Harness) -> Readings:
    """How fast one scheduler stores finished games."""
    yield BenchReading(
        "one scheduler writing SGFs and storing them", _store_copies(harness, harness.store, 50_000), "games/s"
    )


def merge(harness: Harness) -> Readings:
    """arena merge of 200,000 games with their records."""
    source, target = (harness.store.path.with_name(name) for name in ("source.db", "merged.db"))
    with open_store(source, "create") as store:
        _store_copies(harness, store, 200_000)
        count = games.count(store, games.Filter())
    seconds, peak = harness.command("merge", source, "--db", target)
    yield BenchReading(f"arena merge of {count:,} games", seconds, "s")
    yield BenchReading("its peak memory", peak, "MB")


DATABASE_ROWS = [storing, ratings, field, merge, serve]
