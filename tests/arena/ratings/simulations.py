"""Seeded simulations of the ratings.

`python -m tests.arena.ratings.simulations` prints the figures of docs/ratings.md.
"""

from dataclasses import dataclass
from itertools import combinations, pairwise, product

import numpy as np

from arena.ratings import planning
from arena.ratings.forecast import pairs_to_verdict
from arena.ratings.model import Games
from arena.ratings.pentanomial import normalized_elo
from arena.ratings.sprt import SequentialTest, Verdict
from arena.ratings.table import Table
from records.tournaments import SprtBounds


@dataclass
class World:
    """Each set-up favours a side (sd `lopsided`) and suits each entrant more or less (sd `taste`), in Elo."""

    elo: dict
    lopsided: float = 0
    taste: float = 0

    def table(self, pairs, chance, endless=False, prior=None):
        """`pairs` is by pairing. The same `chance` gives the same set-ups and results, however many are played."""
        names, seed = list(self.elo), int(chance)
        most = max(pairs.values())
        side = np.random.default_rng([seed, 0]).normal(-50, self.lopsided, most)
        strength = np.array(list(self.elo.values())) + np.random.default_rng([seed, 1]).normal(
            0, self.taste, (most, len(names))
        )
        parts = []
        for (first, second), count in pairs.items():
            for doctor, plague in (map(names.index, seats) for seats in ((first, second), (second, first))):
                expected = 1 / (1 + 10 ** (-(strength[:count, doctor] - strength[:count, plague] + side[:count]) / 400))
                score = (
                    expected if endless else np.random.default_rng([seed, 2, doctor, plague]).random(count) < expected
                )
                parts.append((np.full(count, doctor), np.full(count, plague), score * 1.0, np.arange(count)))
        return Table(names, Games(len(names), *map(np.concatenate, zip(*parts, strict=True))), prior)

    def round_robin(self, pairs):
        return dict.fromkeys(combinations(self.elo, 2), pairs)


FIELD = {f"gen{number}": 40 * number for number in range(6)}
WORLDS = {
    "plain": World(FIELD),
    "two entrants": World({"a": 0, "b": 50}, 150, 100),
    "lopsided set-ups": World(FIELD, lopsided=400),
    "entrants suit different set-ups": World(FIELD, 100, taste=200),
    "a field 800 above random": World({"random": -700} | FIELD, 100, 50),
}


def coverage(world, runs):
    """The share of intervals that hold the truth, and the narrowest half-width."""
    truth = world.table(world.round_robin(100_000), 10**6, endless=True, prior=0).fit.elo
    hits, narrowest = [], np.inf
    for seed in range(runs):
        table = world.table(world.round_robin(50), seed)
        errors = dict(zip(table.names, table.contrasts @ (table.fit.elo - truth), strict=True))
        hits += [row.rating.low <= row.rating.elo - errors[row.name] <= row.rating.high for row in table.rows]
        narrowest = min(narrowest, *(row.rating.margin for row in table.rows))
    return np.mean(hits), narrowest


def chain_coverage(runs):
    """51 generations that each score 70% in 50 pairs against the one before: the coverage, and the mean slope."""
    truth = np.arange(51) * 400 * np.log10(7 / 3)
    world, hits, slopes = World({f"gen{number}": elo for number, elo in enumerate(truth)}), [], []
    for seed in range(runs):
        table = world.table(dict.fromkeys(pairwise(world.elo), 50), seed)
        errors = dict(zip(table.names, table.contrasts @ (table.fit.elo - [*truth, 0]), strict=True))
        hits += [row.rating.low <= row.rating.elo - errors[row.name] <= row.rating.high for row in table.rows]
        slopes.append(np.polyfit(truth, table.fit.elo[:51], 1)[0])
    return np.mean(hits), np.mean(slopes)


def two_families(runs, separate=True):
    """Six entrants 100 apart: the weaker four play dealt games (Doctor −300), the stronger four book games (Doctor 0).

    Schedules are unbalanced: the stronger of two has Doctor in three quarters of their games. Returns the coverage
    of the entrants' intervals and of the advantages', and the mean error of the gap from the first entrant to the last.
    """
    truth, advantages = 100.0 * np.arange(6), np.array([-300, 0])
    cells = [
        (*seats, family, count)
        for family, field, games in ((0, range(4), 120), (1, range(2, 6), 60))
        for weaker, stronger in combinations(field, 2)
        for seats, count in (((stronger, weaker), games * 3 // 4), ((weaker, stronger), games // 4))
    ]
    *columns, counts = np.array(cells).T
    doctor, plague, family = (np.repeat(column, counts) for column in columns)
    setup = np.concatenate([np.arange(count) for count in counts]) + family * counts.max()
    expected = 1 / (1 + 10 ** (-(truth[doctor] - truth[plague] + advantages[family]) / 400))
    hits, side_hits, errors = [], [], []
    for seed in range(runs):
        score = (np.random.default_rng(seed).random(len(expected)) < expected) * 1.0
        table = Table(list("abcdef"), Games(6, doctor, plague, score, setup, family if separate else None))
        error = table.fit.elo[:6] - truth
        by_name = dict(zip(table.names, table.contrasts.dense()[:, :6] @ error, strict=True))
        hits += [abs(by_name[row.name]) <= row.rating.margin for row in table.rows]
        side_hits += [rating.low <= advantages[number] <= rating.high for number, rating in table.advantages.items()]
        errors.append(error[-1] - error[0])
    return np.mean(hits), np.mean(side_hits), np.mean(errors)


def pair_elo(chances, normalized):
    """The true Elo of a match, given the chances [set-ups, 2] of winning each game of a pair."""
    score = chances.mean()
    variance = chances.mean(1).var() + (chances * (1 - chances)).mean() / 2
    return (
        (score - 0.5) / (2 * variance) ** 0.5 * 800 / np.log(10) if normalized else 400 * np.log10(score / (1 - score))
    )


def normalized_coverage(gap, runs, pairs=200):
    """The true normalized Elo at this gap with Doctor at −300, and the share of intervals that hold it."""
    chances = 1 / (1 + 10 ** (-(gap + np.array([[-300, 300]])) / 400))
    truth, wins = pair_elo(chances, True), (np.random.default_rng(0).random((runs, pairs, 2)) < chances).sum(2)
    ratings = [normalized_elo(np.bincount(2 * match, minlength=5).tolist()) for match in wins]
    return truth, np.mean([rating.low <= truth <= rating.high for rating in ratings])


def forecast_ratio(bounds, gap, runs, after=50):
    """Over tests still undecided after so many pairs: percentiles 10, 50 and 90 of forecast / real pairs left."""
    chance, ratios = np.random.default_rng(0), []
    for _ in range(runs):
        test, number, forecast = SequentialTest(bounds), 0, None
        while test.verdict is Verdict.UNDECIDED:
            if number == after:
                forecast = pairs_to_verdict(test)
            for won in chance.random(2) < 1 / (1 + 10 ** (-gap / 400)):
                test.add(number, 2 * int(won), number)
            number += 1
        if forecast:
            ratios.append(forecast / (number - after))
    return np.percentile(ratios, [10, 50, 90])


def sprt_errors(bounds, runs, lopsided=0):
    """The rates of a false `better` at elo0 and of a false `not-better` at elo1, and the mean pairs."""
    chance, rates, lengths = np.random.default_rng(0), [], []
    sides = chance.normal(-50, lopsided, 2000)

    def chances(gap, side):
        return 1 / (1 + 10 ** (-(gap + np.stack([side, -side], 1)) / 400))

    for elo, wrong in ((bounds.elo0, Verdict.BETTER), (bounds.elo1, Verdict.NOT_BETTER)):
        gaps = np.linspace(-50, 600, 1301)  # The hypothesis is about the score, so find the gap that gives it.
        gap = np.interp(elo, [pair_elo(chances(gap, sides), bounds.normalized) for gap in gaps], gaps)
        errors = 0
        for _ in range(runs):
            test, number = SequentialTest(bounds), 0
            while test.verdict is Verdict.UNDECIDED:
                for won in chance.random(2) < chances(gap, chance.choice(sides, 1))[0]:
                    test.add(number, 2 * int(won), number)
                number += 1
            errors += test.verdict is wrong
            lengths.append(number)
        rates.append(errors / runs)
    return *rates, np.mean(lengths)


def games_to_target(target, seed):
    """The games that 24 generations 40 Elo apart need, and the true errors then: planned, and as a round-robin."""
    world = World({f"gen{number}": 40 * number for number in range(24)})
    pairs = world.round_robin(0)
    plan = planning.first_round(list(world.elo), list(pairs))
    while plan:
        pairs |= plan
        planned = world.table({pairing: count for pairing, count in pairs.items() if count}, seed)
        plan = planning.next_round(planned, pairs, target, 5000)
    tables = (world.table(world.round_robin(count), seed) for count in range(4, 5000))
    even = next(table for table in tables if max(row.rating.margin for row in table.rows) <= target)
    truth = 40 * (np.arange(24) - 11.5)
    return [(len(table.games.score), np.mean((table.fit.elo[:-1] - truth) ** 2)) for table in (planned, even)]


if __name__ == "__main__":
    for name, world in WORLDS.items():
        print("{}: coverage {:.1%}, narrowest ±{:.0f}".format(name, *coverage(world, 1000)))
    for separate in (True, False):
        figures = "coverage {:.1%}, of advantages {:.1%}, bias {:+.1f}".format(*two_families(1000, separate))
        print(f"{'a side term for each family' if separate else 'one side term'}: {figures}")
    print("a chain of 51: coverage {:.1%}, slope {:.3f}".format(*chain_coverage(1000)))
    for normalized, lopsided in product((False, True), (0, 400)):
        errors = sprt_errors(SprtBounds(0, 100 if normalized else 50, normalized=normalized), 1000, lopsided)
        figures = "false better {:.1%}, false not-better {:.1%}, {:.0f} pairs".format(*errors)
        print(f"{'normalized' if normalized else 'logistic'}, sd {lopsided}: {figures}")
    for gap in (0, 100, 400):
        print("normalized Elo {:.0f}: coverage {:.1%}".format(*normalized_coverage(gap, 10_000)))
    print("forecast / real pairs: {:.2f}, {:.2f}, {:.2f}".format(*forecast_ratio(SprtBounds(0, 50), 50, 1000)))
    for target in (40, 25):
        (planned, planned_error), (even, even_error) = np.mean([games_to_target(target, seed) for seed in range(20)], 0)
        errors = f"rms {planned_error**0.5:.1f} against {even_error**0.5:.1f}"
        print(f"±{target}: {planned:.0f} games against {even:.0f}, {planned / even:.0%}; {errors}")
