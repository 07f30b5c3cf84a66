"""Hashes and checksums of a saved program that stay the same when its bytes differ from one save to the next."""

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

_MANGLED = re.compile(r"\.___torch_mangle_[0-9]+")
"""TorchScript numbers a class anew each time that it compiles it."""
_CUDNN_FLAG = re.compile(rb"(aten\.(?:batch|instance)_norm\.default\([^()]*, )(?:True|False)\)")
"""A norm's last argument, which has no effect on its result. Torch 2.10 traces it as True, and 2.13 as False."""
_TENSOR_FILE = re.compile(r"/(data|constants)/([0-9]+|weights/weight_[0-9]+|constants/tensor_[0-9]+)$")


def graph_code(program: ExportedProgram) -> list[bytes]:
    """Return the source of each of a program's graphs. It can differ between versions of torch."""
    return [graph.code.encode() for graph in _graphs(program)]


def traced_module_digests(code: list[bytes], program: ExportedProgram) -> list[str]:
    """Return the hashes of a module that the arena has traced, from its `graph_code` and the program's tensors.

    The first is its hash under any version of torch. Any second is what earlier releases computed under torch 2.10.
    A model whose stored file is lost is recognised by these alone, so they must never change.
    """
    texts = (tuple(_CUDNN_FLAG.sub(rb"\1" + flag, graph) for graph in code) for flag in (b"False)", b"True)"))
    return [_digest([*text, *_tensors(program)]) for text in dict.fromkeys(texts)]


def export_digest(program: ExportedProgram) -> str:
    """The hash of a program that somebody else exported: its operations, its tensors and the names of its outputs."""
    steps = [step for graph in _graphs(program) for step in _steps(graph)]
    inputs = [spec.target for spec in program.graph_signature.input_specs]
    return _digest([repr((steps, inputs, program.call_spec.out_spec)).encode(), *_tensors(program)])


def torchscript_digest(module: torch.jit.ScriptModule) -> str | None:
    """The hash of its operations, attributes and tensors. None if it calls code that its graph does not show."""
    graph: str = cast(Any, module.inlined_graph).str(False)  # Without the lines of the source.
    if re.search(r"prim::(CallMethod|CallFunction|fork)", graph):
        return None
    torch.jit.save(module, file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        names = sorted(archive.namelist())
        pickles = (archive.read(name) for name in names if name.endswith(("/data.pkl", "/constants.pkl")))
        attributes = [(code.name, value) for data in pickles for code, value, _ in pickletools.genops(data)]
        tensors = (archive.read(name) for name in names if _TENSOR_FILE.search(name))
        return _digest([_MANGLED.sub("", graph + repr(attributes)).encode(), *tensors])


def tensor_checksums(file: IO[bytes]) -> frozenset[tuple[int, int]]:
    """The size and CRC of each tensor in an export or a TorchScript file, which is neither loaded nor read whole."""
    with zipfile.ZipFile(file) as archive:
        found = {(m.file_size, m.CRC) for m in archive.infolist() if _TENSOR_FILE.search(m.filename) and m.file_size}
        for name in {"serialized_state_dict.pt", "serialized_constants.pt"}.intersection(archive.namelist()):
            found |= tensor_checksums(io.BytesIO(archive.read(name)))  # As torch 2.7 and earlier kept them.
    return frozenset(found)


def _graphs(program: ExportedProgram) -> list[GraphModule]:
    """The main graph, and those that it calls, such as the body of a `with torch.no_grad()`."""
    return [graph for graph in program.graph_module.modules() if isinstance(graph, GraphModule)]


def _steps(module: GraphModule) -> Iterator[tuple[Any, ...]]:
    """The graph with its nodes numbered, as their names depend on the source and on the example."""
    numbers = {node: f"%{number}" for number, node in enumerate(module.graph.nodes)}
    for node in numbers:
        target = "" if node.op == "placeholder" else node._pretty_print_target(node.target)
        yield node.op, target, torch.fx.map_arg((node.args, node.kwargs), numbers.__getitem__)


def _tensors(program: ExportedProgram) -> Iterator[bytes]:
    for name, tensor in sorted((program.state_dict | program.constants).items()):
        values = torch.as_tensor(tensor).detach().contiguous()
        data = values.flatten().view(torch.uint8).numpy().tobytes() if values.numel() else b""
        yield f"{name}{list(values.shape)}".encode() + data


def _digest(parts: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for part in parts:
        digest.update(part)
    return digest.hexdigest()
