"""Stand-ins for the locking rules of network file systems. They act on this process only."""

import errno
import fcntl
import os


def mount_nfs(monkeypatch):
    """Enforce NFSv4's rule: a shared lock needs a file open for reading, and an exclusive one a file open for writing.

    Returns the list of refused calls, since some callers ignore a failure to lock.
    """
    flock, refused = fcntl.flock, []

    def strict_flock(file, operation):
        mode = fcntl.fcntl(file, fcntl.F_GETFL) & os.O_ACCMODE
        if operation & {os.O_RDONLY: fcntl.LOCK_EX, os.O_WRONLY: fcntl.LOCK_SH, os.O_RDWR: 0}[mode]:
            refused.append((file, operation))
            raise OSError(errno.EBADF, os.strerror(errno.EBADF))
        flock(file, operation)

    monkeypatch.setattr(fcntl, "flock", strict_flock)
    return refused


def mount_without_locks(monkeypatch, code=errno.ENOSYS, calls=("flock", "lockf")):
    """Make locking fail, as on Lustre without `flock` (ENOSYS), or on NFS without its lock service (ENOLCK)."""

    def fail(*_):
        raise OSError(code, os.strerror(code))

    for call in calls:
        monkeypatch.setattr(fcntl, call, fail)
