"""Reading the files in a zip, tar or gzip archive, without unpacking it to disk."""

import bz2
import gzip
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, Any, NamedTuple

from records.files.database_files import open_input
from records.files.writing import natural_key, printable
from referee.support.errors import ArenaError, one_line

MAX_MEMBERS = 200_000
MAX_UNPACKED_BYTES = 2 << 30

_BLOCK = tarfile.BLOCKSIZE
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_COMPRESSED: dict[bytes, Callable[..., Any]] = {b"\x1f\x8b": gzip.open, b"BZh": bz2.open, b"\xfd7zXZ": lzma.open}
_UNSUPPORTED = {b"7z\xbc\xaf": "7z", b"Rar!\x1a": "RAR", b"\x28\xb5\x2f\xfd": "Zstandard"}
_SUFFIX = re.compile(r"\.(zip|tar|t?gz|t?bz2|t?xz|7z|rar|zst)$", re.IGNORECASE)
_NOT_RECORDS = re.compile(r"\.(pth?|ckpt|safetensors|bin|log|npz|npy)\.(tar|gz)$", re.IGNORECASE)
_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, OSError, ValueError)


class ArchiveMember(NamedTuple):
    """A file in an archive."""

    name: str
    """The name to show in messages: `ARCHIVE/PATH`, or just the archive's path for a single compressed file."""
    data: bytes
    is_whole_archive: bool = False
    """True for a single compressed file such as `game.sgf.gz`. Giving that archive's path counts as giving
    the file's.
    """


def is_archive(head: bytes) -> bool:
    """Return whether a file is an archive, given its first 512 bytes."""
    return head.startswith((*_ZIP, *_COMPRESSED, *_UNSUPPORTED)) or _is_tar(head)


def is_archive_name(name: str) -> bool:
    """Return whether a file name suggests an archive of game records.

    A file found in a folder is opened as an archive only if this is true, because checkpoints and datasets are also zip
    or gzip files.
    """
    return bool(_SUFFIX.search(name)) and not _NOT_RECORDS.search(name)


def read_archive(path: Path, max_member_bytes: int) -> Iterator[ArchiveMember | ArenaError]:
    """Yield each file in an archive, or an error in place of a file that cannot be read.

    Links, hidden files and macOS resource forks are skipped. An error about the whole archive is yielded last.

    Args:
        path: The archive.
        max_member_bytes: The size limit for one file. A longer file is truncated to one byte more than the limit, so
            the caller can tell that it is too long.
    """
    try:
        with open_input(path) as file:
            for found in _members(file, str(path), max_member_bytes + 1):
                if isinstance(found, ArchiveMember) and _is_nested(found):
                    yield ArenaError(f"{found.name}: this is an archive inside an archive; unpack the outer one first")
                else:
                    yield found
    except ArenaError as error:
        yield ArenaError(f"{path}: {error}")
    except (*_DAMAGE, NotImplementedError) as error:
        yield ArenaError(f"{path}: {getattr(error, 'strerror', None) or _damage('the archive', error)}")


def _members(file: IO[bytes], name: str, size: int) -> Iterator[ArchiveMember | ArenaError]:
    """Detect the archive's format and yield its files, reading at most `size` bytes of each."""
    head = _head(file)
    if kind := next((kind for mark, kind in _UNSUPPORTED.items() if head.startswith(mark)), None):
        raise ArenaError(f"{kind} archives cannot be read; unpack it first, or use zip or tar")
    if head.startswith(_ZIP):
        yield from _zip_members(file, name, size)
    elif _is_tar(head):
        yield from _tar_members(file, name, size)
    elif opener := next((opener for mark, opener in _COMPRESSED.items() if head.startswith(mark)), None):
        with opener(file) as stream:
            if _is_tar(_head(stream)):
                yield from _tar_members(stream, name, size)
            else:
                yield ArchiveMember(name, stream.read(size), is_whole_archive=True)
    else:
        raise ArenaError("this is not a zip, tar or gzip archive")


def _zip_members(file: IO[bytes], name: str, size: int) -> Iterator[ArchiveMember | ArenaError]:
    with zipfile.ZipFile(file) as archive:
        entries = archive.infolist()
        _check_limits(len(entries), sum(entry.file_size for entry in entries))
        wanted = [entry for entry in entries if not entry.is_dir() and not _is_hidden(entry.filename)]
        if any(entry.flag_bits & 1 for entry in wanted):
            raise ArenaError("the archive is encrypted; unpack it with its password first")
        for entry in sorted(wanted, key=lambda entry: natural_key(entry.filename)):
            where = _inside(name, entry.filename)
            try:
                with archive.open(entry) as member:
                    yield ArchiveMember(where, member.read(size))
            except NotImplementedError:
                yield ArenaError(f"{where}: its compression method is not supported; unpack the archive first")
            except _DAMAGE as error:
                yield ArenaError(f"{where}: {_damage('the file', error)}")


def _tar_members(stream: IO[bytes], name: str, size: int) -> Iterator[ArchiveMember]:
    with tarfile.open(fileobj=stream, mode="r:") as archive:
        for count, entry in enumerate(archive, 1):
            _check_limits(count, entry.offset_data + entry.size)
            if entry.isfile() and not _is_hidden(entry.name) and (member := archive.extractfile(entry)):
                yield ArchiveMember(_inside(name, entry.name), member.read(size))
        # Check the end marker, because `tarfile` stops silently at a damaged header. Then read to the end of the
        # stream, where gzip verifies its checksum.
        stream.seek(archive.offset)
        if stream.read(_BLOCK) != bytes(_BLOCK):
            raise tarfile.ReadError("its end is missing")
        for _ in iter(partial(stream.read, 1 << 20), b""):
            _check_limits(0, stream.tell())


def _check_limits(members: int, unpacked: int) -> None:
    if members > MAX_MEMBERS:
        raise ArenaError(f"the archive is over the limit of {MAX_MEMBERS:,} files; unpack it, and name the folder")
    if unpacked > MAX_UNPACKED_BYTES:
        limit = f"{MAX_UNPACKED_BYTES >> 30} GiB"
        raise ArenaError(f"the archive's unpacked size is over the limit of {limit}; unpack it, and name the folder")


def _head(stream: IO[bytes]) -> bytes:
    """Return the first 512 bytes of a stream, and rewind the stream."""
    head = stream.read(_BLOCK)
    stream.seek(0)
    return head


def _is_tar(head: bytes) -> bool:
    return head[257:265] in (tarfile.POSIX_MAGIC, tarfile.GNU_MAGIC)


def _is_nested(member: ArchiveMember) -> bool:
    """Return whether a file in an archive is itself an archive."""
    return is_archive(member.data[:_BLOCK]) and (member.is_whole_archive or is_archive_name(member.name))


def _is_hidden(name: str) -> bool:
    parts = PurePosixPath(name.replace("\\", "/")).parts
    return any(part == "__MACOSX" or (part.startswith(".") and part != "..") for part in parts)


def _inside(archive: str, name: str) -> str:
    """Return the name to show in messages for the file `name` in `archive`."""
    return f"{archive}/{printable(name.removeprefix('./').lstrip('/'))[-300:]}"


def _damage(what: str, error: BaseException) -> str:
    """Return the error message for a damaged archive or file."""
    return f"{what} is truncated or damaged ({printable(one_line(error, 100))}); copy or pack it again"
