"""Self-play on a GPU that its own process drives. Without a GPU, the device is `cpu:0`."""

import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from arena import Arena
from arena.bench.stand_in import _SimulatedDevice
from players.inference import stacks
from players.inference.local_device import LocalDevice
from players.inference.residency import ResidentNetworks
from players.inference.runners import Runner
from players.inference.service import THREADS_PER_GPU, InferenceService
from players.inference.tiling import MAX_PASS_ROWS, plan_tiles, single_network_sizes
from players.learning.selfplay.openings import endless_starts
from players.learning.selfplay.search_games import SelfPlayActor
from players.networks.custom.module import CustomNetwork
from players.networks.layout import Layout
from players.networks.model import Model
from players.networks.network import Network
from players.networks.validation.guard import TOLERANCES
from players.networks.validation.trial_positions import varied_positions
from players.search.settings import self_play_settings
from referee.support.errors import DeviceError, OutOfMemory
from tests.inference_models import Attention, model_of, spec_of
from tests.on_device import DEVICE
from tests.pinned_play import HashEvaluator
from tests.players.inference.self_play_passes import CONFIG, trainer_on

pytestmark = pytest.mark.device

GPU = "cpu:0" if DEVICE.type == "cpu" else str(DEVICE)
CPU = torch.device("cpu")


@pytest.fixture
def device():
    return LocalDevice(GPU, pytest.fail)


def assert_evaluates_as(evaluator, model, tolerance=1e-4, count=37):
    states = varied_positions().states[:count]
    for found, expected in zip(evaluator.evaluate_states(states), Network(model).evaluate_states(states), strict=True):
        np.testing.assert_allclose(found, expected, atol=tolerance * max(1, np.abs(expected).max()))


def live(build, seed):
    with torch.random.fork_rng([]):
        torch.manual_seed(seed)
        return Model.of(CustomNetwork(build(), Layout("export")))


class Scaled(nn.Linear):
    """A network with state that is not a tensor, which a CUDA graph would freeze."""

    def __init__(self):
        super().__init__(809, 61)
        self.scale = torch.rand(1).item()

    def forward(self, x):
        return super().forward(x) * self.scale


@pytest.mark.parametrize(
    ("snapshot", "loads"),
    [
        (lambda seed: model_of("planes-1", seed), 1),
        (lambda seed: model_of("reference", seed), 1),
        (lambda seed: live(Attention, seed), 1),
        (lambda seed: live(Scaled, seed), 3),
    ],
)
def test_each_snapshot_gives_its_own_outputs(device, snapshot, loads):
    device._tries_bf16 = False
    for seed in range(3):
        assert_evaluates_as(device.load_snapshot(snapshot(seed)), snapshot(seed))
    assert device._networks.loads == loads


def test_a_batch_in_flight_keeps_the_weights_that_it_was_submitted_to(device):
    device._tries_bf16, states = False, varied_positions().states[:20]
    network = device.load_snapshot(first := model_of("planes-1", 0))
    pending = [network.submit(states[:count]) for count in (20, 5, 3, 2)]
    device.load_snapshot(model_of("planes-1", 1))
    for each in pending:
        np.testing.assert_allclose(each.result()[1], Network(first).evaluate_states(each.states)[1], atol=1e-4)


def test_a_snapshot_that_is_too_inaccurate_in_bf16_runs_in_fp32(device, monkeypatch):
    device._tries_bf16 = True
    assert_evaluates_as(device.load_snapshot(model := model_of("planes-1", 0)), model, tolerance=0.1)
    monkeypatch.setitem(TOLERANCES, "bf16", 1e-9)
    for seed in (1, 2):
        assert_evaluates_as(device.load_snapshot(model := model_of("planes-1", seed)), model)
    assert device._networks.loads == 3


def test_a_device_with_wrong_outputs_is_refused(device, monkeypatch):
    forward = stacks.SingleStack.__call__
    monkeypatch.setattr(stacks.SingleStack, "__call__", lambda *call: forward(*call) + 0.5)
    with pytest.raises(DeviceError, match="does not reproduce"):
        device.load_snapshot(model_of("reference", 0))


def test_threads_share_a_stored_network_and_get_their_own_outputs(device):
    service, spec = InferenceService(device), spec_of(model := model_of("class", 0))
    held = service.evaluator(spec)
    with ThreadPoolExecutor(4) as threads:
        assert threads.submit(service.evaluator, spec).result() is held
        list(threads.map(lambda count: assert_evaluates_as(held, model, count=count), range(1, 60, 15)))
    assert device.batcher.positions == 1 + 16 + 31 + 46


def test_a_failed_pass_fails_every_batch_that_waits(device, monkeypatch):
    def fail(*_arguments):
        raise torch.OutOfMemoryError

    network, states = device.load_snapshot(model_of("planes-1", 0)), varied_positions().states[:5]
    start, stuck = Runner.start, lambda *call: replace(start(*call), is_done=lambda: False)
    monkeypatch.setattr(Runner, "start", stuck)
    waiting = network.submit(states)
    monkeypatch.setattr(Runner, "start", fail)
    with pytest.raises(OutOfMemory):
        network.submit(states)
    with pytest.raises(OutOfMemory):
        waiting.result()


def test_an_abandoned_batch_does_not_hold_the_device():
    network = LocalDevice(GPU, pytest.fail).load_snapshot(model_of("planes-1", 0))
    network.submit(varied_positions().states[:5])
    device = weakref.ref(network.device)
    gc.disable()
    try:
        del network
        assert device() is None
    finally:
        gc.enable()


def test_the_sizes_to_capture_are_all_that_can_occur():
    sizes = {plan_tiles(np.zeros(count, int), 1).shape.rows for count in range(1, MAX_PASS_ROWS + 1)}
    assert single_network_sizes() == sorted(sizes, reverse=True)


class Deferred(HashEvaluator):
    """An asynchronous evaluator that records how many batches were in flight at each submission."""

    def __init__(self):
        super().__init__(False)
        self.in_flight, self.overlaps = 0, []

    def submit(self, states):
        def result():
            self.in_flight -= 1
            return self.evaluate_states(states)

        self.overlaps.append(self.in_flight)
        self.in_flight += 1
        return SimpleNamespace(is_done=False, device_seconds=0.0, result=result)


def test_search_overlaps_the_device_and_plays_the_same_games():
    def games(make):
        actor = SelfPlayActor(self_play_settings(4), first := make(), islice(endless_starts(0, 0, False), 20), 9)
        played = dict(actor.step() + actor.step() + actor.step())
        actor.use(second := make())
        assert not getattr(first, "in_flight", 0)
        while (finished := actor.step()) or len(actor):
            played.update(finished)
        return {seed: game.samples["policy"].tobytes() for seed, game in played.items()}, second

    overlapped, evaluator = games(Deferred)
    assert len(overlapped) == 20
    assert overlapped == games(lambda: HashEvaluator(False))[0]
    assert np.mean(evaluator.overlaps) > 0.7


def test_training_captures_graphs_once_and_fills_its_passes():
    captured_on = {}

    class Capturing(_SimulatedDevice):
        def new_runner(self, stack):
            runner = super().new_runner(stack)
            launch, runner.uses_graphs = runner._launch, True

            def recording(tiling, buffer):
                captured_on.setdefault((runner, tiling.shape), threading.current_thread())
                return launch(tiling, buffer)

            runner._launch = recording
            return runner

    trainer = trainer_on(CPU, replace(CONFIG, sims=2), networks=Capturing)
    for _ in range(3):
        trainer.play(40, 0.0, lambda: None)
    batcher = trainer.service.gpu.batcher
    assert trainer.learner.steps > 0
    assert len(captured_on) == len(single_network_sizes())
    assert set(captured_on.values()) == {threading.current_thread()}
    assert batcher.positions / batcher.passes > 0.8 * 40 / THREADS_PER_GPU


@pytest.mark.parametrize("is_custom", [False, True])
def test_training_plays_with_its_newest_weights(is_custom):
    network = CustomNetwork(nn.Linear(809, 61), Layout("export")) if is_custom else None
    trainer = trainer_on(DEVICE, replace(CONFIG, sims=2), 2, network, ResidentNetworks)
    trainer.service.gpu._tries_bf16 = False
    for _ in range(2):
        trainer.play(4, 0.0, lambda: None)
    model = Model.of(trainer.learner.tower)
    trainer.play(4, 0.0, lambda: None)
    assert_evaluates_as(trainer._players[0].actor._search._evaluator, model)
    assert trainer.service.gpu._networks.loads == 1


def test_selfplay_on_the_device_plays_the_games_of_the_cpu(monkeypatch):
    def games(device):
        data = Arena().selfplay("starter", games=12, sims=2, seed=1, openings="dealt", workers=2, device=device)
        return {data.observations[data.game == number].tobytes() for number in range(12)}

    def start_counting(*call):
        passes.append(1)
        return start(*call)

    start, passes = Runner.start, []
    monkeypatch.setattr(Runner, "start", start_counting)
    monkeypatch.setattr("arena.execution.devices.find_devices", lambda name, _emit: ["cpu" if name == "cpu" else GPU])
    assert len(games("cuda") & games("cpu")) >= 11  # Rounding differs, and may change a close decision.
    assert len(passes) > 50
