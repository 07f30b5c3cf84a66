"""Simulated runs of known strength. `python -m tests.arena.ratings.runs` prints the rates in docs/ratings.md."""

import numpy as np

from arena.ratings import Conclusions, generations_of
from arena.ratings.model import Games
from arena.ratings.table import Table
from records.entrants import Entrant, EntrantKind
from records.lineage import Lineage


def simulated(runs, seed, pairs_each=150, parents=None):
    """The table and the rows of runs, given each one's true Elos. Opponents are drawn at random, to about ±30."""
    chance = np.random.default_rng(seed)
    places = [(f"{run}{number}", run, number) for run, elos in runs.items() for number in range(len(elos))]
    lineages = {
        name: Lineage(Entrant(name, EntrantKind.NETWORK, number), run, (parents or {}).get(name))
        for name, run, number in places
    }
    elo, n = np.concatenate(list(runs.values())), len(lineages)
    first = np.repeat(np.arange(n), pairs_each)
    second = (first + chance.integers(1, n, len(first))) % n
    doctor, plague = np.r_[first, second], np.r_[second, first]
    score = chance.random(len(doctor)) < 1 / (1 + 10 ** ((elo[plague] - elo[doctor]) / 400))
    table = Table(list(lineages), Games(n, doctor, plague, score.astype(float), np.tile(np.arange(len(first)), 2)))
    return table, generations_of(table, lineages)


def summary(runs, seed=0, parents=None):
    return " ".join(Conclusions(*simulated(runs, seed, parents=parents)).sentences())


def share(holds, runs, count):
    return np.mean([holds(*simulated(runs, seed)) for seed in range(count)])


def has_flag(kind=None):
    return lambda _table, rows: any(row.flag and kind in (None, row.flag) for row in rows)


def main():
    rising = 12.0 * np.arange(30)
    for count in (10, 50, 200):
        print(f"{count} equals: any flag in {share(has_flag(), {'a': np.zeros(count)}, 400):.1%} of runs")
    print(f"50 equals: any surprise in {share(lambda table, _: bool(table.surprises), {'a': np.zeros(50)}, 400):.1%}")
    print(f"6 equals: any surprise in {share(lambda table, _: bool(table.surprises), {'a': np.zeros(6)}, 400):.1%}")
    print(f"30 rising by 12: a regression in {share(has_flag('regression'), {'a': rising}, 400):.1%}")
    for fall in (60, 100, 150):
        runs = {"a": np.where(np.arange(30) == 15, rising[14] - fall, rising)}
        print(f"a fall of {fall}: flagged in {share(lambda _, rows: rows[15].flag == 'regression', runs, 400):.1%}")
    for name, elos in (("rising", rising), ("level from 15", np.minimum(24.0 * np.arange(30), 360))):
        stopped = np.mean(["stopped improving" in summary({"a": elos}, seed) for seed in range(200)])
        print(f"{name}: said to have stopped in {stopped:.1%}")


if __name__ == "__main__":
    main()
