"""The benchmarks. docs/performance.md has their current figures."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from statistics import median

import numpy as np

from arena.bench.rig import BIG, SMALL, Rig
from arena.ratings.standings import Scope, standings
from arena.setups.evaluating import by_playouts
from arena.setups.generating import drawn_setups, setup_sgf
from players.search.search import Search, play_obvious
from players.search.settings import Settings
from records import Record, entrants, games, read_sgf, tournaments, write_sgf
from records.store import open_store
from referee import Game, random_setup


@dataclass(frozen=True, slots=True)
class Figure:
    work: str
    value: float
    unit: str


Figures = Iterator[Figure]


def playouts(rig: Rig) -> Figures:
    """Uniform random playouts."""
    setups = [random_setup(1, number) for number in range(rig.scaled(200))]
    by_playouts(setups[:1], 1, 0, 1)
    began = time.perf_counter()
    by_playouts(setups, 1000, 0, 1)
    yield Figure("uniform random playouts, one core", 1000 * len(setups) / (time.perf_counter() - began), "playouts/s")
    began, setups = time.perf_counter(), setups[:20]
    by_playouts(setups, 10_000, 0, rig.conditions.workers)
    yield Figure("10,000 playouts of a set-up, all cores", (time.perf_counter() - began) / len(setups), "s")


def mcts(rig: Rig) -> Figures:
    """Simulations of mcts-1000, over whole games."""
    search: Search[None] = Search(Settings.for_playouts(1000))
    for number in range(rig.scaled(8) + 1):
        if number == 1:  # The first game loads the compiled code.
            began, search.simulations = time.perf_counter(), 0
        setup = random_setup(1, number)
        play_obvious(game := Game(setup.tiles, setup.history), search.settings)
        while not game.is_over:
            game.play(search.decide(game, number).action)
            play_obvious(game, search.settings)
    yield Figure("mcts-N simulations, one core", search.simulations / (time.perf_counter() - began), "simulations/s")


def bus(rig: Rig) -> Figures:
    """random and query over the bus, stored with SGFs."""
    for name, pairs in (("random", 10_000), ("query", 2000)):
        timing = rig.tournament([name, f"{name}~2"], rig.scaled(pairs))
        yield Figure(f"{name} v {name}~2, stored with SGFs", timing.games / timing.seconds, "games/s")


def _against_bare(rig: Rig, work: str, names: list[str], pairs: int) -> Figures:
    before = rig.bare_rate(names[0])
    timing = rig.tournament(names, pairs)
    bare = (before + rig.bare_rate(names[0])) / 2
    yield Figure(work, timing.games / timing.seconds, "games/s")
    yield Figure(f"{work}: bare batches, each core", bare / rig.conditions.workers, "evaluations/s")
    yield Figure(f"{work}: in the tournament", timing.evaluations / timing.seconds, "evaluations/s")
    yield Figure(f"{work}: tournament over bare", 100 * timing.evaluations / timing.seconds / bare, "%")


def big(rig: Rig) -> Figures:
    """Two 8×108 networks, 20 simulations, fp32."""
    return _against_bare(rig, "two 8×108 networks", rig.networks(BIG, 2), rig.per_core(25))


def small(rig: Rig) -> Figures:
    """Two 4×32 networks."""
    return _against_bare(rig, "two 4×32 networks", rig.networks(SMALL, 2), rig.per_core(250))


def lopsided(rig: Rig) -> Figures:
    """An 8×108 network against random."""
    return _against_bare(rig, "8×108 v random", [*rig.networks(BIG, 1), "random"], rig.per_core(25))


def league(rig: Rig) -> Figures:
    """A league of 24 networks of 4×32."""
    return _against_bare(rig, "24 networks of 4×32", rig.networks(SMALL, 24), rig.per_core(5))


def big_league(rig: Rig) -> Figures:
    """A league of 24 networks of 8×108."""
    return _against_bare(rig, "24 networks of 8×108", rig.networks(BIG, 24), max(1, rig.per_core(1) // 2))


def startup(rig: Rig) -> Figures:
    """How soon commands answer."""
    first_game = rig.tournament([*rig.networks(SMALL, 1), "random", "mcts-100"], 5).first_game
    yield Figure("arena --help", median(rig.command("--help")[0] for _ in range(5)), "s")
    name = rig.store.value("SELECT name FROM tournaments ORDER BY id DESC")
    yield Figure(
        "arena elo, on a small tournament", median(rig.command("elo", "--tournament", name)[0] for _ in range(3)), "s"
    )
    yield Figure("first stored game of a warm tournament with a network", first_game, "s")


def bf16(rig: Rig) -> Figures:
    """What bf16 gains on bare batches, and what it costs starter in Elo."""
    for size, layout in (("8×108", BIG), ("4×32", SMALL)):
        fast, exact = (rig.bare_rate(rig.networks(layout, 1, precision=precision)[0]) for precision in ("bf16", "fp32"))
        yield Figure(f"bf16 over fp32, {size}", fast / exact, "times")
    fast_name, exact_name = (rig.starter(precision) for precision in ("bf16", "fp32"))
    timing = rig.tournament([fast_name, exact_name], rig.scaled(1000))
    gap = standings(rig.store, Scope(players=(fast_name, exact_name))).table.difference(fast_name, exact_name)
    yield Figure(f"starter in bf16 against fp32, {timing.games:,} games", float(gap.value[0]), "Elo")
    yield Figure("its 95% margin", max(gap.interval(0)), "Elo")


def strength(rig: Rig) -> Figures:
    """starter's fast search against its plain one, at equal simulations."""
    from arena.bench.strength import fast_against_plain

    scores = fast_against_plain(rig.scaled(400), rig.conditions.workers)
    yield Figure(f"fast search against plain, {2 * len(scores):,} games", 100 * scores.mean(), "%")
    yield Figure("its 95% margin", 100 * 1.96 * scores.std(ddof=1) / len(scores) ** 0.5, "points")


def compiling(rig: Rig) -> Figures:
    """A first tournament, with an empty cache."""
    cache = str(rig.store.folder / "cache")
    arguments = ("tournament", "random", "mcts-10", "--pairs", 1, "--name", "cold")
    yield Figure("a first tournament, compiling included", rig.command(*arguments, NUMBA_CACHE_DIR=cache)[0], "s")


def scaling(rig: Rig) -> Figures:
    """From 20,000 games to 200,000."""
    few, many = (
        rig.command("tournament", "random", "random~2", "--pairs", rig.scaled(n), "--name", n)
        for n in (10_000, 100_000)
    )
    yield Figure("ten times the games: time", many[0] / few[0], "times")
    yield Figure("ten times the games: peak memory", many[1] / few[1], "times")


def memory(rig: Rig) -> Figures:
    """Two 8×108 networks at 800 simulations, with every tree in use."""
    file = rig.store.path.with_name("ending.sgf")
    file.write_bytes(_one_turn_from_the_limit())
    names = rig.networks(BIG, 2, sims=800)
    peak = rig.command("tournament", *names, "--setups", file, "--pairs", rig.per_core(24), "--name", "memory")[1]
    yield Figure("largest process, 8×108 at 800 simulations", peak, "MB")


def _one_turn_from_the_limit() -> bytes:
    """Whole games would take hours and use no more memory, as every decision has a fresh tree."""
    setup = random_setup(1)
    game = Game(setup.tiles, setup.history)
    while game.turn < 99:
        game = Game(game.tiles, game.history + bytes([game.view().tokens[game.view().mover]]))
    return write_sgf(Record.of(game)).encode()


def ratings(rig: Rig) -> Figures:
    """arena elo on 200 entrants and a million synthetic results."""
    count, random = rig.scaled(1_000_000), np.random.default_rng(1)
    doctor = random.integers(200, size=count)
    plague = (doctor + random.integers(1, 200, size=count)) % 200
    wins = random.random(count) < 1 / (1 + 10 ** ((plague - doctor) / 80))
    columns = (
        doctor + 1,
        plague + 1,
        np.where(wins, "doctor", "plague"),
        random.integers(5000, size=count),
        np.arange(count),
    )
    with open_store(path := rig.store.path.with_name("million.db"), "create") as store, store.transaction():
        for number in range(200):
            entrants.save(store, entrants.Entrant(f"gen{number}", entrants.Nature.IMPORTED))
        tournaments.id_of(store, "synthetic", create=True)
        store.db.conn.executemany(
            "INSERT INTO games (tournament, doctor, plague, winner, setup_key, play_key, kind, reason, turns, setup)"
            " VALUES (1, ?, ?, ?, ?, ?, 0, 'connection', 30, zeroblob(45))",
            zip(*(column.tolist() for column in columns), strict=True),
        )
    seconds, peak = rig.command("elo", "--db", path)
    yield Figure(f"arena elo, 200 entrants and {count:,} games", seconds, "s")
    yield Figure("its peak memory", peak, "MB")


def setups(rig: Rig) -> Figures:
    """Drawing set-ups and spelling them as SGF."""
    count, began = rig.scaled(100_000), time.perf_counter()
    for number, position in drawn_setups(1, count):
        setup_sgf(position, 1, number)
    yield Figure(f"{count:,} set-ups as SGF, file writing aside", time.perf_counter() - began, "s")


def storing(rig: Rig) -> Figures:
    """How fast one scheduler stores finished games."""
    rig.tournament(["random", "random~2"], 500)
    played = [read_sgf(game.sgf)[0] for game in games.select(rig.store, games.Filter(), last=1000)]
    batches = [[replace(record, number=1000 * k + n) for n, record in enumerate(played)] for k in range(rig.scaled(50))]
    began = time.perf_counter()
    stored = sum(len(games.add(rig.store, "storing", batch, fixtures=True)) for batch in batches)
    yield Figure("one scheduler writing SGFs and storing them", stored / (time.perf_counter() - began), "games/s")


USUAL: list[Callable[[Rig], Figures]] = [startup, playouts, mcts, bus, big, small, lopsided, league]
_OTHERS = [big_league, strength, bf16, compiling, scaling, memory, ratings, setups, storing]
ROWS = {row.__name__: row for row in (*USUAL, *_OTHERS)}
