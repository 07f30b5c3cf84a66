"""Each network must give its own outputs, whichever others share its stack and its forward pass."""

from pathlib import Path

import numpy as np
import pytest
import torch

from players.inference import stacks
from players.inference.residency import ResidentNetworks
from players.inference.speed import sample_rows
from players.networks.backends.devices import exact_fp32
from players.networks.backends.outputs import logits_and_values
from players.networks.network import Network
from players.networks.validation.trial_positions import varied_positions
from referee.support.errors import ArenaError, DeviceError
from tests.inference_models import KINDS, model_of, spec_of
from tests.on_device import DEVICE

pytestmark = pytest.mark.device


@pytest.fixture
def resident():
    def make(expected=3, budget=2**30, warn=pytest.fail):
        return ResidentNetworks(DEVICE, expected, budget, warn)

    with exact_fp32(DEVICE):
        yield make


def assert_plays_as_on_the_cpu(networks, locations, models, count=100, tolerance=1e-4):
    """Evaluate `count` positions, each by a network drawn at random, in one pass for each stack."""
    states, rows = varied_positions().states.take(np.arange(count), mode="wrap"), sample_rows(models[0].layout, count)
    chosen = np.random.default_rng(count).integers(len(models), size=count)
    stack_of, slot_of = np.array([(location.stack, location.slot) for location in locations])[chosen].T
    outputs = np.empty((count, 62), np.float32)
    for stack in set(stack_of):
        its = stack_of == stack
        outputs[its], _ = networks.runner(stack).start(slot_of[its], [rows[its]]).result()
    for number in set(chosen):
        model, its = models[number], chosen == number
        logits, values = logits_and_values(outputs[its], states[its], model.layout.conventions)
        expected_logits, expected_values = Network(model).evaluate_states(states[its])
        atol = tolerance * max(1, np.abs(expected_logits).max())
        np.testing.assert_allclose(logits, expected_logits, atol=atol)
        np.testing.assert_allclose(values, expected_values, atol=atol)


@pytest.mark.parametrize("kind", KINDS)
def test_networks_of_every_kind_give_their_own_outputs(kind, resident):
    models, warnings = [model_of(kind, seed) for seed in range(3)], []
    networks = resident(warn=warnings.append)
    locations = [networks.acquire(spec_of(model)) for model in models]
    runs_alone = kind in ("data-dependent", "torchscript")
    assert len({location.stack for location in locations}) == (3 if runs_alone else 1)
    for count in (1, 7, 300):
        assert_plays_as_on_the_cpu(networks, locations, models, count)
    assert bool(warnings) == (kind == "data-dependent" and DEVICE.type == "cuda")


def test_bf16_has_a_stack_of_its_own(resident):
    networks, models = resident(), [model_of("planes-1", seed) for seed in range(2)]
    exact = networks.acquire(spec_of(models[0]))
    locations = [networks.acquire(spec_of(model, "bf16")) for model in models]
    assert exact.stack != locations[0].stack == locations[1].stack
    assert_plays_as_on_the_cpu(networks, locations, models, tolerance=0.05)


def test_a_network_is_loaded_once_while_there_is_memory(resident):
    networks, specs = resident(expected=2), [spec_of(model_of("planes-1", seed)) for seed in range(5)]
    for spec in specs * 2:
        networks.release(networks.acquire(spec))
    assert networks.loads == 5


@pytest.mark.parametrize("expected", [1, 2])
def test_only_idle_networks_are_evicted(resident, expected):
    networks, models = resident(expected, budget=1), [model_of("planes-1", seed) for seed in range(6)]
    specs, random, held = list(map(spec_of, models)), np.random.default_rng(0), {}
    for number in random.integers(len(models), size=20):
        if number in held:
            networks.release(held.pop(number))
        else:
            held[number] = networks.acquire(specs[number])
            assert_plays_as_on_the_cpu(networks, list(held.values()), [models[each] for each in held], 20)
    assert networks.loads > len(models)


def test_a_stack_with_wrong_outputs_is_not_used(resident, monkeypatch):
    forward = stacks.VmapStack.__call__
    monkeypatch.setattr(stacks.VmapStack, "__call__", lambda *call: forward(*call) + 0.01)
    networks, models = resident(), [model_of("reference", seed) for seed in range(2)]
    assert_plays_as_on_the_cpu(networks, [networks.acquire(spec_of(model)) for model in models], models)


@pytest.mark.parametrize("error", [0.01, torch.nan])
def test_a_device_with_wrong_outputs_is_refused(resident, monkeypatch, error):
    forward = stacks.SingleStack.__call__
    monkeypatch.setattr(stacks.SingleStack, "__call__", lambda *call: forward(*call) + error)
    with pytest.raises(DeviceError, match="does not reproduce the CPU's results"):
        resident(expected=1, warn=lambda _text: None).acquire(spec_of(model_of("reference", 0)))


def test_missing_weights_are_not_the_devices_fault(resident):
    spec = spec_of(model_of("reference", 0))
    Path(spec.weights.path).unlink()
    with pytest.raises(ArenaError, match="are missing") as caught:
        resident().acquire(spec)
    assert not isinstance(caught.value, DeviceError)


@pytest.mark.parametrize("kind", KINDS)
def test_a_network_in_this_process_gives_the_same_on_the_device(kind):
    model, states = model_of(kind, 0), varied_positions().states[:37]
    for outputs, expected in zip(
        *(Network(model, device=on).evaluate_states(states) for on in (DEVICE, "cpu")), strict=True
    ):
        np.testing.assert_allclose(outputs, expected, atol=1e-4 * max(1, np.abs(expected).max()))
