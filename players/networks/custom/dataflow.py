"""Dataflow analysis of an exported FX graph, to decide which convolutions can safely use the arena's CPU kernels."""

import operator
from operator import attrgetter
from typing import Any

from torch import Tensor
from torch.fx import GraphModule, Node

_DISCONTINUOUS = {
    *("sign", "sgn", "copysign", "heaviside", "threshold", "hardshrink", "atan2", "floor", "ceil", "round", "trunc"),
    *("fix", "frac", "fmod", "remainder", "floor_divide", "eq", "ne", "gt", "ge", "lt", "le", "item"),
    *("_local_scalar_dense", "fake_quantize_per_tensor_affine", "fake_quantize_per_channel_affine"),
}
"""The names of torch operations whose result can jump when an input changes slightly, such as `floor`.

Other such operations, like `argmax`, are recognised by their integer or boolean tensor result and need not be listed.
"""
_SHAPE_ONLY = {"zeros_like", "ones_like", "full_like", "empty_like", "new_zeros", "new_ones", "new_full", "new_empty"}
_REORDERING = {"gather", "index_select", "take_along_dim", "flip", "roll", "sort", "scatter", "index_copy", "index_add"}
"""Operations that move elements along the dimensions given by their `dim` or `dims` argument."""


def reaching_discontinuities(module: GraphModule) -> set[Node]:
    """Return the nodes whose values flow into a discontinuous operation, such as a comparison, `argmax` or `floor`.

    In such an operation, a tiny rounding error that breaks an exact zero or a tie can change the result completely.
    """
    reaching: set[Node] = set()
    for node in reversed(module.graph.nodes):
        if _reads_values(node) and (node in reaching or _is_discontinuous(module, node)):
            reaching.update(node.all_input_nodes)
    return reaching


def may_reorder_rows(module: GraphModule) -> bool:
    """Return whether any operation may reorder the batch dimension, which could move padding rows away from the end."""
    return any(
        _moves_rows(node) for graph in module.modules() if isinstance(graph, GraphModule) for node in graph.graph.nodes
    )


def reads_stale_alias(module: GraphModule) -> bool:
    """Return whether the graph modifies a tensor in place, and later reads the same memory through an older node.

    For example, `x[:, 0].zero_()` writes through a view, and a later use of `x` depends on that write. A plain `x += y`
    does not count, because the graph then reads only the result of the addition. Any in-place change to a parameter or
    buffer counts.
    """
    owners: dict[Node, Node] = {}
    overwritten: set[Node] = set()
    for node in module.graph.nodes:
        if _reads_values(node) and overwritten.intersection(node.all_input_nodes):
            return True
        for target in _written_by(node):
            if owners[target].op == "get_attr":
                return True
            overwritten.update(alias for alias, owner in owners.items() if owner is owners[target])
        shared = _written_by(node) or (node.all_input_nodes if _may_return_its_input(node) else [])
        owners[node] = owners[shared[0]] if shared else node
    return False


def _schema(node: Node) -> Any:
    return getattr(node.target, "_schema", None)


def _name(node: Node) -> str:
    """Return a node's operator name without its namespace or in-place underscore: `add` for `aten::add_`."""
    return str(_schema(node).name.partition("::")[2].removesuffix("_")) if _schema(node) else ""


def arguments_of(node: Node) -> dict[str, Any]:
    """Return a node's arguments, keyed by their names in the operator's schema, with defaults filled in."""
    defaults = {argument.name: argument.default_value for argument in _schema(node).arguments}
    return defaults | dict(zip(defaults, node.args, strict=False)) | dict(node.kwargs)


def _reads_values(node: Node) -> bool:
    """Return whether a node uses the values of its inputs, rather than only their shapes or to assert on them."""
    name = _name(node)
    return not (name in _SHAPE_ONLY or name.startswith(("sym_", "_assert")))


def _is_discontinuous(module: GraphModule, node: Node) -> bool:
    result = node.meta.get("val")
    if isinstance(result, Tensor) and not (result.is_floating_point() or result.is_complex()):
        # An integer or boolean result, such as the indices from `max` or `sort`, matters only if it is used.
        return bool(node.users) or bool(_written_by(node))
    if _name(node) in _DISCONTINUOUS or node.kwargs.get("rounding_mode"):
        return True
    called = (attrgetter(str(each.target))(module) for each in node.all_input_nodes if each.op == "get_attr")
    return any(isinstance(graph, GraphModule) and reaching_discontinuities(graph) for graph in called)


def _moves_rows(node: Node) -> bool:
    if _name(node) in ("index", "index_put"):
        return arguments_of(node)["indices"][0] is not None
    if _name(node) not in _REORDERING or not isinstance(source := node.all_input_nodes[0].meta.get("val"), Tensor):
        return False
    given = arguments_of(node)
    dimensions = given.get("dims") or [given.get("dim") or 0]
    return any(dimension in (0, -source.dim()) for dimension in dimensions)


def _written_by(node: Node) -> list[Node]:
    """Return the input nodes that a node modifies in place."""
    if not _schema(node) or not _schema(node).is_mutable:
        return []
    given = arguments_of(node)
    written = (given[each.name] for each in _schema(node).arguments if each.alias_info and each.alias_info.is_write)
    return [
        each for value in written for each in (value if isinstance(value, list) else [value]) if isinstance(each, Node)
    ]


def _may_return_its_input(node: Node) -> bool:
    if node.target is operator.getitem or "dropout" in _name(node) or _name(node) == "type_as":
        return True
    return bool(_schema(node)) and any(result.alias_info for result in _schema(node).returns)
