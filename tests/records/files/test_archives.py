import gzip
import io
import random
import tarfile
import zipfile
from pathlib import Path

import pytest

from records.files import archives
from records.files.archives import ArchiveMember, is_archive, is_archive_name, read_archive

FILES = {"games/g2.sgf": b"two", "games/g10.sgf": random.Random(0).randbytes(3000)}
CLUTTER = {"__MACOSX/games/._g2.sgf": b"fork", "games/._g2.sgf": b"fork", "games/.DS_Store": b"x"}


def zipped(files):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.mkdir("games")
        for name, data in files.items():
            archive.writestr(name, data)
    return buffer.getvalue()


def tarred(files, mode="w"):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode=mode) as archive:
        link = tarfile.TarInfo("link.sgf")
        link.type, link.linkname = tarfile.SYMTYPE, "games/g2.sgf"
        archive.addfile(link)
        for name, data in files.items():
            entry = tarfile.TarInfo(f"./{name}")
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return buffer.getvalue()


PACKERS = {
    "zip": zipped,
    "tar": tarred,
    "tgz": lambda files: tarred(files, "w:gz"),
    "txz": lambda files: tarred(files, "w:xz"),
}


def read(data, limit=10_000):
    Path("a").write_bytes(data)
    return [item[:2] if isinstance(item, ArchiveMember) else str(item) for item in read_archive(Path("a"), limit)]


@pytest.mark.parametrize("kind", PACKERS)
def test_archives_are_recognised_by_content(kind):
    data = PACKERS[kind](FILES | CLUTTER)
    assert is_archive(data[:512])
    assert read(data) == [(f"a/{name}", content) for name, content in FILES.items()]
    assert [len(content) for _, content in read(data, 100)] == [3, 101]


def test_a_lone_gzipped_file():
    assert read(gzip.compress(b"(;FF[4])")) == [("a", b"(;FF[4])")]
    assert not is_archive(b"(;FF[4])")


@pytest.mark.parametrize("kind", PACKERS)
@pytest.mark.parametrize("size", [600, 1700, 2500])
def test_a_truncated_archive_is_reported(kind, size):
    last = read(PACKERS[kind](FILES)[:size])[-1]
    assert last.startswith("a: the archive is truncated or damaged") and "\n" not in last


def test_a_damaged_member_of_a_zip_spoils_no_other():
    first, second = read(zipped(FILES).replace(b"two", b"twa"))
    assert first.startswith("a/games/g2.sgf: the file is truncated or damaged") and second[1] == FILES["games/g10.sgf"]


def test_the_checksum_of_a_gzipped_tar_is_checked():
    data = bytearray(tarred(FILES, "w:gz"))
    data[-6] ^= 1
    assert "damaged" in read(bytes(data))[-1]


def test_what_cannot_be_read_is_named():
    data = bytearray(zipped(FILES))
    data[data.rindex(b"PK\x01\x02") + 8] |= 1
    assert read(bytes(data)) == ["a: the archive is encrypted; unpack it with its password first"]
    assert "7z archives cannot be read" in read(b"7z\xbc\xaf\x27\x1c")[0]
    assert "inside an archive" in read(gzip.compress(zipped(FILES)))[0]
    nested, checkpoint = read(tarred({"old.zip": zipped(FILES), "model.pt": zipped({})}))
    assert nested.startswith("a/old.zip: this is an archive inside an archive") and checkpoint[0] == "a/model.pt"


@pytest.mark.parametrize("kind", PACKERS)
@pytest.mark.parametrize(("limit", "value"), [("MAX_MEMBERS", 2), ("MAX_UNPACKED_BYTES", 2900)])
def test_limits(kind, limit, value, monkeypatch):
    monkeypatch.setattr(archives, limit, value)
    *before, last = read(PACKERS[kind](FILES))
    assert "over the limit" in last and len(before) < 2


def test_names_in_a_folder():
    names = ["a.ZIP", "a.tar.gz", "a.tgz", "a.sgf.gz", "a.pt", "a.pth.tar", "a.bin.gz", "a.sgf"]
    assert list(map(is_archive_name, names)) == [True] * 4 + [False] * 4
