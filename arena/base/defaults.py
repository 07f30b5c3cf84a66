"""Defaults that more than one job needs. Every other default is in its option's declaration."""

import secrets

ERROR = 30.0
"""Ratings are played until each 95% interval is within this many Elo."""
SIMS = 20
TRAINED_SIMS = 32
TURN_TIME = 60.0
LISTEN = "tcp://127.0.0.1:6240"
PORTS = (6241, 3698)


def seed_or_drawn(seed: int | None = None) -> int:
    return secrets.randbelow(10**9) if seed is None else seed
