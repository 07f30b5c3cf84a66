"""Questions about an exported graph that decide which of its convolutions the CPU's kernels may take over."""

import operator
from operator import attrgetter
from typing import Any

from torch import Tensor
from torch.fx import GraphModule, Node

_STEPS = {
    *("sign", "sgn", "copysign", "heaviside", "threshold", "hardshrink", "atan2", "floor", "ceil", "round", "trunc"),
    *("fix", "frac", "fmod", "remainder", "floor_divide", "eq", "ne", "gt", "ge", "lt", "le", "item"),
    *("_local_scalar_dense", "fake_quantize_per_tensor_affine", "fake_quantize_per_channel_affine"),
}
"""Discontinuous operations whose result need not be an integer or boolean tensor."""
_SHAPE_ONLY = {"zeros_like", "ones_like", "full_like", "empty_like", "new_zeros", "new_ones", "new_full", "new_empty"}
_REORDERING = {"gather", "index_select", "take_along_dim", "flip", "roll", "sort", "scatter", "index_copy", "index_add"}
"""Operations that move entries along the dimensions that their argument `dim` or `dims` names."""


def reaching_discontinuities(module: GraphModule) -> set[Node]:
    """Return the nodes whose values reach a discontinuous operation, such as a comparison, `argmax` or `floor`.

    There a rounding residue in place of an exact zero or tie changes the result altogether.
    """
    reaching: set[Node] = set()
    for node in reversed(module.graph.nodes):
        if _reads_values(node) and (node in reaching or _is_discontinuous(module, node)):
            reaching.update(node.all_input_nodes)
    return reaching


def may_reorder_rows(module: GraphModule) -> bool:
    """Return whether some operation may move rows of the batch, so that its padding is no longer last."""
    return any(
        _moves_rows(node) for graph in module.modules() if isinstance(graph, GraphModule) for node in graph.graph.nodes
    )


def reads_stale_alias(module: GraphModule) -> bool:
    """Return whether a tensor is changed in place, and then read through a node that came before the change.

    That is so for a write through a view. After `x += y`, the graph reads only the addition's own result.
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
    """Return the operator's name without its namespace or the underscore of an in-place form."""
    return str(_schema(node).name.partition("::")[2].removesuffix("_")) if _schema(node) else ""


def arguments_of(node: Node) -> dict[str, Any]:
    """Return an operator's arguments by their names in its schema, with the defaults filled in."""
    defaults = {argument.name: argument.default_value for argument in _schema(node).arguments}
    return defaults | dict(zip(defaults, node.args, strict=False)) | dict(node.kwargs)


def _reads_values(node: Node) -> bool:
    name = _name(node)
    return not (name in _SHAPE_ONLY or name.startswith(("sym_", "_assert")))


def _is_discontinuous(module: GraphModule, node: Node) -> bool:
    result = node.meta.get("val")
    if isinstance(result, Tensor) and not (result.is_floating_point() or result.is_complex()):
        return bool(node.users) or bool(
            _written_by(node)
        )  # The indices of `max` or `sort` count only if they are used.
    if _name(node) in _STEPS or node.kwargs.get("rounding_mode"):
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
