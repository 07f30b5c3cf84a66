"""Identities: identifiers of entrants and games that stay the same across databases and renaming.

Identities are stored and compared between databases, so the hashes here must give the same results in every release.
"""

import hashlib
import re
import secrets
from typing import NamedTuple

ENTRANT_PATTERN = r"[a-z0-9-]{1,32}(?:@[0-9]{1,6})*(?:~[0-9]{1,200})?"
"""A regular expression for an entrant's identity, the identifier that it has in every database.

A built-in player's identity is its name. An entrant named `NAME~2` or `NAME@SIMS` has the identity of `NAME` plus the
same suffix.
"""
UNNAMED = "unnamed"
"""The identity of the placeholder entrant for players that a record does not name."""

Seeds = tuple[int | None, int | None]
"""The random seeds of a game's two players: Doctor's, then Plague's."""


class Identities(NamedTuple):
    """The identifiers of a game and of its two players, which are the same in every database. SGF stores
    them as `XID`.
    """

    game: int
    doctor: str
    plague: str


def key_of(data: bytes) -> int:
    """Return a signed 64-bit hash of `data`, which fits in an SQLite integer."""
    return int.from_bytes(hashlib.blake2b(data, digest_size=8).digest(), "big", signed=True)


def derived_identity(*facts: object) -> str:
    """Hash the facts that define an entrant, such as a network's weights and search settings, into an identity."""
    return hashlib.blake2b(repr(facts).encode(), digest_size=8).hexdigest()


def drawn_identity() -> str:
    """Return a random identifier for an entrant with no weights to hash: a program, a person or an imported name."""
    return secrets.token_hex(8)


def split_variant(identity: str) -> tuple[str, str]:
    """Split an entrant's identity into the original entrant's identity and the variant suffix.

    A *variant* is a copy of an entrant with another simulation count (`@400`), other random seeds (`~2`), or both
    (`@400~2`). The suffix is empty for an entrant that is not a variant.
    """
    original = re.split(r"[@~]", identity, maxsplit=1)[0]
    return original, identity.removeprefix(original)


def game_identity(*facts: object) -> int:
    """Hash the facts that define a game into a 64-bit identifier, by which any database can recognise the game."""
    return key_of(repr(facts).encode())


def identity_by_content(play_key: int, seeds: Seeds, names: tuple[str, str], first_event: str) -> int:
    """Derive an identifier for a game that has none, because it came from another program or from release 1 or 2.

    Args:
        play_key: The hash of the game's tiles, actions and winner.
        seeds: The players' seeds. They are determined by the fixture, so if present they are used instead of `names`,
            which may have changed.
        names: The names of Doctor and Plague.
        first_event: The name that the game's tournament was created with.
    """
    if seeds == (None, None):
        return game_identity(play_key, *names)
    return game_identity(play_key, *seeds, first_event)
