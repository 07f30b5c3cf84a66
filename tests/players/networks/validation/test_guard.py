"""Tests that every backend is checked against the outputs that the original network gave when it was registered."""

import dataclasses
import hashlib
import re
from functools import partial
from pathlib import Path

import numpy as np
import onnx
import pytest
import torch
from torch import nn

from arena import Arena, ArenaError
from players.agents.specs import NetworkSpec
from players.inference.loading import load_on_cpu
from players.inference.residency import ResidentNetworks
from players.networks.backends.cpu.layers import Convolution
from players.networks.backends.cpu.network import CpuNetwork
from players.networks.custom import identity
from players.networks.custom.exported_model import ExportedModel
from players.networks.encoding.inputs import INPUTS as ENCODINGS, encoder_for
from players.networks.layout import Layout
from players.networks.model import Model
from players.networks.network import Network
from players.networks.reading import parse_model
from players.networks.validation import guard, stored_outputs
from players.networks.validation.checks import checked
from players.networks.validation.probes import PROBES_FILE, probe_states
from players.networks.validation.trial_positions import varied_positions
from referee.support.errors import DeviceError
from tests.inference_models import spec_of
from tests.players.networks.idioms import INPUTS, Idiomatic, trained
from tests.players.networks.routes import BATCH, GAMES, as_played, assert_plays, register, saved, stored_file
from tests.support import query, reference_module

pytestmark = pytest.mark.slow

STATES = np.concatenate([game.state() for game in GAMES])


def test_the_probe_positions_never_change():
    assert (
        hashlib.sha256(PROBES_FILE.read_bytes()).hexdigest()
        == "d913ec4c21b5d805e5811b2dff2e1430095aaff494a6db7a709af817b20c28d5"
    )


@pytest.mark.parametrize("inputs", ["reference-1", "rules-1", "lookahead-1"])
def test_every_input_plane_occurs_in_the_probe_positions(inputs):
    assert ENCODINGS[inputs].encode(probe_states()).any((0, 2, 3)).all()


@pytest.mark.parametrize("encoding", ["planes-1", "planes-2"])
def test_every_plane_of_the_built_in_encodings_occurs_too(encoding):
    assert encoder_for(Layout(encoding))(probe_states(with_setup=True))[0].any((0, 1, 2)).all()


@pytest.mark.parametrize(
    ("scale", "error", "agrees"), [(1, 1e-5, True), (1, 1e-2, False), (1e3, 1e-2, True), (1e3, 10, False)]
)
def test_the_tolerance_follows_the_logits_and_not_their_mask(scale, error, agrees):
    rows = np.random.default_rng(0).uniform(-scale, scale, (64, 62))
    rows[:, :30] = -1e9
    changed = rows.copy()
    changed[5, 40] += error
    assert (guard.disagreement(changed, rows, Layout("export")) is None) == agrees


@pytest.mark.parametrize(
    ("idiom", "batches"), [("neighbour mask", [9, 9]), ("in place", [9, 9]), ("sorts its batch", [16, 16])]
)
def test_an_idiom_keeps_its_two_layers_in_the_kernels_and_plays_exactly(idiom, batches, monkeypatch):
    net, _ = trained([idiom])
    network, sizes, call = Network(checked(Model.of(net), {"inputs": INPUTS})), [], Convolution.__call__
    logits = net.eval()(varied_positions().batch(INPUTS))[0].detach().numpy()
    assert abs(network.evaluate_states(varied_positions().states)[0] - logits).max() < 1e-4
    monkeypatch.setattr(Convolution, "__call__", lambda self, x, *skip: sizes.append(len(x)) or call(self, x, *skip))
    assert abs(network.evaluate_states(varied_positions().states[:9])[0] - logits[:9]).max() < 1e-4
    assert sizes == batches


def test_the_guard_alone_catches_a_rewritten_graph_that_drops_rows(monkeypatch):
    monkeypatch.setattr("players.networks.custom.dataflow.may_reorder_rows", lambda _module: False)
    net, (logits, values) = trained(["sorts its batch"])
    assert_plays(as_played(Arena().register(net, inputs=INPUTS)), logits[:9], values[:9], GAMES[:9])


class OverwritesWhatItHasRead(Idiomatic):
    def forward(self, x):
        h = self.stem(x).clone()
        residual = self.block(h)
        h.mul_(0.5)
        y = self.head((residual.relu() + h).flatten(1))
        return y[:, :61], y[:, 61].tanh()


def test_a_layer_in_the_kernels_reads_its_input_before_that_is_overwritten():
    net = OverwritesWhatItHasRead()
    model = checked(Model.of(net), {"inputs": INPUTS})
    assert ExportedModel(model, torch.device("cpu")).speed_up(model.probe_outputs)


def badly_scaled():
    net = reference_module().eval()
    with torch.no_grad():
        net.resblocks0[0].bn1.weight *= 1e-22
        net.resblocks0[0].bn1.bias *= 1e-22
        net.resblocks0[0].conv2.weight *= 1e22
        return net, net(*map(torch.from_numpy, net.encode(STATES)))[:2]


def test_a_tower_that_the_kernels_get_wrong_plays_in_torch():
    net, outputs = badly_scaled()
    registration = Arena().register(net)
    assert "plain torch" in registration.notes[0]
    assert_plays(load_on_cpu(NetworkSpec(1, 1, stored_file(registration), "fp32")), *outputs)


def test_so_does_one_that_was_stored_without_outputs():
    net, outputs = badly_scaled()
    assert_plays(load_on_cpu(spec_of(Model.of(net))), *outputs)


def test_a_usual_tower_stays_in_the_kernels():
    file = stored_file(Arena().register(reference_module()))
    assert isinstance(load_on_cpu(NetworkSpec(1, 1, file, "fp32")), CpuNetwork)


def small(seed=0):
    torch.manual_seed(seed)
    return nn.Sequential(nn.Linear(809, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 61))


@pytest.mark.parametrize("route", ["tower", "live", "export", "torchscript", "onnx"])
def test_a_stored_file_that_no_longer_gives_its_outputs_is_refused_on_the_cpu_and_on_a_device(route):
    registration = Arena().register(reference_module()) if route == "tower" else register(small(), route)
    model = parse_model(stored_file(registration).read(), trust=True)
    drifted = dataclasses.replace(model, probe_outputs=model.probe_outputs + 0.01)
    with pytest.raises(ArenaError, match="no longer computes what it did"):
        load_on_cpu(spec_of(drifted))
    if route != "onnx":
        with pytest.raises(DeviceError, match="does not reproduce"):
            ResidentNetworks(torch.device("cpu"), 1, 2**30, pytest.fail).acquire(spec_of(drifted))


@pytest.mark.parametrize("route", ["export", "torchscript", "onnx"])
def test_a_stored_exported_model_is_the_users_file_with_its_outputs_appended(route):
    file, keywords = saved(small(), route)
    data = stored_file(Arena().register(file, **keywords)).read()
    assert stored_outputs.removed_from(data, Layout(route)) == Path(file).read_bytes()
    if route == "onnx":
        onnx.checker.check_model(onnx.load_model_from_string(data))


def with_stored_file(registration, data):
    Path(stored_file(registration).path).write_bytes(data)
    query("UPDATE models SET file_sha256 = ?", hashlib.sha256(data).hexdigest())


@pytest.mark.parametrize("has_outputs", [True, False])
def test_a_module_that_another_torch_traces_to_other_text_is_the_same_entrant(has_outputs, monkeypatch):
    first = register(small())
    if not has_outputs:
        with_stored_file(first, stored_outputs.removed_from(stored_file(first).read(), Layout("export")))
    monkeypatch.setattr(identity, "graph_code", lambda _exported: [b"another graph"])
    again = register(small(), name="other", trust=True)
    assert (again.added, again.sha256) == (False, first.sha256)


def test_a_batch_norm_has_one_hash_under_each_torch_and_its_former_one_still_restores_it(monkeypatch):
    usual, code, digests = register(small()).sha256, identity.graph_code, identity.traced_module_digests
    with monkeypatch.context() as patch:
        patch.setenv("ARENA_DB", "other.db")
        for flag in (b"True", b"False"):
            as_traced = partial(re.sub, rb"1e-05, \w+\)", b"1e-05, %s)" % flag)
            patch.setattr(identity, "graph_code", lambda traced, edit=as_traced: list(map(edit, code(traced))))
            assert checked(Model.of(small())).sha256 == usual
        patch.setattr(identity, "traced_module_digests", lambda *trace: digests(*trace)[1:])
        former = register(small())
    monkeypatch.setenv("ARENA_DB", "other.db")
    Path(stored_file(former).path).unlink()
    assert register(small()).sha256 == former.sha256 != usual


def test_one_network_exported_to_onnx_twice_is_one_model():
    file, _ = saved(small(), "onnx")
    model = onnx.load(file)
    model.producer_version = "0.1"
    onnx.save(model, "again.onnx")
    assert [each.added for each in Arena().register_all(file, "again.onnx")] == [True, False]


def test_an_export_that_gives_other_outputs_repairs_no_entrant():
    first = register(small(), name="own")
    model = parse_model(stored_file(first).read(), trust=True)
    with_stored_file(first, dataclasses.replace(model, probe_outputs=model.probe_outputs + 0.01).to_bytes())
    second = register(small(), name="new")
    assert second.added and second.sha256 != first.sha256
    assert register(small(), name="new").sha256 == second.sha256


def test_a_lost_file_is_restored_from_its_source():
    first = register(small())
    Path(stored_file(first).path).unlink()
    assert register(small()).notes[-1] == "its stored weights were missing or altered, and have been restored"


@pytest.fixture
def traces(monkeypatch):
    made, export = [], torch.export.export
    monkeypatch.setattr(torch.export, "export", lambda *call, **options: made.append(1) or export(*call, **options))
    return made


def test_a_folder_of_one_class_is_traced_once(traces):
    Path("run").mkdir()
    nets = [trained(["in place", "lock"], seed) for seed in range(3)]
    for number, (net, _) in enumerate(nets):
        torch.save(net.state_dict(), f"run/gen{number}.pt")
    registrations = Arena().register_all("run", class_=Idiomatic, class_args=nets[0][0].arguments, inputs=INPUTS)
    assert len(traces) == 1
    for registration, (net, outputs) in zip(registrations, nets, strict=True):
        assert_plays(as_played(registration), *outputs)
        assert Arena("alone.db").register(net, inputs=INPUTS).sha256 == registration.sha256


class WithSettings(nn.Linear):
    def __init__(self):
        super().__init__(809, 61)
        self.settings = {"temperature": 1.0}

    def get_extra_state(self):
        return self.settings

    def set_extra_state(self, state):
        self.settings = state

    def forward(self, x):
        return super().forward(x) / self.settings["temperature"]


def test_a_file_whose_graph_differs_is_traced_anew():
    Path("run").mkdir()
    net, logits = WithSettings(), []
    for number in (1, 2):
        net.settings = {"temperature": number}
        torch.save(net.state_dict(), f"run/gen{number}.pt")
        logits.append(net(BATCH))
    for registration, expected in zip(Arena().register_all("run", class_=WithSettings), logits, strict=True):
        assert_plays(as_played(registration), expected, torch.zeros(len(BATCH)))
