import numpy as np
import pytest
import torch

from arena import Arena
from arena.entrants.roster import resolve
from players.agents.builtins import STARTER_WEIGHTS
from players.inference.service import CPU_SERVICE
from players.networks.backends import int8
from players.networks.model import Model
from players.networks.network import Network
from players.networks.reading import parse_model
from records.db.database import open_store
from tests.support import positions_of, reference_module

pytestmark = pytest.mark.slow

GAMES = [game.copy() for game in positions_of(2)][:100]


def reference_with_a_dead_channel():
    net = reference_module(blocks=2, channels=16)
    with torch.no_grad():
        net.resblocks0[0].bn1.weight[3], net.resblocks0[0].bn1.bias[3] = 0, 0.5
    return Model.of(net)


@pytest.mark.parametrize("model", [lambda: parse_model(STARTER_WEIGHTS.read()), reference_with_a_dead_channel])
def test_it_is_close_to_fp32_and_no_batch_changes_it(model):
    exact, rough = (Network(model(), precision) for precision in ("fp32", "int8"))
    (exact_logits, exact_values), (logits, values) = exact.evaluate(GAMES), rough.evaluate(GAMES)
    assert 0 < np.abs(values - exact_values).mean() < 0.02
    assert np.abs(logits - exact_logits).mean() < 0.05 * exact_logits.std()
    for size in (1, 7):
        part_logits, part_values = rough.evaluate(GAMES[-size:])
        assert (part_logits == logits[-size:]).all() and (part_values == values[-size:]).all()


def test_an_entrant_is_calibrated_once_and_plays_the_same_again(monkeypatch):
    library = Arena()
    name = library.register(STARTER_WEIGHTS.path, precision="int8", sims=2).name
    expected = Network(parse_model(STARTER_WEIGHTS.read()), "int8").evaluate(GAMES)[1]
    monkeypatch.setattr(int8, "calibrate", None)
    with open_store(library.path) as store:
        assert (resolve(store, f"{name}@5").agent.load(CPU_SERVICE)[1].evaluate(GAMES)[1] == expected).all()
    library.match(name, "random", pairs=1, workers=1)
    assert library.verify(replay=2, workers=1).to_dict() == {
        "checked": 2,
        "replayed": 2,
        "problems": [],
        "inconclusive": [],
    }
