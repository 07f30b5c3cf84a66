"""Identities: what entrants and games are known by in every database, whatever they are called.

They are stored, and compared between databases, so each function here must give the same in every release.
"""

import hashlib
import re
import secrets
from typing import NamedTuple

ENTRANT_PATTERN = r"[a-z0-9-]{1,32}(?:@[0-9]{1,6})*(?:~[0-9]{1,200})?"
"""A built-in's identity is its name. A copy's, or a `NAME@SIMS`'s, is the original's with the same ending."""
UNNAMED = "unnamed"
"""The identity of the entrant that stands for every player whom a record does not name."""

Seeds = tuple[int | None, int | None]
"""The seeds of a game's seats: Doctor's, then Plague's."""


class Identities(NamedTuple):
    """The identities of a game and of its two players, as its record carries them."""

    game: int
    doctor: str
    plague: str


def key_of(data: bytes) -> int:
    """A 64-bit hash, which fits an SQLite integer."""
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "big", signed=True)


def derived_identity(*facts: object) -> str:
    """The identity of an entrant that these facts single out, such as a network's weights and search settings."""
    return hashlib.blake2b(repr(facts).encode(), digest_size=8).hexdigest()


def drawn_identity() -> str:
    """The identity of a new entrant that nothing singles out: a program, a person or an imported name."""
    return secrets.token_hex(8)


def split_variant(identity: str) -> tuple[str, str]:
    """The identity of the original, and the ending that makes a variant of it, such as `@400~2`."""
    original = re.split(r"[@~]", identity, maxsplit=1)[0]
    return original, identity.removeprefix(original)


def game_identity(*facts: object) -> int:
    return key_of(repr(facts).encode())


def identity_by_content(play_key: int, seeds: Seeds, names: tuple[str, str], first_event: str) -> int:
    """The identity of a game that came without one: from another program, or from release 1 or 2.

    Seeds follow from the fixture, so with them the players' names, which may have changed, are not needed.
    `first_event` is the name that its tournament was created with.
    """
    if seeds == (None, None):
        return game_identity(play_key, *names)
    return game_identity(play_key, *seeds, first_event)
