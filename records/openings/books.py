"""The opening books shipped with the package. A released book never changes; a better one gets a new name."""

import lzma
from collections.abc import Iterable
from functools import cache
from pathlib import Path

import msgspec

from referee.support.errors import ArenaError
from referee.types import Position

NEWEST = "balanced-1"
"""The name of the opening book that new tournaments use."""


@cache
def read_book(book: str) -> tuple[Position, ...]:
    """Return the positions of a shipped opening book, or raise `ArenaError` if there is no book of that name."""
    try:
        packed = path_of(book).read_bytes()
    except FileNotFoundError:
        raise ArenaError(f"this release has no opening book {book!r}; upgrade pathogen-arena") from None
    rows = msgspec.msgpack.decode(lzma.decompress(packed), type=list[tuple[bytes, bytes]])
    return tuple(Position(*row) for row in rows)


def pack_book(openings: Iterable[Position]) -> bytes:
    """Serialize positions in the format of a `.book` file: LZMA-compressed MessagePack."""
    return lzma.compress(msgspec.msgpack.encode([(each.tiles, each.history) for each in openings]))


def path_of(book: str) -> Path:
    return Path(__file__).with_name(f"{book}.book")
