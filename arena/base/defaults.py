"""Default values that several commands share. Every other default is in the declaration of its option."""

import secrets

ERROR = 30.0
"""The default rating precision: games are played until each 95% confidence interval is within ± this many Elo."""
SIMS = 20
"""The default number of search simulations per decision for a registered network."""
TRAINED_SIMS = 32
"""The number of search simulations per decision for a network that the arena has trained."""
TURN_TIME = 60.0
"""The default time limit for each turn of an outside program, in seconds."""
LISTEN = "tcp://127.0.0.1:6240"
"""The default address on which the referee accepts remote players."""
PORTS = (6241, 3698)
"""The default TCP ports for the reference engine's Doctor and Plague clients."""


def seed_or_drawn(seed: int | None = None) -> int:
    """Return `seed`, or a new random seed if it is None."""
    return secrets.randbelow(10**9) if seed is None else seed
