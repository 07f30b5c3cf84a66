"""Tests that common coding idioms, under any global torch settings, play correctly or are rejected with a reason."""

import inspect
import random
import warnings
from contextlib import ExitStack
from pathlib import Path

import pytest
import torch
from torch import nn

from arena import Arena, ArenaError
from players import load_network
from tests import torchscript
from tests.players.networks.idioms import (
    CALLER_STATES,
    IDIOMS,
    INPUTS,
    PLANES,
    REFUSED,
    WRAPPERS,
    AttributeDict,
    Idiomatic,
    snapshot,
    trained,
)
from tests.players.networks.routes import GAMES, as_played, assert_plays, saved
from tests.support import save_checkpoint

pytestmark = pytest.mark.slow

SEEDS = range(24)
IMPORTS = "import logging, threading, torch\nfrom torch import nn\nfrom torch.nn import functional\n"


def recipe(seed):
    chance = random.Random(100 + seed)
    idioms = [idiom for idiom in IDIOMS if chance.random() < 0.5]
    idioms += [idiom for idiom in REFUSED if seed % 10 == list(REFUSED).index(idiom)]
    wrapper = chance.choice(list(WRAPPERS)) if seed >= len(WRAPPERS) + 2 else list(WRAPPERS)[seed % len(WRAPPERS)]
    route = ("live", "file", "class", "file")[seed % 4] if seed >= len(WRAPPERS) + 2 else "live"
    return idioms, wrapper, route, chance.sample(list(CALLER_STATES), chance.randint(1, 3))


def test_the_seeds_register_every_idiom_wrapper_and_state():
    recipes = [each for each in map(recipe, SEEDS) if not REFUSED.keys() & each[0]]
    for wanted in ("live", "file"):
        assert {idiom for idioms, _, route, _ in recipes if route == wanted for idiom in idioms} == set(IDIOMS)
    assert {wrapper for _, wrapper, route, _ in recipes if route == "live"} == set(WRAPPERS)
    assert {state for *_, states in recipes for state in states} == set(CALLER_STATES)


@pytest.mark.parametrize("seed", SEEDS)
def test_it_plays_as_its_forward_does_or_is_refused_and_the_caller_is_untouched(seed):
    idioms, wrapper, route, states = recipe(seed)
    net, (logits, values) = trained(idioms, seed)
    if route == "live":
        WRAPPERS[wrapper](net)
    model, keywords = saved(net, "live" if route == "live" else "class")
    if route == "file":
        Path("net.py").write_text(IMPORTS + inspect.getsource(AttributeDict) + inspect.getsource(Idiomatic))
        keywords["class_"] = "net.py:Idiomatic"
    cause = next((cause for idiom, cause in REFUSED.items() if idiom in idioms), None)
    with ExitStack() as stack:
        for state in states:
            stack.enter_context(CALLER_STATES[state]())
        before = snapshot(net)
        if cause:
            with pytest.raises(ArenaError, match=cause):
                Arena().register(model, inputs=INPUTS, **keywords)
        else:
            network = as_played(Arena().register(model, inputs=INPUTS, **keywords))
            nine = network.evaluate(GAMES[:9])[0]
        assert snapshot(net) == before
    if not cause:
        assert_plays(network, logits, values)
        assert abs(nine - logits[:9].numpy()).max() < 1e-4


@pytest.mark.parametrize("state", CALLER_STATES)
def test_a_built_in_architecture_is_the_same_model_in_any_state(state):
    expected = Arena("plain.db").register(save_checkpoint("a.pt")), load_network("a.pt").evaluate(GAMES)[0]
    with CALLER_STATES[state]():
        assert Arena().register("a.pt").sha256 == expected[0].sha256
        assert (load_network("a.pt").evaluate(GAMES)[0] == expected[1]).all()


def test_a_network_that_was_made_in_float64_plays():
    with CALLER_STATES["float64"]():
        net = Idiomatic(["neighbour mask", "new tensor"]).eval()
        assert_plays(as_played(Arena().register(net, inputs=INPUTS)), *net(PLANES.double()))


def test_a_wrapper_that_changes_the_outputs_is_kept():
    net, (logits, values) = trained()
    compiled = torch.compile(net.forward, backend="eager")
    net.forward = lambda x: (compiled(x)[0] / 2, compiled(x)[1])
    assert_plays(load_network(net, inputs=INPUTS), logits / 2, values)


def test_a_layer_may_be_torchscript():
    net, outputs = trained()
    with warnings.catch_warnings(action="ignore"):
        net.head = torchscript.script(net.head)
    assert_plays(as_played(Arena().register(net, inputs=INPUTS)), *outputs)


def test_a_class_with_these_idioms_can_be_trained():
    tiny = {"games": 2, "sims": 2, "batch_size": 16, "pairs": 0, "workers": 1, "seed": 1}
    Arena().train(
        class_=Idiomatic, class_args=[["attribute dict", "lock", "lambda", "len"]], inputs=INPUTS, generations=1, **tiny
    )
    assert [each.generation for each in Arena().players()] == [0]


def test_a_copy_does_not_follow_further_training():
    net, outputs = trained(["lambda"])
    network = load_network(net, inputs=INPUTS)
    nn.init.zeros_(net.gain)
    assert_plays(network, *outputs)


def test_a_forward_that_reaches_its_own_layers_by_another_name_is_refused_before_it_changes_them():
    class ByName(Idiomatic):
        def forward(self, x):
            return Idiomatic.forward(net, x)

    before = snapshot(net := ByName())
    with pytest.raises(ArenaError, match="reaches a Conv2d through a global variable"):
        Arena().register(net, inputs=INPUTS)
    assert snapshot(net)["tensors"] == before["tensors"]
