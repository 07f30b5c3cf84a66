"""Tests of finding a network's heads, inferring their conventions, and checking that outputs are repeatable."""

import dataclasses
from pathlib import Path

import numpy as np
import pytest
import torch
from torch import nn
from torch.nn import functional

from arena import Arena, ArenaError
from players import load_network
from players.networks.custom.exported_model import ExportedModel
from players.networks.layout import Layout
from players.networks.model import new_tower
from players.networks.network import Network
from players.networks.reading import parse_model
from players.networks.validation.trial_positions import decided_positions
from referee import Side
from tests.players.networks.routes import BATCH, GAMES, as_played, assert_plays, register, saved, stored_file
from tests.support import reference_module, save_checkpoint

pytestmark = pytest.mark.slow

CORNERS = torch.isin(torch.arange(61), torch.tensor([36, 40, 56, 60]))
FOR_DOCTOR = torch.tensor([1.0 if game.to_move is Side.DOCTOR else -1.0 for game in GAMES])


@dataclasses.dataclass
class Raw:
    policy: torch.Tensor
    reply: torch.Tensor
    value: torch.Tensor
    left: torch.Tensor
    wdl: torch.Tensor
    doctor: torch.Tensor
    """A value for Doctor, from the cells that each side has marked."""
    mover: torch.Tensor


class Net(nn.Module):
    def __init__(self, finish):
        super().__init__()
        self.linear, self.finish = nn.Linear(809, 127), finish

    def raw(self, x):
        y = self.linear(x)
        doctor = ((x[:, 216:252].clamp(max=1).sum(1) - x[:, 252:288].clamp(max=1).sum(1)) / 5).tanh()
        sign = 2 * (x[:, 288:313] * x[:, 338:363]).sum(1) - 1
        return Raw(
            y[:, :61], y[:, 61:122], y[:, 122].tanh(), y[:, 123:124].sigmoid(), y[:, 124:], doctor, doctor * sign
        )

    def forward(self, x):
        return self.finish(self.raw(x))


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def win_less_loss(raw):
    return raw.wdl.softmax(1)[:, 0] - raw.wdl.softmax(1)[:, 2]


def outcomes(value):
    return (1 + value) / 2, 0 * value, (1 - value) / 2


@pytest.mark.parametrize(
    ("finish", "options", "value"),
    [
        (lambda r: {"reply": r.reply, "policy": r.policy, "moves_left": r.left, "wdl": r.wdl}, {}, win_less_loss),
        (lambda r: (r.wdl.softmax(1), r.policy), {}, win_less_loss),
        (lambda r: {"wld": r.wdl[:, [0, 2, 1]], "pi": r.policy}, {}, win_less_loss),
        (lambda r: (r.policy, {"aux": r.left, "value_head": r.value}), {}, lambda r: r.value),
        (lambda r: {"a": r.value, "b": r.policy}, {}, lambda r: r.value),
        (lambda r: r, {}, lambda r: r.value),
        (lambda r: (r.reply, r.policy, r.value, r.left), {"policy": 1, "value": -2}, lambda r: r.value),
        (lambda r: {"policy": r.policy, "moves_left": r.left}, {"value": "none"}, lambda r: 0 * r.value),
    ],
)
def test_heads_are_taken_by_name_by_shape_or_as_told(finish, options, value):
    net = Net(finish)
    assert_plays(load_network(net, **options), net.raw(BATCH).policy, value(net.raw(BATCH)))


@pytest.mark.parametrize(
    ("finish", "options", "words"),
    [
        (lambda r: (r.reply, r.policy, r.value), {}, r"could be the policy \(`0` \[N, 61\], `1` \[N, 61\]\).*policy="),
        (lambda r: (r.policy, r.wdl, r.left), {}, "could be the value.*value="),
        (lambda r: {"policy": r.policy, "moves_left": r.left}, {}, "named like another head.*value='none'"),
        (lambda r: {"opponent_policy": r.reply, "value": r.value}, {}, "named like another head.*policy='none'"),
        (lambda r: (r.policy, r.value), {"value": 2}, "names no output"),
        (lambda r: (r.policy, r.value), {"value": 0}, "not shaped like a value"),
        (lambda r: r.policy.softmax(1) * ~CORNERS, {}, "policy_form='probabilities'"),
        (lambda r: r.policy.sigmoid(), {}, "policy_form='sigmoid'"),
        (lambda r: r.policy, {"policy_form": "probabilities"}, "cannot be right"),
        (lambda r: r.policy, {"policy_form": "odds"}, "takes one of logits"),
        (lambda r: r.value, {"value_form": "wdl"}, "cannot be right"),
        (lambda r: r.doctor, {}, "value_for='doctor'"),
        (lambda r: -r.doctor, {}, "value_for='plague'"),
        (lambda r: -r.mover, {}, "value_for='opponent'"),
        (lambda r: (1 + r.mover) / 2, {}, "value_form='probability'"),
        (lambda r: (1 + r.doctor) / 2, {}, "value_form='probability'.*value_for='doctor'"),
        (lambda r: torch.stack(outcomes(r.mover)[::-1], 1), {}, "value_for='opponent'"),
        (lambda r: torch.stack(outcomes(r.mover), 1)[:, [0, 2, 1]], {}, "value_form='wld'"),
        (lambda r: functional.dropout(r.policy, 0.01).masked_fill(CORNERS, -1e9), {}, "from call to call"),
    ],
)
def test_what_cannot_be_known_is_refused_with_the_option_that_settles_it(finish, options, words):
    with pytest.raises(ArenaError, match=words):
        load_network(Net(finish), **options)


@pytest.mark.parametrize("route", ["live", "export", "torchscript", "onnx"])
def test_declared_conventions_are_stored_and_travel_with_the_file(route):
    net = Net(lambda r: (r.reply, r.policy.softmax(1) * ~CORNERS, (1 + r.doctor) / 2))
    declared = {"policy": 1, "policy_form": "probabilities", "value_form": "probability", "value_for": "doctor"}
    first, raw = register(net, route, **declared), net.raw(BATCH)
    assert first.description.endswith("policy as probabilities, value from 0 to 1, value for Doctor")
    assert Arena().players()[0].layout == first.description
    assert_plays(as_played(first), raw.policy.log_softmax(1).masked_fill(CORNERS, -1e9), raw.doctor * FOR_DOCTOR)
    file = Arena().export("out", model=first.name).file
    assert Arena("friend.db").register(file, trust=True).sha256 == first.sha256
    changed = Arena().register(file, trust=True, value_for="plague")
    assert np.array_equal(as_played(changed).evaluate(GAMES)[1], -as_played(first).evaluate(GAMES)[1])


def test_sigmoids_give_back_their_logits():
    net = Net(lambda r: (r.policy.sigmoid(), r.value))
    assert_plays(load_network(net, policy_form="sigmoid"), net.raw(BATCH).policy, net.raw(BATCH).value)


def test_the_command_line_takes_the_choices_and_prints_them(arena):
    file, _ = saved(Net(lambda r: (r.reply, r.policy, r.wdl, r.left)), "onnx")
    assert "--policy" in arena("register", file, status=1).error
    said = arena("register", file, "--policy", 1, "--value", "output_2", "--sims", 2)
    assert "policy from output `output_1`, value from output `output_2`, value as win/draw/loss" in said.out
    assert arena("match", "net", "random", "--pairs", 1).out


def test_the_arenas_own_convention_and_untrained_networks_need_no_option():
    load_network(Net(lambda r: (r.policy, r.mover)))
    load_network(Net(lambda r: (torch.zeros_like(r.policy), r.left)))
    for seed in range(40):
        torch.manual_seed(seed)
        nn.init.kaiming_normal_((net := Net(lambda r: (r.policy, r.value))).linear.weight)
        assert load_network(net).notes == ()


def test_starter_follows_the_results_of_the_decided_positions():
    positions = decided_positions()
    assert np.corrcoef(load_network("starter").evaluate_states(positions.states)[1], positions.results)[0, 1] > 0.7
    assert np.unique(2 * positions.results + positions.is_doctor_to_move, return_counts=True)[1].tolist() == [64] * 4


def test_a_reference_networks_value_can_be_for_one_side(monkeypatch):
    plain = load_network(save_checkpoint("a.pt")).evaluate(GAMES)
    declared = Arena().register("a.pt", value_for="doctor")
    assert_plays(as_played(declared), torch.from_numpy(plain[0]), torch.from_numpy(plain[1]) * FOR_DOCTOR)
    assert parse_model(stored_file(declared).read()).tower().layout == reference_module().layout
    values = Net(None).raw(decided_positions().batch("observation")).doctor
    monkeypatch.setattr("players.networks.validation.checks._tower_values", lambda _tower, count: values[:count])
    with pytest.raises(ArenaError, match="value_for='doctor'"):
        Arena().register("a.pt")


def test_gated_is_asked_only_of_a_file_that_could_be():
    heads = {"policy": 1, "value": 1, "understanding": 1}
    torch.save(new_tower(Layout("reference", 1, 8, heads)).state_dict(), "a.pt")
    with pytest.raises(ArenaError, match="gated=True or gated=False"):
        load_network("a.pt")
    gated, plain = (load_network("a.pt", gated=answer).evaluate(GAMES)[0] for answer in (True, False))
    assert not np.allclose(gated, plain)


def test_a_stored_export_with_no_stored_choice_keeps_its_first_policy_and_last_value():
    net = Net(lambda r: (r.policy, r.reply, r.value, r.left))
    data = Path(saved(net, "torchscript")[0]).read_bytes()
    assert_plays(Network(parse_model(data, trust=True)), net.raw(BATCH).policy, net.raw(BATCH).left)


class Transformer(nn.Module):
    def __init__(self, batch_first=False):
        super().__init__()
        self.embed, self.head = nn.Linear(809, 16), nn.Linear(16, 61)
        self.layer = nn.TransformerEncoderLayer(8, 2, 8, batch_first=batch_first)

    def forward(self, x):
        return self.head(self.layer(self.embed(x).reshape(-1, 2, 8)).flatten(1))


@pytest.mark.parametrize("route", ["live", "export", "torchscript"])
def test_a_transformer_without_batch_first_is_told_so(route):
    with pytest.raises(ArenaError, match=r"rest of the batch.*batch_first=True"):
        register(Transformer(), route)


def test_a_transformer_with_batch_first_plays():
    net = Transformer(batch_first=True).eval()
    assert_plays(as_played(register(net)), net(BATCH), torch.zeros(len(BATCH)))


@pytest.mark.parametrize("route", ["live", "export", "torchscript"])
def test_a_batch_norm_on_the_batchs_own_statistics_is_told_so(route):
    with pytest.raises(ArenaError, match="a batch norm uses each batch's own statistics"):
        register(nn.Sequential(nn.Linear(809, 61), nn.BatchNorm1d(61, track_running_stats=False)), route)


def test_a_dynamically_quantised_onnx_file_is_refused():
    file, _ = saved(nn.Sequential(nn.Linear(809, 32), nn.ReLU(), nn.Linear(32, 61)), "onnx")
    load_network(file)
    from onnxruntime.quantization import quantize_dynamic  # Import after the arena has disabled telemetry.

    quantize_dynamic(file, "small.onnx")
    with pytest.raises(ArenaError, match="dynamically quantised"):
        load_network("small.onnx")


@pytest.mark.parametrize(("least", "most", "sizes"), [(2, 48, {48}), (2, 512, {512, 176}), (40, 100, {96, 48})])
def test_an_export_is_sent_only_the_batches_that_it_states(least, most, sizes):
    net = nn.Linear(809, 61)
    file, keywords = saved(net, "export", batch=torch.export.Dim("n", min=least, max=most))
    registration = Arena().register(file, **keywords)
    assert_plays(as_played(registration), net(BATCH[:1]), torch.zeros(1), GAMES[:1])
    loaded, sent = ExportedModel(parse_model(stored_file(registration).read(), trust=True), torch.device("cpu")), set()
    loaded.call.register_forward_pre_hook(lambda _module, inputs: sent.add(len(inputs[0])))
    assert len(loaded(BATCH.repeat(30, 1))[0]) == 1200
    assert sent == sizes


class WithWorkspace(nn.Linear):
    def __init__(self, rows):
        super().__init__(809, 61)
        self.register_buffer("ones", torch.ones(rows, 61))

    def forward(self, x):
        return super().forward(x) * self.ones[: x.shape[0]]


@pytest.mark.parametrize(("route", "rows"), [("torchscript", 300), ("live", 50)])
def test_a_limit_that_an_exported_model_does_not_state_is_found(route, rows):
    net = WithWorkspace(rows)
    registration = register(net, route)
    assert registration.description.endswith(f"batches of up to {rows}")
    loaded = ExportedModel(parse_model(stored_file(registration).read(), trust=True), torch.device("cpu"))
    assert len(loaded(BATCH.repeat(30, 1))[0]) == 1200
