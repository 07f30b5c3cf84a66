"""Deterministic derivation of random seeds. Stored tournaments depend on the results, so they must never change."""

import hashlib


def derived_seed(*parts: object, bits: int = 32) -> int:
    """Hash `parts` into a seed of `bits` bits (at most 64). The result is the same on every machine."""
    digest = hashlib.sha256("\0".join(map(str, parts)).encode()).digest()
    return int.from_bytes(digest[:8], "big") >> (64 - bits)
