"""Tests of the input encodings for custom networks, and of each feature that depends on the encoding."""

import hashlib
import re
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
import torch
from distributed import LocalCluster
from torch import nn

from arena import Arena, ArenaError, UsageError
from players import apply_symmetries, encode, load_network
from players.learning.data.samples import SAMPLE, batch_of
from players.networks.custom.exported_model import ExportedModel
from players.networks.encoding import reference
from players.networks.encoding.inputs import INPUTS, encoder_for, input_rows, row_encoder_for
from players.networks.layout import Layout
from players.networks.reading import parse_model
from players.networks.validation.probes import probe_states
from players.search.search import decide, forced_action
from players.search.settings import network_settings
from referee import Game, Side
from referee.game import states_of
from tests import pinned_play
from tests.players.networks.routes import GAMES, ROUTES, as_played, assert_plays, saved, stored_file
from tests.support import LOOPBACK, ROOT, finished_game, plays, save_checkpoint, sgf_of

pytestmark = pytest.mark.slow

PLANES = ("reference-1", "rules-1", "lookahead-1")
PINNED = [game for game in pinned_play.games_in(np.load(ROOT / "tests/data/pinned-play.npz")) if game.turn]


class Net(nn.Module):
    def __init__(self, inputs):
        super().__init__()
        self.arguments, (planes, side, _) = [inputs], INPUTS[inputs].shape
        self.tower = nn.Sequential(nn.Conv2d(planes, 16, 3, padding=1), nn.BatchNorm2d(16), nn.ReLU(), nn.Flatten())
        self.policy, self.value = nn.Linear(16 * side**2, 61), nn.Linear(16 * side**2, 1)

    def forward(self, planes):
        features = self.tower(planes)
        return self.policy(features), self.value(features).tanh()


def new_net(inputs):
    with torch.random.fork_rng([]):
        torch.manual_seed(0)
        return Net(inputs).eval()


@pytest.mark.parametrize(
    ("inputs", "shape", "digest"),
    [
        ("observation", (809,), "530d683b4839a528"),
        ("reference-1", (24, 7, 7), "8208f4931d12640d"),
        ("rules-1", (28, 6, 6), "a5172c70ee98f784"),
        ("lookahead-1", (64, 6, 6), "e86562122bd7422e"),
    ],
)
def test_each_encoding_is_as_released(inputs, shape, digest):
    batch = encode(PINNED, inputs)
    assert (batch.shape, batch.dtype, batch.flags.c_contiguous) == ((len(PINNED), *shape), np.float32, True)
    assert hashlib.sha256(np.round(batch * 997).astype(np.int32).tobytes()).hexdigest()[:16] == digest
    assert encode([], inputs).shape == (0, *shape)


def test_the_planes_hold_what_the_manual_says():
    assert (encode(GAMES) == [game.observation() for game in GAMES]).all()
    assert (encode(GAMES, "reference-1").transpose(0, 2, 3, 1) == reference.encode(states_of(GAMES))[0]).all()
    assert (encode(GAMES, "lookahead-1")[:, :28] == encode(GAMES, "rules-1")).all()
    for game, planes in zip(GAMES, encode(GAMES, "lookahead-1"), strict=True):
        legal = np.hstack([planes[13].ravel(), planes[23, :5, :5].ravel()])
        assert np.flatnonzero(legal).tolist() == list(game.legal_actions())
        markers = game.state()["markers"][0] * (1 if game.to_move is Side.DOCTOR else -1)
        assert np.allclose(3 * (planes[0] - planes[6]).ravel(), markers)
        assert (planes[19] == (game.to_move is Side.DOCTOR)).all()
        assert max(planes[42].max(), planes[46].max()) == 1, "some action leads to the best turn"


def test_the_manual_lists_every_plane_once():
    page = (ROOT / "docs/inputs.md").read_text().partition("## `rules-1`")[2]
    rows = re.findall(r"^\| (\d+)(?:–(\d+))? \|", page, re.MULTILINE)
    assert [plane for first, last in rows for plane in range(int(first), int(last or first) + 1)] == list(range(64))


@pytest.mark.parametrize(
    ("games", "inputs", "words"),
    [(GAMES, "planes-2", "one of observation"), (GAMES[0], "rules-1", r"pass `\[game\]`"), (None, "rules-1", "a list")],
)
def test_encode_says_what_it_takes(games, inputs, words):
    with pytest.raises(ArenaError, match=words):
        encode(games, inputs)


def test_the_set_up_has_no_inputs():
    with pytest.raises(ArenaError, match="finish the set-up"):
        encode([Game(GAMES[0].tiles)], "rules-1")


@pytest.mark.parametrize("inputs", INPUTS)
def test_a_symmetry_of_the_inputs_is_the_inputs_of_the_symmetric_position(inputs):
    samples = np.zeros(len(GAMES), SAMPLE)
    samples["state"] = states_of(GAMES)
    exact = slice(0, 42 if inputs == "lookahead-1" else None)  # From there on, the order of equal turns matters.
    for symmetry in range(8):
        wanted = INPUTS[inputs].encode(batch_of(samples, np.full(len(GAMES), symmetry)).states)
        (found,) = apply_symmetries(torch.from_numpy(encode(GAMES, inputs)), symmetry=symmetry)
        assert np.allclose(found[:, exact], wanted[:, exact], atol=1e-6)
        assert np.isclose(found, wanted, atol=1e-6).mean() > 0.98


@pytest.mark.parametrize(
    ("inputs", "route"), [*(("lookahead-1", route) for route in ROUTES), ("rules-1", "onnx"), ("reference-1", "class")]
)
def test_an_entrant_keeps_its_inputs(inputs, route):
    net, batch = new_net(inputs), torch.from_numpy(encode(GAMES, inputs))
    model, keywords = saved(net, route, example=batch)
    with pytest.raises(ArenaError, match=f"cannot take the inputs `observation`.*give inputs='{inputs}'"):
        Arena().register(model, **keywords)
    entrant = Arena().register(model, inputs=inputs, **keywords)
    assert_plays(as_played(entrant), *net(batch))
    assert Arena().register(stored_file(entrant).path, trust=True).sha256 == entrant.sha256


@pytest.mark.parametrize("inputs", PLANES)
def test_convolutions_run_in_the_fast_kernels(inputs):
    entrant = Arena().register(new_net(inputs), inputs=inputs)
    program = ExportedModel(parse_model(stored_file(entrant).read(), trust=True), torch.device("cpu"))
    assert program.speed_up(program.rows(probe_states()))


def test_wrong_inputs_are_refused_with_those_that_fit(arena):
    with pytest.raises(ArenaError, match=r"`lookahead-1`, which are \[N, 64, 6, 6\]; give inputs='rules-1'"):
        load_network(new_net("rules-1"), inputs="lookahead-1")
    with pytest.raises(ArenaError, match="give inputs='observation'"):
        load_network(nn.Linear(809, 61), inputs="rules-1")
    assert (
        "applies only to custom networks"
        in arena("register", save_checkpoint("a.pt"), "--inputs", "rules-1", status=1).error
    )


@pytest.mark.parametrize("inputs", PLANES)
def test_the_cache_changes_no_decision(inputs):
    """Only `reference-1` shows the order of a turn's markers, so only its cache keys include that order."""
    network = load_network(new_net(inputs), inputs=inputs)
    assert network.reads_order == (inputs == "reference-1")
    settings = network_settings(24)
    games = [game for game in GAMES if forced_action(game, settings) is None]
    shared = [decide(game, 0, settings, network).policy for game in games]
    network.reads_order = True
    assert np.allclose(shared, [decide(game, 0, settings, network).policy for game in games])


@pytest.mark.parametrize("inputs", PLANES)
def test_watch_inspect_and_a_cluster_use_the_stored_inputs(arena, inputs):
    Path("run").mkdir()
    net, game = new_net(inputs), finished_game(1)
    saved(net, "onnx", "run/gen1", example=torch.from_numpy(encode(GAMES, inputs)))
    arena("watch", "run", "--once", "--inputs", inputs, "--pairs", 1, "--sims", 2, "--workers", 1)
    (name,) = (row["name"] for row in arena("players", "--json").json)
    Path("a.sgf").write_text(sgf_of(game))
    ply = GAMES[10].ply
    value = net(torch.from_numpy(encode([Game(game.tiles, game.history[:ply])], inputs)))[1].item()
    assert Arena().inspect(name, "a.sgf", ply=ply).value == pytest.approx(value, abs=1e-3)
    for database in ("here.db", "there.db"):
        Arena(database).register(net, name="net", inputs=inputs, sims=4)
    Arena("here.db").match("net", "random", pairs=2, seed=1, workers=1)
    with LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as cluster:
        Arena("there.db").match("net", "random", pairs=2, seed=1, cluster=cluster.scheduler_address)
        rows = Arena().selfplay("mcts-2", games=1, seed=1, inputs=inputs, cluster=cluster.scheduler_address)
    assert plays("here.db") == plays("there.db")
    assert (rows.inputs == Arena().selfplay("mcts-2", games=1, seed=1, inputs=inputs).inputs).all()


def test_players_gives_the_details_of_a_layout_once(arena):
    for sims in (2, 3):
        Arena().register(new_net("rules-1"), name=f"net{sims}", inputs="rules-1", sims=sims)
    *rows, _, footnote = arena("players").out.splitlines()[2:]
    assert ["torch.export program [1]" in row for row in rows] == [True, True]
    assert footnote == "[1] inputs rules-1"


def test_selfplay_adds_the_inputs_to_the_same_rows(arena):
    plain = Arena().selfplay("alphabeta-1", games=2, seed=1)
    assert "inputs" not in plain.arrays and plain.inputs.dtype == np.float32
    arena("selfplay", "alphabeta-1", "--games", 2, "--seed", 1, "--inputs", "rules-1", "--out", "a.npz")
    data = np.load("a.npz")
    assert all((data[name] == array).all() for name, array in plain.arrays.items())
    assert (data["inputs"][:, 13].reshape(-1, 36) == plain.legal[:, :36]).all()
    with pytest.raises(UsageError, match="holds only the observation"):
        Arena().selfplay("alphabeta-1", inputs="rules-1", out="a.bin")


def test_a_stopped_selfplay_goes_on_only_with_its_own_inputs(monkeypatch):
    def selfplay(inputs):
        return Arena().selfplay("mcts-2", games=2, seed=1, inputs=inputs, out="a.npz")

    with monkeypatch.context() as patch, pytest.raises(ArenaError, match="repeat the command to resume"):
        patch.setattr("players.learning.selfplay.unfinished.row_file", Mock(side_effect=OSError("the disk is full")))
        selfplay("rules-1")
    with pytest.raises(ArenaError, match="interrupted call with inputs='rules-1'"):
        selfplay("lookahead-1")
    assert (selfplay("rules-1").inputs == Arena().selfplay("mcts-2", games=2, seed=1, inputs="rules-1").inputs).all()


@pytest.mark.parametrize(
    "layout",
    [
        Layout("reference", 1, 8, {"value": 1}),
        Layout("planes-1", 1, 8),
        *(Layout("export", inputs=each) for each in INPUTS),
    ],
)
def test_the_rows_for_a_device_hold_the_same_numbers_as_the_inputs(layout):
    states = probe_states()
    np.testing.assert_array_equal(row_encoder_for(layout)(states), input_rows(encoder_for(layout)(states)))
