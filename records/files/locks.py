"""Advisory file locks (`flock`) that also work on NFS. All code that locks a whole file goes through this module.

NFS emulates `flock` with byte-range locks, so a shared lock needs a file that is open for reading, and an exclusive
lock one that is open for writing. A lock ends when its file is closed, or its process dies.
"""

import errno
import fcntl
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from referee.support.errors import ArenaError

_UNSUPPORTED = (errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP)
_RETRY_SECONDS = 0.02


class LocksUnsupported(ArenaError):
    """An error raised when a file system cannot lock files, as with Lustre mounted without `flock`."""


@contextmanager
def explaining_lock_errors(path: Path | str) -> Iterator[None]:
    """Raise `LocksUnsupported`, naming `path`, if a system call in the block reports that it cannot lock files."""
    try:
        yield
    except OSError as error:
        if error.errno not in _UNSUPPORTED:
            raise
        raise LocksUnsupported(
            f"cannot lock {path}: file locks do not work on its file system ({error.strerror}); use a folder on a"
            " local disk, or have the file system mounted with locks (`flock` on Lustre)"
        ) from None


def open_lockable(path: Path) -> IO[bytes]:
    """Open a file for reading and appending, which allows both kinds of lock. A missing file is created."""
    return path.open("a+b")


def lock(file: IO[bytes], *, shared: bool = False, timeout: float | None = None) -> bool:
    """Lock a file until it is closed.

    Args:
        file: A file from `open_lockable`.
        shared: Take a shared lock instead of an exclusive one.
        timeout: How many seconds to wait for a conflicting lock to end. If None, there is no limit.

    Returns:
        Whether the lock was taken.

    Raises:
        LocksUnsupported: If the file system cannot lock files.
    """
    kind = fcntl.LOCK_SH if shared else fcntl.LOCK_EX
    with explaining_lock_errors(file.name):
        if timeout is None:
            fcntl.flock(file, kind)
            return True
        deadline = time.monotonic() + timeout
        while True:
            with suppress(BlockingIOError):
                fcntl.flock(file, kind | fcntl.LOCK_NB)
                return True
            if time.monotonic() >= deadline:
                return False
            time.sleep(_RETRY_SECONDS)


def is_locked(path: Path, *, exclusively: bool = False) -> bool:
    """Return whether a file has a lock of either kind, or an exclusive one. This neither blocks nor writes."""
    # A user who may not write the file can still test for shared locks on a local disk.
    mode = "rb" if exclusively or not os.access(path, os.W_OK) else "r+b"
    with suppress(OSError, LocksUnsupported), path.open(mode) as file:
        return not lock(file, shared=exclusively, timeout=0)
    return False


def is_at(file: IO[bytes], path: Path) -> bool:
    """Return whether `path` still names an open file. Another process may delete a lock file before it is locked."""
    with suppress(FileNotFoundError):
        return os.path.samestat(os.fstat(file.fileno()), path.stat())
    return False
