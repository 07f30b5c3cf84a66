import errno
import resource
from contextlib import contextmanager
from pathlib import Path

import pytest

from records.files.writing import atomic_file
from referee import ArenaError

TARGET = Path("out/a.bin")


@contextmanager
def file_size_limit(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_the_callers_own_error_is_not_blamed_on_the_file():
    with pytest.raises(OSError, match="the source is unreadable"), atomic_file(TARGET) as file:
        file.write(b"half")
        raise OSError(errno.EIO, "the source is unreadable")
    assert list(TARGET.parent.iterdir()) == []


@pytest.mark.parametrize("size", [200, 1 << 20], ids=["when flushed", "in the block"])
def test_a_failed_write_names_the_file_and_keeps_its_contents(size):
    TARGET.parent.mkdir()
    TARGET.write_bytes(b"old")
    expected = pytest.raises(ArenaError, match=r"cannot write out/a\.bin: File too large")
    with expected, file_size_limit(100), atomic_file(TARGET) as file:
        file.write(bytes(size))
    assert [path.read_bytes() for path in TARGET.parent.iterdir()] == [b"old"]
