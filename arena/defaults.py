"""Defaults that the library and the command line's help share."""

import secrets

SIMS = 20
PAIRS = 50
PAIRS_CAP = 5000
STALL_TIMEOUT = 60.0
TURN_TIME = 60.0
LISTEN = "tcp://127.0.0.1:6240"
PORTS = (6241, 3698)
ANALYST = "expert"
ANALYSED_GAMES = 50
TRAINED_SIMS = 32
DEMO_GENERATIONS, DEMO_GAMES, DEMO_PAIRS = 4, 120, 8
PREDICTOR = "setups.safetensors"
SELF_PLAY_GAMES = 100
WEB_PORT = 6280


def seed_or_drawn(seed: int | None = None) -> int:
    return secrets.randbelow(10**9) if seed is None else seed
