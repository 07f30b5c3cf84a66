"""Tools for set-ups (starting positions): generating them, measuring and predicting their balance, and making opening
books.
"""

import lazy_loader

# __init__.pyi lists the names. Each is imported on first use, which keeps torch and numba out of start-up.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
