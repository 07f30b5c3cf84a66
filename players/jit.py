"""The numba decorators for the tree search, the input encodings and the training-data kernels.

Their cache is invalidated by a change to the rules or to any file listed here. Every file that uses these decorators
must be listed.
"""

from pathlib import Path

from referee.support.compile_cache import RULES_SOURCES, Compiler

_PACKAGE = Path(__file__).parent
_ENCODING_FILES = ("__init__.py", "connection_distance.py", "lookahead.py", "planes.py")

players = Compiler(
    *RULES_SOURCES,
    *(_PACKAGE / "search" / name for name in ("cache.py", "shortcuts.py", "tree.py", "selection.py", "simulation.py")),
    *(_PACKAGE / "networks" / "encoding" / name for name in _ENCODING_FILES),
    _PACKAGE / "learning" / "data" / "kernels.py",
)
inline, inner, kernel = players.inline, players.inner, players.kernel
