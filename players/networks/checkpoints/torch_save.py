"""Readers for the two file formats of `torch.save`: the zip archive, and the legacy sequence of pickles.

`torch.load(weights_only=True)` is not suitable, because it rejects dict subclasses and pickle protocol 4, and allocates
as much memory as a file claims to need. These readers build a tensor only when the network needs it, and only from
bytes that are known to be in the file.
"""

import io
import math
import zipfile
from collections import deque
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor

from players.networks.checkpoints.contents import (
    EXTRA_STATE,
    INTEGER,
    PLAIN,
    QUANTISED,
    Contents,
    NotPlainData,
    SavedModule,
    SavedTensor,
)
from players.networks.checkpoints.distributed import DTENSOR
from players.networks.checkpoints.limits import MAX_TENSORS
from players.networks.checkpoints.names import quoted
from players.networks.checkpoints.unpickling import STORAGE, StandIn, entries, read_pickle
from referee.support.errors import ArenaError

_STORAGE_TYPES = {
    "Float": torch.float32,
    "Double": torch.float64,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Long": torch.int64,
    "Int": torch.int32,
    "Short": torch.int16,
    "Char": torch.int8,
    "QInt32": torch.int32,
    "ComplexFloat": torch.complex64,
    "ComplexDouble": torch.complex128,
}
"""The dtype of each torch storage class. Classes that are not listed have one byte per element."""
_OTHER_FORMS = {
    "_rebuild_qtensor": QUANTISED,
    "_rebuild_sparse_tensor": "sparse",
    "_rebuild_meta_tensor_no_storage": "on the meta device, with no values",
}
_MAX_DEPTH = 32
_MAX_EXPANDED = 1 << 16
"""The maximum number of elements in a saved tensor that has more elements than the file holds data for.

`Tensor.expand` makes such tensors. The limit stops a small file from claiming a huge amount of memory.
"""
_MAX_PLAIN_VALUES = 1_000_000

_ReadStorage = Callable[[str], bytes | memoryview]


def zip_contents(archive: zipfile.ZipFile) -> Contents:
    """Index a checkpoint in the zip format of `torch.save`. The archive must stay open until its tensors are loaded."""
    names = archive.namelist()
    folder = next(name for name in names if name.partition("/")[2] == "data.pkl").removesuffix("data.pkl")
    root, _ = read_pickle(io.BytesIO(archive.read(f"{folder}data.pkl")))
    is_big_endian = f"{folder}byteorder" in names and archive.read(f"{folder}byteorder") == b"big"
    return _Collector(cache(lambda key: archive.read(f"{folder}data/{key}")), is_big_endian).contents_of(root)


def legacy_contents(data: bytes) -> Contents:
    """Index a checkpoint in the legacy (non-zip) format of `torch.save`.

    The file holds five pickles (a magic number, a format version, system information, the saved object and the storage
    keys), followed by the data of each storage.
    """
    stream = io.BytesIO(data)
    *_, (root, storages), (keys, _) = [read_pickle(stream) for _ in range(5)]
    widths = {storage.arguments[1]: _dtype(storage).itemsize for storage in storages if storage.arguments}
    blocks, start = {}, stream.tell()
    for key in keys:
        end = start + 8 + int.from_bytes(data[start : start + 8], "little") * widths[key]
        if end > len(data):
            raise EOFError("the data ends in the middle of a tensor")
        blocks[key], start = memoryview(data)[start + 8 : end], end
    return _Collector(blocks.__getitem__, is_big_endian=False).contents_of(root)


def _dtype(storage: StandIn) -> torch.dtype:
    assert storage.arguments
    return _STORAGE_TYPES.get(storage.arguments[0].name.rpartition(".")[2].removesuffix("Storage"), torch.uint8)


class _Collector:
    """Collects the tensors and modules in an unpickled object."""

    def __init__(self, read_storage: _ReadStorage, is_big_endian: bool) -> None:
        self._read_storage, self._is_big_endian = read_storage, is_big_endian
        self._contents = Contents()
        self._closed: set[int] = set()
        """The ids of containers to skip: those being visited, and those found to hold no tensors or modules.

        Other containers are visited again each time they are reached, since they may appear under several paths.
        """
        self._objects: deque[tuple[StandIn, tuple[str, ...]]] = deque()
        self._found = 0

    def contents_of(self, root: object) -> Contents:
        self._contents.unpickled = root
        self._visit(root, ())
        plain, opened = set(self._contents.tensors), set()
        while self._objects:
            thing, path = self._objects.popleft()
            if id(thing) not in opened:
                opened.add(id(thing))
                self._visit(thing.state, path)
                self._visit(thing.arguments, path)
        self._contents.in_objects = self._contents.tensors.keys() - plain
        return self._contents

    def _visit(self, thing: object, path: tuple[str, ...]) -> None:
        if id(thing) in self._closed or len(path) > _MAX_DEPTH:
            return
        if tensor := self._tensor(thing):
            self._count()
            self._contents.tensors.setdefault(".".join(path), tensor)
            return
        before = self._found
        self._closed.add(id(thing))
        match thing:
            case StandIn(name="torch._dynamo.eval_frame.OptimizedModule", arguments=(module, *_)):
                self._visit(module, path)
            case StandIn(state={"_modules": _} as attributes):
                self._count()
                self._contents.modules.setdefault(
                    ".".join((*path, "")), SavedModule(thing.name, attributes, self._plain_data)
                )
                for part in ("_parameters", "_buffers", "_modules"):
                    self._visit_entries(attributes.get(part), path)
            case _:
                self._visit_entries(thing, path)
                if isinstance(thing, StandIn):
                    self._objects.append((thing, path))
        if self._found > before:
            self._closed.remove(id(thing))

    def _visit_entries(self, container: object, path: tuple[str, ...]) -> None:
        for key, value in entries(container):
            if isinstance(key, str) and key.rpartition(".")[2] == EXTRA_STATE:
                self._count()
                self._contents.extra_states.setdefault(".".join((*path, key)), partial(self._plain_data, value))
            if isinstance(value, StandIn | dict | list | tuple):
                self._visit(value, (*path, str(key) if isinstance(key, str | int | float) else "?"))

    def _plain_data(self, root: object) -> Any:
        """Convert an unpickled value to numbers, strings and tensors, nested in lists, tuples, sets and dicts.

        Raises:
            NotPlainData: If the value contains anything else, contains itself, or is too large.
        """
        budget = iter(range(_MAX_PLAIN_VALUES))

        def rebuilt(thing: object) -> Any:
            if next(budget, None) is None:
                raise NotPlainData(f"more than {_MAX_PLAIN_VALUES:,} values")
            if tensor := self._tensor(thing):
                if tensor.form not in (PLAIN, INTEGER):
                    raise NotPlainData(f"a tensor that is {tensor.form}")
                return tensor.load()
            match thing:
                case dict() | StandIn(name="collections.OrderedDict"):
                    return {rebuilt(key): rebuilt(value) for key, value in entries(thing)}
                case list() | tuple() | set() | frozenset():
                    return type(thing)(map(rebuilt, thing))
                case StandIn(name="torch.Size", arguments=(sizes,)):
                    return torch.Size(sizes)
                case StandIn():
                    raise NotPlainData(f"an object of {quoted([thing.name])}")
            return thing

        try:
            return rebuilt(root)
        except RecursionError:
            raise NotPlainData("a container that contains itself") from None

    def _count(self) -> None:
        self._found += 1
        if self._found > MAX_TENSORS:
            raise ArenaError(
                f"the file is over the limit of {MAX_TENSORS:,} tensors; save the network's state dict alone"
            )

    def _tensor(self, thing: object) -> SavedTensor | None:
        """Return a `SavedTensor` if `thing` is the placeholder for a pickled tensor or parameter, and
        otherwise None.
        """
        if not isinstance(thing, StandIn) or not thing.arguments or not thing.name.startswith("torch."):
            return None
        match (maker := thing.name.rpartition(".")[2]), thing.arguments:
            case "_rebuild_tensor" | "_rebuild_tensor_v2", (StandIn() as storage, offset, shape, strides, *_):
                return self._view(storage, _dtype(storage), offset, shape, strides)
            case "_rebuild_tensor_v3", (storage, offset, shape, strides, _, _, StandIn(name=dtype), *_):
                return self._view(storage, vars(torch).get(dtype.removeprefix("torch.")), offset, shape, strides)
            case "_rebuild_from_type" | "_rebuild_from_type_v2", (StandIn() as rebuild, StandIn() as kind, inner, *_):
                if kind.name.endswith(".DTensor"):
                    return _unusable(DTENSOR)
                is_quantised = kind.name.startswith(("torchao.", "bitsandbytes.", "optimum.quanto."))
                return _unusable(QUANTISED) if is_quantised else self._tensor(rebuild(*inner))
            case "_rebuild_parameter" | "_rebuild_parameter_with_state" | "Parameter", (data, *_):
                return self._tensor(data)
            case "_rebuild_device_tensor_from_cpu_tensor", (data, *_):
                return self._tensor(data)
        return _unusable(_OTHER_FORMS.get(maker, "of a special class")) if maker.startswith("_rebuild_") else None

    def _view(self, storage: StandIn, dtype: Any, offset: int, sizes: Any, strides: Any) -> SavedTensor:
        """Describe a tensor that is a strided view of a storage. `offset` and `strides` are in elements."""
        shape = tuple(sizes)
        if storage.name != STORAGE or not all(type(size) is int and size >= 0 for size in shape):
            raise ValueError("a tensor has no storage or no shape")

        def load() -> Tensor:
            assert storage.arguments
            if 0 in shape:
                return torch.empty(shape, dtype=dtype)
            data = self._read_storage(storage.arguments[1])
            if math.prod(shape) > max(len(data) // dtype.itemsize, _MAX_EXPANDED):
                raise ArenaError(f"a tensor claims the shape {list(shape)}, but the file holds only {len(data)} bytes")
            span = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
            values = torch.frombuffer(
                bytearray(memoryview(data)[offset * dtype.itemsize :][: span * dtype.itemsize]), dtype=torch.uint8
            )
            if self._is_big_endian:
                values = values.view(-1, dtype.itemsize).flip(1).flatten()
            return values.view(dtype).as_strided(shape, strides)

        return SavedTensor(
            shape, load, PLAIN if isinstance(dtype, torch.dtype) and dtype.is_floating_point else INTEGER
        )


def _unusable(form: str) -> SavedTensor:
    """Return a `SavedTensor` for an unsupported kind of tensor, which raises `ArenaError` if it is loaded."""

    def load() -> Tensor:
        raise ArenaError(f"a tensor in the file is {form}, so it cannot be loaded")

    return SavedTensor((), load, form)
