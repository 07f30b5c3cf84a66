"""The choice of a backend, and the sharing of loaded networks."""

import weakref
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from msgspec.structs import replace

from players.agents.specs import NetworkSpec
from players.inference.service import InferenceService
from players.networks.backends.choice import Backend
from players.networks.layout import Conventions, Layout
from records.db.cpu_times import family_of
from records.db.weights import Weights
from tests.inference_models import model_of, spec_of

TOWER = Layout("planes-1", 1, 8)


@pytest.mark.parametrize(
    ("layout", "precision", "on_cpu", "can_use_gpu", "needs_torch"),
    [
        (TOWER, "fp32", Backend.KERNELS, True, False),
        (replace(TOWER, conventions=Conventions(value_for="doctor")), "fp32", Backend.KERNELS, True, True),
        (TOWER, "bf16", Backend.KERNELS, True, False),
        (TOWER, "int8", Backend.INT8, False, True),
        (Layout("export"), "fp32", Backend.TORCH, True, True),
        (Layout("torchscript"), "fp32", Backend.TORCH, True, True),
        (Layout("onnx"), "fp32", Backend.ONNX, False, True),
    ],
)
def test_everything_follows_from_the_backend(layout, precision, on_cpu, can_use_gpu, needs_torch):
    spec = NetworkSpec(4, 1, Weights("", "", 1, layout.to_json()), precision)
    assert spec.backend(has_gpu=False) is on_cpu
    assert (spec.can_use_gpu, spec.needs_torch) == (can_use_gpu, needs_torch)
    assert spec.arithmetic("cuda:1") == ("cuda" if can_use_gpu else spec.arithmetic("cpu"))
    assert ("torch" in spec.arithmetic("cpu")) == (on_cpu is not Backend.KERNELS)
    # `records` cannot import `players`, so its cost model repeats the rule.
    stored = SimpleNamespace(model="hash", precision=precision)
    assert family_of(stored, {"hash": layout.to_json()}, on_gpu=True).on_gpu == can_use_gpu


def test_a_thread_shares_a_network_on_the_cpu_while_it_is_in_use():
    service, spec = InferenceService(), spec_of(model_of("planes-1", 0))
    network = service.evaluator(spec)
    assert service.evaluator(spec.with_sims(9)) is network
    assert service.cache(network, 512) is service.cache(network, 256)
    with ThreadPoolExecutor(1) as other:
        assert other.submit(service.evaluator, spec).result() is not network
        assert other.submit(service.cache, network, 256).result() is not service.cache(network, 256)
    network = weakref.ref(network)
    assert network() is None
