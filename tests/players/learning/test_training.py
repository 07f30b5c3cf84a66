import gzip
import io
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import pytest
import torch

from players.agents.baselines import random_move
from players.learning.config import TrainConfig
from players.learning.data.replay_buffer import ReplayBuffer
from players.learning.data.samples import SAMPLE, batch_of, is_held_out
from players.learning.selfplay.openings import endless_starts, even_opening
from players.learning.selfplay.search_games import SelfPlayActor
from players.learning.selfplay.teacher import LAMBDA, MARGIN, Bootstrap, Teacher
from players.learning.trainer import Trainer, first_tower
from players.networks.custom.module import CustomNetwork
from players.networks.encoding.reference import observations
from players.networks.layout import Layout
from players.networks.network import Network
from players.search.search import Search
from players.search.settings import network_settings, playout_settings
from players.tactics.alphabeta import best_turn, start_search
from referee import ArenaError, Game, Side
from tests.support import ROOT, dataset_rows, read_dataset, start_of


def score_against_random(network, games=40):
    search, wins = Search(network_settings(8), network, games), []

    def advance(game, side, seed):
        while not game.is_over and (game.to_move is not side or len(game.legal_actions()) == 1):
            game.play(random_move(game, seed)[0])
        if game.is_over:
            wins.append(game.winner is side)
        else:
            search.add((game, side, seed), game, seed)

    for number in range(games):
        advance(start_of(number // 2), list(Side)[number % 2], number)
    while len(search):
        for (game, side, seed), decision in search.step():
            game.play(decision.action)
            advance(game, side, seed)
    return sum(wins) / games


def test_a_tiny_loop_learns():
    config = TrainConfig(
        blocks=1, channels=16, encoding="planes-1", sims=8, batch_size=128, learning_rate=0.01, reuse=4
    )
    trainer = Trainer(config, first_tower(config), 1, "cpu")
    untrained = score_against_random(Network(trainer.model()))
    trainer.play(100, 0.0, lambda: None)
    trainer.config = replace(config, teacher=False)
    trainer.play(30, 0.5, lambda: None)
    metrics = trainer.learn(0.5, lambda: None)
    assert metrics.training.keys() == metrics.held_out.keys() == {"policy", "value", "territory"}
    assert untrained <= 0.7 and score_against_random(Network(trainer.model())) >= 0.85

    resumed = Trainer(config, first_tower(config), 1, "cpu")
    assert resumed.restore(trainer.save({"note": 1})) == {"note": 1}
    assert (resumed.model().sha256, resumed.games) == (trainer.model().sha256, trainer.games)
    assert all((resumed.buffer.columns()[name] == column).all() for name, column in trainer.buffer.columns().items())
    moments = (t.learner.state()["optimiser"]["state"][0]["exp_avg"] for t in (trainer, resumed))
    assert next(moments).equal(next(moments))


def test_a_checkpoint_of_release_1_is_upgraded_as_it_is_read():
    data = next((ROOT / "tests/data/release-1/arena.db.files/runs").iterdir()).read_bytes()
    config = TrainConfig(blocks=1, channels=4, encoding="planes-1", optimiser="adamw")
    trainer = Trainer(config, first_tower(config), 1, "cpu")
    assert trainer.restore(data)["first_number"] == 0
    old = torch.load(io.BytesIO(data), weights_only=True)["learner"]
    averaged = trainer.learner.averaged(np.zeros(0, SAMPLE)).state_dict()
    assert all(averaged[name].equal(tensor) for name, tensor in old["tower"].items())
    assert trainer.learner.state()["optimiser"]["state"][0]["exp_avg"].equal(old["optimiser"]["state"][0]["exp_avg"])


def some_games(count):
    games, actor = [], SelfPlayActor(playout_settings(10), None, endless_starts(0, 0, False), 1, solves=True)
    while len(games) < count:
        games += [game.samples for _seed, game in actor.step()]
    return games


def test_the_teachers_scores_are_those_of_the_best_turns():
    for number in range(4):
        game = even_opening(start_of(number), number)
        search = start_search(game, 0, 300)
        search.score_turns(MARGIN)
        best, turn = search.action_scores(game).max(), game.turn
        while not game.move_ends_since(turn):
            scores = search.action_scores(game)
            assert scores[game.legal_actions()].max() == best, "following the best action keeps the best score"
            game.play(max(game.legal_actions(), key=scores.__getitem__))


def test_the_teacher_gives_a_policy_for_each_choice_and_knows_a_win():
    for (game, seed), play_setup in zip(endless_starts(1, 0.5, False), (False, False, True), strict=False):
        samples = Teacher(300).play(Game(game.tiles) if play_setup else game, seed).samples
        batch = batch_of(samples, np.arange(len(samples)) % 8)
        assert np.allclose(batch.policy.sum(1), 1, atol=0.01) and np.abs(batch.value).max() <= 1
        assert abs(batch.value[-1]) > 0.8 and (samples["state"]["turn"] == 0).any() == play_setup


def test_a_networks_value_of_the_next_turn_moves_the_teachers_targets():
    class SureOfDoctor:
        def evaluate_states(self, states):
            return None, 1.0 - 2 * states["mover"]

    def targets_for_doctor(bootstrap):
        samples = Teacher(300, bootstrap=bootstrap).play(even_opening(start_of(1), 1), 1).samples
        return samples["value"] * (1 - 2 * samples["state"]["mover"])

    plain = targets_for_doctor(None)
    assert (targets_for_doctor(Bootstrap(SureOfDoctor(), 0.0)) == plain).all()
    gain = targets_for_doctor(Bootstrap(SureOfDoctor(), 1.0)) - plain
    assert gain.min() == gain[-1] == 0, "a proof is not an estimate"
    assert gain.max() > (1 - LAMBDA) / 2


def test_fresh_openings_are_far_more_even_than_dealt_setups():
    def mean_chance(share):
        starts = islice(endless_starts(0, share, False), 40)
        return np.mean([best_turn(game, 0, 2000).doctor_win_chance for game, _seed in starts])

    assert abs(mean_chance(1) - 0.5) < abs(mean_chance(0) - 0.5) / 2


def test_targets_are_the_movers_and_games_are_held_out_whole():
    games = some_games(80)
    assert {len(set(is_held_out(samples))) for samples in games} == {1}
    assert any(is_held_out(samples)[0] for samples in games)
    for samples in games:
        for_doctor = (samples["value"] * (1 - 2 * samples["state"]["mover"]))[-2:]
        assert abs(for_doctor.sum()) > 1.4
        batch = batch_of(samples, np.arange(len(samples)) % 8)
        assert np.allclose(batch.policy.sum(1), 1, atol=0.01), "under each symmetry, the policy is on the legal actions"


def test_the_window_keeps_the_newest():
    samples = some_games(1)[0][:1].repeat(25)
    samples["value"] = range(25)
    buffer = ReplayBuffer(10)
    for start in range(0, 25, 7):
        buffer.add(samples[start : start + 7])
    assert buffer.columns()["value"].tolist() == list(range(15, 25))


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_positions_are_rebuilt_from_the_references_rows(pack):
    games, rows = dataset_rows()
    Path("data").write_bytes(pack(rows.tobytes()))
    samples = read_dataset(Path("data"))
    batch = batch_of(samples, np.zeros(len(samples), int))
    assert [list(np.flatnonzero(legal)) for legal in batch.legal] == [game.legal_actions() for game in games]
    assert batch.policy.argmax(1).tolist() == [game.legal_actions()[0] for game in games]
    assert samples.dtype == SAMPLE and set(batch.value) == {-1}


@pytest.mark.parametrize(("column", "value"), [(slice(288, 338), 0), (931, 5), (3, np.nan), (slice(72, 144), 0)])
def test_a_damaged_row_is_named(column, value):
    _, rows = dataset_rows()
    rows[2, column] = value
    Path("data").write_bytes(rows.tobytes())
    with pytest.raises(ArenaError, match="data: row 3"):
        read_dataset(Path("data"))


def test_the_references_own_dataset(shared):
    path = shared / "models/reference-dataset.bin.gz"
    rows = np.frombuffer(gzip.decompress(path.read_bytes()), "<f4").reshape(-1, 1024)
    batch = batch_of(read_dataset(path), np.zeros(len(rows), int))
    assert (observations(batch.states) == rows[:, :809]).all() and (batch.legal == rows[:, 870:931]).all()


def test_an_own_class_trains_on_hardware_with_bf16(monkeypatch):
    monkeypatch.setattr("players.learning.learner.has_fast_bf16", lambda device: True)
    module = torch.nn.Linear(809, 61)
    trainer = Trainer(TrainConfig(sims=2, teacher=False), CustomNetwork(module, Layout("export")), 1, "cpu")
    trainer.play(1, 0.0, lambda: None)
    assert trainer.games


def test_batches_grow_with_the_round(monkeypatch):
    sizes, evaluate = [], Network.evaluate_states
    monkeypatch.setattr(Network, "evaluate_states", lambda net, rows: sizes.append(len(rows)) or evaluate(net, rows))
    config = TrainConfig(blocks=1, channels=8, encoding="planes-1", sims=2, teacher=False, tactics=False)
    trainer = Trainer(config, first_tower(config), 1, "cpu")
    trainer.play(1, 0.0, lambda: None)
    assert max(sizes) == 4
    trainer.play(20, 0.0, lambda: None, should_stop=lambda: True)
    assert max(sizes) == 20
