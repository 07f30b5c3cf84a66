"""All the checkpoints of a run share one output convention, although only the strong ones reveal it."""

from pathlib import Path

import pytest
import torch
from torch import nn

from arena import Arena, ArenaError
from players import load_network
from referee import Side
from tests.players.networks.routes import BATCH, GAMES, as_played, assert_plays
from tests.support import query, save_checkpoint

FOR_DOCTOR = torch.tensor([1.0 if game.to_move is Side.DOCTOR else -1.0 for game in GAMES])
SOURCE = """
import torch

class Net(torch.nn.Linear):
    def __init__(self):
        super().__init__(809, 61)
        self.skill = torch.nn.Parameter(torch.zeros(()))

    def forward(self, x):
        lead = x[:, 216:252].clamp(max=1).sum(1) - x[:, 252:288].clamp(max=1).sum(1)
        return super().forward(x), (self.skill * lead).tanh()
"""
WEAK, STRONG = 0.01, 0.2
CLASS = ("--class", "net.py:Net", "--sims", 1)


def network(skill):
    exec(SOURCE, scope := {})
    net = scope["Net"]()
    nn.init.constant_(net.skill, skill)
    return net


def save_run(skills, first=0):
    Path("net.py").write_text(SOURCE)
    Path("wide").mkdir(exist_ok=True)
    nets = list(map(network, skills))
    for generation, net in enumerate(nets, first):
        torch.save(net.state_dict(), f"wide/gen{generation}.pt")
    return nets


def standing():
    return [
        (each.name, each.run, each.parent, each.layout.endswith("for Doctor"))
        for each in Arena().players()
        if each.layout and not each.retired
    ]


CORRECTED = [("gen0", "wide", None, True), ("gen1", "wide", "gen0", True), ("gen2", "wide", "gen1", True)]


@pytest.mark.parametrize("skills", [(WEAK, STRONG, WEAK), (WEAK, WEAK, WEAK, STRONG)], ids=["in the middle", "last"])
def test_no_checkpoint_is_registered_if_one_shows_another_convention(arena, skills):
    save_run(skills)
    assert "--value-for doctor" in arena("register", "wide", *CLASS, status=1).err
    assert Arena().players() == []


def test_declaring_it_for_one_checkpoint_corrects_the_whole_run(arena):
    weak = save_run([WEAK, WEAK])
    arena("register", "wide", *CLASS)
    save_run([STRONG], first=2)
    assert "also corrects the 2 entrants" in arena("register", "wide/gen2.pt", *CLASS, status=1).error
    said = arena("register", "wide/gen2.pt", *CLASS, "--value-for", "doctor")
    assert "corrected the conventions of 2 entrants" in said.out + said.err
    assert sorted(standing()) == CORRECTED and len(Arena().players()) == 3
    first = next(each for each in Arena().players() if each.name == "gen0")
    assert_plays(as_played(first), weak[0](BATCH)[0], weak[0](BATCH)[1] * FOR_DOCTOR)
    arena("register", "wide", *CLASS)
    assert sorted(standing()) == CORRECTED


def test_misread_games_stay_with_a_retired_entrant_and_return_if_the_declaration_was_wrong():
    for generation in range(3):
        save_checkpoint(f"wide/gen{generation}.pt", generation)
    Arena().register_all("wide", sims=1)
    Arena().match("gen1", "random", pairs=1)
    (identity,) = query("SELECT identity FROM entrants WHERE name = 'gen1'")
    assert not any(each.added for each in Arena().register_all("wide", sims=1, value_for="doctor"))
    assert sorted(standing()) == CORRECTED
    assert query("SELECT identity FROM entrants WHERE name = 'gen1 (misread)' AND retired AND run IS NULL") == [
        identity
    ]
    assert {each.name: each.games for each in Arena().players() if each.games and each.layout} == {"gen1 (misread)": 2}
    assert Arena().verify(replay=2).problems == []
    Arena().register_all("wide", sims=1, value_for="mover")
    assert {each.name: each.games for each in Arena().players() if each.layout} == {"gen0": 0, "gen1": 2, "gen2": 0}
    assert query("SELECT identity FROM entrants WHERE name = 'gen1' AND NOT retired") == [identity]


@pytest.mark.parametrize("run", ["own", None])
def test_a_live_module_takes_the_convention_of_its_run_unless_it_plainly_follows_another(run):
    Arena().register(network(WEAK), run=run, generation=0, value_for="plague")
    assert Arena().register(network(WEAK), run=run, generation=1).description.endswith("for Plague")
    with pytest.raises(ArenaError, match="for Doctor and not for Plague"):
        Arena().register(network(STRONG), run=run, generation=2)


def test_a_second_name_gives_a_second_reading_and_leaves_the_run():
    for generation in range(2):
        save_checkpoint(f"wide/gen{generation}.pt", generation)
    Arena().register_all("wide")
    second = Arena().register("wide/gen1.pt", name="other", value_for="doctor")
    assert [name for name, *_, is_for_doctor in standing() if is_for_doctor] == ["other"]
    assert (
        as_played(second).evaluate(GAMES)[1] == load_network("wide/gen1.pt").evaluate(GAMES)[1] * FOR_DOCTOR.numpy()
    ).all()
