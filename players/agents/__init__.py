"""Agents, which choose moves: random baselines, MCTS, alpha-beta, and the base class for a user's Python player."""

import lazy_loader

# __init__.pyi lists the names. Each is imported on first use, which keeps torch and numba out of start-up.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
