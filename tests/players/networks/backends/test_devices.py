import functools
import io
import logging
from contextlib import ExitStack

import numpy as np
import pytest
import torch
from torch import nn

from players.learning.memory import explaining_memory
from players.networks.backends import devices
from players.networks.backends.devices import UsableDevices, exact_fp32, has_fast_bf16, usable_devices
from players.networks.builtin.tower import FoldedTower
from players.networks.custom.graphs import disable_traced_tf32
from players.networks.layout import Layout
from players.networks.model import Model, new_tower
from players.networks.network import Network
from players.networks.reading import parse_model
from referee.support.errors import ArenaError, DeviceError, OutOfMemory
from tests import torchscript
from tests.support import reference_module, start_of

META, CUDA = torch.device("meta"), torch.device("cuda:0")
OLD_CARD = RuntimeError("CUDA error: no kernel image is available\nfor execution on the device")


@pytest.fixture
def gpus(monkeypatch):
    """Pretends that there are GPUs, each of which works (None) or raises an error."""

    def pretend(*errors):
        def convolve(device):
            if error := errors[int(device.removeprefix("cuda:"))]:
                raise error

        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(errors))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(errors))
        monkeypatch.setattr(devices, "_convolve_on", convolve)

    return pretend


def test_device_names(gpus):
    gpus(None, None)
    assert usable_devices("auto") == usable_devices("cuda") == UsableDevices(("cuda:0", "cuda:1"))
    assert [usable_devices(name).names for name in ("cuda:1", "cpu")] == [("cuda:1",), ("cpu",)]
    for name, cause in (("cuda:2", "sees only cuda:0, cuda:1"), ("gpu", "auto, cpu, cuda or cuda:N")):
        with pytest.raises(ArenaError, match=cause):
            usable_devices(name)
    gpus()
    assert usable_devices("auto") == UsableDevices(("cpu",))
    with pytest.raises(ArenaError, match="sees no CUDA device"):
        usable_devices("cuda")


def test_a_gpu_that_fails_is_passed_over_with_a_note(gpus):
    gpus(OLD_CARD, None)
    assert usable_devices("auto").names == ("cuda:1",) and "cuda:0 cannot be used" in usable_devices("auto").note
    gpus(OLD_CARD)
    network = Network(Model.of(reference_module()), device="auto")
    (note,) = network.notes
    assert network.device.type == "cpu" and "no kernel image" in note and note.endswith("using the CPU")
    with pytest.raises(ArenaError, match="no kernel image is available for execution"):
        usable_devices("cuda")


def test_the_probe_is_a_real_operation():
    assert devices._failure_on("cpu") is None and devices._failure_on("meta") is not None


class Noisy(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(809, 62)

    def forward(self, x):
        y = self.linear(x) + torch.rand(62)  # The graph records this tensor's device.
        return y[:, :61], y[:, 61:].tanh()


@functools.cache
def exported():
    torch.manual_seed(0)
    program = torch.export.export(Noisy(), (torch.zeros(2, 809),), dynamic_shapes=({0: torch.export.Dim("n")},))
    torch.export.save(program, buffer := io.BytesIO())
    return parse_model(buffer.getvalue(), trust=True)


MODELS = {
    "reference": lambda: Model.of(reference_module()),
    "arena": lambda: Model.of(new_tower(Layout("planes-1", 1, 8))),
    "export": exported,
}


@pytest.mark.parametrize("kind", MODELS)
def test_nothing_is_left_behind_on_the_cpu(kind):
    logits, values = Network(MODELS[kind](), device=META)._run(start_of().state())
    assert (logits.device, logits.shape, values.device, values.shape) == (META, (1, 61), META, (1,))


@pytest.mark.parametrize("kind", MODELS)
def test_the_callers_settings_are_left_alone(kind):
    def settings():
        loggers = [logging.getLogger(name).level for name in ("", "torch", "torch.export")]
        return torch.get_rng_state().tolist(), torch.get_num_threads(), torch.is_grad_enabled(), loggers

    data = MODELS[kind]().to_bytes()
    before = settings()
    Network(parse_model(data, trust=True)).evaluate([start_of()])
    assert settings() == before


@pytest.fixture
def fast_matmul():
    torch.set_float32_matmul_precision("medium")
    yield
    torch.set_float32_matmul_precision("highest")


def test_tf32_is_off_only_inside_the_block(fast_matmul):
    settings = (torch.backends.cudnn.conv, torch.backends.cudnn.rnn, torch.backends.cuda.matmul)
    with pytest.raises(KeyError), exact_fp32(CUDA):
        assert [setting.fp32_precision for setting in settings] == ["ieee"] * 3
        raise KeyError
    assert [setting.fp32_precision for setting in settings] == ["tf32"] * 3
    assert torch.backends.cudnn.allow_tf32 and torch.get_float32_matmul_precision() == "medium"


@pytest.mark.parametrize("allowed", [True, False])
def test_a_users_cudnn_flags_work_inside_the_block(allowed, monkeypatch):
    cudnn = torch.backends.cudnn
    monkeypatch.setattr(cudnn, "allow_tf32", allowed)
    with exact_fp32(CUDA), cudnn.flags(enabled=False, allow_tf32=False):
        assert cudnn.conv.fp32_precision != "tf32"
    assert cudnn.allow_tf32 is allowed
    assert (cudnn.conv.fp32_precision == "tf32") is allowed


def test_tf32_is_taken_out_of_traced_convolutions():
    def tf32_arguments(traced):
        graph = traced.inlined_graph
        return [bool(list(node.inputs())[-1].toIValue()) for node in graph.findAllNodes("aten::_convolution")]

    module = nn.Sequential(nn.Conv2d(1, 2, 3), nn.Sequential(nn.Conv2d(2, 2, 1)))
    torchscript.save(torchscript.trace(module, batch := torch.ones(1, 1, 3, 3)), file := io.BytesIO())
    untouched, traced = (torchscript.load(io.BytesIO(file.getvalue())) for _ in range(2))
    assert tf32_arguments(untouched) == [True, True]
    disable_traced_tf32(traced)
    assert tf32_arguments(traced) == [False, False]
    assert torch.equal(traced(batch), module(batch))


def test_tf32_stays_off_until_the_last_of_two_overlapping_blocks_ends():
    with ExitStack() as first, ExitStack() as second:
        first.enter_context(exact_fp32(CUDA))
        second.enter_context(exact_fp32(CUDA))
        first.close()
        assert torch.backends.cudnn.conv.fp32_precision == "ieee"
    assert torch.backends.cudnn.conv.fp32_precision == "tf32"


@pytest.mark.parametrize(
    "error", [OLD_CARD, RuntimeError("CUDA error: all CUDA-capable devices are busy or unavailable")]
)
def test_a_gpu_that_a_worker_cannot_use_is_the_machines_fault(gpus, error):
    gpus(error)
    with pytest.raises(DeviceError, match="cuda:0 cannot be used"):
        Network(MODELS["reference"](), device="cuda:0")


@pytest.mark.parametrize("words", ["CUBLAS_STATUS_ALLOC_FAILED", "CUDNN_STATUS_ALLOC_FAILED", "out of memory"])
def test_play_and_training_know_the_same_signs_of_a_full_gpu(words):
    with pytest.raises(OutOfMemory), devices.reporting_device_errors(CUDA):
        raise RuntimeError(f"CUDA error: {words}")
    with pytest.raises(ArenaError, match="training ran out of memory"), explaining_memory("batch_size"):
        raise RuntimeError(f"CUDA error: {words}")


def test_the_callers_precision_does_not_change_play(request):
    network = Network(MODELS["arena"]())
    exact = network.evaluate([start_of()])[0]
    request.getfixturevalue("fast_matmul")
    with torch.autocast("cpu", torch.bfloat16):
        assert np.array_equal(network.evaluate([start_of()])[0], exact)


@pytest.mark.parametrize("error", [torch.OutOfMemoryError("Tried\nto allocate"), RuntimeError("CUDA out of memory")])
@pytest.mark.parametrize("where", ["__init__", "__call__", "program"])
def test_running_out_of_memory_is_its_own_error(error, where, monkeypatch):
    def fail(*_arguments):
        raise error

    model = MODELS["export" if where == "program" else "reference"]()
    if where == "program":
        monkeypatch.setattr("players.networks.custom.exported_model._load", lambda *_arguments: fail)
    else:
        monkeypatch.setattr(FoldedTower, where, fail)
    device = "cpu" if where == "program" else "meta"  # On a CPU, a built-in architecture does not use torch.
    with pytest.raises(OutOfMemory, match=rf"^{device} ran out of memory; [^\n]*$"):
        Network(model, device=torch.device(device)).evaluate([start_of()])


@pytest.mark.parametrize("fast", [True, False])
def test_whether_bf16_is_fast(fast, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda _device: (8, 0) if fast else (7, 5))
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: fast)
    assert has_fast_bf16("cuda:0") is has_fast_bf16("cpu") is fast
