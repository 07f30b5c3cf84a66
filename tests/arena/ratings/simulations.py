"""Seeded simulations of the ratings.

`python -m tests.arena.ratings.simulations [intervals] [tests] [costs]` prints the figures of docs/validation.md.
"""

import sys
from collections import defaultdict
from dataclasses import dataclass, replace
from itertools import combinations, pairwise, product

import numpy as np

from arena.ratings.fit.model import Games
from arena.ratings.sprt.forecast import pairs_to_verdict
from arena.ratings.sprt.pentanomial import normalized_elo
from arena.ratings.sprt.sequential import SequentialTest, Verdict
from arena.ratings.tables.table import RatingTable
from records.db.tournaments import SprtBounds
from tests.arena.ratings.leagues import BOOK, INDEPENDENT, League, generations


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
        return RatingTable(names, Games(len(names), *map(np.concatenate, zip(*parts, strict=True))), prior)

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


def coverage(world, trials):
    """Return the share of intervals that contain the true Elo, and the narrowest half-width."""
    truth = world.table(world.round_robin(100_000), 10**6, endless=True, prior=0).fit.elo
    hits, narrowest = [], np.inf
    for seed in range(trials):
        table = world.table(world.round_robin(50), seed)
        errors = dict(zip(table.names, table.contrasts @ (table.fit.elo - truth), strict=True))
        hits += [row.rating.low <= row.rating.elo - errors[row.name] <= row.rating.high for row in table.rows]
        narrowest = min(narrowest, *(row.rating.margin for row in table.rows))
    return np.mean(hits), narrowest


def chain_coverage(trials):
    """Return the coverage and mean slope for 51 generations that each score 70% in 50 pairs against the one before."""
    truth = np.arange(51) * 400 * np.log10(7 / 3)
    world, hits, slopes = World({f"gen{number}": elo for number, elo in enumerate(truth)}), [], []
    for seed in range(trials):
        table = world.table(dict.fromkeys(pairwise(world.elo), 50), seed)
        errors = dict(zip(table.names, table.contrasts @ (table.fit.elo - [*truth, 0]), strict=True))
        hits += [row.rating.low <= row.rating.elo - errors[row.name] <= row.rating.high for row in table.rows]
        slopes.append(np.polyfit(truth, table.fit.elo[:51], 1)[0])
    return np.mean(hits), np.mean(slopes)


def two_families(trials, separate=True):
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
    for seed in range(trials):
        score = (np.random.default_rng(seed).random(len(expected)) < expected) * 1.0
        table = RatingTable(list("abcdef"), Games(6, doctor, plague, score, setup, family if separate else None))
        error = table.fit.elo[:6] - truth
        by_name = dict(zip(table.names, table.contrasts.dense()[:, :6] @ error, strict=True))
        hits += [abs(by_name[row.name]) <= row.rating.margin for row in table.rows]
        side_hits += [rating.low <= advantages[number] <= rating.high for number, rating in table.advantages.items()]
        errors.append(error[-1] - error[0])
    return np.mean(hits), np.mean(side_hits), np.mean(errors)


def pair_elo(chances, normalized):
    """Return the true Elo of a match, given the chances (shape [set-ups, 2]) of winning each game of a pair."""
    score = chances.mean()
    variance = chances.mean(1).var() + (chances * (1 - chances)).mean() / 2
    return (
        (score - 0.5) / (2 * variance) ** 0.5 * 800 / np.log(10) if normalized else 400 * np.log10(score / (1 - score))
    )


def normalized_coverage(gap, trials, pairs=200):
    """Return the true normalized Elo at this gap with Doctor at −300, and the share of intervals that contain it."""
    chances = 1 / (1 + 10 ** (-(gap + np.array([[-300, 300]])) / 400))
    truth, wins = pair_elo(chances, True), (np.random.default_rng(0).random((trials, pairs, 2)) < chances).sum(2)
    ratings = [normalized_elo(np.bincount(2 * match, minlength=5).tolist()) for match in wins]
    return truth, np.mean([rating.low <= truth <= rating.high for rating in ratings])


def forecast_ratio(bounds, gap, trials, after=50):
    """Return percentiles 10, 50 and 90 of forecast / actual pairs left, over tests undecided after `after` pairs."""
    chance, ratios = np.random.default_rng(0), []
    for _ in range(trials):
        test, number, forecast = SequentialTest(bounds), 0, None
        while test.verdict is Verdict.UNDECIDED:
            if number == after:
                forecast = pairs_to_verdict(test)
            for won in chance.random(2) < 1 / (1 + 10 ** (-gap / 400)):
                test.add(number, 2 * int(won), number, number)
            number += 1
        if forecast:
            ratios.append(forecast / (number - after))
    return np.percentile(ratios, [10, 50, 90])


def sprt_errors(bounds, trials, lopsided=0):
    """Return the rates of a false `better` at elo0 and of a false `not-better` at elo1, and the mean number
    of pairs.
    """
    chance, rates, lengths = np.random.default_rng(0), [], []
    sides = chance.normal(-50, lopsided, 2000)

    def chances(gap, side):
        return 1 / (1 + 10 ** (-(gap + np.stack([side, -side], 1)) / 400))

    for elo, wrong in ((bounds.elo0, Verdict.BETTER), (bounds.elo1, Verdict.NOT_BETTER)):
        gaps = np.linspace(-50, 600, 1301)  # The hypothesis is about the score, so find the gap that gives it.
        gap = np.interp(elo, [pair_elo(chances(gap, sides), bounds.normalized) for gap in gaps], gaps)
        errors = 0
        for _ in range(trials):
            test, number = SequentialTest(bounds), 0
            while test.verdict is Verdict.UNDECIDED:
                for won in chance.random(2) < chances(gap, chance.choice(sides, 1))[0]:
                    test.add(number, 2 * int(won), number, number)
                number += 1
            errors += test.verdict is wrong
            lengths.append(number)
        rates.append(errors / trials)
    return *rates, np.mean(lengths)


def reused_starts(bounds, starts, trials):
    """Run SPRTs at elo0 on only `starts` openings, and return the shares that end `better` and undecided."""
    verdicts = []
    for seed in range(trials):
        chance, test = np.random.default_rng(seed), SequentialTest(bounds)
        leads = chance.normal(bounds.elo0, 150, starts)
        while test.verdict is Verdict.UNDECIDED and not test.is_exhausted:
            number = test.next_number
            for won in chance.random(2) < 1 / (1 + 10 ** (-leads[number % starts] / 400)):
                test.add(number, 2 * int(won), number, number % starts)
        verdicts.append(test.verdict)
    return verdicts.count(Verdict.BETTER) / trials, verdicts.count(Verdict.UNDECIDED) / trials


def cost_of_rating(count, trials, openings=BOOK, span=600):
    """Measure, in each trial, the cost of rating `count` generations to ±30, and then one stronger newcomer."""
    figures, names = defaultdict(list), [f"gen{number}" for number in range(count)]
    for seed in range(trials):
        league = generations(count, span, seed, openings)
        assert league.rate().reached
        games, batches = league.games, len(league.batches)
        figures["games each"].append(games / count)
        figures["batches"].append(batches)
        figures["first estimate over games"].append(league.forecasts[0] / games)
        figures["covered"].append(np.mean(league.covered(names)))
        figures["slope on the truth"].append(league.slope(names) if count > 1 else 1)
        figures["planning over play at 30 games/s"].append(league.planning_seconds / (games / 30))
        league.elo["new"] = league.elo[names[-1]] + span / count
        assert league.rate().reached
        figures["newcomer's games"].append(league.games - games)
        figures["of those among the old"].append(league.games - games - league.games_of("new"))
        figures["newcomer covered"].append(league.covered(["new"])[0])
    return figures


def own_openings_coverage(pairs, trials, size=5003):
    """Return the coverage in round-robins of six entrants, where each pairing plays `pairs` openings of its own."""
    leagues = [League(FIELD, seed, replace(BOOK, size=size)) for seed in range(trials)]
    for league in leagues:
        league.play(dict.fromkeys(combinations(FIELD, 2), pairs))
    return np.mean([league.covered(FIELD) for league in leagues])


def print_intervals():
    for name, world in WORLDS.items():
        print(f"{name}: coverage {coverage(world, 1000)[0]:.1%}")
    for separate in (True, False):
        figures = "coverage {:.1%}, of advantages {:.1%}, bias {:+.1f}".format(*two_families(1000, separate))
        print(f"{'a side term for each family' if separate else 'one side term'}: {figures}")
    print("a chain of 51: coverage {:.1%}, slope {:.3f}".format(*chain_coverage(1000)))
    for pairs in (5, 50):
        print(f"own openings, {pairs} pairs: coverage {own_openings_coverage(pairs, 1000):.1%}")


def print_tests():
    for normalized, lopsided in product((False, True), (0, 400)):
        errors = sprt_errors(SprtBounds(0, 100 if normalized else 50, normalized=normalized), 1000, lopsided)
        figures = "false better {:.1%}, false not-better {:.1%}, {:.0f} pairs".format(*errors)
        print(f"{'normalized' if normalized else 'logistic'}, sd {lopsided}: {figures}")
    for gap in (0, 100, 400):
        print("normalized Elo {:.0f}: coverage {:.1%}".format(*normalized_coverage(gap, 10_000)))
    print("forecast / real pairs: {:.2f}, {:.2f}, {:.2f}".format(*forecast_ratio(SprtBounds(0, 50), 50, 1000)))
    for starts in (2, 10, 100):
        figures = "better {:.1%}, undecided {:.1%}".format(*reused_starts(SprtBounds(0, 50), starts, 300))
        print(f"{starts} starting positions: {figures}")


def print_costs():
    cases = [(50, 100, BOOK), (200, 10, BOOK), (12, 100, BOOK), (1, 100, BOOK), (50, 30, INDEPENDENT), (2000, 1, BOOK)]
    for count, trials, openings in cases:
        print(f"{count} generations, {trials} trials, {openings}")
        for name, values in cost_of_rating(count, trials, openings, span=min(600, 12 * count)).items():
            print(f"    {name}: mean {np.mean(values):.4g}, at most {max(values):.4g}", flush=True)


if __name__ == "__main__":
    parts = {"intervals": print_intervals, "tests": print_tests, "costs": print_costs}
    for part in sys.argv[1:] or parts:
        parts[part]()
