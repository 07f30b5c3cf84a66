"""A network as a pure function of its weights, so that one copy of an architecture can run many checkpoints."""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from operator import attrgetter

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.fx import GraphModule

from players.networks.builtin.tower import FoldedTower, Tower
from players.networks.custom.exported_model import ExportedModel
from players.networks.encoding.inputs import encoder_for
from players.networks.model import Model
from players.networks.validation.conventions import output_rows
from players.networks.validation.trial_positions import varied_positions

Weights = Mapping[str, Tensor]


class StatelessNetwork:
    """A network on a device that can be called with the weights of any checkpoint of the same architecture.

    Attributes:
        weights: Every tensor that the forward pass reads, by name. Empty if the weights cannot be swapped, as with
            TorchScript.
        architecture: A hash that is equal for two networks if each can run with the other's `weights`.
        row_width: The number of input values for one position.
    """

    def __init__(self, model: Model, precision: str, device: torch.device) -> None:
        self._conventions = model.layout.conventions
        self._input_shapes = [part.shape[1:] for part in encoder_for(model.layout)(varied_positions().states[:1])]
        self._input_widths = [torch.Size(shape).numel() for shape in self._input_shapes]
        self.row_width = sum(self._input_widths)
        self._exported = ExportedModel(model, device) if model.layout.is_exported else None
        self._module = self._exported.call if self._exported else _PlayingTower(model.tower(), precision, device)
        self.weights, code = _weights_and_code(self._module, model)
        tensors = [(name, tensor.dtype, tensor.shape, tensor.stride()) for name, tensor in self.weights.items()]
        batches = self._exported and (self._exported.smallest_batch, self._exported.batch_size)
        self.architecture = hashlib.sha256(repr((model.layout, code, tensors, batches)).encode()).hexdigest()

    def __call__(self, rows: Tensor, weights: Weights | None = None) -> Tensor:
        """Run the forward pass.

        Args:
            rows: float32 [N, `row_width`]. The input rows, which the network may overwrite.
            weights: The weights to use instead of the network's own.

        Returns:
            The output rows, [N, 62]: 61 policy logits and then the value.
        """
        parts = zip(rows.split(self._input_widths, 1), self._input_shapes, strict=True)
        inputs = [part.reshape(-1, *shape) for part, shape in parts]
        call: Callable[..., tuple[Tensor, Tensor]] = self._module
        if weights is not None:
            call = partial(self._call_with, weights)
        policy, value = self._exported.heads_by(call, *inputs) if self._exported else call(*inputs)
        return output_rows(policy, value, self._conventions)

    def take_weights(self, weights: Weights) -> bool:
        """Copy `weights` over the network's own, in place. Return False, and copy nothing, if they do not match."""
        own, new = ({name: (x.shape, x.dtype) for name, x in each.items()} for each in (self.weights, weights))
        if not own or own != new:
            return False
        for name, tensor in self.weights.items():
            tensor.copy_(weights[name])
        return True

    def _call_with(self, weights: Weights, *inputs: Tensor) -> tuple[Tensor, Tensor]:
        """Call the module on `inputs`, each [N, ...], with its tensors replaced by `weights`."""
        assert isinstance(self._module, nn.Module)
        outputs: tuple[Tensor, Tensor] = functional_call(self._module, dict(weights), inputs, tie_weights=False)
        return outputs


class _PlayingTower(nn.Module):
    """A built-in residual network for inference: its batch norms are folded, and it has no auxiliary output."""

    def __init__(self, tower: Tower, precision: str, device: torch.device) -> None:
        super().__init__()
        tower.eval().requires_grad_(False)
        self.body = FoldedTower(tower, device, torch.bfloat16 if precision == "bf16" else torch.float32)
        del tower.conv0, tower.bn0, tower.resblocks0
        self.heads = tower.to(device)

    def forward(self, planes: Tensor, *others: Tensor) -> tuple[Tensor, Tensor]:
        """Map the encoding's input tensors, each [N, ...], to policy logits [N, 61] and values [N]."""
        policy, value, _ = self.heads.heads(self.body(planes), *others, extra=False)
        return policy, value


def _weights_and_code(module: object, model: Model) -> tuple[Weights, object]:
    """Return a module's replaceable tensors by name, and a key for the code that it runs.

    Networks can share one module only if their keys are equal, as well as their `Layout`s. The key is:

    - None, for a built-in network.
    - The module's class, for a custom module that is not exported.
    - The code of the graphs, for an FX module.
    - The model's hash, if the weights cannot be replaced.
    """
    if isinstance(module, _PlayingTower):
        return {name: tensor for name, tensor in module.state_dict().items() if tensor.is_floating_point()}, None
    if model.module is not None and isinstance(module, nn.Module):
        tensors = (*module.named_parameters(), *module.named_buffers())
        return {name: tensor.detach() for name, tensor in tensors}, type(module)
    if not isinstance(module, GraphModule):
        return {}, model.sha256
    names = [str(node.target) for node in module.graph.nodes if node.op == "get_attr" and node.users]
    attributes = {name: attrgetter(name)(module) for name in names}
    if not all(isinstance(value, Tensor | GraphModule) for value in attributes.values()):
        return {}, model.sha256
    weights = {name: value.detach() for name, value in attributes.items() if isinstance(value, Tensor)}
    graphs = [each.code for each in module.modules() if isinstance(each, GraphModule)]
    return weights, (graphs, str(getattr(module, "_out_spec", None)))
