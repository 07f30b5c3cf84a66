"""Game records and their storage: SGF files, the SQLite database, and stored weights."""

import lazy_loader

import referee  # noqa: F401 - it checks the platform, before anything here imports `fcntl`

# __init__.pyi lists the names. Each is imported on first use, which keeps torch and numba out of start-up.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
