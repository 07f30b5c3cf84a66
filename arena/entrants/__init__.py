"""Entrants: their kinds, registration, naming and lookup, and the credentials of remote entrants.

An entrant is a named player that gets a rating: a built-in player, a network with its search settings, an outside
program or a person. A *variant* is an entrant derived from another by a suffix: the copy `NAME~2`, which lets an
entrant play itself, or `NAME@SIMS`, the same network with another number of search simulations.
"""

import lazy_loader

# __init__.pyi lists the names. Each is imported on first use, which keeps torch and numba out of start-up.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
