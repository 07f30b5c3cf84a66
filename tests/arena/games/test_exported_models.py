"""An exported model is the same player in a colleague's database."""

from pathlib import Path

import pytest
import torch
from torch import nn

from arena import Arena, ArenaError
from tests.support import query, save_checkpoint
from tests.torchscript import save, script

SEARCH = {"sims": 7, "exploration": 1.5, "temperature": 0.25}


class Net(nn.Module):
    def __init__(self):
        super().__init__()
        self.policy, self.value = nn.Linear(809, 61), nn.Linear(809, 1)

    def forward(self, x):
        return self.policy(x), torch.tanh(self.value(x))


def torchscript():
    save(script(Net()), "net.pt")
    return "net.pt"


def onnx():
    axes = {"x": {0: "batch"}}
    torch.onnx.export(Net(), (torch.zeros(2, 809),), "net.onnx", input_names=["x"], dynamic_axes=axes, dynamo=False)
    return "net.onnx"


def player_in(db):
    return query("SELECT identity, model, sims, precision, search, tuning FROM entrants", db=db)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("model", [lambda: save_checkpoint("net.pt"), Net, torchscript, onnx])
def test_the_file_carries_the_search(model):
    torch.manual_seed(0)
    Arena().register(model(), name="net", trust=True, **SEARCH)
    Arena("friend.db").register(Arena().export("out", model="net").file, trust=True)
    assert player_in("friend.db") == player_in("arena.db")
    assert query("SELECT file_sha256 FROM models", db="friend.db") == query("SELECT file_sha256 FROM models")


def test_one_network_is_always_stored_as_the_same_bytes():
    for number in range(12):
        Arena(f"{number}.db").register(save_checkpoint("net.pt"))
    assert len({query("SELECT file_sha256 FROM models", db=f"{number}.db")[0] for number in range(12)}) == 1


def test_given_options_override_the_file():
    Arena().register(save_checkpoint("net.pt"), name="net", precision="bf16", **SEARCH)
    Arena("friend.db").register(Arena().export("out", model="net").file, sims=20, temperature=0)
    assert player_in("friend.db")[0][2:] == (20, "bf16", 1, "exploration:1.5")


@pytest.mark.parametrize(("damage", "words"), [(b'sims\\":-', "damaged"), (b'search\\":9', "upgrade")])
def test_settings_that_cannot_be_followed_are_refused(damage, words):
    Arena().register(save_checkpoint("net.pt"), name="net", sims=77)
    file = Path(Arena().export("out", model="net").file)
    data = file.read_bytes()
    start = data.index(damage[:-1])
    file.write_bytes(data[:start] + damage + data[start + len(damage) :])
    with pytest.raises(ArenaError, match=words):
        Arena("friend.db").register(file)
