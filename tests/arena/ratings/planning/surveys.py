"""Simulated calls of `rate --minutes`, and whether what `generations` says after them is true.

`python -m tests.arena.ratings.planning.surveys [COUNT [FIRST_SEED]]` prints the figures in docs/validation.md.
"""

import sys

import numpy as np

from arena.ratings import LADDER, Conclusions, Goal
from arena.ratings.trends.findings import Claim
from arena.scheduler.formats import Survey
from tests.arena.ratings.planning.fields import Field, curve
from tests.arena.ratings.runs import lineages_of

FALL, FALL_LENGTH = 200, 5


def field_with_a_fall(runs, size, seed):
    """Return a field, each checkpoint's true trend by name, and the names of the checkpoints that fell."""
    random = np.random.default_rng([seed, runs, size])
    shapes = random.choice(["rising", "levelling", "peaked"], runs)
    trends = {f"run{k}": 400 + curve(shape, size, random) for k, shape in enumerate(shapes)}
    elos = {run: trend + random.normal(0, random.choice([0, 8, 15]), size) for run, trend in trends.items()}
    start = random.integers(1, size - FALL_LENGTH)
    elos["run0"][start : start + FALL_LENGTH] -= FALL
    field = Field(elos, seed, {name: elo and elo + random.normal(0, 60) for name, elo in LADDER.items()})
    trend = dict(zip(field.checkpoints, np.concatenate(list(trends.values())), strict=True))
    return field, trend, field.runs[0][start : start + FALL_LENGTH]


def survey_in(field, budget, error=30, seed=0, pairs_begun=None):
    goal = Goal(
        targets=field.checkpoints,
        error=error,
        opponents=list(field.elo),
        linked=["random"],
        predecessors=field.parents,
        guesses=LADDER,
    )
    options = {"runs": field.runs, "parents": field.parents, "seed": seed, "games_guessed": budget}
    return Survey(goal, field.log, pairs_begun or {}, {}, **options)


def conclusions_in(field):
    """Return the Elo table, and what `generations` concludes from it."""
    table = field.log.table(set(field.elo))
    places = [(name, name.partition("-")[0], k) for run in field.runs for k, name in enumerate(run)]
    return table, Conclusions(table, lineages_of(places))


def regressions_in(conclusions):
    return {name for each in conclusions.findings if each.claim is Claim.REGRESSION for name in each.subjects}


def figures(seed, runs=5, size=200, budget=15_000):
    """Play one survey, and judge the trends and regressions. As in the table, errors are measured from the baseline."""
    field, trend, fallen = field_with_a_fall(runs, size, seed)
    games = field.play(survey_in(field, budget, seed=seed), budget)
    table, conclusions = conclusions_in(field)
    fitted = {row.name: row.rating.elo for row in table.rows}
    shift = sum(weight * (fitted[name] - field.elo[name]) for name, weight in table.baseline.items())
    rows = [row for row in conclusions.rows if row.trend is not None and row.group == 1]
    found = regressions_in(conclusions)
    return {
        "games": games,
        "checkpoints rated": sum(row.elo is not None for row in conclusions.rows),
        "groups": len({row.group for row in conclusions.rows if row.group}),
        "median margin": np.median([row.trend_rating.margin for row in rows]),
        "covered %": 100 * np.mean([row.trend_low <= trend[row.name] + shift <= row.trend_high for row in rows]),
        "fall found %": 100 * bool(found.intersection(fallen)),
        "at its first checkpoint %": 100 * (fallen[0] in found),
        "false regressions": len(found.difference(fallen)),
    }


def main(count=40, first_seed=0):
    rows = []
    for seed in range(first_seed, first_seed + count):
        rows.append(figures(seed))
        print(seed, *(f"{value:.1f}" for value in rows[-1].values()), file=sys.stderr, flush=True)
    for key in rows[0]:
        values = [row[key] for row in rows]
        print(f"{key}: {np.mean(values):.1f} ± {np.std(values) / count**0.5:.1f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
