"""Simulated sweeps over settings and seeds, of known strength, and whether what `compare` says of them is true.

`python -m tests.arena.ratings.seed_sweeps [COUNT]` prints the table in docs/validation.md, from COUNT sweeps.
"""

import sys
from collections import Counter, defaultdict
from dataclasses import replace
from itertools import product

import numpy as np

from arena.ratings import Scope, Standings, compare, experiment_of
from records.db.entrants import Entrant, EntrantKind
from records.db.lineage import Lineage
from tests.arena.ratings.runs import random_curve, rated

SEEDS, SPREADS = (1, 2, 3, 5), (0, 30, 80)
EQUAL_SETTINGS, WORSE_BY = ("a", "b", "c", "d"), 250
STEPS = (0, 100, 200, 300, 400)


def standings_of(table, entrants, **details):
    """Standings as the database gives them. Each entrant's parent is the one before it in its run."""
    lineages, previous = {}, {}
    for each in entrants:
        if each.run_name:
            lineages[each.name] = Lineage(each, each.run_name, previous.get(each.run_name))
            previous[each.run_name] = each.name
    everyone = {each.name: each for each in entrants}
    return Standings(table, Scope(), ["dealt"], everyone, lineages, Counter(), Counter(), {}, {}, Counter(), **details)


def sweep(runs, seed=0, pairs_each=80, attributes=lambda _run, _step: {}):
    """Rate runs named like `a1`, for setting `a` and seed 1, given each one's true Elo by step."""
    entrants = [
        Entrant(
            f"{run}-{step}",
            EntrantKind.NETWORK,
            run_name=run,
            step=step,
            attributes={"setting": run[:-1], "seed": int(run[-1])} | attributes(run, step),
        )
        for run, elos in runs.items()
        for step in elos
    ]
    elos = {each.name: runs[each.run_name][each.step] for each in entrants}
    return standings_of(rated(elos, np.random.default_rng(seed), pairs_each), entrants)


def random_sweep(seed, spread, settings, seeds):
    """Return the experiment of a sweep, and each setting's true mean at the last step, on the table's scale.

    A seed's luck and a setting's deficit both grow through the run, and checkpoints scatter about their run's curve.
    """
    chance = np.random.default_rng([seed, 1])
    curve = random_curve(chance.choice(["rising", "levelling", "flat"]), chance)
    scatter, runs = chance.choice([0, 8, 15]), {}
    for setting, number in product(settings, range(seeds)):
        gap = chance.normal(0, spread) - WORSE_BY * (setting == "worse")
        progress = {step: step / STEPS[-1] for step in STEPS}
        runs[f"{setting}{number}"] = {s: curve(x) + gap * x + chance.normal(0, scatter) for s, x in progress.items()}
    standings = sweep(runs, seed)
    table, entrants = standings.table, standings.entrants
    errors = {
        row.name: row.rating.elo - runs[entrants[row.name].run_name][entrants[row.name].step] for row in table.rows
    }
    top = curve(1.0) + table.weights @ [errors[name] for name in table.names]
    return experiment_of(standings, by="setting"), {each: top - WORSE_BY * (each == "worse") for each in settings}


def compared(experiment, **seeds):
    """Compare some settings of a sweep, each by the given number of its seeds."""
    return compare(replace(experiment, groups={name: experiment.groups[name][:count] for name, count in seeds.items()}))


def outcomes(seed, spread):
    """Yield what happened in one sweep, as (seeds in each group, question, whether it did)."""
    experiment, truth = random_sweep(seed, spread, (*EQUAL_SETTINGS, "worse"), max(SEEDS))
    for seeds in SEEDS:
        yield seeds, "leader among 2 equals", compared(experiment, a=seeds, b=seeds).leader is not None
        yield seeds, "leader among 2 equals", compared(experiment, c=seeds, d=seeds).leader is not None
        yield seeds, "leader against 5 seeds of an equal", compared(experiment, a=seeds, c=5).leader is not None
        yield seeds, "leader among 3 equals", compared(experiment, a=seeds, b=seeds, c=seeds).leader is not None
        four = compared(experiment, **dict.fromkeys(EQUAL_SETTINGS, seeds))
        yield seeds, "leader among 4 equals", four.leader is not None
        unequal = compared(experiment, a=seeds, worse=seeds)
        yield seeds, "better setting named", unequal.leader == "a"
        yield seeds, "worse setting named", unequal.leader == "worse"
        for group in four.groups:
            yield seeds, "interval covers", group.low <= truth[group.name] <= group.high


def main(count):
    found = defaultdict(list)
    for seed in range(count):
        spread = SPREADS[seed % len(SPREADS)]
        for seeds, question, happened in outcomes(seed, spread):
            found[question, spread, seeds].append(happened)
    print(f"| {count} sweeps | sd between seeds | {' | '.join(map(str, SEEDS))} |")
    for question, spread in product(dict.fromkeys(key[0] for key in found), SPREADS):
        shares = (f"{np.mean(found[question, spread, seeds]):.1%}" for seeds in SEEDS)
        print(f"| {question} | {spread} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 630)
