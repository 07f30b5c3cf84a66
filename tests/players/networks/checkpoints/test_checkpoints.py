import argparse
import collections
import dataclasses
import json
import pathlib

import numpy as np
import pytest
import safetensors.torch
import torch

from players import load_network
from players.agents.builtins import STARTER, STARTER_WEIGHTS
from players.networks.model import Model
from players.networks.options import ReadOptions
from players.networks.reading import parse_model, read_model
from referee import ArenaError, Game, Side
from tests.support import positions_of, reference_module, save_checkpoint, start_of

GAMES = [game.copy() for game in positions_of(2)][:100]


def test_outputs_match_the_networks_own_classes(shared):
    games = [Game(**position) for position in json.loads((shared / "models/positions.json").read_text())]
    assert (np.stack([game.observation() for game in games]) == np.load(shared / "models/observations.npy")).all()
    for group in json.loads((shared / "models/expected.json").read_text()):
        options = {"trust": "tiny" in group["files"][0], "gated": "gated" in group["files"][0]}
        for name in group["files"]:
            logits, values = load_network(shared / "models" / name, **options).evaluate(games)
            assert logits.shape == (16, 61)
            assert np.abs(logits - np.array(group["policy"] or 0)).max() < 1e-3, name
            assert np.abs(values - group["value"]).max() < 1e-3, name
        if not options["trust"]:
            assert (
                len({read_model(shared / "models" / name, ReadOptions(**options)).sha256 for name in group["files"]})
                == 1
            )


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("bad_empty.pt", "empty"),
        ("bad_global_print.pt", "would run code"),
        ("bad_image_classifier.pt", "not a Pathogen network"),
        ("bad_lfs_pointer.pt", "Git LFS"),
        ("bad_nan.pt", "NaN"),
        ("bad_truncated.pth", "truncated"),
        ("tiny_torchscript.pt", "trust=True"),
        ("tiny_export.pt2", "trust=True"),
    ],
)
def test_refusals(shared, capfd, name, cause):
    with pytest.raises(ArenaError, match=cause) as error:
        load_network(shared / "models" / name)
    assert "\n" not in str(error.value) and name in str(error.value)
    assert capfd.readouterr() == ("", "")


def prefixed(weights, prefix):
    return {prefix + name: tensor for name, tensor in weights.items()}


@dataclasses.dataclass
class Config:
    side: Side


WRAPPINGS = {
    "compiled and parallel": lambda weights: prefixed(weights, "_orig_mod.module."),
    "nested": lambda weights: {"state": {"nets": [weights]}, "epoch": 3},
    "beside its average": lambda weights: {"ema": reference_module(9).state_dict(), "model": weights},
    "with numpy and argparse": lambda weights: {
        "net": weights,
        "loss": np.float64(0.5),
        "curve": np.arange(3),
        "args": argparse.Namespace(out=pathlib.Path("x")),
    },
    "with classes of its own": lambda weights: {
        "net": weights,
        "config": Config(Side.DOCTOR),
        "history": collections.defaultdict(list, loss=[0.5]),
    },
    "in double precision": lambda weights: {name: tensor.double() for name, tensor in weights.items()},
}


@pytest.mark.parametrize("wrapping", WRAPPINGS)
@pytest.mark.parametrize("zipped", [True, False])
def test_every_form_of_the_same_weights_is_one_model(wrapping, zipped):
    torch.save(WRAPPINGS[wrapping](reference_module().state_dict()), "a.pt", _use_new_zipfile_serialization=zipped)
    assert read_model(pathlib.Path("a.pt")).sha256 == Model.of(reference_module()).sha256


class Trap:
    def __reduce__(self):
        return open, ("sprung", "w")


@pytest.mark.parametrize("zipped", [True, False])
def test_code_in_a_file_is_never_run(zipped):
    torch.save({"net": reference_module().state_dict(), "x": Trap()}, "a.pt", _use_new_zipfile_serialization=zipped)
    with pytest.raises(ArenaError, match="would run code"):
        load_network("a.pt")
    assert not pathlib.Path("sprung").exists()


def test_a_flipped_byte_is_noticed():
    data = bytearray(save_checkpoint("a.pt").read_bytes())
    data[data.index(reference_module().conv0.weight.detach().numpy().tobytes()) + 5] ^= 1
    with pytest.raises(ArenaError, match="checksum"):
        parse_model(bytes(data))


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda weights: weights.pop("bn0.running_var"), "missing"),
        (lambda weights: weights.update({"policy_fc.weight": torch.zeros(60, 49)}), "shape"),
        (lambda weights: weights.update({"resblocks0.0.se.weight": torch.zeros(8)}), "does not have"),
    ],
)
def test_another_architecture_is_not_misread(change, cause):
    change(weights := dict(reference_module().state_dict()))
    with pytest.raises(ArenaError, match=cause):
        parse_model(safetensors.torch.save(weights))


def test_bf16_is_close_but_not_the_same():
    exact, rough = (load_network(STARTER_WEIGHTS.path, precision=p).evaluate(GAMES)[1] for p in ("fp32", "bf16"))
    assert 0 < np.abs(exact - rough).max() < 0.1


def test_the_reference_cannot_evaluate_the_setup():
    with pytest.raises(ArenaError, match="set-up"):
        load_network(save_checkpoint("a.pt")).evaluate([Game(start_of().tiles)])


def test_starter_is_the_model_that_it_claims_to_be():
    data = STARTER_WEIGHTS.read()
    assert parse_model(data).sha256 == STARTER.model
    assert len(data) < 2_000_000
