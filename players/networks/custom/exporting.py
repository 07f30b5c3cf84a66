"""Tracing a custom module with `torch.export`, so that it can run without its source code."""

import builtins
import io
import re
import sys
from collections.abc import Hashable, Iterator, Sized
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.export import ExportedProgram

from players.networks.custom import identity
from players.networks.custom.exported_files import DIGEST_FILE
from players.networks.custom.graphs import make_independent_of_memory_layout
from players.networks.custom.import_scope import SCOPED_BUILTINS
from players.networks.custom.module import PolicyAndValue
from players.networks.custom.torch_state import keeping_precision_settings, neutral_state, quietly
from players.networks.encoding.inputs import INPUTS
from players.networks.layout import Layout
from referee.support.errors import ArenaError, one_line

_FIXED_BATCH = re.compile(r"Constraints violated|specialized")
_DATA_DEPENDENT = re.compile(r"data-dependent|DataDependent", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Trace:
    """The result of tracing a module.

    Attributes:
        exported: The traced graph and weights, ready to be saved.
        code: The Python source of each graph as it was first traced, which is part of the model's hash.
    """

    exported: ExportedProgram
    code: list[bytes]


_last_trace: dict[Hashable, _Trace] = {}
"""A one-entry cache of the latest trace, so that a folder of checkpoints of one class is traced only once."""


def export_module(module: nn.Module, layout: Layout, code_key: Hashable = None) -> bytes:
    """Trace a module with a dynamic batch size, and return the contents of a `torch.export` file.

    Args:
        module: A copy made by `copy_for_play`.
        layout: The module's input encoding, heads and maximum batch size.
        code_key: A key for everything besides the layout that determines the graph. If it is given, the trace is cached
            for `export_like_last`.

    Raises:
        ArenaError: If the module cannot be traced.
    """
    with _exporting():
        trace = _traced(PolicyAndValue(module, layout.outputs), layout)
        if code_key is not None:
            _last_trace.clear()
            _last_trace[code_key, layout.to_json()] = trace
        return _saved(trace)


def export_like_last(module: nn.Module, layout: Layout, code_key: Hashable) -> bytes | None:
    """Export a module without tracing it, by putting its weights into the cached graph of the latest trace.

    The caller must check that the result gives the same outputs as the module, because a graph can depend on more than
    `code_key` covers.

    Returns:
        The contents of a `torch.export` file, or None if the cached trace has a different `code_key` or layout, or
        tensors with different names, shapes, dtypes or strides.
    """
    with _exporting():
        if (trace := _last_trace.get((code_key, layout.to_json()))) is None:
            return None
        weights, traced = PolicyAndValue(module, layout.outputs).state_dict(keep_vars=True), trace.exported.state_dict
        if any(name not in weights or _signature(weights[name]) != _signature(traced[name]) for name in traced):
            return None
        traced.update({name: weights[name] for name in traced})
        return _saved(trace)


def _signature(tensor: object) -> object:
    return (tensor.shape, tensor.dtype, tensor.stride()) if isinstance(tensor, Tensor) else tensor


@contextmanager
def _exporting() -> Iterator[None]:
    """Run the block silently with torch's default settings, and convert any exception to an `ArenaError`
    about tracing.
    """
    try:
        with quietly(), neutral_state(), keeping_precision_settings():
            yield
    except Exception as error:
        raise ArenaError(_why_it_cannot_be_traced(error)) from None


def _why_it_cannot_be_traced(error: Exception) -> str:
    if _DATA_DEPENDENT.search(f"{type(error).__name__} {error}"):
        return (
            "`torch.export` cannot trace the network, because `forward` branches on a tensor's values or converts "
            "them to Python numbers; use tensor operations such as `torch.where`"
        )
    if _FIXED_BATCH.search(str(error)):
        return (
            "`torch.export` cannot trace the network with a dynamic batch size, because `forward` loops over the batch "
            "or converts the batch size to `int`; operate on the whole batch, and use `x.size(0)` without converting it"
        )
    return f"`torch.export` cannot trace the network ({one_line(error, 160)}); use only torch operations in `forward`"


def _traced(module: nn.Module, layout: Layout) -> _Trace:
    example = torch.zeros(min(16, layout.max_batch or 16), *INPUTS[layout.inputs].shape)

    def export() -> ExportedProgram:
        return torch.export.export(module, (example,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},), strict=False)

    try:
        exported = export()
    except Exception as error:
        if not _FIXED_BATCH.search(str(error)):
            raise
        with _symbolic_len():
            exported = export()
    code = identity.graph_code(exported)
    exported = make_independent_of_memory_layout(exported)
    for node in exported.graph.nodes:
        node.meta.pop("stack_trace", None)  # Stack traces contain file paths from the user's machine.
    return _Trace(exported, code)


def _saved(trace: _Trace) -> bytes:
    digests = "\n".join(identity.traced_module_digests(trace.code, trace.exported))
    torch.export.save(trace.exported, file := io.BytesIO(), extra_files={DIGEST_FILE: digests})
    return file.getvalue()


@contextmanager
def _symbolic_len() -> Iterator[None]:
    """Within the block, make `len(tensor)` in the user's code return the symbolic `tensor.size(0)`.

    The built-in `len` returns an `int`, which would fix the batch size in the traced graph.
    """
    plain_len = builtins.len

    def symbolic_len(value: Sized) -> Any:
        if isinstance(value, Tensor) and value.dim() and isinstance(size := value.shape[0], torch.SymInt):
            is_in_torch = sys._getframe(1).f_globals.get("__name__", "").partition(".")[0] == "torch"
            return plain_len(value) if is_in_torch else size
        return plain_len(value)

    builtins.len = SCOPED_BUILTINS["len"] = symbolic_len
    try:
        yield
    finally:
        builtins.len = SCOPED_BUILTINS["len"] = plain_len
