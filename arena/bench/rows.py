"""The benchmarks. docs/performance.md has their current figures."""

import time
from collections.abc import Callable
from statistics import mean, median

from arena.bench.database_rows import DATABASE_ROWS
from arena.bench.harness import BIG, SMALL, BenchReading, Harness, Readings, Timing
from arena.bench.strength import fast_against_plain
from arena.entrants.options import Precision
from arena.ratings.tables.standings import Scope, rate
from arena.setups.evaluating import by_playouts
from arena.setups.generating import drawn_setups, setup_sgf
from players.agents.builtins import STARTER_WEIGHTS
from players.learning.selfplay.openings import endless_starts
from players.learning.selfplay.search_games import SelfPlayActor
from players.networks.backends.threads import torch_threads
from players.networks.network import Network
from players.networks.reading import parse_model
from players.search.search import Search, play_forced
from players.search.settings import playout_settings, self_play_settings
from records import Record, write_sgf
from records.db import tournaments
from referee import Game, random_setup


def playouts(harness: Harness) -> Readings:
    """Uniform random playouts."""
    setups = [random_setup(1, number) for number in range(harness.scaled(200))]
    by_playouts(setups[:1], 1, 0, 1)
    began = time.perf_counter()
    by_playouts(setups, 1000, 0, 1)
    yield BenchReading(
        "uniform random playouts, one core", 1000 * len(setups) / (time.perf_counter() - began), "playouts/s"
    )
    began, setups = time.perf_counter(), setups[:20]
    by_playouts(setups, 10_000, 0, harness.context.cores)
    yield BenchReading("10,000 playouts of a set-up, all cores", (time.perf_counter() - began) / len(setups), "s")


def mcts(harness: Harness) -> Readings:
    """Simulations of mcts-1000, over whole games."""
    search: Search[None] = Search(playout_settings(1000))
    for number in range(harness.scaled(8) + 1):
        if number == 1:  # The first game loads the compiled code.
            began, search.simulations = time.perf_counter(), 0
        setup = random_setup(1, number)
        play_forced(game := Game(setup.tiles, setup.history), search.settings)
        while not game.is_over:
            game.play(search.decide(game, number).action)
            play_forced(game, search.settings)
    yield BenchReading(
        "mcts-N simulations, one core", search.simulations / (time.perf_counter() - began), "simulations/s"
    )


def bus(harness: Harness) -> Readings:
    """random and query over the bus, stored with SGFs."""
    for name, pairs in (("random", 10_000), ("query", 2000)):
        timing = harness.tournament([name, f"{name}~2"], harness.scaled(pairs))
        yield BenchReading(f"{name} v {name}~2, stored with SGFs", timing.games / timing.seconds, "games/s")


def _hit_rate(work: str, timing: Timing) -> BenchReading:
    return BenchReading(f"{work}: cache hit rate", 100 * (1 - timing.evaluations / timing.lookups), "%")


def cache(harness: Harness) -> Readings:
    """starter against a copy of itself, which shares its evaluation cache."""
    timing = harness.tournament(["starter", "starter~2"], harness.per_core(250))
    yield BenchReading("starter v starter~2", timing.games / timing.seconds, "games/s")
    yield _hit_rate("starter v starter~2", timing)


def _against_bare(harness: Harness, work: str, names: list[str], pairs: int) -> Readings:
    before = harness.bare_rate(names[0])
    timing = harness.tournament(names, pairs)
    bare = (before + harness.bare_rate(names[0])) / 2
    yield BenchReading(work, timing.games / timing.seconds, "games/s")
    yield BenchReading(f"{work}: bare batches, each core", bare / harness.context.cores, "evaluations/s")
    yield BenchReading(f"{work}: in the tournament", timing.evaluations / timing.seconds, "evaluations/s")
    yield BenchReading(f"{work}: tournament over bare", 100 * timing.evaluations / timing.seconds / bare, "%")
    yield _hit_rate(work, timing)


def big(harness: Harness) -> Readings:
    """Two 8×108 networks, 20 simulations, fp32."""
    return _against_bare(harness, "two 8×108 networks", harness.networks(BIG, 2), harness.per_core(25))


def own(harness: Harness) -> Readings:
    """Two 8×108 networks as a user's own class."""
    return _against_bare(harness, "two 8×108 of a user's class", harness.own_networks(BIG, 2), harness.per_core(25))


def small(harness: Harness) -> Readings:
    """Two 4×32 networks."""
    return _against_bare(harness, "two 4×32 networks", harness.networks(SMALL, 2), harness.per_core(250))


def lopsided(harness: Harness) -> Readings:
    """An 8×108 network against random."""
    return _against_bare(harness, "8×108 v random", [*harness.networks(BIG, 1), "random"], harness.per_core(25))


def league(harness: Harness) -> Readings:
    """A league of 24 networks of 4×32."""
    return _against_bare(harness, "24 networks of 4×32", harness.networks(SMALL, 24), harness.per_core(5))


def big_league(harness: Harness) -> Readings:
    """A league of 24 networks of 8×108."""
    return _against_bare(harness, "24 networks of 8×108", harness.networks(BIG, 24), max(1, harness.per_core(1) // 2))


def rating(harness: Harness) -> Readings:
    """`arena rate` on 50 generations of 8×108. It stops after three minutes, and extrapolates."""
    return _rating_readings("rating 50 generations", *harness.rating(harness.networks(BIG, 50), 180 * harness.scale))


def simulated_gpu(harness: Harness) -> Readings:
    """`rating`, with the real scheduler, workers and batching, and a simulated GPU."""
    from arena.bench import stand_in  # It imports all of the inference server.

    yield BenchReading("simulated GPU: latency of a pass", 1000 * stand_in.LATENCY_SECONDS, "ms")
    yield BenchReading("simulated GPU: throughput", stand_in.ROWS_PER_SECOND, "positions/s")
    names = harness.networks(BIG, 50)
    timing, games = harness.rating(names, 180 * harness.scale, device="simulated", stand_in=stand_in.__name__)
    yield from _rating_readings("simulated GPU", timing, games)


def _rating_readings(work: str, timing: Timing, games_expected: int | None) -> Readings:
    yield BenchReading(work, timing.games / timing.seconds, "games/s")
    yield _hit_rate(work, timing)
    if games_expected is None:
        yield BenchReading(f"{work}: games for ±30", timing.games, "games")
        yield BenchReading(f"{work}: whole time", timing.seconds, "s")
    else:
        yield BenchReading(f"{work}: games expected for ±30", games_expected, "games")
        yield BenchReading(
            f"{work}: those at this pace", games_expected * timing.seconds / timing.games / 60, "minutes"
        )
    if gpus := timing.inference:
        positions, passes = sum(gpu.positions for gpu in gpus), sum(gpu.passes for gpu in gpus)
        yield BenchReading(f"{work}: mean batch", positions / passes, "positions/pass")
        yield BenchReading(f"{work}: networks put on a device", sum(gpu.loads for gpu in gpus), "loads")
        yield BenchReading(f"{work}: device busy", 100 * mean(gpu.busy_seconds for gpu in gpus) / timing.seconds, "%")
        yield BenchReading(f"{work}: one worker's core can feed", timing.games / timing.worker_seconds, "games/s")
        yield BenchReading(f"{work}: the referee's core can judge", timing.games / timing.referee_seconds, "games/s")


def tower(harness: Harness) -> Readings:
    """A tower on one core: the arena's kernels, plain torch, ONNX Runtime, and the core's peak."""
    from arena.bench.towers import compare_towers  # ONNX Runtime is an extra.

    return compare_towers(harness.scaled(30))


def selfplay(harness: Harness) -> Readings:
    """starter's plain self-play on one core."""
    network, finished, wanted = Network(parse_model(STARTER_WEIGHTS.read())), 0, harness.scaled(300)
    actor = SelfPlayActor(self_play_settings(16), network, endless_starts(1, 0, play_setup=False), width=96)
    with torch_threads(1):
        while not actor.step():  # This loads the compiled code.
            pass
        began = time.perf_counter()
        while finished < wanted:
            finished += len(actor.step())
    yield BenchReading("self-play of starter, one core", finished / (time.perf_counter() - began), "games/s")


def startup(harness: Harness) -> Readings:
    """How soon commands answer."""
    first_game = harness.tournament([*harness.networks(SMALL, 1), "random", "mcts-100"], 5).first_game
    yield BenchReading("arena --help", median(harness.command("--help")[0] for _ in range(5)), "s")
    name = tournaments.names(harness.store)[-1]
    yield BenchReading(
        "arena elo, on a small tournament",
        median(harness.command("elo", "--tournament", name)[0] for _ in range(3)),
        "s",
    )
    yield BenchReading("first stored game of a warm tournament with a network", first_game, "s")


def bf16(harness: Harness) -> Readings:
    """What bf16 gains on bare batches, and what it costs starter in Elo."""
    return _against_fp32(harness, "bf16")


def int8(harness: Harness) -> Readings:
    """What int8 gains on bare batches, and what it costs starter in Elo."""
    return _against_fp32(harness, "int8")


def _against_fp32(harness: Harness, lower: Precision) -> Readings:
    both: tuple[Precision, Precision] = lower, "fp32"
    for size, layout in (("8×108", BIG), ("4×32", SMALL)):
        fast, exact = (harness.bare_rate(harness.networks(layout, 1, precision=each)[0]) for each in both)
        yield BenchReading(f"{lower} over fp32, {size}", fast / exact, "times")
    fast_name, exact_name = map(harness.starter, both)
    timing = harness.tournament([fast_name, exact_name], harness.scaled(1000), openings="balanced")
    gap = rate(harness.store, Scope(players=(fast_name, exact_name))).table.difference(fast_name, exact_name)
    yield BenchReading(f"starter in {lower} against fp32, {timing.games:,} games", float(gap.value[0]), "Elo")
    yield BenchReading("its 95% margin", max(gap.interval(0)), "Elo")


def strength(harness: Harness) -> Readings:
    """starter's fast search against its plain one, at equal simulations."""
    scores = fast_against_plain(harness.scaled(400), harness.context.cores)
    yield BenchReading(f"fast search against plain, {2 * len(scores):,} games", 100 * scores.mean(), "%")
    yield BenchReading("its 95% margin", 100 * 1.96 * scores.std(ddof=1) / len(scores) ** 0.5, "points")


def compiling(harness: Harness) -> Readings:
    """A first tournament, with an empty cache."""
    cache = str(harness.store.folder / "cache")
    arguments = ("tournament", "random", "mcts-10", "--pairs", 1, "--name", "cold")
    yield BenchReading(
        "a first tournament, compiling included", harness.command(*arguments, NUMBA_CACHE_DIR=cache)[0], "s"
    )


def scaling(harness: Harness) -> Readings:
    """From 20,000 games to 200,000."""
    few, many = (
        harness.command("tournament", "random", "random~2", "--pairs", harness.scaled(n), "--name", n)
        for n in (10_000, 100_000)
    )
    yield BenchReading("ten times the games: time", many[0] / few[0], "times")
    yield BenchReading("ten times the games: peak memory", many[1] / few[1], "times")


def memory(harness: Harness) -> Readings:
    """Two 8×108 networks at 800 simulations, with every tree in use."""
    file = harness.store.path.with_name("ending.sgf")
    file.write_bytes(_one_turn_from_the_limit())
    names = harness.networks(BIG, 2, sims=800)
    peak = harness.command("tournament", *names, "--setups", file, "--pairs", harness.per_core(24), "--name", "memory")[
        1
    ]
    yield BenchReading("largest process, 8×108 at 800 simulations", peak, "MB")


def _one_turn_from_the_limit() -> bytes:
    """Whole games would take hours and use no more memory, as every decision has a fresh tree."""
    setup = random_setup(1)
    game = Game(setup.tiles, setup.history)
    while game.turn < 99:
        game = Game(game.tiles, game.history + bytes([game.view().tokens[game.view().mover]]))
    return write_sgf(Record.of(game)).encode()


def setups(harness: Harness) -> Readings:
    """Drawing set-ups and spelling them as SGF."""
    count, began = harness.scaled(100_000), time.perf_counter()
    for number, position in drawn_setups(1, count):
        setup_sgf(position, 1, number)
    yield BenchReading(f"{count:,} set-ups as SGF, file writing aside", time.perf_counter() - began, "s")


USUAL: list[Callable[[Harness], Readings]] = [startup, playouts, mcts, bus, big, small, cache, lopsided, league]
_OTHERS = [
    own,
    tower,
    rating,
    simulated_gpu,
    big_league,
    selfplay,
    strength,
    bf16,
    int8,
    compiling,
    scaling,
    memory,
    setups,
    *DATABASE_ROWS,
]
ROWS = {row.__name__: row for row in (*USUAL, *_OTHERS)}
