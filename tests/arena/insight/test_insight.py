"""`inspect` and `diagnose`."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch
from scipy.special import softmax

from arena import Arena
from arena.insight.diagnosis import weakest_of
from arena.insight.measures import measure
from players.agents.builtins import STARTER_WEIGHTS, builtin
from players.inference.service import CPU_SERVICE
from players.networks.reading import parse_model
from players.tactics.puzzles.suite import shipped_suite
from referee import Game
from referee.rules.state import DOCTOR
from tests.instant_games import by_strength, instant_games
from tests.support import finished_game, save_checkpoint, sgf_of


def test_inspect_gives_the_networks_own_numbers_at_every_ply(arena):
    whole, library = finished_game(3), Arena()
    Path("a.sgf").write_text(sgf_of(whole))
    network = library.network("starter")
    for ply in [*range(9, 40), *range(whole.ply - 8, whole.ply)]:
        game, found = Game(whole.tiles, whole.history[:ply]), library.inspect("starter", "a.sgf", ply=ply)
        (logits,), (value,) = network.evaluate([game])
        legal = game.legal_actions()
        assert found.value == value and found.played == whole.history[ply]
        assert {a.action: a.prior for a in found.actions} == pytest.approx(
            dict(zip(legal, softmax(logits[legal]), strict=True)), abs=1e-6
        )
        assert 0 < sum(each.visits for each in found.actions) <= 32 and -1 <= found.search_value <= 1
        Game(game.tiles, game.history + bytes(found.line))  # It raises if the line is illegal.
    assert "must be at most" in arena("inspect", "starter", "a.sgf", "--ply", whole.ply, status=2).error
    assert "cannot evaluate positions in the set-up" in arena("inspect", "starter", "a.sgf", "--ply", 3, status=2).error
    assert "is not a single network" in arena("inspect", "mcts-10", "a.sgf", status=2).error


def test_a_proven_win_is_worth_one_to_the_side_to_move_and_two_names_go_side_by_side(arena):
    for side in ("doctor", "plague"):
        number, puzzle = next(
            (n, p) for n, p in enumerate(shipped_suite(), 1) if (p.kind, p.turns, p.side) == ("win", 1, side)
        )
        found = arena("inspect", "starter@2000", f"puzzle:{number}", "--json").json
        assert found["search_value"] == 1 and puzzle.is_solved_by(found["line"])
    arena("register", save_checkpoint("a.pt"))
    both = arena("inspect", "starter", "a", "diagnostic:1", "--ply", 30, "--json").json
    assert both.pop("beside") == arena("inspect", "a", "diagnostic:1", "--ply", 30, "--json").json
    said = arena("inspect", "starter", "a", "diagnostic:1", "--ply", 30).out
    assert said.count("Main line: ") == 2 and "a: prior" in said and "played" in said


class Damaged:
    """`starter`, with its outputs changed."""

    reads_setup = reads_order = False

    def __init__(self, change):
        self.network, self.change = builtin("starter").agent.load(CPU_SERVICE)[1], change

    def evaluate_states(self, states):
        return tuple(
            np.ascontiguousarray(part, np.float32)
            for part in self.change(*self.network.evaluate_states(states), states)
        )


SETTINGS = builtin("starter").agent.settings
FAVOURITES = np.random.default_rng(0).normal(size=61)


@pytest.fixture(scope="module")
def sound():
    return measure(Damaged(lambda logits, values, _: (logits, values)), SETTINGS)


@pytest.mark.parametrize(
    ("facet", "change"),
    [
        ("value", lambda logits, values, _: (logits, 0 * values)),
        ("value", lambda logits, values, _: (logits, -values)),
        ("plague_value", lambda logits, values, states: (logits, np.where(states["mover"] == DOCTOR, values, -values))),
        ("calibration", lambda logits, values, _: (logits, 0.3 * values + 0.6)),
        ("policy", lambda logits, values, _: (0 * logits, values)),
        ("symmetry", lambda logits, values, _: (logits + FAVOURITES, values)),
    ],
)
def test_a_network_that_is_damaged_in_one_way_is_weakest_in_that_way(sound, facet, change):
    assert weakest_of("it", measure(Damaged(change), SETTINGS), sound)[0] == facet


def test_the_ordering_ignores_scale_and_overconfidence_measures_it(sound):
    inverted, zero, sharp, timid = (
        measure(Damaged(lambda logits, values, _, f=f: (logits, f(values))), replace(SETTINGS, simulations=0))
        for f in (np.negative, np.zeros_like, np.cbrt, lambda values: values / 4)
    )
    assert sound.ordering > 0.7 and abs(sound.overconfidence) < 0.05
    assert inverted.ordering == pytest.approx(1 - sound.ordering)
    assert zero.ordering == 0.5
    assert [sharp.ordering, timid.ordering] == pytest.approx([sound.ordering] * 2, abs=1e-4)
    assert timid.overconfidence < -0.1 and sharp.overconfidence > 0.1
    assert [each.is_informative for each in (sound, inverted, zero, sharp)] == [True, False, False, True]


def test_the_table_leads_with_the_ordering_and_never_flatters_a_useless_value_head(arena):
    for name, factor in {"inverted": -1, "zero": 0, "sharp": 6}.items():
        net = parse_model(STARTER_WEIGHTS.read()).tower()
        with torch.no_grad():
            for weight in net.value.parameters():
                weight *= factor
        Arena().register(net, name=name, sims=0)
    said = arena("diagnose", "starter", "sharp", "zero", "inverted").out
    heading, _, *rows = (line.split() for line in said.splitlines()[:6])
    assert heading[:5] == ["Name", "Value", "order", "Correlation", "Overconfidence"]
    assert rows[0][-1].endswith("%")  # A sound network has no weakest part.
    assert rows[1][1] == rows[0][1] and int(rows[1][3].rstrip("%")) > 10
    assert [row[-1] for row in rows[2:]] == ["value", "value"]
    assert rows[2][:4] == ["zero", "50%", "+0.00", rows[0][4]]  # Its overconfidence is blank.
    assert "no better than chance" in said
    assert "Its values are inverted" in said


def test_too_little_search_and_illegal_weight_show(sound):
    plain = Damaged(lambda logits, values, _: (logits, values))
    assert weakest_of("it", measure(plain, replace(SETTINGS, simulations=0)), sound)[0] == "search"
    corner = measure(Damaged(lambda logits, values, _: (logits + 99 * np.eye(61)[36], values)), SETTINGS)
    assert corner.illegal_weight > 0.99 and corner.search_wins == sound.search_wins
    assert weakest_of("it", sound, sound)[1].startswith("it has no marked weakness")


def test_across_a_run_it_says_what_moved_where_the_elo_fell(arena):
    net = parse_model(STARTER_WEIGHTS.read()).tower()
    Arena().register(net, name="gen0", run="mine", sims=8)
    with torch.no_grad():
        net.value.weight *= -1
    Arena().register(net, name="gen1", run="mine", sims=8)
    with instant_games(by_strength({"gen0": 300, "gen1": 0}.get)):
        arena("match", "gen0", "gen1", "--pairs", 40)
    first, second = arena("diagnose", "--run", "mine", "--json").json
    assert first["value_error"] < 1 < second["value_error"] and second["elo"] < first["elo"]
    assert "It is weaker than gen0. The likely cause is its value head, which worsened most" in second["summary"]
    assert "is weaker than" not in first["summary"]
    assert (first["fell_from"], second["fell_from"]) == (None, "gen0")
    worst = second["worst"][0]
    assert f"arena inspect gen1 {worst['game']} --ply {worst['ply']}" in arena("diagnose", "gen1").out
    assert arena("inspect", "gen1", worst["game"], "--ply", worst["ply"], "--json").json["value"] == worst["value"]
