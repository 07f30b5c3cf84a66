"""Tracing a custom module with `torch.export`, so that it no longer needs its source."""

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
from players.networks.custom.quiet import quietly
from players.networks.custom.torch_state import keeping_precision_settings, neutral_state
from players.networks.encoding.inputs import INPUTS
from players.networks.layout import Layout
from referee.support.errors import ArenaError, one_line

_FIXED_BATCH = re.compile(r"Constraints violated|specialized")
_DATA_DEPENDENT = re.compile(r"data-dependent|DataDependent", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class _Trace:
    """A traced module.

    Attributes:
        program: The program, ready to be saved.
        code: Its graphs' source as they were first traced, which is part of the model's hash.
    """

    program: ExportedProgram
    code: list[bytes]


_last_trace: dict[Hashable, _Trace] = {}
"""The trace of the class that was exported last, for the next checkpoint of its folder."""


def export_module(module: nn.Module, layout: Layout, code_key: Hashable = None) -> bytes:
    """Trace a module, and return a `torch.export` file for any batch size.

    Args:
        module: A copy from `copy_for_play`.
        layout: Its inputs, heads and largest batch.
        code_key: What decides its graph, apart from the layout. With it, `export_like_last` can use this trace.

    Raises:
        ArenaError: If it cannot be traced.
    """
    with _exporting():
        trace = _traced(PolicyAndValue(module, layout.outputs), layout)
        if code_key is not None:
            _last_trace.clear()
            _last_trace[code_key, layout.to_json()] = trace
        return _saved(trace)


def export_like_last(module: nn.Module, layout: Layout, code_key: Hashable) -> bytes | None:
    """Return the last trace's graph with this module's weights, or None if that was of other code or other shapes.

    The caller must compare the file's outputs with the module's, as a graph can depend on more than the key shows.
    """
    with _exporting():
        if (trace := _last_trace.get((code_key, layout.to_json()))) is None:
            return None
        weights, traced = PolicyAndValue(module, layout.outputs).state_dict(keep_vars=True), trace.program.state_dict
        if any(name not in weights or _signature(weights[name]) != _signature(traced[name]) for name in traced):
            return None
        traced.update({name: weights[name] for name in traced})
        return _saved(trace)


def _signature(tensor: object) -> object:
    return (tensor.shape, tensor.dtype, tensor.stride()) if isinstance(tensor, Tensor) else tensor


@contextmanager
def _exporting() -> Iterator[None]:
    try:
        with quietly(), neutral_state(), keeping_precision_settings():
            yield
    except Exception as error:
        raise ArenaError(_why_it_cannot_be_traced(error)) from None


def _why_it_cannot_be_traced(error: Exception) -> str:
    if _DATA_DEPENDENT.search(f"{type(error).__name__} {error}"):
        return (
            "`torch.export` cannot trace it, as its `forward` branches on a tensor's values or makes Python numbers of "
            "them; use tensor operations such as `torch.where`"
        )
    if _FIXED_BATCH.search(str(error)):
        return (
            "`torch.export` cannot trace it for any batch size, as its `forward` loops over the batch or makes an "
            "`int` of its size; use tensor operations on the whole batch, and `x.size(0)` as it is"
        )
    return f"`torch.export` cannot trace it ({one_line(error, 160)}); keep `forward` to torch's operations"


def _traced(module: nn.Module, layout: Layout) -> _Trace:
    example = torch.zeros(min(16, layout.max_batch or 16), *INPUTS[layout.inputs].shape)

    def export() -> ExportedProgram:
        return torch.export.export(module, (example,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},), strict=False)

    try:
        program = export()
    except Exception as error:
        if not _FIXED_BATCH.search(str(error)):
            raise
        with _symbolic_len():
            program = export()
    code = identity.graph_code(program)
    program = make_independent_of_memory_layout(program)
    for node in program.graph.nodes:
        node.meta.pop("stack_trace", None)  # It has the paths of the author's machine.
    return _Trace(program, code)


def _saved(trace: _Trace) -> bytes:
    digests = "\n".join(identity.traced_module_digests(trace.code, trace.program))
    torch.export.save(trace.program, file := io.BytesIO(), extra_files={DIGEST_FILE: digests})
    return file.getvalue()


@contextmanager
def _symbolic_len() -> Iterator[None]:
    """Within the block, `len(x)` in the user's code is `x.size(0)`. Python's own `len` would fix it as an `int`."""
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
