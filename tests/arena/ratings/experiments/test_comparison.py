"""What `compare` concludes from simulated hyperparameter sweeps and search budgets of known strength."""

from collections import defaultdict
from math import log2

import numpy as np
import pytest

from arena import ArenaError, UsageError
from arena.ratings import Conclusions, compare, experiment_of
from records.db.entrants import Entrant, EntrantKind
from tests.arena.ratings.made_up_tables import match, table_of
from tests.arena.ratings.runs import rated
from tests.arena.ratings.seed_sweeps import outcomes, standings_of, sweep


def line(top, last=400):
    """A run that rises evenly, and would reach `top` at step 400."""
    return {step: top * step / 400 for step in range(0, last + 1, 100)}


def runs_of(**tops):
    return {f"{setting}{seed}": line(top) for setting, own in tops.items() for seed, top in enumerate(own)}


def by_setting(runs, at=None, **options):
    return compare(experiment_of(sweep(runs, **options), by="setting"), at)


def test_simulated_sweeps_rarely_have_a_false_leader():
    found = defaultdict(list)
    for seed in range(15):
        for seeds, question, happened in outcomes(seed, 80):
            found["false" if question.startswith("leader") else question, seeds].append(happened)
    assert not any(found["false", 1])
    assert np.mean([found["false", seeds] for seeds in (2, 3, 5)]) <= 0.05
    assert np.mean([found["interval covers", seeds] for seeds in (2, 3, 5)]) >= 0.9
    assert np.mean(found["better setting named", 5]) >= 0.8


def test_a_plainly_better_setting_is_the_leader():
    comparison = by_setting(runs_of(bad=[90, 110, 130], good=[380, 400, 430]))
    assert (comparison.by, comparison.x, comparison.at, comparison.leader) == ("setting", "step", 400, "good")
    assert [group.runs for group in comparison.groups] == [["good0", "good1", "good2"], ["bad0", "bad1", "bad2"]]
    assert comparison.groups[1].behind_low < 293 < comparison.groups[1].behind_high


def test_a_leader_may_be_named_zero():
    comparison = compare(experiment_of(sweep(runs_of(a=[400, 0], b=[410, 10], c=[390, 5])), by="seed"))
    assert comparison.leader == 0
    assert "seed=0 is ahead" in comparison.summary[0]


def test_one_run_in_a_group_never_gives_a_leader():
    comparison = by_setting(runs_of(a=[400], b=[100, 110, 90]))
    assert (comparison.leader, comparison.would_help) == (None, "seeds")
    assert "this compares runs, and cannot separate the setting from luck" in comparison.summary[1]


@pytest.mark.parametrize(
    ("tops", "pairs_each", "remedy"), [([100, 300, 500], 200, "seeds"), ([300, 300, 300, 300], 15, "games")]
)
def test_the_advice_names_the_larger_source_of_doubt(tops, pairs_each, remedy):
    comparison = by_setting(runs_of(a=tops, b=tops), pairs_each=pairs_each)
    assert (comparison.leader, comparison.would_help) == (None, remedy)
    assert comparison.summary[-1].startswith(f"More {remedy} would help")


@pytest.mark.parametrize(("second", "leader"), [(100, "a0"), (300, None)])
def test_without_groups_it_agrees_with_generations(second, leader):
    standings = sweep({"a0": line(300), "b0": line(second, 300)})
    comparison, conclusions = compare(experiment_of(standings)), Conclusions(standings.table, standings.lineages)
    assert (comparison.leader, comparison.at) == (leader, 300)
    assert comparison.summary[0] in conclusions.sentences()
    trends = {row.run: (row.trend, row.trend_low) for row in conclusions.rows if row.step == 300}
    for group in comparison.groups:
        assert (group.elo, group.low) == pytest.approx(trends[group.name])


def test_the_point_waits_for_every_run_but_one_that_ended_very_early():
    runs = runs_of(a=[300] * 3, b=[200] * 3) | {"a1": line(300, 300), "b2": line(200, 100)}
    comparison = by_setting(runs)
    assert (comparison.at, comparison.left_out) == (300, ["b2"])
    assert "This is as far as a1 got" in " ".join(comparison.summary)
    assert by_setting(runs, at=400).left_out == ["a1", "b2"]
    with pytest.raises(UsageError, match="between 0 and 400"):
        by_setting(runs, at=500)


def test_equal_hours_can_reverse_the_order_at_equal_steps():
    def hours(run, step):
        return {"hours": step / (25 if run.startswith("large") else 100)} if step else {}

    standings = sweep(runs_of(large=[590, 600, 610], small=[390, 400, 410]), attributes=hours)
    assert compare(experiment_of(standings, by="setting")).leader == "large"
    comparison = compare(experiment_of(standings, by="setting", x="hours"))
    assert (comparison.leader, comparison.at) == ("small", 4)
    assert comparison.groups[1].behind_low < 250 < comparison.groups[1].behind_high


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"by": "lr"}, "choose from seed and setting"),
        ({"by": "loss"}, "loss changes within a0"),
        ({"x": "setting"}, "choose from step, sims, ms_per_turn, loss and seed"),
        ({"x": "loss"}, "loss does not increase"),
        ({"x": "sims"}, "no network is rated at two or more"),
    ],
)
def test_a_key_that_does_not_fit_is_refused(options, words):
    standings = sweep(runs_of(a=[1, 2], b=[3]), pairs_each=10, attributes=lambda _run, step: {"loss": 1 / (1 + step)})
    with pytest.raises(ArenaError, match=words):
        experiment_of(standings, **options)


def test_runs_that_no_games_link_are_not_compared():
    table = table_of([*match("a", "b", 30, 10), *match("c", "other", 30, 10)])
    entrants = [Entrant(name, EntrantKind.NETWORK, run_name=name, step=1) for name in "abc"]
    comparison = compare(experiment_of(standings_of(table, entrants)))
    assert ([group.name for group in comparison.groups], comparison.left_out) == (["a", "b"], ["c"])


@pytest.mark.parametrize(("sims", "is_said"), [((20, 32), True), ((20, 20), False)])
def test_unequal_simulations_are_pointed_out(sims, is_said):
    entrants = [
        Entrant(name, EntrantKind.NETWORK, run_name=name, step=1, sims=own)
        for name, own in zip("ab", sims, strict=True)
    ]
    standings = standings_of(table_of(match("a", "b", 30, 10)), entrants)
    caveat = "different numbers of simulations (20 in a; 32 in b)"
    assert (caveat in " ".join(compare(experiment_of(standings)).summary)) == is_said
    assert (caveat in " ".join(Conclusions(standings.table, standings.lineages).sentences())) == is_said


def test_the_options_of_train_group_its_runs():
    table = table_of(match("a", "b", 30, 10))
    entrants = [Entrant(name, EntrantKind.NETWORK, run_name=name, step=1) for name in "ab"]
    standings = standings_of(table, entrants, training_options={"a": {"blocks": 8}, "b": {"blocks": 2}})
    assert [group.name for group in compare(experiment_of(standings, by="blocks")).groups] == [8, 2]


def budgets(slowdown):
    """A large network, 150 Elo above a small one at equal simulations. Each gains 100 Elo for a doubling."""
    entrants, elos, times = [], {}, {}
    for network, lead, cost in (("large", 150, slowdown), ("small", 0, 1)):
        for sims in (20, 5, 80):
            name = network if sims == 20 else f"{network}@{sims}"
            entrants.append(Entrant(name, EntrantKind.NETWORK, model=network, sims=sims, identity=name))
            elos[name], times[name] = lead + 100 * log2(sims), cost * sims
    return standings_of(rated(elos, np.random.default_rng(0), 300), entrants, ms_per_turn=times)


def test_the_network_that_wins_at_equal_simulations_can_lose_at_equal_time():
    by_sims, by_time = (compare(experiment_of(budgets(8), x=key)) for key in ("sims", "ms_per_turn"))
    assert (by_sims.leader, by_sims.at, by_time.leader, by_time.at) == ("large", 80, "small", 80)
    assert by_time.groups[1].behind_low < 150 < by_time.groups[1].behind_high
    assert all(group.per_doubling_low < 100 < group.per_doubling_high for group in by_time.groups)


def test_curves_that_do_not_overlap_are_not_extrapolated():
    comparison = compare(experiment_of(budgets(32), x="ms_per_turn"))
    assert (comparison.at, comparison.leader, [group.elo for group in comparison.groups]) == (None, None, [None, None])
    assert "Arena.rate('small@320')" in comparison.summary[1]
