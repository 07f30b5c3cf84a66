"""Setting aside a *foreign* write-ahead log: one that was written for a different database file.

SQLite replays a `-wal` file into whichever database has the matching name. A crash leaves the log behind, so a backup
that is then restored under that name would be overwritten with the old database's pages.
"""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path

from records.db.wal import log_probe
from records.db.wal.log_probe import ProbeOutcome
from records.files import locks
from records.files.database_files import leases_of, log_of
from referee.support.errors import ArenaError

_MAX_WAIT_SECONDS = 5
_kept: dict[Path, tuple[int, ...]] = {}
"""A fingerprint of each database and write-ahead log that were found to belong together, to skip repeating the check.

Replacing either file forces a new check.
"""


def set_aside_foreign_log(database: Path, warn: Callable[[str], object]) -> bool:
    """Rename a database's write-ahead log if it was written for a different file.

    Call this before connecting, while holding a lease.

    Args:
        database: The database file, which need not exist.
        warn: Called with a warning if a foreign log is found.

    Returns:
        Whether a foreign log is still there, because the folder is read-only. The caller must then ignore the log.

    Raises:
        ArenaError: If the log could not be checked.
    """
    real, log = database.resolve(), log_of(database)
    if (state := _state_of(real)) is None or _kept.get(real) == state:
        return False
    with _one_probe_at_a_time(leases_of(real) / "probe"):
        new_name = next(name for n in count(1) if not os.path.lexists(name := Path(f"{log}.set-aside-{n}")))
        words = [sys.executable, "-I", "-S", log_probe.__file__, str(real), str(new_name)]
        probe = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, start_new_session=True)
    cause = f"{log.name} belongs to a different file than the current {real.name}, as after restoring a backup"
    if probe.returncode == ProbeOutcome.KEPT:
        _kept[real] = state
    elif probe.returncode == ProbeOutcome.SET_ASIDE:
        warn(f"{cause}. It was not applied, and is set aside as {new_name.name}.")
    elif probe.returncode == ProbeOutcome.UNMOVABLE:
        warn(f"{cause}. It is ignored.")
    else:
        why = probe.stderr.decode(errors="replace").strip().rpartition("\n")[2] or f"status {probe.returncode}"
        raise ArenaError(f"cannot check that {log} belongs to {real.name} ({why}); nothing was changed")
    return probe.returncode == ProbeOutcome.UNMOVABLE


def _state_of(database: Path) -> tuple[int, ...] | None:
    """Return a fingerprint of the database and its write-ahead log, or None if the log is missing or empty."""
    try:
        log = log_of(database).stat()
    except FileNotFoundError:
        return None
    if log.st_size == 0:
        return None
    with suppress(FileNotFoundError):
        file = database.stat()
        return log.st_ino, file.st_ino, file.st_size, file.st_ctime_ns
    return (log.st_ino,)


@contextmanager
def _one_probe_at_a_time(lock_path: Path) -> Iterator[None]:
    """Hold a temporary lock file, so that only one process at a time checks whether a write-ahead log is the database's
    own.

    Two simultaneous checks would each conclude that the log is in use. The wait is limited to a few seconds. By then
    the other check holds SQLite's own lock on the database.
    """
    with ExitStack() as stack:
        deadline = time.monotonic() + _MAX_WAIT_SECONDS
        with suppress(OSError, locks.LocksUnsupported):  # The folder may be read-only.
            while True:
                file = stack.enter_context(locks.open_lockable(lock_path))
                if not locks.lock(file, timeout=deadline - time.monotonic()) or locks.is_at(file, lock_path):
                    break
                file.close()  # The previous holder has deleted this file.
        try:
            yield
        finally:
            with suppress(OSError):
                lock_path.unlink()
