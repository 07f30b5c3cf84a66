"""Everything that plays or learns: built-in players, searches, networks, training, and the connection to the referee.

The package also has a gateway for players written for PathogenEngine, the game's reference implementation.
"""

import lazy_loader

try:
    from referee.support.packages import check_not_hidden
except ImportError:
    import referee

    raise ImportError(f"{referee.__file__} hides Pathogen Arena's package `referee`; rename it") from None

check_not_hidden(__name__)

# __init__.pyi lists the names. Each is imported on first use, which keeps torch and numba out of start-up.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
