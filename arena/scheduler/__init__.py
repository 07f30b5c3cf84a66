"""Tournaments and matches: their stored settings, the rules that choose their games, and the loop that plays them.

The settings that cannot change, such as the seed, are a tournament's *terms*. The rule that chooses its games is its
*format*, and its *plan* is the entrants and the amount of play that a call asks for.
"""

import lazy_loader

# __init__.pyi lists the names. Each is imported on first use, which keeps torch and numba out of start-up.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
