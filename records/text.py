"""Turning the bytes of a text file into text."""

import charset_normalizer

_POSSIBLE = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252"]
"""Our files are nearly all ASCII, and on such text detection guesses wrong unless it has few encodings to choose."""


def guess_encoding(data: bytes) -> str:
    """Python's name for the encoding of a file that declares none. Latin-1 is the one that fits any bytes."""
    best = charset_normalizer.from_bytes(data, cp_isolation=_POSSIBLE, threshold=1, preemptive_behaviour=False).best()
    return best.encoding if best else "latin_1"


def decode(data: bytes) -> str:
    """The text, without any byte order mark."""
    return data.decode(guess_encoding(data), "replace").removeprefix("\ufeff")
