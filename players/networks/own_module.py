"""Somebody's own `torch.nn.Module`: copying it, training it, and exporting it so that it no longer needs its source."""

import copy
import hashlib
import io
import zipfile
from contextlib import suppress

import numpy as np
import torch
from torch import Tensor, nn

from players.networks.layout import Layout
from players.networks.outputs import policy_and_value
from players.networks.quiet import quietly
from players.networks.reference import observations
from players.networks.tower import Outputs, Trainable
from referee.errors import ArenaError, one_line
from referee.rules.state import Array
from referee.types import OBSERVATION_SIZE

_DIGEST_FILE = "pathogen-arena.sha256"


class PolicyAndValue(nn.Module):
    """Wraps a module so that it returns exactly logits [N, 61] and values [N]."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.module = module

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor]:
        return policy_and_value(self.module(batch), batch.shape[0])


class OwnNetwork(Trainable):
    """A module as the learner takes it."""

    def __init__(self, module: nn.Module) -> None:
        super().__init__()
        self.layout, self.module = Layout("export"), module

    @staticmethod
    def encode(states: Array) -> tuple[Array, ...]:
        return (observations(states).astype(np.float32),)

    def forward(self, batch: Tensor) -> Outputs:
        return Outputs(*policy_and_value(self.module(batch), len(batch)))


def copy_for_play(module: nn.Module) -> nn.Module:
    """A copy on the CPU, in float32 and in eval mode, without the wrappers of `torch.compile` and `DataParallel`."""
    while isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel) or "_orig_mod" in module._modules:
        module = next(module.children())
    # `deepcopy` refuses a tensor that was computed from others, as weight norm and cached activations leave behind.
    kept = (value for layer in module.modules() for value in vars(layer).values() if isinstance(value, Tensor))
    try:
        module = copy.deepcopy(module, {id(tensor): tensor.detach().clone() for tensor in kept if not tensor.is_leaf})
        module.to("cpu").float().requires_grad_(False).zero_grad()
    except Exception as error:
        raise ArenaError(f"the module cannot be copied to the CPU ({one_line(error, 160)})") from None
    with suppress(NotImplementedError):  # The module of an exported program keeps the mode that it was exported in.
        module.eval()
    return module


def export_module(module: nn.Module) -> bytes:
    """A `torch.export` file for any batch size, which `digest_in` knows by its graph and weights."""
    example, batch = torch.zeros(16, OBSERVATION_SIZE), {0: torch.export.Dim.DYNAMIC}
    try:
        with quietly(), torch.random.fork_rng([]), torch.inference_mode(False):
            program = torch.export.export(PolicyAndValue(module), (example,), dynamic_shapes=(batch,), strict=False)
            for node in program.graph.nodes:
                node.meta.pop("stack_trace", None)  # It has the paths of the author's machine.
            digest = hashlib.sha256(program.graph_module.code.encode())
            for name, tensor in sorted((program.state_dict | program.constants).items()):
                values = torch.as_tensor(tensor).detach().contiguous()
                digest.update(
                    f"{name}{list(values.shape)}".encode() + values.flatten().view(torch.uint8).numpy().tobytes()
                )
            torch.export.save(program, file := io.BytesIO(), extra_files={_DIGEST_FILE: digest.hexdigest()})
    except Exception as error:
        raise ArenaError(
            f"`torch.export` cannot trace it ({one_line(error, 160)}); "
            "keep `forward` to torch's operations, with no branch on a tensor's values"
        ) from None
    return file.getvalue()


def digest_in(program: bytes) -> str | None:
    """What identifies a file of `export_module`'s. Its bytes do not, as they differ from one export to the next."""
    with zipfile.ZipFile(io.BytesIO(program)) as archive:
        name = next((name for name in archive.namelist() if name.endswith(f"/{_DIGEST_FILE}")), None)
        return archive.read(name)[:64].decode(errors="replace") if name else None
