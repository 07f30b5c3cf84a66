"""Somebody's own `torch.nn.Module`: copying it, training it, and exporting it so that it no longer needs its source."""

import copy
import io
from contextlib import suppress

import torch
from torch import Tensor, nn

from players.networks import conventions
from players.networks.encoding.inputs import INPUTS
from players.networks.graphs import make_independent_of_memory_layout
from players.networks.heads import policy_and_value
from players.networks.identity import traced_module_digest
from players.networks.layout import Heads, Layout
from players.networks.program_files import DIGEST_FILE
from players.networks.quiet import quietly
from players.networks.tower import Outputs, Trainable
from referee.errors import ArenaError, one_line
from referee.rules.state import Array


class PolicyAndValue(nn.Module):
    """Wraps a module so that it returns just its policy and its value, in a container that any export can hold."""

    def __init__(self, module: nn.Module, heads: Heads | None) -> None:
        super().__init__()
        self.module, self._heads = module, heads

    def forward(self, batch: Tensor) -> tuple[Tensor, Tensor] | dict[str, Tensor]:
        both = policy_and_value(self.module(batch), batch.shape[0], self._heads)
        if self._heads is None:
            return both
        names = (self._heads.policy, self._heads.value)
        return {name: tensor for name, tensor in zip(names, both, strict=True) if name is not None}


class OwnNetwork(Trainable):
    """A module as the learner takes it. `layout` is what `checks.settled` found for it."""

    def __init__(self, module: nn.Module, layout: Layout) -> None:
        super().__init__()
        if layout.conventions and layout.conventions.value_for != "mover":
            raise ArenaError("the arena trains a value only for the side to move")
        self.layout, self.module = layout, module

    def encode(self, states: Array) -> tuple[Array, ...]:
        return (INPUTS[self.layout.inputs].encode(states),)

    def forward(self, batch: Tensor) -> Outputs:
        heads = policy_and_value(self.module(batch), len(batch), self.layout.outputs)
        return Outputs(*conventions.converted(*heads, self.layout.conventions))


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


def export_module(module: nn.Module, layout: Layout) -> bytes:
    """A `torch.export` file for any batch size, which `digest_in` knows by its graph and weights."""
    example = torch.zeros(min(16, layout.max_batch or 16), *INPUTS[layout.inputs].shape)
    wrapped, batch = PolicyAndValue(module, layout.outputs), {0: torch.export.Dim.DYNAMIC}
    try:
        with quietly(), torch.random.fork_rng([]), torch.inference_mode(False):
            program = torch.export.export(wrapped, (example,), dynamic_shapes=(batch,), strict=False)
            digest = traced_module_digest(program)
            program = make_independent_of_memory_layout(program)
            for node in program.graph.nodes:
                node.meta.pop("stack_trace", None)  # It has the paths of the author's machine.
            torch.export.save(program, file := io.BytesIO(), extra_files={DIGEST_FILE: digest})
    except Exception as error:
        raise ArenaError(
            f"`torch.export` cannot trace it ({one_line(error, 160)}); "
            "keep `forward` to torch's operations, with no branch on a tensor's values"
        ) from None
    return file.getvalue()
