"""Setting aside a write-ahead log that belongs to another file.

SQLite replays a `-wal` file into whatever database has its name. After a crash the log stays behind, so a backup that
is moved into place would be overwritten with another file's pages.
"""

import fcntl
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
from records.files.database_files import log_of
from referee.support.errors import ArenaError

_TURN_SECONDS = 5
_kept: dict[Path, tuple[int, ...]] = {}
"""For each database whose log was found to be its own, the state of the files then. Replacing either changes that."""


def set_aside_foreign_log(database: Path, warn: Callable[[str], object]) -> bool:
    """Rename the log beside a database if it belongs to another file. Call it before connecting.

    Args:
        database: The database, which need not exist.
        warn: Is told about a foreign log, in a sentence.

    Returns:
        Whether a foreign log is still there, because the folder is read-only. The caller must then ignore the log.

    Raises:
        ArenaError: If the log could not be checked.
    """
    real, log = database.resolve(), log_of(database)
    if (state := _state_of(real)) is None or _kept.get(real) == state:
        return False
    with _one_probe_at_a_time(real.parent):
        new_name = next(name for n in count(1) if not os.path.lexists(name := Path(f"{log}.set-aside-{n}")))
        words = [sys.executable, "-I", "-S", log_probe.__file__, str(real), str(new_name)]
        probe = subprocess.run(words, stdin=subprocess.DEVNULL, capture_output=True, start_new_session=True)
    cause = f"{log.name} was left by another file than the present {real.name}, as when a backup is restored"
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
    """Return a fingerprint of the database and its log, or None if no log holds anything."""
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
def _one_probe_at_a_time(folder: Path) -> Iterator[None]:
    """Lock the folder, since two probes that start together would each take the other for a user of the log.

    The wait is limited: a probe that has been running for longer has the database's own lock.
    """
    with ExitStack() as stack:
        deadline = time.monotonic() + _TURN_SECONDS
        with suppress(OSError):  # The folder may be unreadable, or on a file system without `flock`.
            stack.callback(os.close, descriptor := os.open(folder, os.O_RDONLY))
            while time.monotonic() < deadline:
                with suppress(BlockingIOError):
                    fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                time.sleep(0.01)
        yield
