"""Test helpers that register a module by each supported route, such as ONNX or a class, and load the stored result."""

import copy
import warnings

import numpy as np
import torch

from arena import Arena
from players.networks.network import Network
from players.networks.reading import parse_model
from players.networks.validation.heads import named_outputs
from records.db import weights
from records.db.database import open_store
from tests import torchscript
from tests.support import positions_of

ROUTES = ("live", "class", "export", "torchscript", "onnx")
GAMES = [game.copy() for game in positions_of(1)][:-1][:40]
BATCH = torch.from_numpy(np.stack([game.observation() for game in GAMES])).float()


def saved(module, route, stem="net", batch=None, example=BATCH):
    """Return the model and the keyword arguments to pass to `register` for this route."""
    if route == "live":
        return module, {}
    if route == "class":
        torch.save(module.state_dict(), f"{stem}.pt")
        return f"{stem}.pt", {"class_": type(module), "class_args": getattr(module, "arguments", None)}
    module = copy.deepcopy(module).eval()
    with warnings.catch_warnings(action="ignore"):
        if route == "export":
            shapes = ({0: batch or torch.export.Dim.DYNAMIC},)
            torch.export.save(torch.export.export(module, (example,), dynamic_shapes=shapes), f"{stem}.pt2")
            return f"{stem}.pt2", {"trust": True}
        if route == "torchscript":
            torchscript.trace(module, example, strict=False, check_trace=False).save(f"{stem}.pt")
            return f"{stem}.pt", {"trust": True}
        names = [f"output_{name}" if name.isdecimal() else name for name in named_outputs(module(example))]
        axes = {"input_names": ["x"], "dynamic_axes": {"x": {0: "n"}}, "output_names": names}
        torch.onnx.export(module, (example,), f"{stem}.onnx", dynamo=False, **axes)
        return f"{stem}.onnx", {}


def register(module, route="live", **options):
    model, keywords = saved(module, route)
    return Arena().register(model, **keywords | options)


def stored_file(registration):
    with open_store(Arena().path) as store:
        return weights.find(store, registration.sha256)


def as_played(registration):
    """Load an entrant's stored network in the same way as a worker does."""
    return Network(parse_model(stored_file(registration).read(), trust=True))


def assert_plays(network, logits, values, games=GAMES):
    """Assert that the network's outputs match the module's, treating a masked logit of −inf as −1e9."""
    found = network.evaluate(games)
    assert np.abs(found[0] - logits.detach().clamp(min=-1e9).numpy()).max() < 1e-4
    assert np.abs(found[1] - values.detach().flatten().numpy()).max() < 1e-4
