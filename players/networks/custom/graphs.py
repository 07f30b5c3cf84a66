"""Inspecting and patching the graphs of `torch.export` and TorchScript models, so that they run on any device.

`torch.export` drops a `.contiguous()` call that had no effect during tracing. Another device or version of torch may
give the same tensor different strides, and the operation that needed the `.contiguous()` call would then fail.
"""

import operator
import sys
from collections.abc import Iterator
from typing import Any

import torch
from torch.export import ExportedProgram
from torch.fx import GraphModule, Node

_aten = torch.ops.aten
_RESHAPES = {
    _aten.view.default: _aten.reshape.default,
    _aten._unsafe_view.default: _aten.reshape.default,
    _aten.view_as.default: _aten.reshape_as.default,
}
"""Maps each view operator to its reshape equivalent, which returns a view if possible and otherwise a copy."""
_READS_STRIDES = (_aten.as_strided.default, _aten.view_as_complex.default, _aten.view.dtype)
_CONVOLUTION_ARGUMENTS = 13


def batch_range(exported: ExportedProgram) -> tuple[int, int]:
    """Return the smallest and largest batch size that a model was exported for. No upper limit gives `sys.maxsize`."""
    inputs = [node for node in exported.graph.nodes if node.name in exported.graph_signature.user_inputs]
    example = inputs[0].meta.get("val") if inputs else None
    size = example.shape[0] if isinstance(example, torch.Tensor) and example.dim() else None
    if isinstance(size, int):
        return size, size
    bounds = None if size is None else exported.range_constraints.get(size.node.expr)
    return (1, sys.maxsize) if bounds is None else (max(int(bounds.lower), 1), int(min(bounds.upper, sys.maxsize)))


def make_independent_of_memory_layout(exported: ExportedProgram) -> ExportedProgram:
    """Apply `relax_views` to a model that is about to be stored, first making any writes through views out-of-place."""
    if any(map(_written_views, _graphs(exported))):
        exported = exported.run_decompositions({})
    relax_views(exported)
    return exported


def relax_views(exported: ExportedProgram) -> None:
    """Patch a graph in place, so that each view operation copies its input if the input's strides require that.

    A view whose memory is later modified in place is left unchanged, since a copy would not share the modification.
    """
    for module in _graphs(exported):
        written = _written_views(module)
        for node in list(module.graph.nodes):
            if node in written:
                continue
            if node.target in _RESHAPES:
                node.target = _RESHAPES[node.target]
            elif node.target in _READS_STRIDES:
                _make_input_contiguous(node)
        module.recompile()


def disable_traced_tf32(module: torch.jit.ScriptModule) -> None:
    """Make a traced module's convolutions use full float32 instead of TF32. Call this before the module first runs.

    `torch.jit.trace` stores `allow_tf32` as the last argument of each convolution, where it overrides torch's settings.
    """
    for submodule in module.modules():
        script: Any = submodule._c
        for graph in (script._get_method(name).graph for name in script._method_names()):
            for node in graph.findAllNodes("aten::_convolution"):
                if node.inputsSize() == _CONVOLUTION_ARGUMENTS:
                    with graph.insert_point_guard(node):
                        node.replaceInput(_CONVOLUTION_ARGUMENTS - 1, graph.insertConstant(False))


def _graphs(exported: ExportedProgram) -> Iterator[GraphModule]:
    return (module for module in exported.graph_module.modules() if isinstance(module, GraphModule))


def _make_input_contiguous(node: Node) -> None:
    """Insert `.contiguous()` before a node's first input, if that input was contiguous when it was traced."""
    source = node.all_input_nodes[0]
    traced = source.meta.get("val")
    if source.target != _aten.contiguous.default and isinstance(traced, torch.Tensor) and traced.is_contiguous():
        with node.graph.inserting_before(node):
            contiguous = node.graph.call_function(_aten.contiguous.default, (source,))
        contiguous.meta = node.meta | {"val": traced}
        node.replace_input_with(source, contiguous)


def _written_views(module: GraphModule) -> set[Node]:
    """Return the view nodes that share memory with a tensor that a later operation modifies in place."""
    owners: dict[Node, Node] = {}
    views: list[Node] = []
    written: set[Node] = set()
    for node in module.graph.nodes:
        schema, inputs = getattr(node.target, "_schema", None), node.all_input_nodes
        shares_memory = node.target is operator.getitem or (schema and any(out.alias_info for out in schema.returns))
        owners[node] = owners[inputs[0]] if shares_memory and inputs else node
        if node.target in _RESHAPES or node.target in _READS_STRIDES:
            views.append(node)
        elif schema and schema.is_mutable:
            written.update(view for view in views if owners[view] is owners[node])
    return written
