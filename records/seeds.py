"""Seeds that follow from other seeds. Stored tournaments depend on them, so they must never change."""

import hashlib


def derived_seed(*parts: object, bits: int = 32) -> int:
    """A seed that depends on just these parts, and is the same on every machine."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8], "big") >> (64 - bits)
