"""Turning the bytes of a text file that declares no encoding into text."""

from pathlib import Path

from records.files.database_files import read_input
from referee.support.errors import ArenaError

_EIGHT_BIT = ["utf_8", "cp1252"]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
"""The encodings to choose from. Our files are nearly all ASCII, and with more choice detection guesses wrong."""


def guess_encoding(data: bytes) -> str | None:
    """Python's name for the likeliest encoding of a file, or None if it is neither Unicode nor Windows-1252."""
    from charset_normalizer import from_bytes  # Slow to import, and `import records` is part of every start-up.

    # Almost any bytes are valid UTF-16, but ASCII in it always has zeros.
    candidates = _EIGHT_BIT + _WIDE if b"\0" in data else _EIGHT_BIT
    matches = from_bytes(data, cp_isolation=candidates, threshold=1, preemptive_behaviour=False)
    ranked = [match.encoding for match in matches]
    if not ranked:
        return None
    # A name such as "gen™" makes UTF-8 score lower, but Windows-1252 is not valid UTF-8 by chance.
    return "utf_8" if ranked[0] == "cp1252" and "utf_8" in ranked else ranked[0]


def read_text(path: Path) -> str:
    """A file's text, without any byte order mark."""
    data = read_input(path)
    encoding = guess_encoding(data)
    if encoding is None:
        raise ArenaError(f"{path}: the text is neither Unicode nor Windows-1252; save it as UTF-8")
    return data.decode(encoding).removeprefix("\ufeff")
