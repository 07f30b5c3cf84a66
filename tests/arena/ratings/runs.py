"""Simulated runs of known strength, and whether what `generations` says of them is true.

`python -m tests.arena.ratings.runs [COUNT]` prints the tables in docs/validation.md, from COUNT leagues of each shape.
"""

import sys
from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from arena.ratings import Conclusions, generations_of
from arena.ratings.fit.model import Games
from arena.ratings.sprt.gates import Gate
from arena.ratings.sprt.sequential import SequentialTest, Verdict
from arena.ratings.tables.table import RatingTable
from arena.ratings.trends.findings import NEGLIGIBLE, Claim
from records.db.entrants import Entrant, EntrantKind
from records.db.lineage import Lineage
from records.db.tournaments import SprtBounds

SHAPES = ("rising", "levelling", "flat", "peaked", "gated", "damaged")
SIZES = (2, 3, 4, 6, 10, 20, 50, 200)


def lineages_of(places, parents=None, axis="generation"):
    """Lineages as the database gives them, for each checkpoint's name, run and number on `axis`."""
    parents, found, previous = parents or {}, {}, {}
    for name, run, number in places:
        entrant = Entrant(name, EntrantKind.NETWORK, parent_identity=parents.get(name), **{axis: number})
        found[name] = Lineage(entrant, run, parents.get(name, previous.get(run)))
        previous[run] = name if run else None
    return found


def expected_score(lead):
    return 1 / (1 + 10 ** (-lead / 400))


def table_of_pairs(elos, first, second, chance):
    """The table after one pair of games between each entry of `first` and of `second`, which index `elos`."""
    elo, doctor, plague = np.array(list(elos.values())), np.r_[first, second], np.r_[second, first]
    score = chance.random(len(doctor)) < expected_score(elo[doctor] - elo[plague])
    return RatingTable(
        list(elos), Games(len(elo), doctor, plague, score.astype(float), np.tile(np.arange(len(first)), 2))
    )


def rated(elos, chance, pairs_each=80):
    """The table of entrants with these true Elos, to about ±30. Opponents are drawn, and near ones more often."""
    elo = np.array(list(elos.values()), float)
    appeal = (1 / (1 + ((elo[:, None] - elo) / 250) ** 4)) * (1 - np.eye(len(elo)))
    second = np.concatenate([chance.choice(len(elo), pairs_each, p=row / row.sum()) for row in appeal])
    return table_of_pairs(elos, np.repeat(np.arange(len(elo)), pairs_each), second, chance)


def concluded(runs, seed=0, parents=None, axis="generation", pairs_each=150):
    """The conclusions about runs, given each one's true Elos as a list, or by number on `axis`."""
    runs = {run: elos if isinstance(elos, dict) else dict(enumerate(elos)) for run, elos in runs.items()}
    places = [(f"{run}{number}", run, number) for run, elos in runs.items() for number in elos]
    table = rated({name: runs[run][number] for name, run, number in places}, np.random.default_rng(seed), pairs_each)
    return table, Conclusions(table, lineages_of(places, parents, axis))


def simulated(runs, seed, parents=None):
    table, conclusions = concluded(runs, seed, parents)
    return table, conclusions.rows


def summary(runs, seed=0, **options):
    return " ".join(concluded(runs, seed, **options)[1].sentences())


def share(holds, runs, count):
    return np.mean([holds(*simulated(runs, seed)) for seed in range(count)])


def has_flag(kind=None):
    return lambda _table, rows: any(row.flag and kind in (None, row.flag) for row in rows)


@dataclass
class TrueRun:
    """A run as it really is. `level` is its strength at any step, without the scatter of single checkpoints."""

    name: str
    shape: str
    steps: dict
    elos: dict
    level: object
    parents: dict = field(default_factory=dict)
    gates: list = field(default_factory=list)
    damaged: str | None = None

    def at(self, name):
        return self.level(self.steps[name])

    @property
    def end(self):
        return max(self.steps.values())

    @property
    def highest(self):
        return max(map(self.at, self.steps))

    @property
    def final_gain(self):
        """The gain over the last tenth of the run, or over its last interval if that is longer."""
        *_, before, last = self.steps.values()
        return self.level(last) - self.level(min(before, 0.9 * last))


def random_curve(shape, chance):
    """A true curve over progress from 0 to 1. Several have corners, which a smooth trend does not expect."""
    height, turn = chance.uniform(50, 700), chance.uniform(0.2, 0.8)
    curves = {
        "flat": [lambda x: 0.0 * x],
        "rising": [lambda x: height * x, lambda x: height * np.log1p(9 * x) / np.log(10), lambda x: height * x**2],
        "levelling": [
            lambda x: height * np.minimum(x / turn, 1),
            lambda x: height * np.tanh(3 * x / turn),
            lambda x: height / (1 + np.exp(-16 * (x / turn - 0.5))),
        ],
        "peaked": [
            lambda x: height * np.minimum(x / turn, 1 - 0.6 * (x - turn)),
            lambda x: height * (1 - ((x - turn) / 0.8) ** 2),
        ],
    }[shape]
    return curves[chance.integers(len(curves))]


def random_run(name, shape, size, chance):
    steps = np.r_[0, np.cumsum(np.ceil(100 * chance.lognormal(0, 0.7, size - 1)))].astype(int).tolist()
    steps = {f"{name}{k}": step for k, step in enumerate(steps)}
    if shape == "gated":
        return gated_run(name, steps, chance)
    curve = random_curve(chance.choice(["rising", "levelling", "flat"]) if shape == "damaged" else shape, chance)
    offset, end, scatter = chance.choice([0, 0, 40, 120]), max(steps.values()), chance.choice([0, 8, 15])
    run = TrueRun(name, shape, steps, {}, lambda step: offset + float(curve(step / end)))
    run.elos = {each: run.at(each) + chance.normal(0, scatter) for each in steps}
    if shape == "damaged":
        run.damaged = list(steps)[chance.integers(1, size)]
        run.elos[run.damaged] -= chance.uniform(100, 500)
    return run


def gated_run(name, steps, chance):
    """Each candidate trains from the champion. Training may dry up, and the gate errs about as an SPRT does."""
    champion, *candidates = steps
    elos, parents, gates = {champion: 0.0}, {}, []
    dries_up_at, usual_gain = chance.uniform(0.3, 1.5) * len(steps), min(60, 900 / len(steps))
    for k, candidate in enumerate(candidates):
        gain = chance.normal(usual_gain if k < dries_up_at else -40, usual_gain) - 300 * (chance.random() < 0.1)
        elos[candidate], parents[candidate] = elos[champion] + gain, champion
        passes = gain + chance.normal(0, 10) > 17
        gates.append(Gate(candidate, champion, Verdict.BETTER if passes else Verdict.NOT_BETTER))
        champion = candidate if passes else champion
    # Between two champions, training is taken to gain evenly.
    line = [next(iter(steps)), *(gate.candidate for gate in gates if gate.verdict is Verdict.BETTER)]
    known = [steps[each] for each in line], [elos[each] for each in line]
    return TrueRun(name, "gated", steps, elos, lambda step: float(np.interp(step, *known)), parents, gates)


def random_league(shape, size, seed):
    """A run of this shape and size, a second run to compare it with, and the conclusions about them."""
    chance = np.random.default_rng([seed, size, SHAPES.index(shape)])
    first = random_run("a", shape, size, chance)
    second = random_run(
        "b", chance.choice([shape, "flat", "rising"]), int(chance.integers(2, min(size, 12) + 1)), chance
    )
    if chance.random() < 0.3 and shape != "gated":  # The same training again, saved at other steps.
        second.steps = {name: round(step * first.end / second.end) for name, step in second.steps.items()}
        second = TrueRun("b", "copy", second.steps, {n: first.level(s) for n, s in second.steps.items()}, first.level)
    runs = {"a": first, "b": second}
    places = [(name, run.name, step) for run in runs.values() for name, step in run.steps.items()]
    table = rated(first.elos | second.elos, chance, pairs_each=chance.choice([40, 80, 80, 320]))
    lineages = lineages_of(places, first.parents | second.parents, "step")
    return runs, table, Conclusions(table, lineages, first.gates + second.gates)


def is_true(finding, runs, rows):
    """Whether a finding holds of the true runs."""
    elos = {name: elo for run in runs.values() for name, elo in run.elos.items()}
    subject, *others = finding.subjects
    run = runs[subject[0]]
    match finding.claim:
        case Claim.BEST_CHECKPOINT:
            return max(elos[name] for name in finding.subjects) == max(run.elos.values())
        case Claim.NEAR_BEST:
            return max((elos if others else run.elos).values()) - elos[subject] < NEGLIGIBLE
        case Claim.REGRESSION:
            return all(elos[name] < elos[rows[name].previous] for name in finding.subjects)
        case Claim.IMPROVING if others[0] == list(run.steps)[-1]:
            return run.final_gain > 1
        case Claim.IMPROVING:
            return run.at(others[0]) - run.at(subject) > 1
        case Claim.STOPPED:
            return run.highest - run.at(subject) < max(NEGLIGIBLE, 0.15 * (run.at(subject) - run.level(0)))
        case Claim.PEAKED:
            near = max(NEGLIGIBLE, 0.15 * (run.highest - min(map(run.at, run.steps))))
            before_end = max(run.at(name) for name in run.steps if name != others[0])
            return elos[others[0]] < run.at(subject) and before_end - run.at(subject) < near
        case Claim.FLAT:
            return abs(run.at(others[0]) - run.at(subject)) < NEGLIGIBLE
        case Claim.IMPROVED:
            return run.at(subject) > run.at(others[0])
        case Claim.ABOVE:
            return elos[subject] > elos[others[0]]
        case Claim.NEAR_EQUAL:
            return abs(elos[subject] - elos[others[0]]) < NEGLIGIBLE
        case Claim.AHEAD:
            return all(run.level(finding.at) > runs[other].level(finding.at) for other in others)
        case Claim.LEVEL:
            return all(abs(run.level(finding.at) - runs[other].level(finding.at)) < NEGLIGIBLE for other in others)
        case Claim.BEST_RUN:
            return max(run.elos.values()) == max(elos.values())
        case Claim.CHAMPION:
            passed = [gate.candidate for gate in run.gates if gate.verdict is Verdict.BETTER]
            return subject == [f"{run.name}0", *passed][-1]
    raise AssertionError(finding)


def clear_cases(runs):
    """The claims that the truth calls for so plainly that ratings of ±30 should show them."""
    run, other = runs.values()
    names, level = list(run.steps), run.level
    if run.shape == "rising" and run.final_gain > 80:
        yield Claim.IMPROVING
    settled = [name for name in names if run.highest - run.at(name) < 5]
    if run.shape == "levelling" and run.highest - level(0) > 300 and len(settled) >= max(5, len(names) / 3):
        yield Claim.STOPPED
    if run.shape == "peaked" and run.highest - level(run.end) > 100:
        yield Claim.PEAKED
    if run.damaged and run.elos[names[names.index(run.damaged) - 1]] - run.elos[run.damaged] > 150:
        yield Claim.REGRESSION
    if run.gates:
        yield Claim.CHAMPION
    common = min(run.end, other.end)
    is_sampled = all(min(abs(step - common) for step in each.steps.values()) <= common / 10 for each in runs.values())
    if abs(level(common) - other.level(common)) > 120 and is_sampled and not run.damaged and not other.damaged:
        yield Claim.AHEAD
    if abs(max(run.elos.values()) - max(other.elos.values())) > 120:
        yield Claim.BEST_RUN


@dataclass
class Tally:
    """Counts of leagues: by claim, and for `wrong` also by claim and the shape of the league's first run."""

    leagues: Counter = field(default_factory=Counter)
    said: Counter = field(default_factory=Counter)
    wrong: Counter = field(default_factory=Counter)
    clear: Counter = field(default_factory=Counter)
    found: Counter = field(default_factory=Counter)
    covered: list = field(default_factory=list)

    def add(self, shape, size, seed):
        runs, table, conclusions = random_league(shape, size, seed)
        rows = {row.name: row for row in conclusions.rows}
        # Of the second run, only the comparisons are counted, so that a league is one trial for each claim.
        across = (Claim.AHEAD, Claim.LEVEL, Claim.BEST_RUN)
        findings = [
            each
            for each in conclusions.findings
            if each.subjects and (each.subjects[0][0] == "a" or each.claim in across)
        ]
        said, wrong = {f.claim for f in findings}, {f.claim for f in findings if not is_true(f, runs, rows)}
        self.leagues[shape] += 1
        self.said.update(said)
        self.wrong.update([*wrong, *((claim, shape) for claim in wrong)])
        self.clear.update(clear := set(clear_cases(runs)))
        self.found.update(clear & said)
        if trended := [row for row in conclusions.rows if row.run == "a" and row.trend is not None]:
            true = np.array([(runs["a"].elos | runs["b"].elos)[name] for name in table.names])
            shift = table.weights @ (np.array([rows[name].elo for name in table.names]) - true)
            self.covered.append(np.mean([r.trend_low <= runs["a"].at(r.name) + shift <= r.trend_high for r in trended]))

    def worst_rate(self, claim):
        return max(self.wrong[claim, shape] / count for shape, count in self.leagues.items())


def tally(count, sizes=SIZES):
    """Simulate `count` leagues of each shape, of these sizes in turn."""
    found = Tally()
    for shape in SHAPES:
        for seed in range(count):
            found.add(shape, sizes[seed % len(sizes)], seed)
    return found


def smoothing_errors(pairs_each, count):
    """The rms errors of ratings and of the trend, about a curve from which 200 checkpoints scatter by 15 Elo."""
    errors = []
    for seed in range(count):
        curve = 600 * (1 - np.exp(-np.arange(200) / 60))
        true = curve + np.random.default_rng([seed, 1]).normal(0, 15, 200)
        rows = concluded({"a": true}, seed, pairs_each=pairs_each)[1].rows
        fitted = [row for row in rows if row.trend is not None]
        own, level = (np.array([values[row.generation] for row in fitted]) for values in (true, curve))
        elo, trend = np.array([[row.elo, row.trend] for row in fitted]).T
        errors.append([np.std(elo - own), np.std(trend - own), np.std(trend - level)])
    return np.mean(errors, 0)


def gating_bias(lead, count, seed=0):
    """The mean error of a candidate's rated lead when its only games are an SPRT of 0 against 35, and the coverage."""
    chance, errors, covered = np.random.default_rng([seed, abs(lead)]), [], []
    for _ in range(count):
        test, wins = SequentialTest(SprtBounds(0, 35)), []
        while test.verdict is Verdict.UNDECIDED:
            wins.append(pair := chance.random(2) < expected_score(lead))
            for side, won in enumerate(pair):
                test.add(len(wins) - 1, 2 * int(won), (len(wins), side), len(wins))
        wins = np.array(wins)
        doctor, score = np.repeat([0, 1], len(wins)), np.r_[wins[:, 0], ~wins[:, 1]] * 1.0
        table = RatingTable(["new", "old"], Games(2, doctor, 1 - doctor, score, np.tile(np.arange(len(wins)), 2)))
        rating = table.difference("new", "old").rating()
        errors.append(rating.elo - lead)
        covered.append(rating.low <= lead <= rating.high)
    return np.mean(errors), np.mean(covered)


def print_sentences(count):
    found = tally(count)
    print(f"{found.leagues.total()} leagues; the trend's band covers {np.mean(found.covered):.1%}")
    print("| sentence | said | false | of all leagues | in the worst shape | clear cases that get it |")
    for claim in (each for each in Claim if found.said[each]):
        clear = f"{found.found[claim] / found.clear[claim]:.0%} of {found.clear[claim]}" if found.clear[claim] else ""
        rates = f"{found.wrong[claim] / found.leagues.total():.1%} | {found.worst_rate(claim):.1%}"
        print(f"| {claim} | {found.said[claim]} | {found.wrong[claim]} | {rates} | {clear} |")


def print_flags(count):
    def rows(runs, seed):
        places = [(f"a{k}", "a", k) for k in range(len(runs))]
        table = rated({name: runs[k] for name, _, k in places}, np.random.default_rng(seed), 80)
        return generations_of(table, lineages_of(places))

    rising = 12.0 * np.arange(30)
    for size in (10, 50):
        flagged = np.mean([any(row.flag for row in rows(np.zeros(size), seed)) for seed in range(count)])
        print(f"{size} equals: any flag in {flagged:.1%} of runs")
    for fall in (60, 100, 150):
        elos = np.where(np.arange(30) == 15, rising[14] - fall, rising)
        flagged = np.mean([rows(elos, seed)[15].flag == "regression" for seed in range(count)])
        print(f"30 rising by 12, with a fall of {fall}: flagged in {flagged:.1%}")


def main(count):
    print_sentences(count)
    print_flags(count)
    for pairs_each in (20, 80):
        print(f"{4 * pairs_each} games each: errors of rating, trend, and of curve", smoothing_errors(pairs_each, 5))
    for lead in (-100, -35, 0, 17, 35, 100):
        print("gate at a lead of {}: bias {:+.1f} Elo, coverage {:.1%}".format(lead, *gating_bias(lead, count)))


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 400)
