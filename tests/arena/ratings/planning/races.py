"""Simulated calls of `best`, and whether what it says about the strongest entrant is true.

`python -m tests.arena.ratings.planning.races [COUNT [SIZE [GAMES [TRUTH...]]]]` prints the tables in
docs/validation.md. With GAMES above 0, each race plays that many games instead of stopping at the default tolerance.
"""

import math
import sys

import numpy as np

from arena.ratings.fit.model import ELO
from arena.scheduler.formats import Race
from arena.scheduler.options import PAIRS_CAP, TOLERANCE
from tests.arena.ratings.planning.fields import Field, curve

TRUTHS = ("rising", "plateau", "peaked", "runs", "outlier", "collapses", "equal", "unrelated")


def field_of(truth, size, seed):
    """Return a field of one kind. None of the kinds is drawn from the race's prior."""
    random = np.random.default_rng([seed, size, TRUTHS.index(truth)])
    scatter = random.choice([5, 15, 30])

    def run(shape, length=size):
        return curve(shape, length, random) + random.normal(0, scatter, length)

    if truth == "runs":
        shapes = random.choice(["rising", "levelling", "peaked"], 4)
        return Field({f"run{k}": run(shape, size // 4) for k, shape in enumerate(shapes)}, seed)
    if truth == "unrelated":
        return Field({f"run{k}": [elo] for k, elo in enumerate(random.uniform(-1, 1, size) * 6 * scatter)}, seed)
    elos = run({"plateau": "levelling", "collapses": "levelling", "outlier": "flat", "equal": "flat"}.get(truth, truth))
    if truth == "equal":
        elos = random.normal(0, 1e-3, size)
    elif truth == "outlier":
        elos = random.normal(0, 5, size)
        elos[random.integers(size)] += random.uniform(50, 250)
    elif truth == "collapses":
        elos -= (random.random(size) < 0.05) * random.uniform(200, 800, size)
    return Field({"run": elos}, seed)


def race_in(field, tolerance=TOLERANCE, budget=math.inf, seed=0, pairs_begun=None):
    options = {"tolerance": tolerance, "max_pairs": PAIRS_CAP, "seed": seed, "games_guessed": budget}
    return Race(field.checkpoints, field.runs, field.log, pairs_begun or {}, {}, **options)


def halving_loss(elo, games, repeats=100):
    """Return the mean loss of an idealised sequential halving, in which every game is between equals and rates both."""
    random, rounds = np.random.default_rng(0), math.ceil(math.log2(len(elo)))
    alive, sums = np.tile(elo, (repeats, 1)), np.zeros((repeats, len(elo)))
    for _ in range(rounds):
        each = 2 * games / rounds / alive.shape[1]
        sums = sums + random.normal(each * alive, 2 * ELO * each**0.5)
        kept = np.argsort(-sums, axis=1)[:, : math.ceil(alive.shape[1] / 2)]
        alive, sums = np.take_along_axis(alive, kept, 1), np.take_along_axis(sums, kept, 1)
    return elo.max() - alive.mean()


def figures(truth, size, seed, budget=math.inf):
    """Play one race, and return what it stated beside what is true. Ratings are measured from the field's mean."""
    field = field_of(truth, size, seed)
    race = race_in(field, TOLERANCE if math.isinf(budget) else 1e-3, budget, seed)
    games, state = field.play(race, budget), race.outcome
    elo = np.array([field.elo[name] for name in state.names])
    pick, samples = state.pick, state.samples[:, state.pick]
    low, high = np.quantile(samples, [0.025, 0.975])
    leaders = np.argsort(-state.chances)[:5]
    return {
        "games": games,
        "stated loss": state.expected_loss,
        "true loss": elo.max() - elo[pick],
        "halving's loss": halving_loss(elo, games),
        "pick's chance %": 100 * state.chances[pick],
        "pick is best %": 100 * (elo.argmax() == pick),
        "top 5's chance %": 100 * state.chances[leaders].sum(),
        "best in top 5 %": 100 * (elo.argmax() in leaders),
        "rating's bias": samples.mean() - (elo[pick] - elo.mean()),
        "covered %": 100 * (low <= elo[pick] - elo.mean() <= high),
    }


def main(count=50, size=200, games=0, *truths):
    for index, truth in enumerate(truths or TRUTHS):
        rows = [figures(truth, int(size), seed, int(games) or math.inf) for seed in range(int(count))]
        columns = {key: [row[key] for row in rows] for key in rows[0]}
        if not index:
            print("| truth |", " | ".join(columns), "|")
        cells = (f"{np.mean(each):.0f} ± {np.std(each) / len(each) ** 0.5:.0f}" for each in columns.values())
        print(f"| {truth} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
