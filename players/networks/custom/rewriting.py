"""Operator fusion for `torch.export` models on the CPU, which moves their convolutions to the `backends.cpu` kernels.

Each supported convolution is fused with the batch norm, skip connection and ReLU that follow it. Between fused layers,
activations stay in the kernels' channels-last memory format, and omit the padding rows of the batch unless the graph
reorders rows. All other operations stay in torch, as does any convolution whose rounding error could flip a comparison.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.export import ExportedProgram
from torch.fx import Graph, GraphModule, Node
from torch.utils import _pytree as pytree

from players.networks.backends.cpu.layers import Affine, Convolution, Linear, padded
from players.networks.backends.cpu.winograd import TILINGS
from players.networks.custom import dataflow
from referee.rules.state import Array

Rewritten = Callable[[Tensor, int], Any]
"""A rewritten model. It takes a padded batch and the number of real rows, and its outputs are valid for those rows."""

_aten = torch.ops.aten
_CONVOLUTIONS = (_aten.conv2d.default, _aten.conv2d.padding, _aten.convolution.default)
_NORMS = (_aten.batch_norm.default, _aten._native_batch_norm_legit_no_training.default)
_ADDITIONS = (_aten.add.Tensor, _aten.add_.Tensor)
_RELUS = (_aten.relu.default, _aten.relu_.default)


@dataclass(frozen=True, slots=True)
class _FusedLayer:
    """A convolution fused with the batch norm, skip connection and ReLU that follow it, each of which is optional.

    Attributes:
        nodes: The graph nodes that this layer replaces. The last one produces the layer's result.
        source: The convolution's input.
        affine: The convolution's weight and bias, with any batch norm folded in.
        skip: The node that a skip connection adds to the result, if any.
        has_relu: Whether the layer ends with a ReLU.
    """

    nodes: tuple[Node, ...]
    source: Node
    affine: Affine
    skip: Node | None = None
    has_relu: bool = False

    @property
    def is_pointwise(self) -> bool:
        """Whether this is a 1×1 convolution."""
        return bool(self.affine.weight.shape[2] == 1)

    @property
    def follower(self) -> Node | None:
        """The node that uses this layer's result, or None unless there is exactly one such node."""
        users = list(self.nodes[-1].users)
        return users[0] if len(users) == 1 else None

    def kernel(self, precision: str) -> Callable[..., Array]:
        """Create the CPU kernel that computes this layer on channels-last float32 arrays."""
        if self.is_pointwise:
            return Linear(self.affine, relu=self.has_relu)
        return Convolution(self.affine, _shape(self.source)[2], relu=self.has_relu, precision=precision)


def rewritten(exported: ExportedProgram, module: GraphModule, precision: str) -> Rewritten | None:
    """Rewrite a `torch.export` model so that its convolutions run in the arena's CPU kernels.

    Args:
        exported: The model.
        module: The result of `exported.module()`.
        precision: `fp32`, or `bf16` to run the 3×3 convolutions in 16 bits if that is faster.

    Returns:
        The rewritten model, or None if the model has no supported 3×3 convolution. The result is also None if the graph
        modifies a tensor in place and later reads it through an alias, because the kernels work on copies.
    """
    if dataflow.reads_stale_alias(module):
        return None
    sensitive = dataflow.reaching_discontinuities(module)
    layers, taken = dict[Node, _FusedLayer](), set[Node]()
    for node in module.graph.nodes:
        if node not in sensitive and (layer := _fitting_convolution(module, node)):
            layer = _with_relu(_with_skip(_with_norm(module, layer), taken))
            layers[layer.nodes[-1]] = layer
            taken.update(layer.nodes)
    if all(layer.is_pointwise for layer in layers.values()):
        return None
    forward, structure = _GraphWriter(layers, taken, precision).write(module).forward, exported.call_spec.out_spec
    needs_all_rows = dataflow.may_reorder_rows(module)
    return lambda batch, count: pytree.tree_unflatten(
        forward(batch, len(batch) if needs_all_rows else count), structure
    )


def _shape(node: object) -> tuple[Any, ...]:
    """Return the shape of a node's result, with the symbolic batch size as a string, or () if it is not a float32
    tensor.
    """
    value = node.meta.get("val") if isinstance(node, Node) else None
    if not isinstance(value, Tensor) or value.dtype != torch.float32:
        return ()
    return tuple(size if isinstance(size, int) else str(size) for size in value.shape)


def _constant(module: GraphModule, node: Node | None, if_absent: float | None = None) -> Any:
    """Return the value of a graph node that is a parameter or buffer, as a numpy array.

    The result is None if the node is computed at run time. It is `if_absent` if `node` is None, as for an omitted bias.
    """
    if node is None:
        return if_absent
    return attrgetter(str(node.target))(module).detach().numpy() if node.op == "get_attr" else None


def _fitting_convolution(module: GraphModule, node: Node) -> _FusedLayer | None:
    """Return a `_FusedLayer` for a node if it is a convolution that the CPU kernels support, and otherwise None.

    The kernels support 3×3 and 1×1 convolutions with constant weights and no stride, dilation or groups, whose input
    and output are boards of the same size, which must be listed in `TILINGS`.
    """
    if node.target not in _CONVOLUTIONS:
        return None
    given = dataflow.arguments_of(node)
    weight, bias = _constant(module, given["weight"]), _constant(module, given["bias"], 0.0)
    batch, before, after = (
        _shape(module.graph.find_nodes(op="placeholder")[0])[:1],
        _shape(given["input"]),
        _shape(node),
    )
    is_plain = given["groups"] == 1 and {*given["stride"], *given["dilation"]} == {1} and not given.get("transposed")
    keeps_board = any(before[2:] == after[2:] == (side, side) for side in TILINGS) and before[:1] == batch
    if weight is None or bias is None or not (is_plain and keeps_board) or weight.shape[2:] not in ((1, 1), (3, 3)):
        return None
    return _FusedLayer((node,), given["input"], Affine(weight, np.zeros(len(weight), np.float32) + bias))


def _with_norm(module: GraphModule, layer: _FusedLayer) -> _FusedLayer:
    """Fold the batch norm that follows a layer into the layer. If there is none to fold, return the layer unchanged."""
    norm = layer.follower
    if norm is None or norm.target not in _NORMS or (given := dataflow.arguments_of(norm)).get("training"):
        return layer
    absent = {"running_mean": None, "running_var": None, "weight": 1.0, "bias": 0.0}
    mean, variance, scale, shift = parts = [_constant(module, given[name], value) for name, value in absent.items()]
    # `_native_batch_norm_legit_no_training` returns a tuple, whose first item is the result.
    nodes = (norm,) if _shape(norm) else (norm, *norm.users)
    if any(part is None for part in parts) or len(nodes) > 2 or _shape(nodes[-1]) != _shape(layer.nodes[-1]):
        return layer
    affine = layer.affine.fold_batch_norm(mean, variance, scale, shift, given["eps"])
    return replace(layer, nodes=(*layer.nodes, *nodes), affine=affine)


def _with_skip(layer: _FusedLayer, taken: set[Node]) -> _FusedLayer:
    """Fuse the residual addition that follows a 3×3 layer, unless another layer has already `taken` that addition."""
    addition, last = layer.follower, layer.nodes[-1]
    if layer.is_pointwise or addition is None or addition.target not in _ADDITIONS or addition in taken:
        return layer
    others = [term for term in addition.args if term is not last]
    if dataflow.arguments_of(addition)["alpha"] != 1 or [_shape(other) for other in others] != [_shape(last)]:
        return layer
    assert isinstance(others[0], Node)
    return replace(layer, nodes=(*layer.nodes, addition), skip=others[0])


def _with_relu(layer: _FusedLayer) -> _FusedLayer:
    relu = layer.follower
    return replace(layer, nodes=(*layer.nodes, relu), has_relu=True) if relu and relu.target in _RELUS else layer


class _GraphWriter:
    """A builder that copies an FX graph, replacing each fused layer with a call to its kernel.

    It inserts conversions between torch tensors and the kernels' arrays wherever one kind of node feeds the other.
    """

    def __init__(self, layers: dict[Node, _FusedLayer], fused: set[Node], precision: str) -> None:
        self._layers, self._fused, self._precision, self._graph = layers, fused, precision, Graph()
        self._batch, self._count = self._graph.placeholder("batch"), self._graph.placeholder("count")
        self._tensors: dict[Node, Node] = {}
        self._arrays: dict[Node, Node] = {}

    def write(self, module: GraphModule) -> GraphModule:
        readers = {node: layer for layer in self._layers.values() for node in layer.nodes}
        for node in module.graph.nodes:
            if node in readers:  # Copy each input at the point where it is read, as it may be overwritten later.
                for source in node.all_input_nodes:
                    if source in (readers[node].source, readers[node].skip):
                        self._array(source)
            if node in self._layers:
                layer = self._layers[node]
                inputs = [self._array(each) for each in (layer.source, layer.skip) if each]
                self._arrays[node] = self._call(layer.kernel(self._precision), *inputs)
            elif node.op == "placeholder":
                self._tensors[node] = self._batch
            elif node not in self._fused and not _only_checks_the_input(node):
                self._tensors[node] = self._graph.node_copy(node, self._tensor)
        for unused in [node for node in self._graph.find_nodes(op="get_attr") if not node.users]:
            self._graph.erase_node(unused)
        return GraphModule(module, self._graph)

    def _array(self, node: Node) -> Node:
        if node not in self._arrays:
            self._arrays[node] = self._call(_to_array, self._tensors[node], self._count)
        return self._arrays[node]

    def _tensor(self, node: Node) -> Node:
        if node not in self._tensors:
            self._tensors[node] = self._call(partial(_to_tensor, _shape(node)[1]), self._arrays[node], self._batch)
        return self._tensors[node]

    def _call(self, function: Callable[..., object], *arguments: Node) -> Node:
        def call(*values: Any) -> object:  # An FX graph can call only a function that has a `__name__`.
            return function(*values)

        return self._graph.call_function(call, arguments)


def _only_checks_the_input(node: Node) -> bool:
    return node.op == "call_module" and node.target == "_guards_fn"


def _to_array(tensor: Tensor, count: int) -> Array:
    """Convert the first `count` rows of a tensor [N, C, H, W] to the kernels' format, [count, H, W, padded C]."""
    return padded(tensor.numpy()[:count].transpose(0, 2, 3, 1))


def _to_tensor(channels: int, array: Array, batch: Tensor) -> Tensor:
    """Convert a CPU kernel's array [count, H, W, padded C] to a tensor [len(batch), channels, H, W].

    The rows after the first `count` stand for the batch's padding, and are filled with zeros.
    """
    planes = np.zeros((len(batch), channels, *array.shape[1:3]), np.float32)
    planes[: len(array)] = array[..., :channels].transpose(0, 3, 1, 2)
    return torch.from_numpy(planes)
