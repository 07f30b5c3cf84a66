"""Reading and running user-defined networks in ONNX format.

ONNX Runtime runs them on the CPU. Unlike a pickle, an ONNX file cannot execute code when it is loaded.
"""

import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from players.networks.backends.onnx_extra import RUNTIME_VERSION, onnx, open_session
from players.networks.checkpoints import limits
from players.networks.layout import METADATA_KEY
from records.files.database_files import open_input, read_input
from referee.support.errors import ArenaError, one_line

_READS_FILES = ("EPContext", "Snpe")
"""The ONNX Runtime operators that load a precompiled network from a path. Models that use them are rejected."""


def self_contained(data: bytes, folder: Path | None) -> bytes:
    """Return an ONNX file's contents with any external weights embedded.

    Args:
        data: The contents of the ONNX file.
        folder: The folder that must contain the external weights files. If None, external weights are rejected.

    Raises:
        ArenaError: If external weights are missing, truncated or outside `folder`, or an operator loads another file.
    """
    model, size = _parsed(data), len(data)
    for part in list(_messages_in(model)):
        if isinstance(part, onnx.NodeProto) and part.op_type in _READS_FILES:
            raise ArenaError(f"the ONNX operator {part.op_type} loads another file; export the uncompiled network")
        if isinstance(part, onnx.TensorProto) and (part.data_location or part.external_data):
            size += _embed_external_data(part, folder, size)
    return data if size == len(data) else bytes(model.SerializeToString(deterministic=True))


def external_files(path: Path) -> set[Path]:
    """Return the paths of the external weights files that an ONNX file refers to, whether or not they exist."""
    limits.check_size(path.stat().st_size, "the file")
    tensors = (part for part in _messages_in(_parsed(read_input(path))) if isinstance(part, onnx.TensorProto))
    return {path.parent / fact.value for tensor in tensors for fact in tensor.external_data if fact.key == "location"}


def stated_layout(data: bytes) -> str | None:
    """Return the JSON description of inputs and outputs (the `Layout`) in an ONNX file's metadata, or None."""
    return next((entry.value for entry in _parsed(data).metadata_props if entry.key == METADATA_KEY), None)


def with_stated_layout(data: bytes, layout: str) -> bytes:
    """Return an ONNX file's contents with a JSON description of inputs and outputs (a `Layout`) in its metadata."""
    model = _parsed(data)
    onnx.helper.set_model_props(
        model, {entry.key: entry.value for entry in model.metadata_props} | {METADATA_KEY: layout}
    )
    return bytes(model.SerializeToString(deterministic=True))


def operators(data: bytes) -> Iterator[str]:
    """Yield a line for each node in an ONNX file: its operator, its name, and `training` if it is in training mode."""
    for node in _messages_in(_parsed(data)):
        if isinstance(node, onnx.NodeProto):
            is_training = any(attribute.name == "training_mode" and attribute.i for attribute in node.attribute)
            yield f"{node.op_type} {node.name}{' training' if is_training else ''}"


def has_live_dropout(data: bytes) -> bool:
    """Return whether an ONNX file has a Dropout node in training mode with a non-zero ratio.

    ONNX Runtime skips even such a node, so the model's outputs do not reveal it.
    """
    parts = list(_messages_in(_parsed(data)))
    nodes = [part for part in parts if isinstance(part, onnx.NodeProto)]
    constants = {part.name: part for part in parts if isinstance(part, onnx.TensorProto)}
    constants |= {node.output[0]: node.attribute[0].t for node in nodes if node.op_type == "Constant"}

    def is_set(name: str) -> bool:
        return name in constants and bool(
            constants[name].data_type and onnx.numpy_helper.to_array(constants[name]).any()
        )

    # A Dropout node's inputs are the data, the ratio and the training mode.
    return any(
        node.op_type == "Dropout" and len(node.input) == 3 and all(map(is_set, node.input[1:])) for node in nodes
    )


def _parsed(data: bytes) -> Any:
    try:
        return onnx.load_model_from_string(data)
    except Exception as error:
        raise ArenaError(f"the ONNX file is truncated or damaged ({one_line(error, 120)})") from None


def _messages_in(message: Any) -> Iterator[Any]:
    """Yield a protobuf message and all messages nested in it.

    An ONNX model can hold tensors at any depth: in attributes, subgraphs, functions and sparse tensors.
    """
    yield message
    for field, value in message.ListFields():
        if field.message_type is not None:
            for part in [value] if hasattr(value, "ListFields") else value:
                yield from _messages_in(part)


def _embed_external_data(tensor: Any, folder: Path | None, size_so_far: int) -> int:
    """Move a tensor's data from its external file into the tensor, and return the number of bytes."""
    facts = {entry.key: entry.value for entry in tensor.external_data}
    location = facts.get("location", "")
    # The path must stay within the folder, but the file may be a symlink, for example into a model download cache.
    name = Path(location.replace("\0", ""))
    if folder is None or name.is_absolute() or ".." in name.parts:
        raise ArenaError(
            f"the ONNX file reads weights from {location!r:.80}, outside its own folder; move them into that folder"
        )
    file = folder / name
    if not file.is_file():
        raise ArenaError(f"the ONNX model's weights are in {location!r:.80}, which is missing; copy that file too")
    offset, length = (int(text) if (text := facts.get(key, "")).isdecimal() else 0 for key in ("offset", "length"))
    length = length or file.stat().st_size - offset
    limits.check_parameters((size_so_far + length) // 4)
    if length <= 0 or offset + length > file.stat().st_size:
        raise ArenaError(f"{location!r:.80}, which holds the ONNX model's weights, is truncated; copy that file again")
    with open_input(file) as opened:
        opened.seek(offset)
        tensor.raw_data = opened.read(length)
    tensor.ClearField("external_data")
    tensor.ClearField("data_location")
    return length


def _why_it_cannot_be_opened(data: bytes, error: Exception) -> str:
    model, runtime = _parsed(data), f"ONNX Runtime {RUNTIME_VERSION}"
    opset = max((each.version for each in model.opset_import if each.domain in ("", "ai.onnx")), default=0)
    if "IR version" in str(error):
        too_new, remedy = f"IR version {model.ir_version}", "save it with a lower `ir_version`"
    elif re.search(r"official (released|support)|till opset", str(error)):
        too_new, remedy = f"opset {opset}", "export it with a lower `opset_version`, such as 18"
    else:
        return f"{runtime} cannot load the model ({one_line(error, 240)})"
    return f"the model's {too_new} is too new for {runtime}; upgrade onnxruntime, or {remedy}"


def tensor_checksums(data: bytes) -> frozenset[tuple[int, int]]:
    """Return the (size in bytes, CRC-32) of each non-scalar floating-point initialiser in an ONNX file."""
    arrays = map(onnx.numpy_helper.to_array, _parsed(data).graph.initializer)
    return frozenset(
        (each.nbytes, zlib.crc32(each.tobytes())) for each in arrays if each.dtype.kind == "f" and each.ndim
    )


class OnnxGraph:
    """An ONNX Runtime session for a model, called like a torch module.

    Args:
        data: The contents of an ONNX file with no external weights, as `self_contained` returns them.

    Raises:
        ArenaError: If the model cannot be loaded, has a fixed batch size, or does not have exactly one input.
    """

    def __init__(self, data: bytes) -> None:
        self._data = data
        try:
            self._session = open_session(data)
        except Exception as error:
            raise ArenaError(_why_it_cannot_be_opened(data, error)) from None
        inputs = self._session.get_inputs()
        if len(inputs) != 1:
            raise ArenaError(f"the ONNX model has {len(inputs)} inputs; it must take just one, the batch of positions")
        if inputs[0].shape and isinstance(size := inputs[0].shape[0], int):
            raise ArenaError(f"the ONNX model's batch size is fixed at {size}; export it with a dynamic first axis")
        kind = inputs[0].type.removeprefix("tensor(").removesuffix(")")
        self._input, self._dtype = inputs[0].name, getattr(torch, kind, torch.float32)
        self._names = [output.name for output in self._session.get_outputs()]

    def parameters(self) -> list[Tensor]:
        """Return the graph's float32 initialisers, except for the running statistics of batch norms."""
        graph = _parsed(self._data).graph
        statistics = {name for node in graph.node if node.op_type == "BatchNormalization" for name in node.input[3:]}
        weights = (each for each in graph.initializer if each.data_type == each.FLOAT and each.name not in statistics)
        return [torch.tensor(onnx.numpy_helper.to_array(each)) for each in weights]

    def __call__(self, batch: Tensor) -> dict[str, Tensor]:
        """Run the model on float32 CPU inputs [N, ...], and return its output tensors, keyed by name."""
        inputs = batch.to(self._dtype)
        if not self._dtype.is_floating_point and (inputs != batch).any():
            raise ArenaError(
                f"the ONNX model's input type is {self._dtype}, which cannot hold these planes; export it for float32"
            )
        outputs = self._session.run(None, {self._input: inputs.numpy()})
        return dict(zip(self._names, map(torch.from_numpy, outputs), strict=True))
