"""The benchmarks, or "rows". docs/performance.md has their current results.

A row is a function that takes a `Harness` and yields `BenchReading`s. Its name is what `arena bench` takes, and its
docstring is its description in `arena bench --list`. A size such as 8×108 is residual blocks × channels.
"""

import time
from collections.abc import Callable
from statistics import mean, median

from arena.bench.database_rows import field, serve, storing
from arena.bench.engine_rows import first_round, gate
from arena.bench.harness import LAYOUTS, BenchReading, Harness, Readings, Timing
from arena.entrants.options import Precision
from arena.ratings.tables.standings import Scope, rate
from arena.setups.evaluating import by_playouts
from players.agents.builtins import STARTER_WEIGHTS
from players.learning.selfplay.openings import endless_starts
from players.learning.selfplay.search_games import SelfPlayActor
from players.networks.backends.threads import torch_threads
from players.networks.network import Network
from players.networks.reading import parse_model
from players.search.search import Search, play_forced
from players.search.settings import playout_settings, self_play_settings
from records.db import tournaments
from referee import Game, random_setup

_RATED_GENERATIONS = 50


def playouts(harness: Harness) -> Readings:
    """Uniformly random playouts per second, on one core and on all cores."""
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
    """Search simulations per second of mcts-1000, over whole games on one core."""
    search: Search[None] = Search(playout_settings(1000))
    for number in range(harness.scaled(8) + 1):
        if number == 1:  # The first game is not timed, since it loads the compiled code.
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
    """Games per second between random players, which measures the referee, its socket and storage."""
    for name, pairs in (("random", 10_000), ("query", 2000)):
        timing = harness.tournament([name, f"{name}~2"], harness.scaled(pairs))
        yield BenchReading(f"{name} v {name}~2, stored with SGF records", timing.games / timing.seconds, "games/s")


def _hit_rate(work: str, timing: Timing) -> BenchReading:
    return BenchReading(f"{work}: cache hit rate", 100 * (1 - timing.evaluations / timing.lookups), "%")


def cache(harness: Harness) -> Readings:
    """Games per second and evaluation-cache hit rate, for starter against a copy that shares its cache."""
    timing = harness.tournament(["starter", "starter~2"], harness.per_core(250))
    yield BenchReading("starter v starter~2", timing.games / timing.seconds, "games/s")
    yield _hit_rate("starter v starter~2", timing)


def _against_bare(harness: Harness, work: str, names: list[str], pairs: int) -> Readings:
    """Time a tournament, and compare its evaluation rate with that of the first network running with no search."""
    before = harness.bare_rate(names[0])
    timing = harness.tournament(names, pairs)
    bare = (before + harness.bare_rate(names[0])) / 2
    yield BenchReading(work, timing.games / timing.seconds, "games/s")
    yield BenchReading(f"{work}: network alone, per core", bare / harness.context.cores, "evaluations/s")
    yield BenchReading(f"{work}: in the tournament", timing.evaluations / timing.seconds, "evaluations/s")
    yield BenchReading(f"{work}: tournament / network alone", 100 * timing.evaluations / timing.seconds / bare, "%")
    yield _hit_rate(work, timing)


def big(harness: Harness) -> Readings:
    """Games and evaluations per second between two 8×108 networks, with 20 simulations in fp32."""
    return _against_bare(harness, "two 8×108 networks", harness.networks(LAYOUTS["8×108"], 2), harness.per_core(25))


def small(harness: Harness) -> Readings:
    """The same measurements as `big`, for two 4×32 networks."""
    return _against_bare(harness, "two 4×32 networks", harness.networks(LAYOUTS["4×32"], 2), harness.per_core(250))


def league(harness: Harness) -> Readings:
    """The same measurements as `big`, for a round-robin of 24 networks of 4×32."""
    names = harness.networks(LAYOUTS["4×32"], max(harness.scaled(24), 2))
    return _against_bare(harness, "24 networks of 4×32", names, harness.per_core(5))


def own(harness: Harness) -> Readings:
    """The same measurements as `big`, for two custom networks (plain torch modules) of 8×108."""
    names = harness.custom_networks(LAYOUTS["8×108"], 2)
    return _against_bare(harness, "two custom 8×108 networks", names, harness.per_core(25))


def rating(harness: Harness) -> Readings:
    """The time of `arena rate` on 50 untrained 8×108 networks, extrapolated from at most three minutes."""
    names = harness.networks(LAYOUTS["8×108"], _RATED_GENERATIONS)
    return _rating_readings(f"rating {len(names)} generations", *harness.rating(names, 180 * harness.scale))


def simulated_gpu(harness: Harness) -> Readings:
    """The same measurements as `rating` on a simulated GPU, with the real scheduler, workers and batching."""
    from arena.bench import stand_in  # Imported here because it loads the whole inference server.

    yield BenchReading("simulated GPU: latency of a forward pass", 1000 * stand_in.LATENCY_SECONDS, "ms")
    yield BenchReading("simulated GPU: throughput", stand_in.ROWS_PER_SECOND, "positions/s")
    names = harness.networks(LAYOUTS["8×108"], _RATED_GENERATIONS)
    timing, games = harness.rating(names, 180 * harness.scale, device="simulated", stand_in=stand_in.__name__)
    yield from _rating_readings("simulated GPU", timing, games)


def _rating_readings(work: str, timing: Timing, games_expected: int | None) -> Readings:
    """Yield the readings for the result of `Harness.rating`, with GPU statistics if an inference server was used."""
    yield BenchReading(work, timing.games / timing.seconds, "games/s")
    yield _hit_rate(work, timing)
    if games_expected is None:
        yield BenchReading(f"{work}: games for ±30", timing.games, "games")
        yield BenchReading(f"{work}: total time", timing.seconds, "s")
    else:
        yield BenchReading(f"{work}: games expected for ±30", games_expected, "games")
        yield BenchReading(
            f"{work}: projected total time", games_expected * timing.seconds / timing.games / 60, "minutes"
        )
    if gpus := timing.inference:
        positions, passes = sum(gpu.positions for gpu in gpus), sum(gpu.passes for gpu in gpus)
        yield BenchReading(f"{work}: mean batch size", positions / passes, "positions/pass")
        yield BenchReading(f"{work}: networks loaded onto a device", sum(gpu.loads for gpu in gpus), "loads")
        yield BenchReading(f"{work}: device busy", 100 * mean(gpu.busy_seconds for gpu in gpus) / timing.seconds, "%")
        yield BenchReading(f"{work}: capacity of one worker core", timing.games / timing.worker_seconds, "games/s")
        yield BenchReading(f"{work}: capacity of the referee's core", timing.games / timing.referee_seconds, "games/s")


def tower(harness: Harness) -> Readings:
    """Time per position of a residual tower on one core, in the arena's kernels, torch and ONNX Runtime."""
    from arena.bench.towers import compare_towers  # Imported here because ONNX Runtime is optional.

    return compare_towers(harness.scaled(30))


def selfplay(harness: Harness) -> Readings:
    """Self-play games per second of starter, with 16 simulations on one core."""
    network, finished, wanted = Network(parse_model(STARTER_WEIGHTS.read())), 0, harness.scaled(300)
    actor = SelfPlayActor(self_play_settings(16), network, endless_starts(1, 0, play_setup=False), width=96)
    with torch_threads(1):
        while not actor.step():  # An untimed warm-up, which loads the compiled code.
            pass
        began = time.perf_counter()
        while finished < wanted:
            finished += len(actor.step())
    yield BenchReading("self-play of starter, one core", finished / (time.perf_counter() - began), "games/s")


def startup(harness: Harness) -> Readings:
    """The start-up time of `arena --help`, of `arena elo`, and of a tournament."""
    first_game = harness.tournament([*harness.networks(LAYOUTS["4×32"], 1), "random", "mcts-100"], 5).first_game
    yield BenchReading("arena --help", median(harness.command("--help")[0] for _ in range(5)), "s")
    name = tournaments.names(harness.store)[-1]
    yield BenchReading(
        "arena elo, on a small tournament",
        median(harness.command("elo", "--tournament", name)[0] for _ in range(3)),
        "s",
    )
    yield BenchReading("time to a tournament's first stored game, once compiled", first_game, "s")


def bf16(harness: Harness) -> Readings:
    """The speed-up of network evaluation in bf16 over fp32, and the Elo that bf16 costs starter."""
    return _against_fp32(harness, "bf16")


def int8(harness: Harness) -> Readings:
    """The speed-up of network evaluation in int8 over fp32, and the Elo that int8 costs starter."""
    return _against_fp32(harness, "int8")


def _against_fp32(harness: Harness, lower: Precision) -> Readings:
    both: tuple[Precision, Precision] = lower, "fp32"
    for size, layout in LAYOUTS.items():
        fast, exact = (harness.bare_rate(harness.networks(layout, 1, precision=each)[0]) for each in both)
        yield BenchReading(f"speed of {lower} relative to fp32, {size}", fast / exact, "times")
    fast_name, exact_name = map(harness.starter, both)
    timing = harness.tournament([fast_name, exact_name], harness.scaled(1000), openings="balanced")
    gap = rate(harness.store, Scope(players=(fast_name, exact_name))).table.difference(fast_name, exact_name)
    yield BenchReading(f"starter in {lower} against fp32, {timing.games:,} games", float(gap.value[0]), "Elo")
    yield BenchReading("95% margin of that Elo difference", max(gap.interval(0)), "Elo")


def compiling(harness: Harness) -> Readings:
    """The time of a first tournament with an empty numba cache, including compilation."""
    cache = str(harness.store.folder / "cache")
    arguments = ("tournament", "random", "mcts-10", "--pairs", 1, "--name", "cold")
    yield BenchReading(
        "a first tournament, compiling included", harness.command(*arguments, NUMBA_CACHE_DIR=cache)[0], "s"
    )


USUAL: list[Callable[[Harness], Readings]] = [startup, playouts, mcts, bus, big, small, cache, league, gate]
"""The benchmarks that run when none is named."""
_OTHERS = [own, first_round, tower, rating, simulated_gpu, selfplay, bf16, int8, compiling, storing, field, serve]
ROWS = {row.__name__: row for row in (*USUAL, *_OTHERS)}
