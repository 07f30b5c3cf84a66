"""Detecting a checkpoint's file format from its first bytes, and opening the file within the size limits."""

import gzip
import io
import pickle
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, partial
from typing import IO, Literal

import msgspec
import safetensors.torch
from torch import Tensor

from players.networks.checkpoints import limits, torch_save
from players.networks.checkpoints.contents import EXTRA_STATE, INTEGER, PLAIN, Contents, SavedTensor
from players.networks.checkpoints.signatures import begins_like_onnx, begins_like_safetensors
from referee.support.errors import ArenaError, one_line

_HEAD_BYTES = 512
_LEGACY_STARTS = tuple(pickle.dumps(0x1950A86A20F9469CFC6C, protocol) for protocol in range(1, 6))
"""The magic number that starts a file in the legacy (non-zip) `torch.save` format, in each pickle protocol."""


@dataclass(frozen=True, slots=True)
class ExportedFile:
    """The format and contents of an exported model's file, which holds the network's graph as well as its weights."""

    encoding: Literal["torchscript", "export", "onnx"]
    data: bytes


class _HeaderEntry(msgspec.Struct):
    """The description of one tensor in a safetensors header."""

    dtype: str
    shape: tuple[int, ...]


@contextmanager
def reporting_damage() -> Iterator[None]:
    """Convert any exception in the block to a one-line `ArenaError`, since a damaged pickle can raise
    almost anything.
    """
    try:
        yield
    except ArenaError:
        raise
    except MemoryError:
        raise ArenaError("there is not enough memory to read the file") from None
    except Exception as error:
        raise ArenaError(f"the file is truncated or damaged ({one_line(error, 120)}); copy or save it again") from None


def open_container(file: IO[bytes]) -> Contents | ExportedFile:
    """Detect the format of a seekable file that is not gzipped, and open it.

    Tensors are loaded lazily, so the file must stay open until they have been loaded.

    Returns:
        The index of a checkpoint's tensors, or the bytes of an exported model.
    """
    limits.check_size(file.seek(0, io.SEEK_END), "the file")
    container = _identify(_head(file))
    if container == "zip":
        return _open_zip(file)
    if container == "onnx":
        data = file.read()
        limits.check_parameters(len(data) // 4)
        return ExportedFile("onnx", data)
    return _open_safetensors(file) if container == "safetensors" else torch_save.legacy_contents(file.read())


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """Decompress a gzipped file into memory. Any other file is returned unchanged."""
    if not _head(file).startswith(b"\x1f\x8b\x08"):
        return file
    limits.check_size(file.seek(0, io.SEEK_END), "the file")
    file.seek(0)
    with gzip.GzipFile(fileobj=file, mode="rb") as packed:
        _identify(packed.read(_HEAD_BYTES))
        while packed.read(1 << 20):  # The size that gzip records cannot be relied on, so measure it first.
            limits.check_size(packed.tell(), "the file's unpacked size")
        size = packed.tell()
        packed.seek(0)
        return io.BytesIO(packed.read(size))


def _head(file: IO[bytes]) -> bytes:
    file.seek(0)
    head = file.read(_HEAD_BYTES)
    file.seek(0)
    return head


def _identify(head: bytes) -> Literal["zip", "safetensors", "legacy", "onnx"]:
    """Return the file format that a file's first bytes indicate, or raise `ArenaError` if it is unsupported."""
    if not head:
        raise ArenaError("the file is empty")
    if head.startswith(b"version https://git-lfs"):
        raise ArenaError("this is a Git LFS pointer, not the weights; fetch them with `git lfs pull`")
    if begins_like_safetensors(head):
        return "safetensors"
    if head.startswith(b"PK"):
        return "zip"
    if head.startswith(_LEGACY_STARTS):
        return "legacy"
    if begins_like_onnx(head):
        return "onnx"
    if head[257:262] == b"ustar":
        raise ArenaError("this is a tar archive, not a checkpoint; unpack it first")
    if head.startswith(b"\x80"):
        raise ArenaError("this is a plain pickle, or is truncated; save the network with `torch.save`")
    raise ArenaError(
        "this is neither a PyTorch checkpoint, nor a safetensors or ONNX file; save the network in one of those formats"
    )


def _open_zip(file: IO[bytes]) -> Contents | ExportedFile:
    try:
        archive = zipfile.ZipFile(file)
    except zipfile.BadZipFile:
        raise ArenaError(
            "the file is truncated or damaged: its zip archive cannot be read; copy or save it again"
        ) from None
    members = archive.infolist()
    limits.check_size(size := sum(member.file_size for member in members), "the file's unpacked size")
    if not any(member.CRC for member in members):  # Torch can be told to write no checksums.
        for member in members:
            del member.CRC
    elif damaged := archive.testzip():  # `torch.load` does not verify checksums.
        raise ArenaError(f"the file is damaged: {damaged!r:.80} fails its checksum; copy or save the file again")
    names = {member.filename.partition("/")[2] for member in members}
    is_export = "archive_format" in names or "serialized_exported_program.json" in archive.namelist()
    if not is_export and "data.pkl" not in names:
        raise ArenaError("this zip archive is not a PyTorch checkpoint; if it contains one, unpack it first")
    if not is_export and "constants.pkl" not in names:
        return torch_save.zip_contents(archive)
    limits.check_parameters(size // 4)
    file.seek(0)
    return ExportedFile("export" if is_export else "torchscript", file.read())


def _open_safetensors(file: IO[bytes]) -> Contents:
    length = int.from_bytes(file.read(8), "little")
    if length > limits.MAX_JSON_BYTES:
        raise ArenaError(f"the safetensors header is damaged, or over the limit of {limits.MAX_JSON_BYTES >> 20} MiB")
    header = msgspec.json.decode(file.read(length))

    @cache
    def everything() -> dict[str, Tensor]:
        file.seek(0)
        return safetensors.torch.load(file.read())

    def load(name: str) -> Tensor:
        return everything()[name]

    contents = Contents(metadata=header.pop("__metadata__", None) or {})
    for name, entry in msgspec.convert(header, dict[str, _HeaderEntry]).items():
        form = PLAIN if entry.dtype.startswith(("F", "BF")) else INTEGER
        contents.tensors[name] = SavedTensor(entry.shape, partial(load, name), form)
        if name.rpartition(".")[2] == EXTRA_STATE:
            contents.extra_states[name] = partial(load, name)
    return contents
