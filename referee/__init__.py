"""The rules of Pathogen, the referee process that runs games, and the protocol that players use to talk to it."""

import lazy_loader

from referee.support.packages import check_platform

check_platform()

# __init__.pyi lists the public names. Each is imported on first use, so importing this package does not import numba.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
