"""Content hashes and checksums of exported models, which stay the same although a file's bytes differ on each save."""

import hashlib
import io
import pickletools
import re
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO, Any, cast

import torch
from torch.export import ExportedProgram
from torch.fx import GraphModule

from players.networks.custom.torchscript import save_torchscript

_MANGLED = re.compile(r"\.___torch_mangle_[0-9]+")
"""Matches the numbered suffix that TorchScript gives a class name, which changes each time the class is compiled."""
_CUDNN_FLAG = re.compile(rb"(aten\.(?:batch|instance)_norm\.default\([^()]*, )(?:True|False)\)")
"""Matches the last argument (`cudnn_enabled`) of a batch norm or instance norm in a graph's source.

The argument does not affect the result, but torch 2.10 traces it as True and torch 2.13 as False.
"""
_TENSOR_FILE = re.compile(r"/(data|constants)/([0-9]+|weights/weight_[0-9]+|constants/tensor_[0-9]+)$")


def graph_code(exported: ExportedProgram) -> list[bytes]:
    """Return the Python source of each graph in an exported model. The source can differ between versions of torch."""
    return [graph.code.encode() for graph in _graphs(exported)]


def traced_module_digests(code: list[bytes], exported: ExportedProgram) -> list[str]:
    """Compute the content hashes of a module that the arena has traced.

    These hashes are the only way to recognise a model whose stored file is lost, so their definition must never change.

    Args:
        code: The result of `graph_code` for the trace.
        exported: The trace, which supplies the tensors.

    Returns:
        One or two hex digests. The first is the module's hash under any version of torch. The second, if it differs, is
        the hash that earlier releases of the arena computed under torch 2.10.
    """
    texts = (tuple(_CUDNN_FLAG.sub(rb"\1" + flag, graph) for graph in code) for flag in (b"False)", b"True)"))
    return [_digest([*text, *_tensors(exported)]) for text in dict.fromkeys(texts)]


def export_digest(exported: ExportedProgram) -> str:
    """Hash the operations, tensors and output names of a `torch.export` model that the user exported."""
    steps = [step for graph in _graphs(exported) for step in _steps(graph)]
    inputs = [spec.target for spec in exported.graph_signature.input_specs]
    return _digest([repr((steps, inputs, exported.call_spec.out_spec)).encode(), *_tensors(exported)])


def torchscript_digest(module: torch.jit.ScriptModule) -> str | None:
    """Hash a TorchScript module's operations, attributes and tensors.

    Return None if it calls code outside its graph.
    """
    graph: str = cast(Any, module.inlined_graph).str(False)  # False omits source locations.
    if re.search(r"prim::(CallMethod|CallFunction|fork)", graph):
        return None
    with zipfile.ZipFile(io.BytesIO(save_torchscript(module))) as archive:
        names = sorted(archive.namelist())
        pickles = (archive.read(name) for name in names if name.endswith(("/data.pkl", "/constants.pkl")))
        attributes = [(code.name, value) for data in pickles for code, value, _ in pickletools.genops(data)]
        tensors = (archive.read(name) for name in names if _TENSOR_FILE.search(name))
        return _digest([_MANGLED.sub("", graph + repr(attributes)).encode(), *tensors])


def tensor_checksums(file: IO[bytes]) -> frozenset[tuple[int, int]]:
    """Return the (size in bytes, CRC-32) of each tensor in a `torch.export` or TorchScript file.

    The values come from the zip directory, so the model is neither loaded nor read in full.
    """
    with zipfile.ZipFile(file) as archive:
        found = {(m.file_size, m.CRC) for m in archive.infolist() if _TENSOR_FILE.search(m.filename) and m.file_size}
        for name in {"serialized_state_dict.pt", "serialized_constants.pt"}.intersection(archive.namelist()):
            found |= tensor_checksums(io.BytesIO(archive.read(name)))  # Torch 2.7 and earlier nest an archive.
    return frozenset(found)


def _graphs(exported: ExportedProgram) -> list[GraphModule]:
    """Return the main graph and the subgraphs that it calls, such as the body of a `with torch.no_grad()` block."""
    return [graph for graph in exported.graph_module.modules() if isinstance(graph, GraphModule)]


def _steps(module: GraphModule) -> Iterator[tuple[Any, ...]]:
    """Yield each node's kind, target and arguments, with node names replaced by numbers.

    Node names depend on the source code and on the example input, so they must not affect the hash.
    """
    numbers = {node: f"%{number}" for number, node in enumerate(module.graph.nodes)}
    for node in numbers:
        target = "" if node.op == "placeholder" else node._pretty_print_target(node.target)
        yield node.op, target, torch.fx.map_arg((node.args, node.kwargs), numbers.__getitem__)


def _tensors(exported: ExportedProgram) -> Iterator[bytes]:
    for name, tensor in sorted((exported.state_dict | exported.constants).items()):
        values = torch.as_tensor(tensor).detach().contiguous()
        data = values.flatten().view(torch.uint8).numpy().tobytes() if values.numel() else b""
        yield f"{name}{list(values.shape)}".encode() + data


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()
