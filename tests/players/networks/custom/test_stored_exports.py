"""Tests that a stored exported model keeps its hash and stays runnable, and that ONNX Runtime sends no telemetry."""

import hashlib
import io
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest
import torch
from torch import nn

from arena import Arena, ArenaError
from arena.entrants import roster
from players.networks.custom.exported_model import ExportedModel
from players.networks.reading import parse_model
from records.db.database import open_store
from tests.players.networks.routes import BATCH, as_played, assert_plays, register, saved, stored_file
from tests.support import ROOT, query

pytestmark = pytest.mark.slow


class Convolutional(nn.Module):
    def __init__(self, slope=0.1, writes=False):
        super().__init__()
        torch.manual_seed(0)
        self.conv, self.head, self.slope, self.writes = nn.Conv2d(8, 4, 3, padding=1), nn.Linear(144, 62), slope, writes

    def forward(self, x):
        planes = nn.functional.leaky_relu(self.conv(x[:, :288].reshape(-1, 8, 6, 6)), self.slope).contiguous()
        if self.writes:
            planes.view(-1, 144)[:, :50] = 1
        y = self.head(planes.view(-1, 144))
        return y[:, :61], y[:, 61].tanh()


@pytest.mark.parametrize("route", ["export", "torchscript"])
def test_a_module_saved_twice_is_one_model_and_another_forward_is_not(route):
    one, two, other = (saved(Convolutional(slope), route, f"net{n}")[0] for n, slope in enumerate((0.1, 0.1, 0.2)))
    assert Path(one).read_bytes() != Path(two).read_bytes()
    assert [each.added for each in Arena().register_all(one, two, other, trust=True)] == [True, False, True]
    assert Arena("friend.db").register(two, trust=True).sha256 == Arena().players()[0].sha256


class Prescaled(Convolutional):
    def __init__(self, factor):
        super().__init__()
        self.factor = factor

    def forward(self, x):
        with torch.no_grad():
            x = x * self.factor
        return super().forward(x)


def test_what_forward_does_without_gradients_is_part_of_a_model():
    assert [register(Prescaled(factor), name=f"times-{factor}").added for factor in (2, 3, 2)] == [True, True, False]


def test_a_module_that_was_stored_under_another_hash_is_found(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("players.networks.custom.identity.traced_module_digests", lambda *_trace: ["0" * 64])
        first = register(Prescaled(2), name="own")
    assert register(Prescaled(2), name="own").sha256 == first.sha256


def test_an_onnx_input_of_integers_is_refused_planes_with_fractions():
    class OnIntegers(nn.Linear):
        def forward(self, x):
            return super().forward(x.float().flatten(1))

    file, _ = saved(OnIntegers(28 * 36, 61), "onnx", example=torch.zeros(2, 28, 6, 6, dtype=torch.int64))
    with pytest.raises(ArenaError, match="cannot hold these planes"):
        Arena().register(file, inputs="rules-1")


@pytest.mark.parametrize("route", ["export", "torchscript"])
def test_an_exported_model_that_was_stored_under_the_hash_of_its_bytes_is_found(route, monkeypatch):
    one, two = (saved(Convolutional(), route, stem)[0] for stem in ("one", "two"))
    with monkeypatch.context() as patch:
        patch.setattr(ExportedModel, "digest", lambda _self: None)
        first = Arena().register(one, trust=True)
    assert first.sha256 == hashlib.sha256(b'{"encoding":"%s"}' % route.encode() + Path(one).read_bytes()).hexdigest()
    again = Arena().register_all(one, two, trust=True)
    assert [(each.name, each.sha256, each.added) for each in again] == [("one", first.sha256, False)] * 2


@pytest.mark.parametrize(("route", "writes"), [("live", False), ("live", True), ("export", False)])
def test_a_stored_graph_runs_in_another_memory_layout(route, writes):
    net = Convolutional(writes=writes)
    data = stored_file(register(net, route)).read()
    if route == "live":
        loaded = torch.export.load(io.BytesIO(data)).module()
    else:
        loaded = ExportedModel(parse_model(data, trust=True), torch.device("cpu")).call
    assert torch.allclose(loaded.to(memory_format=torch.channels_last)(BATCH)[0], net(BATCH)[0], atol=1e-5)


def spoil(registration):
    """Leave the stored file intact as far as the database knows, but in a format that torch does not read."""
    file = stored_file(registration)
    with zipfile.ZipFile(io.BytesIO(file.read())) as old, zipfile.ZipFile(file.path, "w") as new:
        for name in old.namelist():
            new.writestr(name, b"{}" if name.endswith("models/model.json") else old.read(name))
    query("UPDATE models SET file_sha256 = ?", hashlib.sha256(Path(file.path).read_bytes()).hexdigest())
    with open_store(Arena().path, trust=True) as store:  # Simulate the user having registered this file.
        roster.resolve(store, registration.name)


@pytest.mark.parametrize(("route", "traces_alike"), [("live", True), ("export", True), ("live", False)])
def test_registering_the_source_again_repairs_an_exported_model_that_no_longer_loads(route, traces_alike, monkeypatch):
    net = Convolutional()
    first = register(net, route, name="own", sims=1)
    if route == "export":
        Arena().match("own", "random", pairs=1)
    games = Arena().players()[0].games
    spoil(first)
    with pytest.raises(ArenaError, match="register its original file or module again"):
        as_played(first)
    if not traces_alike:
        monkeypatch.setattr("players.networks.custom.identity.traced_module_digests", lambda *_trace: ["0" * 64])
    again = register(net, route, name="own", sims=1)
    assert again.notes == ["its stored model no longer ran, and has been replaced; the entrant keeps its games"]
    assert [(each.name, each.sha256, each.games) for each in Arena().players()] == [("own", first.sha256, games)]
    assert_plays(as_played(again), *net(BATCH))


def test_onnxruntime_is_imported_in_one_place():
    sources = (
        file for package in ("arena", "players", "records", "referee") for file in (ROOT / package).rglob("*.py")
    )
    words = ("import onnxruntime", "from onnxruntime")
    assert [file.name for file in sources if any(word in file.read_text() for word in words)] == ["onnx_extra.py"]


def test_telemetry_is_off_before_onnxruntime_is_imported_whatever_the_environment_says(monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "0")
    script = (
        "import os, sys\n"
        "def report(event, arguments):\n"
        "    if event == 'import' and arguments[0] == 'onnxruntime':\n"
        "        print(os.environ['ORT_DISABLE_TELEMETRY'])\n"
        "sys.addaudithook(report)\n"
        "import players.networks.backends.onnx_extra\n"
    )
    assert subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True).stdout == "1\n"
