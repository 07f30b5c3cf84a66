"""Turning the bytes of a text file into text."""

from collections.abc import Sequence

EIGHT_BIT = ("utf_8", "cp1252")
"""The likely encodings of a file that is known to write ASCII as ASCII."""
_LIKELY = (*EIGHT_BIT, "utf_16", "utf_16_le", "utf_16_be", "utf_32")


def guess_encoding(data: bytes, among: Sequence[str] = _LIKELY) -> str:
    """Python's name for the encoding of a file that declares none; Latin-1, which fits any bytes, if no other does.

    Our files are nearly all ASCII, and on such text detection guesses wrong unless it has few encodings to choose from.
    """
    from charset_normalizer import from_bytes  # Slow to import, and `import records` is part of every start-up.

    matches = from_bytes(data, cp_isolation=list(among), threshold=1, preemptive_behaviour=False)
    ranked = [match.encoding for match in matches] or ["latin_1"]
    # An unusual name can make UTF-8 score lower, but Windows-1252 is not valid UTF-8 by chance.
    return "utf_8" if ranked[0] == "cp1252" and "utf_8" in ranked else ranked[0]


def decode(data: bytes) -> str:
    """The text, without any byte order mark."""
    return data.decode(guess_encoding(data), "replace").removeprefix("\ufeff")
